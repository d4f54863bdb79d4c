"""Running one job. Its outputs are built in a staging directory, and published with a record of the run."""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from bodyprior.batches.job import Job, Outcome, StartStage, ignore_progress
from bodyprior.errors import InputError, OutputConflictError
from bodyprior.exports import FILE_NAMES
from bodyprior.files.fingerprints import fingerprint_text
from bodyprior.files.outputs import (
    OVERWRITE_HINT,
    check_output,
    clear_staging_directory,
    lock_staging_directory,
)
from bodyprior.files.provenance import (
    DIRECTORY,
    POSTERIOR_FILE,
    REPORT_FILE,
    STAGING_DIRECTORY,
    is_own_output,
)
from bodyprior.files.run_record import (
    RECORD_FILE,
    RunRecord,
    compute_checksums,
    list_job_staging_directories,
    read_run_record,
    write_run_record,
)

_DERIVED_FILES = (*FILE_NAMES.values(), REPORT_FILE)


def run_batch_job(job: Job, start_stage: StartStage = ignore_progress) -> Outcome:
    """`run_job`, with every error as an outcome, except an `OSError` such as a full disk."""
    try:
        return run_job(job, start_stage)
    except InputError as error:
        return Outcome("refused" if isinstance(error, OutputConflictError) else "failed", str(error))
    except OSError:
        raise
    except Exception as error:
        return Outcome("failed", f"{job.source}: unexpected {type(error).__name__}: {error}")


def run_job(job: Job, start_stage: StartStage = ignore_progress) -> Outcome:
    """Do whatever remains of the job."""
    check_output(job.output_directory, DIRECTORY, inputs=job.input_paths.values())
    recipe = job.compute_recipe()
    staging_name = f"unfinished-{fingerprint_text(json.dumps(recipe, sort_keys=True))}"
    staging_directory = job.output_directory / staging_name
    if not staging_directory.exists() and (outcome := _find_earlier_outcome(job, recipe)):
        return outcome  # without a lock, so that a finished directory may be read-only
    try:
        with lock_staging_directory(staging_directory, _list_inputs(job)):
            outcome = _find_earlier_outcome(job, recipe)
            if outcome is None:
                _check_outputs(job, recipe, job.output_names, staging_directory)
                outcome = _stage_outputs(job, recipe, staging_directory, start_stage)
                _publish_outputs(job, recipe, staging_directory)
            clear_staging_directory(staging_directory)
            return outcome
    finally:
        if job.is_in_batch:  # a failed input leaves no empty directory to be mistaken for a result
            with suppress(OSError):
                job.output_directory.rmdir()


def _find_earlier_outcome(job: Job, recipe: dict[str, Any]) -> Outcome | None:
    record = read_run_record(job.output_directory)
    if record is None or record.recipe != recipe:
        return None
    states = {name: record.get_file_state(job.output_directory / name) for name in record.files}
    if {"missing", "truncated"} & set(states.values()) or states.get(POSTERIOR_FILE) == "modified":
        return None
    return Outcome(record.status, record.note, is_from_earlier_run=True)


def _check_outputs(
    job: Job, recipe: dict[str, Any], names: Iterable[str], staging_directory: Path
) -> list[Path]:
    """Check every path that publishing `names` replaces or deletes, and return those that it deletes."""
    directory, inputs = job.output_directory, _list_inputs(job)
    record = read_run_record(directory)
    if record and record.recipe != recipe and not job.overwrite:
        changed = sorted(key for key in recipe | record.recipe if recipe.get(key) != record.recipe.get(key))
        raise OutputConflictError(
            f"{directory} holds a run that differs in {', '.join(changed)}: {OVERWRITE_HINT}"
        )

    # An interrupted or damaged run of this recipe may replace what it wrote itself.
    same_run_records = [item for item in (record, read_run_record(staging_directory)) if item]
    stale_names = [*(record.files if record else ()), *(_DERIVED_FILES if job.overwrite else ())]
    stale_paths = [directory / name for name in stale_names if is_own_output(directory / name, name)]
    for path in dict.fromkeys([*(directory / name for name in (*names, RECORD_FILE)), *stale_paths]):
        is_from_same_run = any(
            path.name == RECORD_FILE or (path.name in item.files and item.get_file_state(path) != "modified")
            for item in same_run_records
        )
        overwrite = job.overwrite or is_from_same_run
        check_output(path, inputs=inputs, overwrite=overwrite, locked_directory=staging_directory)
    abandoned = set(list_job_staging_directories(directory) if job.overwrite else ()) - {staging_directory}
    for path in abandoned:
        check_output(path, STAGING_DIRECTORY, inputs=inputs)
    return [*stale_paths, *abandoned]


def _stage_outputs(
    job: Job, recipe: dict[str, Any], staging_directory: Path, start_stage: StartStage
) -> Outcome:
    if record := read_run_record(staging_directory):  # interrupted while publishing
        for name in record.files:
            if record.get_file_state(staging_directory / name) != "intact":
                (staging_directory / name).unlink(missing_ok=True)
        if all(
            (staging_directory / name).exists()
            or record.get_file_state(job.output_directory / name) == "intact"
            for name in record.files
        ):
            return Outcome(record.status, record.note)
    outcome = job.write_outputs(job, staging_directory, start_stage)
    paths = sorted(path for path in staging_directory.glob("[!.]*") if path.is_file())
    checksums = {path.name: compute_checksums(path) for path in paths if path.name != RECORD_FILE}
    record = RunRecord(job.source.name, outcome.status, outcome.note, list(checksums), recipe, checksums)
    write_run_record(staging_directory, record)
    return outcome


def _publish_outputs(job: Job, recipe: dict[str, Any], staging_directory: Path) -> None:
    """The old record is deleted after its files and the new one comes last, so every file is in a record."""
    record = read_run_record(staging_directory)
    assert record is not None
    names = [name for name in record.files if (staging_directory / name).exists()]
    published_names = set(record.files) - set(names)
    for path in _check_outputs(job, recipe, names, staging_directory):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name not in published_names:
            path.unlink(missing_ok=True)
    (job.output_directory / RECORD_FILE).unlink(missing_ok=True)
    for name in (*names, RECORD_FILE):
        (staging_directory / name).replace(job.output_directory / name)


def _list_inputs(job: Job) -> list[Path]:
    return [*job.input_paths.values(), *job.batch_inputs]

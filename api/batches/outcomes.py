"""Recording a batch's outcomes in its table."""

from collections.abc import Iterable
from pathlib import Path

from bodyprior.batches.job import Job, Outcome
from bodyprior.files.outcome_table import TABLE_FILE, OutcomeTable, read_outcome_table, write_outcome_table
from bodyprior.files.outputs import check_output, get_staging_directory, lock_staging_directory

_LOCK_TIMEOUT_SECONDS = 60


def record_outcomes(output_directory: Path, outcomes: Iterable[tuple[Job, Outcome]]) -> None:
    """Merge them into the table, which other batches in the same directory may also update."""
    path = output_directory / TABLE_FILE
    staging_directory = get_staging_directory(path)
    with lock_staging_directory(staging_directory, timeout_seconds=_LOCK_TIMEOUT_SECONDS):
        check_output(path, overwrite=True, locked_directory=staging_directory)
        table = (read_outcome_table(path) if path.exists() else None) or OutcomeTable()
        table.merge_rows(
            {
                "input": str(job.source),
                "folder": job.output_directory.relative_to(output_directory).as_posix(),
                "seed": str(job.options["seed"]),
                "outcome": outcome.status,
                "note": outcome.note,
            }
            for job, outcome in outcomes
        )
        write_outcome_table(path, table)

"""Running a command's jobs, showing their progress, and reporting their outcomes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from bodyprior.batches.cluster import run_on_dask
from bodyprior.batches.execution import run_batch_job, run_job
from bodyprior.batches.job import Job, Outcome, StartStage
from bodyprior.batches.outcomes import record_outcomes
from bodyprior.batches.planning import list_images, plan_jobs
from bodyprior.batches.priors import fingerprint_prior_file
from bodyprior.cli.messages import print_message
from bodyprior.errors import InputError
from bodyprior.exports import list_export_files
from bodyprior.files.outcome_table import TABLE_FILE
from bodyprior.files.outputs import check_output, create_output_directory
from bodyprior.files.provenance import REPORT_FILE


def run_command(
    command: str,
    write_outputs: Callable[[Job, Path, StartStage], Outcome],
    output_names: Sequence[str],
    *,
    inputs: Sequence[Path],
    out: Path,
    overwrite: bool,
    workers: int | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """`options` are the command's other options, for `write_outputs`. To `fit`, a directory is a batch."""
    if workers and scheduler:
        raise InputError("--workers starts a cluster and --scheduler names one: pass one of them")
    output_names = [*output_names, *list_export_files(options["formats"] or (), options["height"])]
    output_names += [REPORT_FILE] if options["report"] else []
    priors_fingerprint = fingerprint_prior_file(options["priors"]) if options["priors"] else None
    jobs = [Job(command, write_outputs, output_names, inputs[0], out, options, overwrite, priors_fingerprint)]
    is_batch = len(inputs) > 1 or (command == "fit" and inputs[0].is_dir())
    if is_batch:
        jobs = plan_jobs(jobs[0], list_images(inputs) if command == "fit" else inputs)
        input_paths = {path for job in jobs for path in job.input_paths.values()}
        check_output(out / TABLE_FILE, inputs=input_paths, overwrite=True)
        create_output_directory(out)
    outcomes = {job.output_directory: outcome for job, outcome in _run_jobs(jobs, scheduler, workers)}
    if is_batch:
        _report_batch(out, [(job, outcomes[job.output_directory]) for job in jobs])
    else:
        _report_job(out, outcomes[out])


def _run_jobs(
    jobs: Sequence[Job], scheduler: str | None, workers: int | None
) -> Iterator[tuple[Job, Outcome]]:
    """Shows progress bars on a terminal, and otherwise logs a line for each input of a batch."""
    console, is_batch = Console(stderr=True), jobs[0].is_in_batch
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        batch_task = progress.add_task("Inputs", total=len(jobs), visible=is_batch)
        stage_task = progress.add_task("", visible=False)

        def start_stage(stage: str, step_count: int | None) -> Callable[[], object]:
            progress.reset(stage_task, description=stage, total=step_count, visible=True)
            return lambda: progress.advance(stage_task)

        if scheduler or workers:
            outcomes = run_on_dask(jobs, scheduler, workers)
        else:
            outcomes = ((job, (run_batch_job if is_batch else run_job)(job, start_stage)) for job in jobs)
        for finished_count, (job, outcome) in enumerate(outcomes, 1):
            progress.advance(batch_task)
            if is_batch and not console.is_terminal:
                print_message(f"{finished_count}/{len(jobs)} {outcome.status}: {job.source}", to_stderr=True)
            yield job, outcome


def _report_job(output_directory: Path, outcome: Outcome) -> None:
    if outcome.status in ("failed", "refused"):
        raise InputError(outcome.note)
    if outcome.details or outcome.is_success:
        print_message(outcome.details or outcome.note)
    if outcome.is_from_earlier_run:
        print_message(f"This run is in {output_directory} already. A different one needs --overwrite.")
    else:
        names = sorted(path.name for path in output_directory.glob("[!.]*") if path.is_file())
        print_message(f"\nIn {output_directory}: {', '.join(names)}")
    if not outcome.is_success:
        raise InputError(outcome.note)


def _report_batch(output_directory: Path, outcomes: Sequence[tuple[Job, Outcome]]) -> None:
    """Failures are printed last, so that they stay on the screen."""
    table = Table("input", "outcome", "note", box=None, pad_edge=False)
    for job, outcome in sorted(outcomes, key=lambda item: not item[1].is_success):
        table.add_row(*map(typer.format_filename, (job.source, outcome.status, outcome.note)))
    for column in table.columns:
        column.overflow = "fold"
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 1000
    console.print(table)
    record_outcomes(output_directory, outcomes)
    status_counts = Counter(outcome.status for _, outcome in outcomes)
    summary = ", ".join(f"{count} {status}" for status, count in status_counts.items())
    if earlier_count := sum(outcome.is_from_earlier_run for _, outcome in outcomes):
        summary += f" ({earlier_count} from an earlier run)"
    print_message(f"\n{summary}: see {output_directory / TABLE_FILE}")
    if not all(outcome.is_success for _, outcome in outcomes):
        raise typer.Exit(1)

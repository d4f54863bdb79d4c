"""Running jobs on Dask. Its workers must see the same files under the same paths."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from logging import CRITICAL
from pathlib import Path

from bodyprior.batches.execution import run_batch_job
from bodyprior.batches.job import Job, Outcome
from bodyprior.errors import InputError


def run_on_dask(
    jobs: Sequence[Job], scheduler: str | None, workers: int | None
) -> Iterator[tuple[Job, Outcome]]:
    """Yields in order of completion. Dask gives a lost worker's job to another, which resumes it."""
    try:
        from distributed import Client, KilledWorker, LocalCluster, as_completed
    except ImportError:
        raise InputError("--workers and --scheduler need Dask: pip install 'bodyprior[dask]'") from None
    with ExitStack() as stack:
        cluster = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                security=True,  # otherwise any user of this machine could run code on the workers
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                silence_logs=CRITICAL,
            )
        )
        try:
            client = stack.enter_context(Client(cluster, set_as_default=False))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"no Dask scheduler answers at {scheduler} ({error}): check the address"
            ) from None
        futures = client.map(_run_on_worker, [*map(_make_paths_absolute, jobs)], pure=False)
        jobs_by_future = dict(zip(futures, jobs, strict=True))
        for future in as_completed(futures, loop=client.loop):
            job = jobs_by_future[future]
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = Outcome("failed", f"{job.source} killed its workers: give them more memory")
            yield job, outcome


def _run_on_worker(job: Job) -> Outcome:
    import dask

    # Otherwise xarray takes cluster-wide locks on this job's private files, and fails on in-memory ones.
    with dask.config.set(scheduler="synchronous"):
        return run_batch_job(job)


def _make_paths_absolute(job: Job) -> Job:
    options = {
        name: value.absolute() if isinstance(value, Path) else value for name, value in job.options.items()
    }
    return replace(
        job,
        source=job.source.absolute(),
        output_directory=job.output_directory.absolute(),
        options=options,
        batch_inputs=[path.absolute() for path in job.batch_inputs],
    )

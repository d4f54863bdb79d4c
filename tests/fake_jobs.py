"""A job that takes no time, in a module that a Dask worker can import without JAX; and helpers to run it."""

import os
import signal
from pathlib import Path

from typer.testing import CliRunner

from bodyprior.batches.job import Outcome
from bodyprior.cli import app
from bodyprior.errors import InputError


def copy_input(job, directory, start_stage):
    """Copies its input and its seed. The input's text may name a failure; an interruption happens once."""
    text = job.source.read_text()
    if text == "bad":
        raise InputError(f"{job.source} is bad")
    if text == "bug":
        raise KeyError(text)
    (directory / "posterior.nc").write_text(f"{text} {job.options['seed']}")
    if text in ("interrupt", "kill") and not (marker := job.source.with_name(f".{text}")).exists():
        marker.touch()
        if text == "interrupt":  # a real SIGINT is ignored where the tests run in the background
            raise KeyboardInterrupt
        os.kill(os.getpid(), signal.SIGKILL)
    if text == "netcdf":
        import xarray

        from bodyprior.files.netcdf import write_netcdf

        write_netcdf(xarray.DataTree(xarray.Dataset({"one": 1})), directory / ".scratch.nc")
    for option in ("mask", "keypoints"):
        if path := job.options.get(option):
            (directory / f"{option}.txt").write_text(path.read_text())
    return Outcome("done", "Copied.")


def write_files(texts_by_path):
    for name, text in texts_by_path.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def read_files(directory, pattern="**/*"):
    paths = (path for path in Path(directory).glob(pattern) if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def invoke_command(*arguments, out="out"):
    run = CliRunner().invoke(app, [*map(str, arguments), "--out", str(out)])
    assert not isinstance(run.exception, Exception), run.exception
    return run


def assert_one_line_error(run, message):
    assert run.exit_code == 1 and run.output.count("\n") == 1 and message in run.output, run.output

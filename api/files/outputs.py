"""The one decision whether a path may be written, and the locks that protect a running job's outputs."""

import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from bodyprior.errors import InputError, OutputConflictError
from bodyprior.files.atomic import TEMPORARY_FILE_PATTERN
from bodyprior.files.provenance import DIRECTORY, STAGING_DIRECTORY, is_own_output
from bodyprior.files.run_record import list_job_staging_directories

OVERWRITE_HINT = "choose another output path, or pass --overwrite (in Python, overwrite=True)"
_LOCK_FILE = ".lock"
_RETRY_SECONDS = 0.02
_LOCK_TIMEOUT_SECONDS = 0.2  # longer than another process holds a lock in order to test it


def check_output(
    path: Path,
    kind: str | None = None,
    *,
    inputs: Collection[Path] = (),
    overwrite: bool = False,
    locked_directory: Path | None = None,
) -> None:
    """Raise `OutputConflictError` unless `path` may be written, replaced or deleted. Changes nothing.

    Call it before the work starts, and again before a long computation's result replaces anything.

    Args:
        path: The output.
        kind: The output's default file name, such as "posterior.nc"; or `DIRECTORY` or `STAGING_DIRECTORY`.
            The default is the name of `path`.
        inputs: The files and directories that the work reads. They are never replaced.
        overwrite: Whether an earlier output of the same kind may be replaced. No other file ever is.
        locked_directory: The staging directory that the caller holds through `lock_staging_directory`.
    """
    kind = kind or path.name
    if kind not in (DIRECTORY, STAGING_DIRECTORY):
        for directory in (get_staging_directory(path), *list_job_staging_directories(path.parent)):
            if directory != locked_directory and _is_locked(directory):
                raise _create_busy_error(directory)
    if not os.path.lexists(path):
        return
    for input_path in inputs:
        if _is_same_file(path, input_path):
            raise OutputConflictError(f"the output {path} is the input {input_path}: choose another path")
        if kind == STAGING_DIRECTORY and input_path.resolve().is_relative_to(path.resolve()):
            raise OutputConflictError(f"the input {input_path} is in {path}, which gets deleted: move it")
    if not is_own_output(path, kind):
        if kind == DIRECTORY:
            raise OutputConflictError(f"{path} is not a directory: choose another output directory")
        raise OutputConflictError(
            f"{path} exists and is not recognized as bodyprior's {kind}, so not even --overwrite "
            "replaces it: move it, or choose another output path"
        )
    if path.is_file() and path.stat().st_size and not overwrite:
        raise OutputConflictError(f"{path} exists: {OVERWRITE_HINT}")


def create_output_directory(directory: Path) -> None:
    """Create it if necessary, so that an unwritable location is reported before the work starts."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot create the directory {directory} ({cause}): choose another") from None
    if not os.access(directory, os.W_OK | os.X_OK):
        raise InputError(f"the directory {directory} is not writable: choose another")


def get_staging_directory(path: Path) -> Path:
    """Where the work in progress for one output file is kept."""
    return path.parent / f"{path.name}.unfinished"


@contextmanager
def lock_staging_directory(
    directory: Path, inputs: Collection[Path] = (), timeout_seconds: float = _LOCK_TIMEOUT_SECONDS
) -> Iterator[None]:
    """Create and lock it, so that `check_output` refuses its outputs to others. If left empty, it is removed.

    The operating system releases the lock when the process ends, so a killed run blocks nothing.
    """
    lock = _acquire_lock(directory, inputs, timeout_seconds)
    try:
        for path in directory.glob(TEMPORARY_FILE_PATTERN):
            path.unlink()
        yield
    finally:
        if not any(directory.glob("[!.]*")):
            shutil.rmtree(directory, ignore_errors=True)
        lock.release()
        with suppress(OSError):  # Windows deletes the lock file only on release
            directory.rmdir()


def clear_staging_directory(directory: Path) -> None:
    """Delete the contents of a directory that the caller has locked, except for the lock."""
    for path in directory.glob("[!.]*"):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _acquire_lock(directory: Path, inputs: Collection[Path], timeout_seconds: float) -> BaseFileLock:
    """Every step is retried, because the previous holder may remove the directory at any moment."""
    lock, deadline = FileLock(directory / _LOCK_FILE), time.monotonic() + timeout_seconds
    while True:
        try:
            check_output(directory, STAGING_DIRECTORY, inputs=inputs)
            create_output_directory(directory)
            lock.acquire(blocking=False)
            return lock
        except (InputError, FileNotFoundError, FileExistsError, Timeout) as error:
            if time.monotonic() > deadline:
                raise (_create_busy_error(directory) if isinstance(error, Timeout) else error) from None
        time.sleep(_RETRY_SECONDS)


def _is_locked(directory: Path) -> bool:
    if not os.path.exists(directory / _LOCK_FILE):
        return False
    try:
        with FileLock(directory / _LOCK_FILE, timeout=_LOCK_TIMEOUT_SECONDS):
            return False
    except Timeout:
        return True
    except FileNotFoundError:  # its holder has just finished
        return False


def _is_same_file(path: Path, other_path: Path) -> bool:
    try:
        return path.samefile(other_path)
    except OSError:
        return False


def _create_busy_error(directory: Path) -> OutputConflictError:
    return OutputConflictError(f"another run is working in {directory}: let it finish, or stop it")

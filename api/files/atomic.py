"""Writing a file so that it appears complete or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TEMPORARY_FILE_PATTERN = ".*.partial*"
"""Matches what `write_atomically` leaves behind when its process is killed."""


@contextmanager
def write_atomically(path: Path, temporary_directory: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` unless the block raises.

    `temporary_directory` must be on the file system of `path`. The default is the parent of `path`.
    """
    name = f".{secrets.token_hex(8)}.partial{path.suffix}"
    temporary_path = (temporary_directory or path.parent) / name
    try:
        yield temporary_path
        with temporary_path.open("r+b") as file:  # otherwise a power failure could leave an empty file
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        if not error.strerror:
            raise
        raise OSError(
            f"cannot write {path} ({error.strerror}): free disk space or fix the permissions, and run again"
        ) from error
    finally:
        temporary_path.unlink(missing_ok=True)

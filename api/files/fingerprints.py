"""Short digests of input files and of the installed code, which tell whether two runs are the same."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from bodyprior.errors import InputError

_RESULT_SUFFIXES = (".nc", ".html")


def fingerprint_text(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def fingerprint_path(path: Path, parameter_name: str) -> str:
    """The digest of a file's content, or of the names and contents of a directory's input files."""
    try:
        if path.is_dir():
            return _fingerprint_files(list_input_files(path))
        if not path.is_file():
            cause = "is not a regular file" if path.exists() else "does not exist"
            raise InputError(f"{parameter_name} {path} {cause}")
        return _fingerprint_file(path)
    except OSError as error:
        raise InputError(f"{parameter_name} {path} cannot be read: {error.strerror}") from None


@cache
def fingerprint_code() -> str:
    """The version, and a digest of the code and trained parameters, which an install from git may change."""
    packages = (find_spec(f"bodyprior{name}") for name in ("", ".models", ".cues", ".inference"))
    directories = [Path(package.origin).parent for package in packages if package and package.origin]
    paths = {
        path
        for directory in directories
        for path in directory.rglob("*")
        if path.suffix in (".py", ".npz", ".json")
    }
    return f"{version('bodyprior')}+{_fingerprint_files(paths)}"


def list_input_files(*arguments: object) -> list[Path]:
    """The files that these arguments name: a path, a directory's files, or a list of paths.

    Posteriors and reports that are stored in an input directory are not inputs.
    """
    paths: list[Path] = []
    for argument in arguments:
        if isinstance(argument, list | tuple):
            paths += [Path(item) for item in argument if isinstance(item, str | os.PathLike)]
        elif isinstance(argument, str | os.PathLike) and os.path.isdir(argument):
            paths += [
                path
                for path in Path(argument).glob("[!.]*")
                if path.is_file() and path.suffix not in _RESULT_SUFFIXES
            ]
        elif isinstance(argument, str | os.PathLike):
            paths.append(Path(argument))
    return paths


def _fingerprint_files(paths: Iterable[Path]) -> str:
    return fingerprint_text(repr(sorted((path.name, _fingerprint_file(path)) for path in paths)))


def _fingerprint_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]

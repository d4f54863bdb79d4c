"""Reading priors from the user's own Python file."""

import os
import runpy
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from bodyprior.errors import InputError
from bodyprior.models.priors import Priors


class PriorFile(NamedTuple):
    priors: Priors
    imported_paths: list[Path]
    """The source files of the modules that it imported from its own directory."""


def read_prior_file(path: str | os.PathLike[str]) -> PriorFile:
    """Run the file, with its directory on the import path, and return its dictionary `priors`."""
    if not Path(path).is_file():
        raise InputError(f"the priors file {path} does not exist")
    _check_encoding(Path(path))
    file_name = os.fspath(path)
    try:
        with _import_from(Path(path).resolve().parent) as imported_paths:
            priors = runpy.run_path(file_name).get("priors")
    except SyntaxError as error:
        raise InputError(
            f"{error.filename or path}, line {error.lineno or 1}, is not Python: {error.msg}"
        ) from None
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file_name]
        location = f"{path}, line {frames[-1].lineno}" if frames else file_name
        raise InputError(f"{location}: {type(error).__name__}: {error}") from None
    if not isinstance(priors, Mapping) or not all(isinstance(site, str) for site in priors):
        raise InputError(f"{path} must define `priors`, a dictionary from site names to priors")
    return PriorFile(dict(priors), imported_paths)


def _check_encoding(path: Path) -> None:
    try:
        is_text = "\0" not in decode_source(path.read_bytes())
    except SyntaxError, UnicodeDecodeError:
        is_text = False
    if not is_text:
        raise InputError(
            f"{path} is not UTF-8 text (Python reads neither UTF-16 nor an undeclared code page): "
            "save it with the encoding UTF-8"
        )


@contextmanager
def _import_from(directory: Path) -> Iterator[list[Path]]:
    """Put `directory` first on `sys.path`. On exit, the yielded list holds the files imported from it.

    Those modules are unloaded, and no bytecode is cached, so that a later read sees any edit. The directory
    stays last on `sys.path`, for the imports inside prior functions.
    """
    entry, earlier_modules, dont_write_bytecode = str(directory), set(sys.modules), sys.dont_write_bytecode
    imported_paths: list[Path] = []
    sys.path.insert(0, entry)
    sys.dont_write_bytecode = True
    invalidate_caches()
    try:
        yield imported_paths
    finally:
        sys.dont_write_bytecode = dont_write_bytecode
        sys.path.remove(entry)
        if entry not in sys.path:
            sys.path.append(entry)
        for name in sorted(set(sys.modules) - earlier_modules):
            spec, local_path = sys.modules[name].__spec__, directory.joinpath(*name.split("."))
            locations = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
            if {str(local_path), f"{local_path}.py"} & set(locations):
                del sys.modules[name]
                imported_paths += [Path(spec.origin)] if spec and spec.origin else []

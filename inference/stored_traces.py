"""Keeping a sampler's trace on disk. JAX's own cache spares the compiler's work, but not the tracer's."""

import gzip
import hashlib
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar, cast

import jax

Function = TypeVar("Function", bound=Callable)
_KEPT_SECONDS = 30 * 24 * 3600


def may_be_returned(*kinds: type) -> None:
    """Name the named tuples that a stored function returns."""
    for kind in kinds:
        jax.export.register_namedtuple_serialization(
            kind, serialized_name=f"{kind.__module__}.{kind.__name__}"
        )


def stored_trace[Function: Callable](function: Function) -> Function:
    """Goes beneath `jit`. Arguments given by position are traced, and those given by name are static.

    A call that involves a user's own code is traced as usual, since nothing would show that it was edited.
    """

    @wraps(function)
    def traced(*arguments: Any, **static: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        folder = (
            jax.config.values["jax_enable_compilation_cache"]
            and jax.config.values["jax_compilation_cache_dir"]
        )
        if not (
            folder and Path(folder).is_dir() and _is_ours(structure) and all(map(_is_fixed, static.values()))
        ):
            return function(*arguments, **static)
        named = {name: getattr(value, "__qualname__", value) for name, value in static.items()}
        call = function.__qualname__, named, structure, [jax.typeof(leaf) for leaf in leaves]
        setting = _SOURCES, jax.default_backend(), sorted(jax.config.values.items())
        path = Path(folder) / "traces" / hashlib.sha256(repr((call, setting)).encode()).hexdigest()
        try:
            stored = gzip.decompress(path.read_bytes())
        except OSError, EOFError, zlib.error:
            stored = b""
        if not stored:
            flat = jax.jit(lambda *leaves: function(*jax.tree.unflatten(structure, leaves), **static))
            stored = bytes(jax.export.export(flat)(*map(jax.typeof, leaves)).serialize())
            with suppress(OSError):
                _write(path, gzip.compress(stored, compresslevel=1))
        return jax.export.deserialize(bytearray(stored)).call(*leaves)

    return cast(Function, traced)


def _is_ours(structure: Any) -> bool:
    kind = (structure.node_data() or [tuple])[0]
    return kind.__module__.partition(".")[0] in ("builtins", "bodyprior") and all(
        map(_is_ours, structure.children())
    )


def _is_fixed(value: Any) -> bool:
    """A number, or one of our own functions itself: `functools.wraps` lends a wrapper its name."""
    home = getattr(value, "__module__", "")
    return isinstance(value, int) or (
        home.startswith("bodyprior.")
        and getattr(sys.modules[home], getattr(value, "__name__", ""), None) is value
    )


def _sources() -> str:
    digest = hashlib.sha256(
        repr([version(name) for name in ("jax", "jaxlib", "numpy", "numpyro", "blackjax")]).encode()
    )
    for package in ("bodyprior", "bodyprior.models", "bodyprior.cues", "bodyprior.inference"):
        for path in sorted(Path(str(files(package))).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


_SOURCES = _sources()  # now, or an upgrade while this process runs would file the old code under the new name


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    for old in path.parent.iterdir():
        if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
            old.unlink()
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
    Path(file.name).replace(path)

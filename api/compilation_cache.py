"""Keeping compiled samplers on disk, so that only the first run waits for them."""

import os
import warnings
from functools import cache
from pathlib import Path

import jax
from filelock import FileLock
from jax._src import compilation_cache as jax_compilation_cache
from platformdirs import user_cache_path

MAX_CACHE_BYTES = 1_000_000_000
# By setting, JAX's default and ours.
_SETTINGS = {
    "jax_compilation_cache_max_size": (-1, MAX_CACHE_BYTES),
    "jax_persistent_cache_min_compile_time_secs": (1.0, 0.0),
}


@cache
def use_compilation_cache() -> None:
    """BODYPRIOR_CACHE names the directory, or is "off". Every JAX setting that the user chose is kept."""
    location, settings = os.environ.get("BODYPRIOR_CACHE"), jax.config.values
    if (
        location == "off"
        or settings["jax_compilation_cache_dir"] is not None
        or not settings["jax_enable_compilation_cache"]
    ):
        return
    root = Path(location).expanduser().absolute() if location else user_cache_path("bodyprior")
    directory = root / "compiled"
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        _check_private(directory)
        _remove_damaged_entries(directory)
    except OSError as error:
        warnings.warn(
            f"compiling with no cache ({error}): set BODYPRIOR_CACHE to a directory of your own, or to off",
            stacklevel=2,
        )
        return
    jax.config.update("jax_compilation_cache_dir", str(directory))
    for name, (jax_default, value) in _SETTINGS.items():
        if settings[name] == jax_default and name.upper() not in os.environ:
            jax.config.update(name, value)


def _check_private(directory: Path) -> None:
    """JAX executes what it finds there."""
    status = directory.stat()
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        raise PermissionError(f"other users may write to {directory}")


def _remove_damaged_entries(directory: Path) -> None:
    """JAX never replaces an entry that it cannot read. Each entry is verified once after it changes."""
    marker = directory / ".verified"
    with FileLock(directory / ".lockfile", timeout=10):  # the lock under which JAX writes
        verified_until = marker.stat().st_mtime_ns if marker.exists() else 0
        for entry in directory.glob("*-cache"):
            status = entry.stat()
            if max(status.st_mtime_ns, status.st_ctime_ns) >= verified_until and not _is_readable(entry):
                entry.unlink()
        marker.touch()


def _is_readable(entry: Path) -> bool:
    try:
        return bool(jax_compilation_cache.decompress_executable(entry.read_bytes()))
    except Exception:  # the error's class depends on which compression library JAX found
        return False

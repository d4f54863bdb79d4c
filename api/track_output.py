"""The file of `track(out=)`: whether it may be written, and whether earlier work belongs to this call."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

from bodyprior.errors import InputError, OutputConflictError
from bodyprior.files.fingerprints import fingerprint_path, list_input_files
from bodyprior.files.keypoint_file import KeypointFile
from bodyprior.files.outputs import (
    OVERWRITE_HINT,
    check_output,
    get_staging_directory,
    lock_staging_directory,
)
from bodyprior.files.provenance import POSTERIOR_FILE, is_truncated_posterior
from bodyprior.files.video import BrokenVideoError
from bodyprior.following import Shown
from bodyprior.loading import open_tree
from bodyprior.track_result import TrackResult
from bodyprior.value_fingerprints import fingerprint_value

ARGUMENTS_ATTRIBUTE, STREAM_ATTRIBUTE = "argument_fingerprints", "stream_fingerprint"
CHECKPOINT_FILE = "state.npz"
_STREAM = "stream"


class TrackOutput:
    """`inputs` are the arguments of `track` that may be paths or iterators; `options` are its others."""

    def __init__(
        self,
        out: str | os.PathLike[str],
        inputs: Mapping[str, Any],
        options: Mapping[str, Any],
        resume: bool,
        overwrite: bool,
    ) -> None:
        if not isinstance(out, str | os.PathLike):
            raise InputError(f"out is {out!r}: give the path of a netCDF file")
        self.path, self.staging_directory = Path(out), get_staging_directory(Path(out))
        self.resume, self.overwrite = resume, overwrite
        self.input_paths = list_input_files(*inputs.values())
        self.fingerprints = {name: _fingerprint_input(value, name) for name, value in inputs.items()}
        self.has_stream = _STREAM in self.fingerprints.values()
        self.fingerprints |= {name: fingerprint_value(value) for name, value in options.items()}

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Refuses at once whatever no call with this `resume` and `overwrite` could use."""
        with lock_staging_directory(self.staging_directory, self.input_paths):
            self._check_path(overwrite=self.overwrite or self.resume)
            if (self.staging_directory / CHECKPOINT_FILE).exists() and not (self.overwrite or self.resume):
                raise OutputConflictError(
                    f"{self.staging_directory} holds an interrupted track: pass resume=True to continue it, "
                    "or overwrite=True to start again"
                )
            yield

    def check_replaceable(self) -> None:
        self._check_path(overwrite=self.overwrite or (self.resume and is_truncated_posterior(self.path)))

    def _check_path(self, overwrite: bool) -> None:
        check_output(
            self.path,
            POSTERIOR_FILE,
            inputs=self.input_paths,
            overwrite=overwrite,
            locked_directory=self.staging_directory,
        )

    def load_finished_result(self, frames: Iterator[Shown]) -> TrackResult | None:
        """With `resume`, the result that an equal call has finished. None means that tracking must start."""
        if not (self.resume and self.path.exists()) or is_truncated_posterior(self.path):
            return None
        result = TrackResult(open_tree(self.path))
        attributes = result.datatree.attrs
        try:
            if ARGUMENTS_ATTRIBUTE not in attributes:
                raise OutputConflictError(
                    f"{self.path} has no record of its inputs to compare: open it with load, {OVERWRITE_HINT}"
                )
            check_fingerprints(json.loads(attributes[ARGUMENTS_ATTRIBUTE]), self.fingerprints, self.path)
        except OutputConflictError:
            result.datatree.close()
            if self.overwrite:
                return None
            raise
        if self.has_stream:
            check_stream(islice(frames, len(result.time) + 1), attributes[STREAM_ATTRIBUTE], self.path)
        if "broken" in attributes:
            error = BrokenVideoError(attributes["broken"])
            error.result = result
            raise error
        return result


def check_fingerprints(stored: Mapping[str, str], current: Mapping[str, str], location: Path) -> None:
    if changed := sorted(name for name in {*stored, *current} if stored.get(name) != current.get(name)):
        raise OutputConflictError(
            f"{location} is from a call that differs in {', '.join(changed)}: {OVERWRITE_HINT}"
        )


def check_stream(frames: Iterable[Shown], expected_fingerprint: str, location: Path) -> None:
    """An iterator cannot be digested in advance, so the frames that were tracked are read and compared."""
    if reduce(extend_stream_fingerprint, _stop_at_damage(frames), "") != expected_fingerprint:
        raise OutputConflictError(
            f"{location} is from a call that differs in source or keypoints: choose another output path, "
            "or pass overwrite=True without resume"
        )


def extend_stream_fingerprint(fingerprint: str, frame: Shown) -> str:
    return fingerprint_value([fingerprint, frame.pixels, frame.points])


def _stop_at_damage(frames: Iterable[Shown]) -> Iterator[Shown]:
    with suppress(BrokenVideoError):
        yield from frames


def _fingerprint_input(value: object, name: str) -> str:
    """Files count by their content, so they may be moved."""
    if isinstance(value, KeypointFile):
        return fingerprint_value([fingerprint_path(Path(value), name), value.layout, value.image_size])
    if isinstance(value, str | os.PathLike):
        return fingerprint_path(Path(value), name)
    if isinstance(value, list | tuple):
        return fingerprint_value([_fingerprint_input(item, name) for item in value])
    is_stream = isinstance(value, Iterable) and not hasattr(value, "__array__")
    return _STREAM if is_stream else fingerprint_value(value)

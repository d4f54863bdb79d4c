"""A recording on disk, which takes little memory and can be taken up again after a kill.

HDF5 does not survive a kill in mid-write. So rows go to small files that appear whole, each followed by
the follower's state, and only at the end are they joined into one netCDF file.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import xarray as xr

from bodyprior.errors import InputError, OutputConflictError
from bodyprior.files.atomic import write_atomically
from bodyprior.files.fingerprints import fingerprint_code
from bodyprior.files.netcdf import write_netcdf_chunks
from bodyprior.files.outputs import OVERWRITE_HINT, clear_staging_directory
from bodyprior.files.video import Extent
from bodyprior.following import Follower, Row, Shown
from bodyprior.footage import Footage
from bodyprior.inference.smc import CHAINS
from bodyprior.loading import open_tree
from bodyprior.posterior import let_go
from bodyprior.recording import Recording, Values
from bodyprior.saved_state import Arrays
from bodyprior.track_output import (
    ARGUMENTS_ATTRIBUTE,
    CHECKPOINT_FILE,
    STREAM_ATTRIBUTE,
    TrackOutput,
    check_fingerprints,
    check_stream,
    extend_stream_fingerprint,
)
from bodyprior.track_result import PIECE, TrackResult

SAVE_FRAMES, SAVE_SECONDS = 256, 20.0
BYTES_AN_HOUR = 1.4e9  # which leaves room under 2 GB for the overlay
_BYTES_A_VALUE = 1.7  # rounded and compressed
_DROPPED_BITS = 10  # of float32's 23, which leaves four significant digits
_LEAST_DRAWS = 4  # a chain


class StoredRecording(Recording):
    def __init__(
        self,
        follower: Follower,
        first: int,
        settings: Mapping[str, Any],
        output: TrackOutput,
        extent: Extent | None,
    ) -> None:
        """Given the video's `extent`, it keeps only as many draws as `BYTES_AN_HOUR` has room for."""
        super().__init__(follower, first, settings)
        self.output, self.directory = output, output.staging_directory
        self.draws = self._affordable(extent) if extent else None
        if self.draws:
            self.settings["draws"] = CHAINS * self.draws
        self.blank = {key: (axes, self._stored(key, values)) for key, (axes, values) in self.blank.items()}
        self.fingerprints = output.fingerprints | {"release": fingerprint_code()}
        self.stream_fingerprint = ""
        self.chunks, self.saved_frames, self.saved_at = 0, 0, monotonic()
        if not (output.resume and self._restore()):
            clear_staging_directory(self.directory)

    def list_pending_frames(self, footage: Footage) -> Iterator[Shown]:
        if not self.output.has_stream:
            return footage.frames(skipped=len(self.times))
        frames = footage.frames()
        check_stream(islice(frames, len(self.times)), self.stream_fingerprint, self.directory)
        return frames

    def add(self, frame: Shown) -> None:
        super().add(frame)
        if self.output.has_stream:
            self.stream_fingerprint = extend_stream_fingerprint(self.stream_fingerprint, frame)
        if len(self.times) - self.saved_frames >= SAVE_FRAMES or monotonic() - self.saved_at > SAVE_SECONDS:
            self._save()

    def finish(self, notes: Mapping[str, str]) -> TrackResult:
        self.rows += map(self.values, self.follower.finish())
        with write_atomically(self.output.path, self.directory) as temporary_path:
            write_netcdf_chunks(self._pieces(notes), temporary_path)
            self.output.check_replaceable()
        clear_staging_directory(self.directory)
        return TrackResult(open_tree(self.output.path))

    def values(self, row: Row) -> tuple[int, Values]:
        place, values = super().values(row)
        return place, {key: self._stored(key, array) for key, array in values.items()}

    def _has_draws(self, key: str) -> bool:
        return "draw" in self.blank[key][0]

    def _affordable(self, extent: Extent) -> int | None:
        """Draws a chain, or None for all."""
        sampled = [values for key, (_, values) in self.blank.items() if self._has_draws(key)]
        per_draw = _BYTES_A_VALUE * sum(values[:, 0].size for values in sampled)
        fixed = sum(values.nbytes for key, (_, values) in self.blank.items() if not self._has_draws(key))
        per_frame = BYTES_AN_HOUR * max(extent.seconds / 3600, 1) / extent.frames
        draws = max(int((per_frame - fixed) / per_draw), _LEAST_DRAWS)
        return draws if draws < sampled[0].shape[1] else None

    def _stored(self, key: str, values: np.ndarray) -> np.ndarray:
        if not self._has_draws(key):
            return values
        values = values[:, : self.draws]
        if values.dtype != np.float32:
            return values
        bits = (values.view(np.uint32) + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS << _DROPPED_BITS
        return np.where(np.isfinite(values), bits.view(np.float32), values)

    def _save(self) -> None:
        """A chunk counts only once the state names it, so a kill between the two writes loses nothing."""
        chunk = {key: np.array([row[key] for _, row in self.rows]) for key in self.blank}
        chunk["places"] = np.array([place for place, _ in self.rows], int)
        chunk["times"] = np.array(self.times[self.saved_frames :])
        _write(self.directory / f"{self.chunks}.npz", chunk)
        self.rows, self.chunks, self.saved_frames = [], self.chunks + 1, len(self.times)
        state = {f"follower/{name}": array for name, array in self.follower.state().items()}
        progress = {"chunk_count": self.chunks, "stream": self.stream_fingerprint, "call": self.fingerprints}
        _write(self.directory / CHECKPOINT_FILE, state | {"progress": np.array(json.dumps(progress))})
        self.saved_at = monotonic()

    def _restore(self) -> bool:
        """Whether it did. With `overwrite`, a checkpoint that is damaged or of another call is no error."""
        if not (self.directory / CHECKPOINT_FILE).exists():
            return False
        try:
            state = self._read(CHECKPOINT_FILE)
            if "progress" not in state:
                raise OutputConflictError(f"{self.directory} is from another release: {OVERWRITE_HINT}")
            progress = json.loads(str(state.pop("progress")))
            check_fingerprints(progress["call"], self.fingerprints, self.directory)
            times = [self._read(f"{index}.npz")["times"] for index in range(progress["chunk_count"])]
        except InputError:
            if self.output.overwrite:
                return False
            raise
        self.follower.restore({name.removeprefix("follower/"): array for name, array in state.items()})
        self.chunks, self.stream_fingerprint = progress["chunk_count"], progress["stream"]
        self.times = np.concatenate(times).tolist()
        self.saved_frames = len(self.times)
        return True

    def _read(self, name: str) -> Values:
        path = self.directory / name
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return dict(arrays)
        except OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error:
            raise InputError(f"{path} is damaged or missing: pass overwrite=True to start again") from None

    def _all_rows(self) -> Iterator[tuple[int, Values]]:
        for number in range(self.chunks):
            chunk = self._read(f"{number}.npz")
            for row, place in enumerate(chunk["places"].tolist()):
                yield place, {key: chunk[key][row] for key in self.blank}
        yield from self.drained()

    def _pieces(self, notes: Mapping[str, str]) -> Iterator[xr.DataTree]:
        by_piece = groupby(self._all_rows(), lambda row: row[0] // PIECE * PIECE)
        ahead, rows = next(by_piece, (None, iter(())))
        for start in range(0, len(self.times), PIECE):
            places = range(start, min(start + PIECE, len(self.times)))
            piece = self.joined(places, rows if start == ahead else (), notes)
            piece.attrs[ARGUMENTS_ATTRIBUTE] = json.dumps(self.output.fingerprints)
            piece.attrs |= {STREAM_ATTRIBUTE: self.stream_fingerprint} if self.output.has_stream else {}
            yield piece
            let_go(piece)
            if start == ahead:
                ahead, rows = next(by_piece, (None, iter(())))


def _write(path: Path, arrays: Arrays) -> None:
    """`np.savez_compressed`, at the quickest level."""
    with (
        write_atomically(path) as temporary_path,
        zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
    ):
        for name, array in arrays.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)

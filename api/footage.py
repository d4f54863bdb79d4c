"""The input of `track`: frames, each with its keypoints if there are any."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, groupby, islice

import numpy as np
from numpy.typing import ArrayLike

from bodyprior.cues.background import estimate_background
from bodyprior.errors import InputError
from bodyprior.files.images import ImageSource, read_image
from bodyprior.files.video import (
    BrokenVideoError,
    Extent,
    ListedFrame,
    VideoSource,
    describe_source,
    is_still,
    list_frames,
    measure,
)
from bodyprior.following import Shown
from bodyprior.options import checked_box
from bodyprior.track_options import FrameKeypoints, Keypoints

_BACKGROUND_SECONDS = 0.1
_MAX_REPORTED_RANGES = 20


class CorruptFrameWarning(UserWarning):
    """Some frames of a video are corrupt, and were not used as evidence."""


class Footage:
    """Reads the first frame at once, to check the other arguments against it. `track` says what they mean."""

    def __init__(
        self,
        source: VideoSource,
        keypoints: Keypoints | None,
        box: ArrayLike | None,
        cues: str | None,
        fps: float | None,
        start: float | None = None,
        end: float | None = None,
        background: ImageSource | None = None,
    ) -> None:
        if keypoints is None and cues == "keypoints":
            raise InputError("cues 'keypoints' needs a detector's output: pass keypoints= or --keypoints")
        self.source, self.fps, self.start, self.end = source, fps, start, end
        self.corrupt_frame_indices: list[int] = []
        """Of the frames decoded so far, including those that `frames` skipped."""
        self._rest = _record_corrupt_frames(list_frames(source, fps, start, end), self.corrupt_frame_indices)
        self.first, time, read, is_corrupt = next(self._rest)
        pixels = read()
        self.size = pixels.shape[1], pixels.shape[0]
        self.box = None if box is None else checked_box(box, *self.size)
        self._points = None if keypoints is None else FrameKeypoints(keypoints, source, self.size, self.box)
        self.first_frame = self._load_frame(ListedFrame(self.first, time, lambda: pixels, is_corrupt))
        self._background = None if background is None else read_image(background, "background")
        if self._background is not None and self._background.shape != pixels.shape:
            raise InputError(f"the background is not of the frames' size, {self.size[0]} x {self.size[1]}")
        self._again = None
        if isinstance(source, str | os.PathLike | Sequence | np.ndarray) and not isinstance(
            keypoints, Iterator
        ):
            self._again = partial(Footage, source, keypoints, box, cues, fps, start, end)

    def preview(self, seconds: float) -> Iterator[Shown]:
        """An intact frame every `seconds`, or only the first frame of a source that can be read only once."""
        next_time = self.first_frame.time
        if not self.first_frame.is_corrupt:
            next_time += seconds
            yield self.first_frame
        if self._again:
            copy = self._again()
            with suppress(BrokenVideoError):  # it is reported when tracking reaches it
                for frame in copy._rest:
                    if frame.time >= next_time and not frame.is_corrupt:
                        next_time = frame.time + seconds
                        yield copy._load_frame(frame)

    @cached_property
    def empty_scene(self) -> np.ndarray | None:
        """The user's background, or else what a static camera's video shows of the empty scene."""
        if self._background is not None:
            return self._background
        if self._again is None or is_still(self.source):
            return None
        images = (frame.pixels for frame in self.preview(_BACKGROUND_SECONDS))
        if (first_image := next(images, None)) is None:
            return None
        estimated = estimate_background(chain([first_image], images))
        return estimated.picture if estimated.usable else None

    def extent(self) -> Extent | None:
        return measure(self.source, self.fps, self.start, self.end)

    def frames(self, skipped: int = 0) -> Iterator[Shown]:
        """A single pass over the frames after the first `skipped`. One warning lists the corrupt ones."""
        try:
            if not skipped:
                yield self.first_frame
            yield from map(self._load_frame, islice(self._rest, max(skipped - 1, 0), None))
        finally:
            if self.corrupt_frame_indices:
                message = describe_corrupt_frames(self.corrupt_frame_indices)
                warnings.warn(f"{describe_source(self.source)}: {message}", CorruptFrameWarning, stacklevel=2)
        if self._points and self.end is None:
            self._points.check_used_up(self.first + skipped)

    def collect_notes(self) -> dict[str, str]:
        """What the result's attributes should say about the frames decoded so far."""
        indices = self.corrupt_frame_indices
        return {"corrupt_frames": describe_corrupt_frames(indices)} if indices else {}

    def _load_frame(self, frame: ListedFrame) -> Shown:
        pixels, points = frame.read(), self._points.at(frame.number) if self._points else None
        return Shown(frame.number, frame.time, pixels, points, is_corrupt=frame.is_corrupt)


def describe_corrupt_frames(indices: Sequence[int]) -> str:
    """For example "4 corrupt frames gave no evidence: 3, 10-12"."""
    runs = (
        [index for _, index in run] for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0])
    )
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    listed = ", ".join(ranges[:_MAX_REPORTED_RANGES]) + ", ..." * (len(ranges) > _MAX_REPORTED_RANGES)
    return f"{len(indices)} corrupt frame{'s' * (len(indices) > 1)} gave no evidence: {listed}"


def _record_corrupt_frames(frames: Iterator[ListedFrame], indices: list[int]) -> Iterator[ListedFrame]:
    for frame in frames:
        if frame.is_corrupt:
            indices.append(frame.number)
        yield frame

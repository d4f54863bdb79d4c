"""Checking what `track` is given, before any work is done."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from bodyprior.cues.network import Box
from bodyprior.errors import InputError
from bodyprior.files.keypoints import (
    KeypointSource,
    read_keypoint_stream,
    read_still_keypoints,
    read_video_keypoints,
)
from bodyprior.files.video import BrokenVideoError, VideoSource, frame_files
from bodyprior.models.shape.topology import POINTS
from bodyprior.options import MOST_SEED, checked_effort, per_chain, whole_number

type Keypoints = KeypointSource | Iterator[ArrayLike]
USUAL_DRAWS = 200
USUAL_SAMPLES = {"upper": 1024, "whole": 128}
MOST_SAMPLES = 16_000  # eq. 19 holds a matrix of samples by samples for each chain


@dataclass(frozen=True)
class Settings:
    """`track` says what each means."""

    cues: str | None
    samples: int
    draws: int
    carry: bool
    moves: int
    seed: int
    smooth: bool
    effort: float = 1.0

    def __post_init__(self) -> None:
        if self.cues not in (None, "paper", "keypoints"):
            raise InputError(f"cues is {self.cues!r}: choose 'paper' or 'keypoints', or leave it out")
        limits = {
            "samples": (32, MOST_SAMPLES),
            "draws": (8, MOST_SAMPLES),
            "moves": (0, 1000),
            "seed": (0, MOST_SEED),
        }
        for name, (least, most) in limits.items():
            object.__setattr__(self, name, whole_number(getattr(self, name), name, least, most))
        for name in ("carry", "smooth"):
            object.__setattr__(self, name, bool(getattr(self, name)))
        per_chain(self.draws, "draws", *limits["draws"])
        object.__setattr__(self, "effort", checked_effort(self.effort))


def usual_moves(cues: str | None, still: bool = False) -> int:
    """The paper's cues cost the most to evaluate, and in video they are meant to keep up with the camera."""
    return 20 if cues != "paper" else 10 if still else 2


class FrameKeypoints:
    """Another detector's points, a frame at a time, from a file, an array or an iterator of arrays."""

    def __init__(
        self, keypoints: Keypoints, source: VideoSource, size: tuple[int, int], box: Box | None
    ) -> None:
        self._is_file = isinstance(keypoints, str | os.PathLike)
        self._is_stream = isinstance(keypoints, Iterator)
        self._next_index = 0
        self._frames: Iterator[np.ndarray]
        if box is not None and not self._is_file:
            raise InputError("keypoints= already identifies the person: leave box= out")
        if isinstance(keypoints, Iterator):
            self._frames = read_keypoint_stream(keypoints, size)
            return
        paths = frame_files(source)
        if self._is_file and paths is not None and len(paths) == 1:
            self._frames = iter([read_still_keypoints(keypoints, image=paths[0], image_size=size, box=box)])
        else:
            self._frames = iter(read_video_keypoints(keypoints, frames=paths, image_size=size, box=box))

    def at(self, frame_index: int) -> Float[np.ndarray, "21 3"]:
        """`frame_index` must increase from call to call."""
        while self._next_index < frame_index:
            self._read_next_frame()
        return self._read_next_frame()

    def _read_next_frame(self) -> Float[np.ndarray, "21 3"]:
        """A file may end at the last frame with a detection."""
        points = next(self._frames, None)
        if points is None and not self._is_file:
            raise InputError(
                f"keypoints has {self._next_index} frames, and the source has more: pass one set per frame"
            )
        self._next_index += 1
        return np.zeros((len(POINTS), 3)) if points is None else points

    def check_used_up(self, skipped_count: int) -> None:
        """Raise if keypoints remain. The first `skipped_count` frames may never have been requested."""
        if self._next_index < skipped_count:
            self.at(skipped_count - 1)
        if not self._is_stream and next(self._frames, None) is not None:
            raise BrokenVideoError(  # the caller keeps the frames tracked so far for this type of error
                f"the source has {self._next_index} frames, and keypoints has more: "
                "check that they belong together, and that its frames count from 0"
            )

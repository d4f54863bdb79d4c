"""What `track` returns."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

from bodyprior.body_estimates import SHAPES
from bodyprior.inference.grower.summary import body_modes
from bodyprior.result import Result
from bodyprior.tracked_frame import TrackedFrame

PIECE = 128
"""Frames that are stored, and best read, together."""


class TrackResult(Result):
    """A row for every frame of the source. Where nobody is `found`, the row's pose is NaN."""

    @property
    def time(self) -> Float[np.ndarray, " time"]:
        """Seconds from the source's first frame."""
        return self._estimate("time")

    @property
    def frame(self) -> Int[np.ndarray, " time"]:
        """Each row's frame in the source, counted from 0 whatever `start` was."""
        return self._estimate("frame")

    @property
    def found(self) -> Bool[np.ndarray, " time"]:
        return self._estimate("found")

    @property
    def keypoints(self) -> Float[np.ndarray, "time 17 2"]:
        """The mean of each frame's best mode. An upper body's knees and ankles are NaN."""
        return self._estimate("keypoints")

    @property
    def joints(self) -> Float[np.ndarray, "time joint 3"]:
        """Each frame's draw nearest to `keypoints`, in pixels: x right, y down, z away from the camera."""
        return self._estimate("joints")

    @property
    def modes(self) -> list[list]:
        """Each frame's distinct explanations, likeliest first. For a long track, take a `part` first.

        A whole body's have no `contours`, which a track does not keep for each draw.
        """
        return [self._modes_of(row) if found else [] for row, found in enumerate(self.found)]

    def _modes_of(self, row: int) -> list:
        draws = {
            str(name): own.values for name, own in self.datatree["posterior"].dataset.isel(time=row).items()
        }
        if self.model == "upper":
            return TrackedFrame.from_draws(0, draws).modes
        draws["contours"] = np.full((*draws["size"].shape, *SHAPES["contours"]), np.nan)
        return body_modes(draws | {"viewpoint": draws["viewpoint"].astype(int)}, self.viewpoint.shape[1])

    def part(self, rows: slice) -> Self:
        """Some of the frames. Of a saved track, only they are read."""
        return type(self)(self.datatree.isel(time=rows))

    def pieces(self) -> Iterator[Self]:
        """The whole track a few seconds at a time, for work whose memory must not grow with its length."""
        return (self.part(slice(start, start + PIECE)) for start in range(0, len(self.time), PIECE))

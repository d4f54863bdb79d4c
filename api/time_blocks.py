"""Reading any result a few frames at a time, so that a long track need never be in memory."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
import xarray as xr

BLOCK_FRAMES = 256
SAMPLE_AXES = ("chain", "draw")


class AnyResult(Protocol):
    """What `fit`, `track` or `load` returned."""

    @property
    def datatree(self) -> xr.DataTree: ...


class Block(NamedTuple):
    """Consecutive frames of two groups, with `frame` numbers beside `time`. A still is one frame."""

    posterior: xr.Dataset
    estimate: xr.Dataset


def is_whole_body(result: AnyResult) -> bool:
    return result.datatree.attrs["model"] == "shape"


def is_still(result: AnyResult) -> bool:
    return "time" not in result.datatree["estimate"].dims


def frame_estimates(result: AnyResult) -> xr.Dataset:
    """The `estimate` group's poses, unread, with a time axis whether or not it had one."""
    group = result.datatree["estimate"].to_dataset()
    names = [name for name in ("found", "keypoints", "feet", "joints", "viewpoint") if name in group]
    return _timed(group[names], first_frame(result))


def first_frame(result: AnyResult) -> int:
    """In the source: it is not 0 for a track with a `start`."""
    group = result.datatree["estimate"].dataset
    return int(group["frame"][0]) if "frame" in group else 0


def read_blocks(result: AnyResult, names: Iterable[str]) -> Iterator[Block]:
    """The posterior's variables of these names, and the estimates."""
    estimate = frame_estimates(result)
    if "posterior" in result.datatree.children:
        posterior = _timed(result.datatree["posterior"].to_dataset()[list(names)], first_frame(result))
    else:  # a still of nobody, which gets one draw of NaN
        like = {name: estimate[name if name in ("keypoints", "feet") else "found"] for name in names}
        posterior = (xr.Dataset(like) * np.nan).expand_dims(dict.fromkeys(SAMPLE_AXES, range(1)))
    for start in range(0, estimate.sizes["time"], BLOCK_FRAMES):
        yield Block(
            *(own.isel(time=slice(start, start + BLOCK_FRAMES)).compute() for own in (posterior, estimate))
        )


def join_blocks(result: AnyResult, blocks: Iterable[xr.Dataset]) -> xr.Dataset:
    """With the result's own axes: a still has no time."""
    joined = xr.concat(list(blocks), "time").drop_vars("frame")
    return joined.squeeze("time").drop_vars("time") if is_still(result) else joined


def image_points(group: xr.Dataset) -> xr.DataArray:
    """The keypoints, then any heels and toes, along an axis `point`."""
    axes = {"keypoints": "keypoint", "feet": "foot_point"}
    return xr.concat(
        [group[name].rename({axis: "point"}) for name, axis in axes.items() if name in group], "point"
    )


def point_variables(result: AnyResult) -> list[str]:
    """What `image_points` needs."""
    return ["keypoints", "feet"] if is_whole_body(result) else ["keypoints"]


def _timed(group: xr.Dataset, first: int) -> xr.Dataset:
    if "time" not in group.dims:
        group = group.expand_dims(time=[0.0], axis=len(SAMPLE_AXES) * ("chain" in group.dims))
    return group.assign_coords(frame=("time", first + np.arange(group.sizes["time"])))

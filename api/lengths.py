"""Lengths of any result: in pixels, or in metres given the person's height."""

from collections.abc import Iterator
from numbers import Real

import numpy as np
import xarray as xr

from bodyprior.errors import InputError
from bodyprior.models.shape.topology import PART_NAMES
from bodyprior.time_blocks import SAMPLE_AXES, AnyResult, is_whole_body, join_blocks, read_blocks

LEAST_HEIGHT, MOST_HEIGHT = 0.3, 2.8
_UPPER_BODY = ("upper_arm_length", "forearm_length", "shoulder_width", "torso_length")
_UPPER_BODY_SHARE = 0.798
"""Those four together over stature, in ANSUR II's adults. It varies by 3% between them."""


def check_height(height: float | None) -> None:
    if height is not None and not (isinstance(height, Real) and LEAST_HEIGHT <= float(height) <= MOST_HEIGHT):
        raise InputError(f"height is {height!r}: give the person's standing height in metres, such as 1.75")


def segment_lengths(result: AnyResult, height: float | None = None) -> xr.Dataset:
    """One variable per segment, with the axes of `joint_angles`. A whole body's are foreshortened."""
    return join_blocks(result, length_blocks(result, height))


def length_blocks(result: AnyResult, height: float | None = None) -> Iterator[xr.Dataset]:
    """`segment_lengths`, in the pieces that `read_blocks` gives."""
    check_height(height)
    whole = is_whole_body(result)
    sites = [f"{part}_length" for part in PART_NAMES] if whole else list(_UPPER_BODY)
    for posterior, _ in read_blocks(result, dict.fromkeys([*sites, *_stature_sites(result)])):
        unit = posterior["size" if whole else "head_radius"]
        if height is not None:
            unit = unit * height / _stature(posterior)
        yield xr.Dataset(
            {
                f"{site}_{'in_image' if whole else '3d'}": (posterior[site] * unit).assign_attrs(
                    units="pixels" if height is None else "metres"
                )
                for site in sites
            }
        )


def pixel_heights(result: AnyResult) -> np.ndarray:
    """The person's standing height in each frame, in pixels: the median of the draws."""
    blocks = read_blocks(result, _stature_sites(result))
    return np.concatenate(
        [_stature(block.posterior).median(SAMPLE_AXES, skipna=False).values for block in blocks]
    )


def metres_per_pixel(result: AnyResult, height: float) -> float:
    """One scale for all frames, at the person's usual distance from the camera. NaN if there is nobody."""
    check_height(height)
    heights = pixel_heights(result)
    return float(height / np.nanmedian(heights)) if np.isfinite(heights).any() else np.nan


def _stature_sites(result: AnyResult) -> list[str]:
    return ["size"] if is_whole_body(result) else ["head_radius", *_UPPER_BODY]


def _stature(posterior: xr.Dataset) -> xr.DataArray:
    if "size" in posterior:
        return posterior["size"]
    return posterior["head_radius"] * sum(posterior[site] for site in _UPPER_BODY) / _UPPER_BODY_SHARE

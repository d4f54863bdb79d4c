"""The best mode's points, each with one number that stands for its posterior."""

from collections.abc import Iterator

import xarray as xr

from bodyprior.lengths import pixel_heights
from bodyprior.time_blocks import (
    SAMPLE_AXES,
    AnyResult,
    first_frame,
    image_points,
    point_variables,
    read_blocks,
)

NEAR = 0.05
"""As a share of the person's height."""


def scored_points(result: AnyResult) -> Iterator[xr.DataArray]:
    """Blocks of (time, point, space), where space is x, y and the probability of lying `NEAR` that place."""
    reach = NEAR * pixel_heights(result)
    for posterior, estimate in read_blocks(result, point_variables(result)):
        best = image_points(estimate)
        distance = ((image_points(posterior) - best) ** 2).sum("space", skipna=False) ** 0.5
        score = (
            distance <= xr.DataArray(reach[best["frame"].values - first_frame(result)], dims="time")
        ).mean(SAMPLE_AXES)
        scored = best.reindex(space=["x", "y", "score"])
        yield scored.where(scored["space"] != "score", score).transpose("time", "point", "space")

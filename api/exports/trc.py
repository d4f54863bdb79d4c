"""Marker trajectories for OpenSim, in metres: X is image-right, Y up, and Z toward the camera."""

from typing import TextIO

import numpy as np
import xarray as xr
from jaxtyping import Float

from bodyprior.lengths import metres_per_pixel
from bodyprior.time_blocks import AnyResult, frame_estimates, image_points

GROUNDED = 0.75
"""The quantile of each frame's lowest point that is taken for Y = 0, since a runner is often in the air."""


def write(file: TextIO, result: AnyResult, height: float, name: str) -> None:
    estimate = frame_estimates(result)
    markers, pixels = _markers(estimate)
    times, count = estimate["time"].values, len(pixels)
    if (found := estimate["found"].values.astype(bool)).any():
        pixels[..., 1] -= np.quantile(pixels[found, :, 1].max(axis=1), GROUNDED)
    metres = pixels * np.array([1, -1, -1]) * metres_per_pixel(result, height) + 0.0  # no negative zeros
    rate = f"{(count - 1) / np.ptp(times) if np.ptp(times) else 1:.6g}"
    settings = {
        "DataRate": rate,
        "CameraRate": rate,
        "NumFrames": count,
        "NumMarkers": len(markers),
        "Units": "m",
        "OrigDataRate": rate,
        "OrigDataStartFrame": 1,
        "OrigNumFrames": count,
    }
    for cells in (
        ["PathFileType", 4, "(X/Y/Z)", name],
        settings,
        settings.values(),
        ["Frame#", "Time", *(cell for marker in markers for cell in (marker, "", ""))],
        ["", "", *(f"{axis}{number}" for number in range(1, len(markers) + 1) for axis in "XYZ")],
        [],
    ):
        print(*cells, sep="\t", file=file)
    for frame, (time, row) in enumerate(zip(times, metres, strict=True), 1):
        print(
            frame, *(f"{value:.6f}".replace("nan", "NaN") for value in (time, *row.flat)), sep="\t", file=file
        )


def _markers(estimate: xr.Dataset) -> tuple[list[str], Float[np.ndarray, "time marker 3"]]:
    """A whole body is flat, at depth 0."""
    if "joints" in estimate:
        return estimate["joint"].values.tolist(), estimate["joints"].values.astype(float)
    points = image_points(estimate).transpose("time", "point", "space").astype(float)
    return points["point"].values.tolist(), np.concatenate(
        [points.values, 0 * points.values[..., :1]], axis=2
    )

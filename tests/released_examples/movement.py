# The Python examples of docs/movement.md in release 0.1.0.
angles = bodyprior.joint_angles(
    result
)  # a variable per angle: (chain, draw, time), in degrees
summary = bodyprior.angle_intervals(
    result
)  # estimate, lower, upper and modes: (angle, time)
lengths = bodyprior.segment_lengths(
    result, height=1.75
)  # metres; pixels without a height
bodyprior.export(result, "csv", "out/walk", height=1.75)

import numpy as np
import xarray as xr
from scipy.signal import find_peaks

import bodyprior
from bodyprior.intervals import intervals

posterior, time = result.datatree["posterior"], result.time
knee = bodyprior.joint_angles(result)["left_knee_flexion_in_image"]
heel = posterior["feet"].sel(foot_point="left_heel", space="x")
hip = posterior["keypoints"].sel(keypoint="left_hip", space="x")
forward = np.sign(np.sin(np.radians(45 * posterior["viewpoint"])))
reach = (forward * (heel - hip) / posterior["size"]).where(knee["side_on"])
percent = np.arange(101)


def heel_strikes(reach):
    """In seconds, between frames: the top of a parabola through each peak."""
    peaks, _ = find_peaks(reach, height=0, prominence=0.1)
    before, top, after = reach[peaks - 1], reach[peaks], reach[peaks + 1]
    shift = (before - after) / (2 * (before - 2 * top + after) - 1e-9)
    return np.interp(peaks + shift, np.arange(len(time)), time)


def mean_stride(reach, knee):
    """One draw's stride time and knee curve, over the strides that are seen whole."""
    strikes = heel_strikes(reach)
    cycles = np.linspace(strikes[:-1], strikes[1:], len(percent), axis=1)
    cycles = cycles[
        [
            np.isfinite(reach[(own[0] <= time) & (time <= own[-1])]).all()
            for own in cycles
        ]
    ]
    if not len(cycles):
        return np.nan, percent * np.nan
    return np.ptp(cycles, axis=1).mean(), np.interp(cycles, time, knee).mean(axis=0)


stride_time, curve = xr.apply_ufunc(
    mean_stride,
    reach,
    knee,
    input_core_dims=[["time"]] * 2,
    output_core_dims=[[], ["percent"]],
    vectorize=True,
)
stride = intervals(stride_time)
band = intervals(curve)
motion_range = intervals(curve.max("percent") - curve.min("percent"))
print("Stride time {estimate:.2f} s ({lower:.2f} to {upper:.2f})".format(**stride))

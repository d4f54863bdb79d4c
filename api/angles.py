"""Joint angles of any result, in degrees. docs/movement.md states the conventions."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from bodyprior.intervals import intervals
from bodyprior.models.keypoints import SIDES
from bodyprior.models.shape.topology import PART_NAMES, PARTS, handedness
from bodyprior.time_blocks import (
    SAMPLE_AXES,
    AnyResult,
    Block,
    image_points,
    is_whole_body,
    join_blocks,
    read_blocks,
)

MODES_APART = 10.0
_IN_IMAGE = {
    "trunk": (0, "The line from mid-hips to mid-shoulders, forward of the picture's vertical"),
    "hip": (50, "The thigh, forward of the trunk's line"),
    "knee": (60, "The shank, backward of the thigh's line"),
    "ankle": (0, "The sole, toes up from a right angle to the shank"),
    "shoulder": (60, "The upper arm, forward of the trunk's line"),
    "elbow": (40, "The forearm, forward of the upper arm's line"),
}
"""Each angle's meaning, and the middle of its range of 360 degrees, whose ends the joint does not reach."""
_CAN_CIRCLE = ("trunk", "left_shoulder", "right_shoulder")
_ARM_SITES = {
    "shoulder_flexion": (
        "shoulder_flexion",
        "The forward part of the upper arm's swing from along the trunk",
    ),
    "shoulder_abduction": ("shoulder_abduction", "The outward part of that swing"),
    "shoulder_rotation": (
        "shoulder_rotation",
        "About the upper arm, turning a bent forearm toward the belly",
    ),
    "elbow_flexion": ("elbow_angle", "Between the forearm and the upper arm's line"),
}


def joint_angles(result: AnyResult) -> xr.Dataset:
    """One variable per angle, with axes (chain, draw), and time for a track. NaN where nobody is.

    A whole body's are named `*_in_image`, and are the anatomical angles only where `side_on` is True.
    An upper body's are named `*_3d`.
    """
    return join_blocks(result, angle_blocks(result))


def angle_intervals(result: AnyResult, probability: float = 0.9) -> xr.Dataset:
    """The `intervals` of `joint_angles`, along an axis `angle`."""
    return join_blocks(
        result,
        (
            intervals(block.to_dataarray("angle"), probability, apart=MODES_APART)
            for block in angle_blocks(result)
        ),
    )


def angle_blocks(result: AnyResult) -> Iterator[xr.Dataset]:
    """`joint_angles`, in the pieces that `read_blocks` gives."""
    if not is_whole_body(result):
        sites = [f"{side}_{site}" for side in SIDES for site, _ in _ARM_SITES.values()]
        yield from (_in_space(block.posterior) for block in read_blocks(result, [*sites, "joints"]))
        return
    counters = {f"{joint}_flexion_in_image": _TurnCounter() for joint in _CAN_CIRCLE}
    for block in read_blocks(result, ["viewpoint", "keypoints", "feet"]):
        angles, views = _in_image(block), block.estimate["viewpoint"]
        likeliest = views.fillna(0).idxmax("view").values
        facing = np.sign(np.sin(np.radians(likeliest)).round(6))
        for name, counter in counters.items():
            angles[name] = counter.unwrap(angles[name], facing)
        yield angles.assign_coords(side_on=views.where(views["view"] % 180 == 90).sum("view") > 0.5)


def _in_image(block: Block) -> xr.Dataset:
    """From the points: the model's own hip angle leaves out the waist's, and its foot is not the sole."""
    points = image_points(block.posterior)
    places = points.sel(space="x", drop=True) * 1j + points.sel(space="y", drop=True)
    viewpoint = block.posterior["viewpoint"].fillna(0).astype(int)
    forward = xr.DataArray(handedness(block.estimate.sizes["view"]), dims=("view", "part"))

    def bone(side: str, start: str, end: str) -> xr.DataArray:
        """A complex number whose argument is the heading, from straight down toward image-right."""
        return places.sel(point=f"{side}_{end}", drop=True) - places.sel(point=f"{side}_{start}", drop=True)

    trunk = bone("left", "shoulder", "hip") + bone("right", "shoulder", "hip")
    turns = {"trunk": trunk}
    for side in SIDES:
        thigh, shank, arm = (
            bone(side, "hip", "knee"),
            bone(side, "knee", "ankle"),
            bone(side, "shoulder", "elbow"),
        )
        turns |= {
            f"{side}_hip": thigh * trunk.conj(),
            f"{side}_knee": shank * thigh.conj(),
            f"{side}_ankle": bone(side, "heel", "toe") * shank.conj(),
            f"{side}_shoulder": arm * trunk.conj(),
            f"{side}_elbow": bone(side, "elbow", "wrist") * arm.conj(),
        }
    angles = {}
    for part in (part for part in PARTS if part.joint in turns):
        middle, meaning = _IN_IMAGE[part.joint.rpartition("_")[2]]
        sign = forward.isel(part=PART_NAMES.index(part.name), view=viewpoint)
        angle = part.flexion * (sign * xr.apply_ufunc(np.angle, turns[part.joint], True) - part.rest)
        angles[f"{part.joint}_flexion_in_image"] = _described(_nearest_turn(angle, middle), meaning)
    return xr.Dataset(angles, attrs={"space": "image plane"})


def _in_space(posterior: xr.Dataset) -> xr.Dataset:
    left_hip, right_hip, neck = (
        posterior["joints"].sel(joint=name, drop=True) for name in ("left_hip", "right_hip", "neck")
    )
    left, down = left_hip - right_hip, (left_hip + right_hip) / 2 - neck
    forward = xr.DataArray(xr.cross(down, left, dim="space3d")) / np.sqrt(
        (left**2).sum("space3d", skipna=False)
    )
    lean = xr.apply_ufunc(np.arctan2, *(own.sel(space3d="y", drop=True) for own in (forward, down)))
    angles = {
        "trunk_flexion_3d": _described(lean * 180 / np.pi, "The trunk, forward of the picture's vertical")
    }
    for name, (site, meaning) in _ARM_SITES.items():
        angles |= {f"{side}_{name}_3d": _described(posterior[f"{side}_{site}"], meaning) for side in SIDES}
    return xr.Dataset(angles, attrs={"space": "3D"})


def _described(angle: xr.DataArray, meaning: str) -> xr.DataArray:
    return (
        angle.transpose(*SAMPLE_AXES, "time")
        .astype(np.float32)
        .assign_attrs(units="degrees", description=meaning)
    )


def _nearest_turn(angle: xr.DataArray, near: float | np.ndarray) -> xr.DataArray:
    return angle - 360 * ((angle - near) / 360).round()


class _TurnCounter:
    """Carries an angle past the ends of its range, as in a somersault, from one block to the next.

    It follows the draws' centre: one stray draw that counted its own turns would stay 360 degrees out.
    Counting starts afresh after a gap, and when the person turns to face another way.
    """

    def __init__(self) -> None:
        self.centre = self.facing = np.nan

    def unwrap(self, angle: xr.DataArray, facings: np.ndarray) -> xr.DataArray:
        centres = np.angle(np.exp(1j * np.radians(angle.values)).mean(axis=(0, 1)), deg=True)
        for frame, (usual, facing) in enumerate(
            zip(np.median(angle.values, axis=(0, 1)), facings, strict=True)
        ):
            near = self.centre if facing == self.facing and np.isfinite(self.centre) else usual
            centres[frame] -= 360 * np.round((centres[frame] - near) / 360)
            self.centre, self.facing = centres[frame], facing
        return angle.copy(data=_nearest_turn(angle, centres).values.astype(np.float32))

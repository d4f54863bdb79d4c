"""From anatomical values to bones, outlines and keypoints in the image, and back.

Coordinates are pixels, x right and y down, with that pair on the first axis so that the long axes
vectorise. A bone's heading is its angle from straight down toward image-right.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from bodyprior.models.shape.parameters import Numbers, ShapeParameters
from bodyprior.models.shape.topology import (
    IS_LIMB,
    IS_ROOT,
    LINEAGE,
    PARENTS,
    PARTS,
    POINT_OWNERS,
    POINTS,
    RESIDUALS,
    TRUNK_PARTS,
)

_REST = np.array([part.rest for part in PARTS], np.float32)
_FLEXION = np.array([part.flexion for part in PARTS], np.float32)
_AT_END = np.array([part.at_parent_end for part in PARTS], np.float32)
TYPICAL_ANGLES = np.array([part.typical for part in PARTS], np.float32)
_MARKS = np.array(POINTS)[:, None] == [part.joint for part in PARTS]
ROOT_SITES = ("position_x", "position_y", "size")


def part_sites(index: int) -> dict[str, str]:
    """The name of the site behind each of a part's fields in `Pose`."""
    part = PARTS[index]
    at_joint = ["angle", *["offset"] * bool(part.parent), *["shift"] * bool(IS_LIMB[index])]
    sites = {field: f"{part.joint}_{field}" for field in at_joint}
    return sites | {field: f"{part.name}_{field}" for field in ("length", "width", "shape")}


class Pose(NamedTuple):
    """The model's continuous sites, stacked over parts."""

    position: Float[Array, " 2"]
    size: Float[Array, ""]
    angle: Float[Array, " part"]
    offset: Float[Array, "part 2"]
    shift: Float[Array, "part 2"]
    """From a joint to the keypoint that marks it, along the image's axes."""
    length: Float[Array, " part"]
    width: Float[Array, " part"]
    shape: Float[Array, "part residual"]

    @classmethod
    def from_vector(cls, vector: Float[Array, " coordinate"]) -> "Pose":
        """From the entries of `POSE_SITES`, end to end."""
        parts = len(PARTS)
        position, size, angle, *pairs, length, width, shape = jnp.split(vector, np.cumsum(_FIELD_SIZES[:-1]))
        offset, shift = (jnp.pad(own, (2 * parts - len(own), 0)).reshape(parts, 2) for own in pairs)
        return cls(position, size[0], angle, offset, shift, length, width, shape.reshape(parts, RESIDUALS))

    def vector(self) -> Float[Array, " coordinate"]:
        sampled = self._replace(offset=self.offset[1:], shift=self.shift[TRUNK_PARTS:])
        return jnp.concatenate([jnp.ravel(field) for field in sampled])


POSE_SITES = (
    *ROOT_SITES,
    *(own[field] for field in Pose._fields[2:] for own in map(part_sites, range(len(PARTS))) if field in own),
)
_FIELD_SIZES = (
    2,
    1,
    len(PARTS),
    2 * len(PARTS) - 2,
    2 * int(IS_LIMB.sum()),
    len(PARTS),
    len(PARTS),
    RESIDUALS * len(PARTS),
)
POSE_SIZE = sum(_FIELD_SIZES)


class Bones(NamedTuple):
    start: Float[Array, "2 part"]
    end: Float[Array, "2 part"]


class Body(NamedTuple):
    """What the shape model returns."""

    viewpoint: Int[Array, ""]
    sites: dict[str, Array]
    bones: Bones
    outline: Float[Array, "2 part landmark"]
    points: Float[Array, "2 point"]
    """The 17 keypoints, then heels and toes."""
    depth_rank: Int[Array, " part"]


def to_image(direction: Array, along: Array, across: Array) -> Array:
    """A vector given in the axes of a bone that has this unit direction."""
    x, y = direction
    return jnp.stack([along * x + across * y, along * y - across * x])


def to_bone(direction: Array, vector: Array) -> Array:
    """The inverse of `to_image`: that map is a reflection, so it undoes itself."""
    return to_image(direction, vector[0], vector[1])


def _combine(values: Array, weights: np.ndarray) -> Array:
    """Weighted sums over parts. As a product, its gradient needs no scatter, which is slow on a CPU."""
    return jnp.matmul(values, weights.T.astype(np.float32), precision="highest")


def _of_parts(values: Array, parts: np.ndarray) -> Array:
    return _combine(values, np.eye(len(PARTS))[parts])


def _directions(handedness: Numbers, angle: Array) -> Array:
    heading = _combine(jnp.radians(handedness * (_REST + _FLEXION * angle)), LINEAGE)
    return jnp.stack([jnp.sin(heading), jnp.cos(heading)])


def place_bones(handedness: Numbers, pose: Pose) -> Bones:
    """Each joint's offset, scale and rotation (eq. 5), chained from the chest."""
    direction = _directions(handedness, pose.angle)
    along = pose.offset[:, 0] + _AT_END * _of_parts(pose.length, PARENTS)
    step = to_image(_of_parts(direction, PARENTS), along, pose.offset[:, 1] * handedness)
    start = pose.position[:, None] + pose.size * _combine(step, LINEAGE)
    return Bones(start, start + pose.size * pose.length * direction)


def attachments(bones: Bones) -> Float[Array, "2 part"]:
    """Where each bone would start with no offset; 0 for the chest. Only the chest's start is read."""
    on_chest = ~IS_ROOT & (_AT_END == 0)
    return _AT_END * _of_parts(bones.end, PARENTS) + on_chest * bones.start[:, :1]


def measure_bones(
    handedness: Numbers, size: Array, bones: Bones, near: Numbers
) -> tuple[Array, Array, Array]:
    """Invert `place_bones`: angles within 180 degrees of `near`, offsets and lengths."""
    bone = (bones.end - bones.start) / size
    length = jnp.sqrt(jnp.sum(bone**2, axis=0))
    heading = jnp.degrees(jnp.arctan2(bone[0], bone[1]))
    turn = heading - jnp.where(IS_ROOT, 0, _of_parts(heading, PARENTS))
    angle = (turn * handedness - _REST) * _FLEXION
    angle -= 360 * jnp.round((angle - near) / 360)
    step = ~IS_ROOT * (bones.start - attachments(bones)) / size
    along, across = to_bone(_of_parts(bone / length, PARENTS), step)
    return angle, jnp.stack([along, handedness * across], axis=1), length


def place_body(tables: ShapeParameters, viewpoint: Array, sites: Mapping[str, Array]) -> Body:
    """`tables` are this viewpoint's own."""
    pose = Pose.from_vector(jnp.concatenate([jnp.ravel(sites[name]) for name in POSE_SITES]))
    bones = place_bones(tables.handedness, pose)
    axis = pose.size * _directions(tables.handedness, pose.angle)

    local = (
        tables.outline[0] + tables.outline[1] * pose.length[:, None] + tables.outline[2] * pose.width[:, None]
    )
    local += jnp.einsum("rspl,pr->spl", tables.residual, pose.shape, precision="highest")
    outline = bones.start[..., None] + to_image(axis[..., None], local[0], local[1])

    length, width = _of_parts(jnp.stack([pose.length, pose.width]), POINT_OWNERS)
    along, across = tables.points[0] + tables.points[1] * length + tables.points[2] * width
    points = _of_parts(bones.start, POINT_OWNERS) + to_image(_of_parts(axis, POINT_OWNERS), along, across)
    points += pose.size * _combine(pose.shift.T, _MARKS)
    return Body(viewpoint, dict(sites), bones, outline, points, jnp.asarray(tables.depth_rank))

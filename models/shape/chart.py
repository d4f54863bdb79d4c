"""A second set of coordinates for a pose: where its bones lie in the image.

An image pins each joint about equally well, whatever the pose, so the posterior is nearly round in
these coordinates; in angles it is a thin curved ridge. They also let a move relabel a body, by
side or by viewpoint, while its joints stay put.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from bodyprior.models.shape.geometry import Bones, Pose, attachments, measure_bones, place_bones
from bodyprior.models.shape.parameters import Numbers
from bodyprior.models.shape.topology import TRUNK_PARTS


class Placement(NamedTuple):
    bones: Bones
    """Starts are measured from their attachments, which they follow far too closely to move apart."""
    size: Float[Array, ""]
    width: Float[Array, " part"]
    shift: Float[Array, "limb 2"]
    """Like `width`, in pixels."""
    shape: Float[Array, "part residual"]


def to_placement(handedness: Numbers, pose: Pose) -> Placement:
    bones = place_bones(handedness, pose)
    bones = bones._replace(start=bones.start - attachments(bones))
    return Placement(
        bones, pose.size, pose.width * pose.size, pose.shift[TRUNK_PARTS:] * pose.size, pose.shape
    )


def to_pose(handedness: Numbers, placement: Placement, near: Numbers) -> Pose:
    """Invert `to_placement`, with angles unwrapped to within 180 degrees of `near`."""
    bones, size, width, shift, shape = placement
    bones = bones._replace(start=bones.start + attachments(bones))
    angle, offset, length = measure_bones(handedness, size, bones, near)
    shift = jnp.pad(shift, ((TRUNK_PARTS, 0), (0, 0)))
    return Pose(bones.start[:, 0], size, angle, offset, shift / size, length, width / size, shape)


def log_jacobian(pose: Pose) -> Float[Array, ""]:
    """log |d pose / d placement|, up to a constant.

    A bone's end is in polar coordinates about its start, which gives 1 / (length · size²); each offset
    and shift gives 1 / size² and each width 1 / size.
    """
    parts = len(pose.length)
    return -jnp.sum(jnp.log(pose.length)) - (5 * parts - 2 + 2 * (parts - TRUNK_PARTS)) * jnp.log(pose.size)

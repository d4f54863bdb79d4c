"""From the pose and metric parameters to joints in space (the tracking paper's eq. 1).

Space is in pixels: x right, y down, z away from the camera, with the head's centre at z = 0. Projection is
orthographic, so it drops z. Components come first, then the side (left, right), then any batch axes.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import optimization_barrier
from jaxtyping import Float

from bodyprior.models.keypoints import KEYPOINTS, SIDES
from bodyprior.models.upper_body.arm import ArmAngles, arm_directions
from bodyprior.models.upper_body.rotations import Frame, Vector, into, out_of, turned_frame

Pose = Mapping[str, Array]
"""The model's sites by name, all of one shape."""
Pair = Float[Array, "3 side *batch"]

HEAD_ANGLES = ("head_turn", "head_nod", "head_tilt")
NECK_ANGLES = ("neck_turn", "neck_nod", "neck_tilt")
SIZES = ("upper_arm_length", "forearm_length", "shoulder_width", "torso_length", "torso_depth", "neck_length")
GIRDLE = tuple(f"{side}_shoulder_{way}" for way in ("lift", "hunch") for side in SIDES)
"""How far each shoulder is up, and forward, on the torso. The paper's torso is rigid, and cannot shrug."""
ARM_ANGLES = {side: tuple(f"{side}_{name}" for name in ArmAngles._fields) for side in SIDES}
ANGLES = (*HEAD_ANGLES, *NECK_ANGLES, *ARM_ANGLES["left"], *ARM_ANGLES["right"])
JOINTS = (
    "head",
    "neck",
    *(f"{side}_{name}" for name in ("shoulder", "elbow", "wrist", "hand", "hip") for side in SIDES),
)

HAND_OFFSET = 0.8
"""From the wrist to the middle of the hand, in head radii."""
_FACE = (0.0, 0.1, -0.7)
_NOSE, _EYE, _EAR = (0.0, 0.25, -1.15), (0.36, -0.17, -0.9), (0.82, 0.0, 0.0)
_HIP_SHARE = 0.3


class Trunk(NamedTuple):
    head: Vector
    radius: Float[Array, "*batch"]
    turn: Float[Array, "*batch"]
    """The head's, in degrees."""
    head_frame: Frame
    torso_frame: Frame
    neck: Vector
    """Midway between the shoulders at rest."""
    shoulders: Pair
    hips: Pair
    depth: Float[Array, "*batch"]
    upper_length: Float[Array, "*batch"]
    lower_length: Float[Array, "*batch"]
    """From the elbow to the middle of the hand."""


class Body(NamedTuple):
    trunk: Trunk
    elbows: Pair
    wrists: Pair
    hands: Pair


def side_signs(like: Array) -> Float[Array, "side *batch"]:
    """1 for left and -1 for right, ready to broadcast against an array of the batch's shape."""
    return jnp.array([1.0, -1.0]).reshape(2, *[1] * jnp.ndim(like))


def build_trunk(pose: Pose) -> Trunk:
    radius = pose["head_radius"]
    head = jnp.stack([pose["head_x"], pose["head_y"], jnp.zeros_like(radius)])
    head_frame = turned_frame(*(jnp.radians(pose[name]) for name in HEAD_ANGLES))
    on_torso = turned_frame(*(jnp.radians(pose[name]) for name in NECK_ANGLES))
    torso_frame = optimization_barrier(out_of(head_frame[:, :, None], on_torso.swapaxes(0, 1)))
    # The neck bends at its middle, so half of it follows the head and half the torso.
    neck = head + radius * pose["neck_length"] * (head_frame[:, 1] + torso_frame[:, 1]) / 2
    across = (radius * pose["shoulder_width"] * torso_frame[:, 0])[:, None] * side_signs(radius)
    waist = neck + radius * pose["torso_length"] * torso_frame[:, 1]
    lift, hunch = (radius * jnp.stack([pose[name] for name in names]) for names in (GIRDLE[:2], GIRDLE[2:]))
    shrug = -lift * torso_frame[:, 1, None] - hunch * torso_frame[:, 2, None]
    trunk = Trunk(
        head=head,
        radius=radius,
        turn=pose["head_turn"],
        head_frame=head_frame,
        torso_frame=torso_frame,
        neck=neck,
        shoulders=neck[:, None] + across / 2 + shrug,
        hips=waist[:, None] + across * _HIP_SHARE,
        depth=radius * pose["torso_depth"],
        upper_length=radius * pose["upper_arm_length"],
        lower_length=radius * (pose["forearm_length"] + HAND_OFFSET),
    )
    return jax.tree.map(optimization_barrier, trunk)


def both_arms(pose: Pose) -> ArmAngles:
    pairs = zip(*ARM_ANGLES.values(), strict=True)
    return ArmAngles(*(jnp.stack([pose[left], pose[right]]) for left, right in pairs))


def from_arm_frame(trunk: Trunk, local: Pair) -> Pair:
    return out_of(trunk.torso_frame[:, :, None], (local[0] * side_signs(trunk.radius), local[1], local[2]))


def to_arm_frame(trunk: Trunk, vectors: Pair) -> Pair:
    left, down, back = into(trunk.torso_frame[:, :, None], vectors)
    return optimization_barrier(jnp.stack([left * side_signs(trunk.radius), down, back]))


def build_body(pose: Pose) -> Body:
    trunk = build_trunk(pose)
    upper, lower = (
        optimization_barrier(from_arm_frame(trunk, local)) for local in arm_directions(both_arms(pose))
    )
    elbows = trunk.shoulders + trunk.upper_length * upper
    hands = elbows + trunk.lower_length * lower
    return Body(
        trunk, *map(optimization_barrier, (elbows, hands - HAND_OFFSET * trunk.radius * lower, hands))
    )


def face_centre(trunk: Trunk) -> Float[Array, "2 *batch"]:
    """Where a face detector centres its square."""
    return _on_head(trunk, _FACE)[:2]


def joint_positions(body: Body) -> Float[Array, "*batch joint 3"]:
    """In the order of `JOINTS`."""
    trunk = body.trunk
    pairs = trunk.shoulders, body.elbows, body.wrists, body.hands, trunk.hips
    joints = jnp.concatenate([trunk.head[:, None], trunk.neck[:, None], *pairs], axis=1)
    return jnp.moveaxis(joints, (0, 1), (-1, -2))


def keypoints_in_space(body: Body) -> Float[Array, "3 13 *batch"]:
    """COCO's keypoints down to the hips."""
    trunk = body.trunk
    paired = [_on_head(trunk, (sign * x, y, z)) for x, y, z in (_EYE, _EAR) for sign in (1, -1)]
    face = jnp.stack([_on_head(trunk, _NOSE), *paired], axis=1)
    points = face, trunk.shoulders, body.elbows, body.wrists, trunk.hips
    return optimization_barrier(jnp.concatenate(points, axis=1))


def keypoints(body: Body) -> Float[Array, "*batch 17 2"]:
    """COCO's keypoints in the image. Knees and ankles are not modelled, and are NaN."""
    upper = keypoints_in_space(body)[:2]
    legs = jnp.full((2, len(KEYPOINTS) - upper.shape[1], *upper.shape[2:]), jnp.nan)
    return jnp.moveaxis(jnp.concatenate([upper, legs], axis=1), (0, 1), (-1, -2))


def _on_head(trunk: Trunk, offset: tuple[float, float, float]) -> Vector:
    return trunk.head + trunk.radius * out_of(trunk.head_frame, offset)

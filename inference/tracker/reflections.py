"""Jumps between poses that look alike: an arm's depth flipped, or the body seen from its other side.

Each is its own inverse and leaves every joint's place in the image as it was, up to the naming of sides.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from bodyprior.inference.compiling import sampler_jit
from bodyprior.inference.diffusion import Scores
from bodyprior.inference.tracker.posed_model import PosedModel
from bodyprior.models.keypoints import other_side
from bodyprior.models.upper_body import arm
from bodyprior.models.upper_body.body import (
    ANGLES,
    ARM_ANGLES,
    GIRDLE,
    Pose,
    both_arms,
    build_trunk,
    from_arm_frame,
    to_arm_frame,
)
from bodyprior.models.upper_body.cue_errors import ERRORS

KINDS = 7
"""For each arm the upper bone, the lower one and both; and last the swap of sides."""
_SIDEWAYS = ("head_tilt", "neck_turn", "neck_tilt")


@sampler_jit
def propose(key: Array, model: PosedModel, scores: Scores) -> tuple[Scores, Float[Array, " particle"]]:
    """One kind for each sample, and what it adds to the log acceptance ratio: the priors and the Jacobian."""
    kind = jax.random.randint(key, scores.shape[1:], 0, KINDS)
    names = tuple(model.sites)
    pose, before = model.pose_and_densities(scores, names)
    flipped, log_jacobian = flip_depths(model, pose, kind)
    swapped, swappable = swap_sides(model, pose)
    swapping = kind == KINDS - 1
    moved = {name: jnp.where(swapping, swapped[name], flipped[name]) for name in pose}
    placed, after = model.scores(moved, names)
    log_correction = (after - before).sum(axis=0) + jnp.where(swapping, jnp.log(swappable), log_jacobian)
    valid = jnp.isfinite(log_correction) & jnp.isfinite(placed).all(axis=0)
    return jnp.where(valid, placed, scores), jnp.where(valid, log_correction, -jnp.inf)


def flip_depths(model: PosedModel, pose: Pose, kind: Array) -> tuple[Pose, Float[Array, " particle"]]:
    """A reflection keeps areas on the sphere of a bone's directions, so only the angles' volume changes."""
    trunk, angles = build_trunk(pose), both_arms(pose)
    free = jnp.array([model.are_free(names) for names in ARM_ANGLES.values()])
    chosen = (kind // 3 == jnp.arange(2)[:, None]) & free[:, None]
    directions = [
        to_arm_frame(trunk, from_arm_frame(trunk, local).at[2].multiply(jnp.where(kind % 3 == spared, 1, -1)))
        for spared, local in enumerate(arm.arm_directions(angles))
    ]
    turned, flipped = arm.arm_angles(*directions), dict(pose)
    for side, names in enumerate(ARM_ANGLES.values()):
        for name, angle in zip(names, turned, strict=True):
            flipped[name] = jnp.where(chosen[side], angle[side], pose[name])
    log_jacobians = arm.log_direction_volume(angles) - arm.log_direction_volume(turned)
    return flipped, jnp.where(chosen, log_jacobians, 0).sum(axis=0)


def swap_sides(model: PosedModel, pose: Pose) -> tuple[Pose, Array]:
    """The mirror image in depth, with left and right renamed; and where doing so twice gives `pose` back."""
    swapped = dict(pose)
    for name in (*ANGLES, *GIRDLE, *ERRORS):
        if model.are_free((name, other_side(name))):
            swapped[name] = -pose[name] if name in _SIDEWAYS else pose[other_side(name)]
    turn = pose["head_turn"]
    swapped["head_turn"] = jnp.where(turn < 0, -180, 180) - turn
    return swapped, (jnp.abs(turn) < 180) & model.are_free(("head_turn",))

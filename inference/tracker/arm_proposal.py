"""Proposing each arm by inverse kinematics: a hand on a blob, then its depth and the elbow's swivel.

This is the tracking paper's eqs. 10 to 14, with the Jacobian, and with a share that needs no blob and draws
from the prior. Densities are exact, as log ratios to the prior.
"""

from itertools import accumulate

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.cues.maps import materialise
from bodyprior.cues.upper_body.skin_blobs import Blobs
from bodyprior.inference.compiling import sampler_jit
from bodyprior.inference.diffusion import Scores, log_add, sum_leading
from bodyprior.inference.tracker.motion import arm_blocks
from bodyprior.inference.tracker.posed_model import PosedModel
from bodyprior.models.upper_body import arm
from bodyprior.models.upper_body.body import (
    ARM_ANGLES,
    Body,
    Trunk,
    both_arms,
    build_body,
    build_trunk,
    to_arm_frame,
)
from bodyprior.models.upper_body.rotations import dot, length

DEPTH_CELLS, SWIVEL_CELLS = 12, 16
Cells = Float[Array, "side cell"]
"""The chance of each cell of a grid over the hand's depth, as a share of its range, and the swivel."""

_WITHOUT_BLOB = 0.15
_BOTH_ARMS = (*ARM_ANGLES["left"], *ARM_ANGLES["right"])


@sampler_jit
def prior_cells(model: PosedModel) -> Cells:
    """Where the prior puts depth and swivel. The paper, too, weights a grid of them by the prior."""
    body = build_body(model.pose(jax.random.normal(jax.random.key(0), (model.size, 4096)))[0])
    counts = jax.vmap(lambda cells: jnp.bincount(cells, length=DEPTH_CELLS * SWIVEL_CELLS))(_cell(body)) + 0.5
    return counts / counts.sum(axis=1, keepdims=True)


def reachable_weights(blobs: Blobs, trunk: Trunk) -> Float[Array, "blob side particle"]:
    """Each blob's share of a side's whole weight, or 0 where it is out of an arm's reach."""
    offset = blobs.centres[..., None, None] - trunk.shoulders[:2, None]
    reach = trunk.upper_length + trunk.lower_length + blobs.spreads[:, None, None]
    shares = blobs.weights / (blobs.weights.sum(axis=1, keepdims=True) + 1e-20)
    return materialise(shares.T[..., None] * (dot(offset, offset) < reach**2))


@sampler_jit
def propose(
    key: Array,
    model: PosedModel,
    blobs: Blobs,
    cells: Cells,
    scores: Scores,
    chosen: Bool[Array, "side particle"],
) -> tuple[Scores, Bool[Array, " particle"]]:
    """Replace the chosen arms. A hand out of reach, or angles that the prior rules out, are flagged."""
    noise_key, level_key = jax.random.split(key)
    masks = [model.mask(names) for names in ARM_ANGLES.values()]
    blocks = arm_blocks(model)
    noise = materialise(jax.random.normal(noise_key, (blocks.sum(axis=1).max() + 2, *chosen.shape)))
    for side, block in enumerate(blocks):
        scores = jnp.where(block[:, None] & chosen[side], noise[block.cumsum() - 1, side], scores)
    pose = model.pose(scores)[0]
    trunk = build_trunk(pose)

    shares = _shares(model, blobs, trunk)
    which, level, down, around = materialise(jax.random.uniform(level_key, (4, *chosen.shape)))
    blob = materialise(sum(running <= which for running in accumulate(shares[:-1])))
    steered = chosen & (blob < len(blobs.spreads))
    place = materialise(jnp.asarray(blobs.centres)[:, blob] + jnp.asarray(blobs.spreads)[blob] * noise[-2:])
    cell = (jnp.cumsum(cells, axis=1)[:, :-1, None] < level[:, None]).sum(axis=1)
    depth = (2 * (cell // SWIVEL_CELLS + down) / DEPTH_CELLS - 1) * _depth_range(trunk, place)
    swivel = (2 * (cell % SWIVEL_CELLS + around) / SWIVEL_CELLS - 1) * jnp.pi
    hand = to_arm_frame(trunk, jnp.concatenate([place - trunk.shoulders[:2], depth[None]]))
    angles = arm.reach(hand, swivel, trunk.upper_length, trunk.lower_length)
    distance = length(hand)
    valid = (distance < trunk.upper_length + trunk.lower_length) & (
        distance > jnp.abs(trunk.upper_length - trunk.lower_length)
    )

    for side, names in enumerate(ARM_ANGLES.values()):
        for name, angle in zip(names, angles, strict=True):
            pose[name] = jnp.where(steered[side], angle[side], pose[name])
    placed, log_densities = model.scores(pose, _BOTH_ARMS)
    valid &= jnp.isfinite(_by_side(log_densities))
    for side, mask in enumerate(masks):
        scores = jnp.where(mask[:, None] & steered[side] & valid[side], placed, scores)
    return scores, (valid | ~steered).all(axis=0)


@sampler_jit
def log_ratios(
    model: PosedModel, blobs: Blobs, cells: Cells, scores: Scores
) -> Float[Array, "side particle"]:
    pose, log_densities = model.pose_and_densities(scores, _BOTH_ARMS)
    body = build_body(pose)
    trunk, shares = body.trunk, _shares(model, blobs, body.trunk)
    spreads = blobs.spreads[:, None, None]
    offset = (body.hands[:2, None] - blobs.centres[..., None, None]) / spreads
    in_image = (shares[:-1] * jnp.exp(-dot(offset, offset) / 2) / (2 * jnp.pi * spreads**2)).sum(axis=0)
    cell_volume = 2 * _depth_range(trunk, body.hands) / DEPTH_CELLS * 2 * jnp.pi / SWIVEL_CELLS
    density = (
        in_image * materialise(jnp.take_along_axis(cells, materialise(_cell(body)), axis=1)) / cell_volume
    )
    log_density = jnp.log(density) + arm.log_reach_volume(
        both_arms(pose), trunk.upper_length, trunk.lower_length
    )
    log_prior = _by_side(log_densities)
    return log_add(jnp.where(jnp.isfinite(log_prior), log_density - log_prior, -jnp.inf), jnp.log(shares[-1]))


def _by_side(log_densities: Array) -> Float[Array, "side particle"]:
    return jnp.stack([sum_leading(each) for each in jnp.split(log_densities, 2)])


def _shares(model: PosedModel, blobs: Blobs, trunk: Trunk) -> Float[Array, "component side particle"]:
    """Of each blob, and last of the prior. An arm with a fixed angle cannot be steered to a blob."""
    steerable = jnp.array([model.are_free(names) for names in ARM_ANGLES.values()])
    weights = reachable_weights(blobs, trunk) * steerable[:, None]
    total = weights.sum(axis=0)
    spare = jnp.where(total > 0, _WITHOUT_BLOB, 1)
    return materialise(jnp.concatenate([weights * ((1 - spare) / jnp.maximum(total, 1e-20)), spare[None]]))


def _depth_range(trunk: Trunk, hands: Array) -> Float[Array, "side particle"]:
    """Eq. 11's r."""
    offset = hands[:2] - trunk.shoulders[:2]
    return jnp.sqrt(jnp.maximum((trunk.upper_length + trunk.lower_length) ** 2 - dot(offset, offset), 1e-6))


def _cell(body: Body) -> Array:
    trunk = body.trunk
    depth = (body.hands[2] - trunk.shoulders[2]) / _depth_range(trunk, body.hands)
    swivel = arm.swivel_of(
        *(to_arm_frame(trunk, joint - trunk.shoulders) for joint in (body.hands, body.elbows))
    )
    row = jnp.clip((depth + 1) / 2 * DEPTH_CELLS, 0, DEPTH_CELLS - 1).astype(int)
    return row * SWIVEL_CELLS + jnp.clip(
        (swivel / jnp.pi + 1) / 2 * SWIVEL_CELLS, 0, SWIVEL_CELLS - 1
    ).astype(int)

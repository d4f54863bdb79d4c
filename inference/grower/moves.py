"""Metropolis proposals for a body (section 3.2). Each takes one particle."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from jaxtyping import Bool, Float, Int

from bodyprior.inference.grower.aiming import redraw_aiming
from bodyprior.inference.grower.noise import Noise, choose
from bodyprior.inference.grower.schedule import Stage
from bodyprior.inference.grower.target import Particle, Target, Values
from bodyprior.inference.hamiltonian import StepSizes, trajectory
from bodyprior.models.shape.chart import Placement, log_jacobian, to_placement, to_pose
from bodyprior.models.shape.geometry import POSE_SIZE, Bones
from bodyprior.models.shape.topology import LINEAGE, PART_NAMES, RESIDUALS, TRUNK_PARTS


class Proposal(NamedTuple):
    viewpoint: Int[Array, ""]
    values: Values
    log_correction: Float[Array, ""]
    """The acceptance ratio's terms beyond the target's density."""
    redrawn: Bool[Array, " site"]
    """Sites drawn from their prior, whose densities cancel in the ratio."""
    aimed: Int[Array, ""]
    """The part whose bone was aimed, if its sites were redrawn."""

    @classmethod
    def of(cls, particle: Particle) -> "Proposal":
        nothing = jnp.zeros(len(particle.log_sites), bool)
        return cls(particle.viewpoint, particle.values, jnp.zeros(()), nothing, jnp.zeros((), int))


def _pick_part(level: Array, stage: Stage, among: np.ndarray) -> Array:
    """A grown part, with half of the chance on the newest while the body is growing."""
    newest = stage.grown & ~stage.grown_before
    chance = among * stage.grown * (1.0 + newest * jnp.sum(stage.grown)) + 1e-6
    return jnp.minimum(choose(chance, level * jnp.sum(chance)), len(among) - 1)


def walk(target: Target, noise: Noise, particle: Particle, stage: Stage, spread: Values) -> Proposal:
    """A random walk on one part's angle, length and width, scaled by the population's spread times √η."""
    own = target.site_mask("angle") | target.site_mask("length") | target.site_mask("width")
    moved = jnp.asarray(own[:, target.site_of])[_pick_part(noise.uniform[0], stage, np.ones(len(own)))]
    step = 10 ** -noise.uniform[1] * moved * spread * noise.normal
    return Proposal.of(particle)._replace(values=particle.values + step)


def redraw(target: Target, noise: Noise, particle: Particle, stage: Stage) -> Proposal:
    """The angles and lengths of a limb, from some joint outward, drawn afresh as when it grew."""
    outward = LINEAGE.T @ (target.site_mask("angle") | target.site_mask("length"))
    part = _pick_part(noise.uniform[0], stage, stage.focus)
    redrawn = jnp.asarray(outward)[part]
    values = redraw_aiming(target, noise, particle.viewpoint, particle.values, ~redrawn, part)
    return Proposal.of(particle)._replace(values=values, redrawn=redrawn, aimed=part)


def glide(
    target: Target, noise: Noise, particle: Particle, stage: Stage, sizes: StepSizes
) -> tuple[Proposal, Array]:
    """A Hamiltonian move of some parts at once, in placement coordinates. Also returns the first gradient."""
    hands = target.handedness(particle.viewpoint)
    pose, others = target.split(particle.values)
    start, unravel = ravel_pytree((to_placement(hands, pose), others))

    def at(position: Array) -> tuple[Values, Array]:
        placement, moved_others = unravel(position)
        moved = to_pose(hands, placement, pose.angle)
        return target.join(moved, moved_others), log_jacobian(moved)

    def log_density(position: Array) -> Array:
        values, log_volume = at(position)
        return (
            target.log_density(
                target.evaluate(particle.viewpoint, values, stage.grown, stage.outlined), stage
            )
            + log_volume
        )

    part = jnp.arange(len(PART_NAMES))
    pairs = jnp.tile(part, (2, 1))
    owners = Placement(
        Bones(pairs, pairs), part[0], part, pairs.T[TRUNK_PARTS:], jnp.tile(part[:, None], RESIDUALS)
    )
    moved = noise.per_part[ravel_pytree((owners, jnp.zeros(others.shape, int)))[0]] < sizes.share
    step, scale = sizes.step * (0.4 + noise.uniform[0]), jnp.where(moved, jnp.exp(sizes.log_scale), 0)
    end, log_kinetic, gradient = trajectory(
        log_density, start, noise.normal, step, scale, stage.leapfrog_steps
    )
    values, log_volume = at(end)
    correction = log_kinetic + log_volume - log_jacobian(pose)
    return Proposal.of(particle)._replace(values=values, log_correction=correction), gradient


def first_step_sizes(target: Target) -> StepSizes:
    """A guess in canvas pixels, which the first few moves replace."""
    pixels = jnp.arange(len(target.site_of)) < POSE_SIZE - RESIDUALS * len(PART_NAMES)
    return StepSizes(jnp.log(jnp.float32(0.3)), jnp.where(pixels, -jnp.log(target.scene.canvas.zoom), 0))

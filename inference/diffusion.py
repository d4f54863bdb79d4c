"""A transition that leaves the standard normal invariant, so that a prior holds on every frame.

Coordinates come in blocks. On each step a block reverts to the mean at one of a few speeds
(an Ornstein-Uhlenbeck step) or starts again; and with a small chance, a cut, all start again.
Densities are ratios to the standard normal, which is the form that the tracking paper's eq. 19 needs.
Particles lie along the last axis.
"""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

Scores = Float[Array, "coordinate particle"]


class Diffusion(NamedTuple):
    blocks: Float[Array, "block coordinate"]
    """1 where a coordinate is in a block. Each is in exactly one."""
    spreads: Float[Array, "speed coordinate"]
    """How far a coordinate wanders, in prior standard deviations per root second."""
    speed_shares: Float[Array, "block speed"]
    restarts_per_second: Float[Array, " block"]
    cuts_per_second: Float[Array, ""]
    reach: Float[Array, " coordinate"]
    """About how far one frame lets each coordinate range, given the others. It only scales moves."""


class Transition(NamedTuple):
    """A `Diffusion` over one interval."""

    blocks: Float[Array, "block coordinate"]
    kept: Float[Array, "speed coordinate"]
    noise: Float[Array, "speed coordinate"]
    speed_shares: Float[Array, "block speed"]
    restart: Float[Array, " block"]
    cut: Float[Array, ""]
    reach: Float[Array, " coordinate"]


@jax.jit
def over(diffusion: Diffusion, seconds: Array, cut: Array | float = 0.0) -> Transition:
    """`cut` is any further chance of a cut. It is 1 on a first frame."""
    decay = diffusion.spreads**2 * seconds
    return Transition(
        blocks=diffusion.blocks,
        kept=jnp.exp(-decay / 2),
        noise=jnp.sqrt(-jnp.expm1(-decay)),
        speed_shares=diffusion.speed_shares,
        restart=-jnp.expm1(-diffusion.restarts_per_second * seconds),
        cut=1 - (1 - cut) * jnp.exp(-diffusion.cuts_per_second * seconds),
        reach=diffusion.reach,
    )


def diffuse(key: Array, transition: Transition, before: Scores) -> Scores:
    """One step, given that there is no cut."""
    choice_key, noise_key = jax.random.split(key)
    chance = jax.random.uniform(choice_key, (len(transition.blocks), before.shape[1]))
    noise, before = jax.lax.optimization_barrier((jax.random.normal(noise_key, before.shape), before))
    ends = jnp.cumsum(transition.speed_shares, axis=1) * (1 - transition.restart[:, None])
    after = noise
    for speed in reversed(range(len(transition.kept))):
        chosen = transition.blocks.T @ (chance < ends[:, speed, None]) > 0
        moved = transition.kept[speed, :, None] * before + transition.noise[speed, :, None] * noise
        after = jnp.where(chosen, moved, after)
    return after


def pairwise_block_ratios(
    transition: Transition, after: Scores, before: Scores
) -> Float[Array, "block after before"]:
    """Each block's log ratio for every pair of particles, given no cut. It costs matrix products."""
    # Centred first: in single precision, the expanded square would cancel away a narrow step.
    centre = before.mean(axis=1, keepdims=True)
    ratios = []
    for kept, noise in zip(transition.kept[..., None], transition.noise[..., None], strict=True):
        new, old = (after - centre) * (1 / noise), (kept * before - centre) * (1 / noise)
        own = transition.blocks @ (after**2 - new**2) / 2 - transition.blocks @ jnp.log(noise)
        other = transition.blocks @ old**2 / 2
        ratios.append(
            transition.blocks[:, None] * jax.lax.optimization_barrier(new.T) @ old
            + own[..., None]
            - other[:, None]
        )
    return _mix_speeds(transition, ratios)


def paired_log_ratio(transition: Transition, after: Scores, before: Scores) -> Float[Array, " particle"]:
    """The log ratio of each particle to its own ancestor, given no cut."""
    ratios = [
        transition.blocks @ (after**2 - ((after - kept * before) / noise) ** 2) / 2
        - transition.blocks @ jnp.log(noise)
        for kept, noise in zip(transition.kept[..., None], transition.noise[..., None], strict=True)
    ]
    return sum_leading(_mix_speeds(transition, ratios))


def pairwise_log_ratio(transition: Transition, after: Scores, before: Scores) -> Float[Array, "after before"]:
    """log p(after | before) / p(after), cuts included."""
    carried = sum_leading(pairwise_block_ratios(transition, after, before))
    return log_add(carried + jnp.log1p(-transition.cut), jnp.log(transition.cut))


def sum_leading(terms: Array) -> Array:
    """The sum over a short first axis, written out so that XLA fuses it."""
    return reduce(jnp.add, list(terms))


def log_add(*terms: Array) -> Array:
    """log Σ exp, for a few arrays that broadcast. Several times quicker than `logaddexp` on a CPU."""
    top = terms[0]
    lesser: list[Array] = []
    for term in terms[1:]:
        top, lesser = jnp.maximum(top, term), [*lesser, jnp.minimum(top, term)]
    return top + jnp.log(sum((jnp.exp(term - jnp.maximum(top, -1e30)) for term in lesser), start=1))


def _mix_speeds(transition: Transition, ratios: list[Float[Array, "block ..."]]) -> Array:
    trailing = (1,) * (ratios[0].ndim - 1)
    shares = jnp.log(transition.speed_shares.T * (1 - transition.restart))
    terms = [own + share.reshape(-1, *trailing) for own, share in zip(ratios, shares, strict=True)]
    return log_add(*terms, jnp.log(transition.restart).reshape(-1, *trailing))

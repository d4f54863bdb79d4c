"""The filter's Metropolis moves. Each leaves a sample's posterior, given its ancestor, invariant."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import optimization_barrier
from jax.scipy.linalg import solve_triangular
from jaxtyping import Bool, Float, Int

from bodyprior.inference import smc
from bodyprior.inference.compiling import sampler_jit
from bodyprior.inference.diffusion import Scores, Transition, paired_log_ratio
from bodyprior.inference.frame import Frame, PerParticle

Keys = Iterator[Array]
Strides = Float[Array | np.ndarray, "kind chain"]
"""How boldly each chain walks, and how boldly it glides."""
_DIAGONAL_SHARE = 0.03
_FIRST_STRIDES, _WANTED_ACCEPTANCE = (1.0, 0.25), (0.25, 0.65)
_ADAPTATION = 0.3, 1.0
_STRIDE_LIMITS = 0.02, 4.0


class Moves(NamedTuple):
    """How many of each kind."""

    walks: int = 0
    jumps: int = 0
    """A limb drawn anew from the proposal."""
    reflections: int = 0
    glides: int = 0
    """Hamiltonian moves."""


class Walkers(NamedTuple):
    """All chains' samples, side by side along the last axis."""

    scores: Scores
    log_likelihood: PerParticle
    log_step: PerParticle
    """The density of the step from the ancestor, as a ratio to the prior."""
    heat: PerParticle
    """The likelihood's power in the target."""
    past: Scores
    cut: Bool[Array, " particle"]
    """Where this is set, there is no ancestor and `past` means nothing."""
    origin: Int[Array, " particle"]
    """The ancestor's number; without one, that of the sample that this one was copied from."""
    accepted: PerParticle


def first_strides(chains: int) -> np.ndarray:
    return np.outer(_FIRST_STRIDES, np.ones(chains)).astype(np.float32)


def start(
    scores: Scores,
    log_likelihood: Array,
    heat: Array,
    past: Scores,
    cut: Array,
    origin: Array,
    transition: Transition,
) -> Walkers:
    log_step = jnp.where(cut, 0, paired_log_ratio(transition, scores, past))
    return Walkers(scores, log_likelihood, log_step, heat, past, cut, origin, jnp.zeros_like(log_step))


def move(
    keys: Keys,
    walkers: Walkers,
    strides: Strides,
    frame: Frame,
    transition: Transition,
    moves: Moves,
    leaps: int,
) -> tuple[Walkers, Strides]:
    """The kinds take turns evenly. A glide has `leaps` steps. Each chain's strides follow its acceptance."""
    turns = [
        ((number + 0.5) / count, kind) for kind, count in moves._asdict().items() for number in range(count)
    ]
    for _, kind in sorted(turns):
        if kind == "walks":
            scores, log_correction = _walk(next(keys), walkers, transition, strides)
        elif kind == "jumps":
            scores, log_correction = _jump(keys, walkers, frame, transition)
        elif kind == "reflections":
            scores, log_correction = frame.reflect(next(keys), walkers.scores)
        else:
            scores, log_correction = _glide(next(keys), walkers, frame, transition, strides, leaps)
        proposal = scores, frame.log_likelihood(scores), log_correction
        adapted = np.array([kind == "walks", kind == "glides"])
        walkers, strides = _decide(next(keys), walkers, *proposal, transition, strides, adapted)
    return walkers, strides


def _glide(
    key: Array, walkers: Walkers, frame: Frame, transition: Transition, strides: Strides, leaps: int
) -> tuple[Scores, PerParticle]:
    slope = frame.gradient(walkers.scores)
    flight, metric = _launch(key, walkers, slope, transition, strides)
    for leap in range(leaps):
        flight = _leap(flight, metric, walkers, slope, transition, np.float32(1 if leap else 0.5))
        slope = frame.gradient(flight.scores)
    landed = _leap(flight, metric, walkers, slope, transition, np.float32(0.5))
    return flight.scores, _glide_correction(walkers.scores, flight.scores, landed.work)


def _jump(keys: Keys, walkers: Walkers, frame: Frame, transition: Transition) -> tuple[Scores, PerParticle]:
    chosen = _choose_limbs(next(keys), walkers, transition)
    scores, valid = frame.propose_limbs(next(keys), walkers.scores, chosen)
    back, forth = frame.limb_log_ratios(walkers.scores), frame.limb_log_ratios(scores)
    return scores, _jump_correction(chosen, valid, back, forth)


class _Flight(NamedTuple):
    scores: Scores
    velocity: Scores
    work: PerParticle
    """The kinetic energy gained so far."""


class _Metric(NamedTuple):
    steps: PerParticle
    covariance: Float[Array, "chain coordinate coordinate"]


def _force(scores: Scores, walkers: Walkers, slope: Scores, transition: Transition) -> Scores:
    pull = jax.grad(lambda scores: paired_log_ratio(transition, scores, walkers.past).sum())(scores)
    return jnp.nan_to_num(walkers.heat * slope + jnp.where(walkers.cut, 0, pull) - scores, posinf=0, neginf=0)


@sampler_jit
def _launch(
    key: Array, walkers: Walkers, slope: Scores, transition: Transition, strides: Strides
) -> tuple[_Flight, _Metric]:
    """For a Gaussian, the covariance of the gradient is the precision.

    A chain's comes from the other chains: with so few samples, its own would bias the move.
    """
    (size, count), chains = slope.shape, strides.shape[1]
    force = _force(walkers.scores, walkers, slope, transition).reshape(size, chains, -1)
    moments = jnp.einsum("acn,bcn,cd->dab", force, force, 1 - np.eye(chains)) / (count - count // chains)
    precision = moments * (1 - _DIAGONAL_SHARE * (1 - np.eye(size))) + np.eye(size) / 2
    root = jnp.linalg.cholesky(precision)
    shape = solve_triangular(root, jnp.broadcast_to(jnp.eye(size), root.shape), lower=True, trans=1)
    noise = jax.random.normal(key, (size + 1, count))
    steps = jnp.repeat(strides[1], count // chains) * jnp.exp(0.4 * noise[-1])
    return _Flight(walkers.scores, _each_chain(shape, noise[:-1]), 0 * steps), _Metric(
        steps, shape @ shape.mT
    )


@sampler_jit
def _leap(
    flight: _Flight, metric: _Metric, walkers: Walkers, slope: Scores, transition: Transition, share: Array
) -> _Flight:
    push = optimization_barrier(share * metric.steps * _force(flight.scores, walkers, slope, transition))
    velocity = flight.velocity + _each_chain(metric.covariance, push)
    work = flight.work + jnp.ones(len(push)) @ (push * (flight.velocity + velocity)) / 2
    return _Flight(flight.scores + metric.steps * velocity, velocity, work)


def _each_chain(matrices: Float[Array, "chain coordinate coordinate"], vectors: Scores) -> Scores:
    by_chain = jnp.split(vectors, len(matrices), axis=1)
    return optimization_barrier(jnp.hstack([*map(jnp.matmul, matrices, by_chain, strict=True)]))


@sampler_jit
def _glide_correction(before: Scores, after: Scores, work: PerParticle) -> PerParticle:
    return (before**2 - after**2).sum(axis=0) / 2 - work


@sampler_jit
def _walk(
    key: Array, walkers: Walkers, transition: Transition, strides: Strides
) -> tuple[Scores, PerParticle]:
    """A symmetric step in one block of each sample, and the log ratio of the priors.

    A sample steps as the diffusion does. One with no ancestor has far more room, in unknown directions,
    so it takes longer steps in a few coordinates at a time.
    """
    size, count = walkers.scores.shape
    noise = optimization_barrier(jax.random.uniform(key, (2 * size + 3, count)))
    direction, each, (block, speed, stride) = 2 * noise[:size] - 1, noise[size:-3], noise[-3:]
    blocks = transition.blocks.T[:, (block * len(transition.blocks)).astype(int)]
    width = blocks.sum(axis=0)
    usual = transition.noise.T[:, (speed * len(transition.noise)).astype(int)] * 3 / jnp.sqrt(width)
    roomy = transition.reach[:, None] * (each * width < 2.5)
    stride = jnp.repeat(strides[0], count // strides.shape[1]) * jnp.exp(2 * stride - 1)
    step = blocks * jnp.where(walkers.cut, roomy, usual) * stride * direction
    return walkers.scores + step, -(step * (walkers.scores + step / 2)).sum(axis=0)


@sampler_jit
def _choose_limbs(key: Array, walkers: Walkers, transition: Transition) -> Bool[Array, "limb particle"]:
    """One limb of each sample, to be drawn anew from the proposal."""
    limbs = len(transition.blocks) - 1
    return jnp.arange(limbs)[:, None] == (limbs * jax.random.uniform(key, walkers.cut.shape)).astype(int)


@sampler_jit
def _jump_correction(chosen: Array, valid: Array, back: Array, forth: Array) -> PerParticle:
    return jnp.where(valid, jnp.where(chosen, back - forth, 0).sum(axis=0), -jnp.inf)


@sampler_jit
def _decide(
    key: Array,
    walkers: Walkers,
    scores: Scores,
    log_likelihood: PerParticle,
    log_correction: PerParticle,
    transition: Transition,
    strides: Strides,
    adapted: Bool[Array, " kind"],
) -> tuple[Walkers, Strides]:
    proposed = start(
        scores, log_likelihood, walkers.heat, walkers.past, walkers.cut, walkers.origin, transition
    )
    gain = walkers.heat * (log_likelihood - walkers.log_likelihood) + proposed.log_step - walkers.log_step
    (log_likelihood, log_step), accepted = smc.metropolis(
        key,
        gain + log_correction,
        (log_likelihood, proposed.log_step),
        (walkers.log_likelihood, walkers.log_step),
    )
    accepted = optimization_barrier(accepted)
    excess = accepted.reshape(strides.shape[1], -1).mean(axis=1) - jnp.array(_WANTED_ACCEPTANCE)[:, None]
    strides = strides * jnp.exp((adapted * jnp.array(_ADAPTATION))[:, None] * excess)
    walkers = walkers._replace(
        scores=jnp.where(accepted, scores, walkers.scores),
        log_likelihood=log_likelihood,
        log_step=log_step,
        accepted=walkers.accepted + accepted,
    )
    return walkers, jnp.clip(strides, *_STRIDE_LIMITS)

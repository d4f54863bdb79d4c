"""The filter of the tracking paper's section 5, for any model with a standard-normal prior.

Each frame gets fresh samples from the image, weighted against the previous posterior by eq. 19. The two
cures that its section 8 names can be added: samples carried over from that posterior, and MCMC moves.
Block 0 of the coordinates is the root, and the others are limbs, which are proposed given the root.

Samples are drawn in batches the size of the cloud, by small compiled functions that Python strings together.
Each then compiles once, whatever the effort; and as one program, XLA recomputes shared terms many times over.
"""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import logsumexp
from jaxtyping import Float, Int

from bodyprior.inference import smc, tempering, walks
from bodyprior.inference.agreement import MOST_R_HAT, r_hat
from bodyprior.inference.compiling import light_jit, sampler_jit
from bodyprior.inference.diffusion import (
    Scores,
    Transition,
    diffuse,
    log_add,
    pairwise_block_ratios,
    sum_leading,
)
from bodyprior.inference.families import Members, as_ancestors, draw_for_families, for_each_member, members
from bodyprior.inference.frame import Frame, Valid

_NEW_LIMB_SHARE = 0.15  # the chance that a carried sample takes a limb from the proposal

_BORROWED_SHARE = 0.1  # of the carried samples, that start from another family
_LOG_KINSHIP = -12.0  # the weight of the other families' samples as ancestors
_SURE_CUT = 0.99
_SETTLING_ROUNDS = 3  # at full heat


class Effort(NamedTuple):
    """`Effort(1, 0)` is the paper's algorithm 1."""

    fresh: int
    """Batches from the image alone."""
    carried: int
    """Batches from the previous posterior."""
    moves: walks.Moves = walks.Moves()
    """In each round."""
    families: int = 1
    rounds: int = 1
    """With more than one, a frame that surely follows a cut is tempered."""
    spare_rounds: int = 0
    """Spent only while the chains disagree."""
    leaps: int = 8
    """In a glide."""


class Cloud(NamedTuple):
    scores: Float[Array, "chain coordinate particle"]
    log_weights: Float[Array, "chain particle"]


class Diagnostics(NamedTuple):
    """One value per chain."""

    log_evidence: Array
    """log p(this frame | the earlier ones), in the likelihood's units."""
    log_evidence_spread: Array
    """Its standard deviation over the chains."""
    effective_size: Array
    surviving_ancestors: Array
    """How many of the last frame's samples have offspring; after a cut, of this frame's first samples."""
    acceptance_rate: Array
    moves: Array
    cut_probability: Array


class Filtered(NamedTuple):
    cloud: Cloud
    strides: walks.Strides
    diagnostics: Diagnostics


class _Weighing(NamedTuple):
    log_evidence: Array
    effective_size: Array
    cut_probability: Array


class _Batch(NamedTuple):
    """With chains first."""

    scores: Array
    log_likelihood: Array
    log_weights: Array
    log_cut: Array
    """The chance that the sample has no ancestor."""
    log_ancestry: Float[Array, "chain particle before"]
    """The terms of eq. 19's sum."""


def filter_step(
    key: Array,
    index: int,
    before: Cloud,
    strides: walks.Strides,
    frame: Frame,
    transition: Transition,
    effort: Effort,
) -> Filtered:
    """Frame number `index`, for each of the cloud's independent chains."""
    count, (chains, size) = effort.fresh + effort.carried, before.log_weights.shape
    keys, own = _keys(key, index), members(effort.families, size)
    fresh_share = np.float32(effort.fresh / count)
    batches = [
        _batch(keys, before, own, frame, transition, fresh_share, number < effort.fresh)
        for number in range(count)
    ]
    if count == 1 and not any(effort.moves):  # resampling would only add noise
        cloud, diagnostics = _keep(batches[0])
        return Filtered(cloud, strides, diagnostics)
    walkers, weighing = _resample(next(keys), batches, before, own, transition)
    if effort.rounds > 1 and np.mean(weighing.cut_probability) > _SURE_CUT:
        walkers, weighing = _start_cold(next(keys), batches, weighing, transition)
        strides = walks.first_strides(chains)
    rounds, warm_at, most = 0, 0, effort.rounds + effort.spare_rounds
    while rounds < most:
        if most > 1 and np.min(walkers.heat) < 1:
            last, warm_at = rounds >= most - _SETTLING_ROUNDS, rounds
            if rounds or last:
                walkers, log_evidence = tempering.warm(next(keys), walkers, weighing.log_evidence, last)
                weighing = weighing._replace(log_evidence=log_evidence)
        walkers, strides = walks.move(keys, walkers, strides, frame, transition, effort.moves, effort.leaps)
        rounds += 1
        if most > rounds >= max(effort.rounds, warm_at + _SETTLING_ROUNDS) and _agree(frame, walkers, chains):
            break
    cloud, diagnostics = _finish(walkers, weighing, np.float32(rounds * sum(effort.moves)))
    return Filtered(cloud, strides, diagnostics)


def pick(key: Array, log_weights: Float[Array, "*row option"]) -> Int[Array, " *row"]:
    """One option per row, from one uniform number each: `categorical` would need one per option."""
    running = jnp.cumsum(jnp.exp(log_weights - log_weights.max(axis=-1, keepdims=True)), axis=-1)
    level = (1 - jax.random.uniform(key, running[..., -1:].shape)) * running[..., -1:]
    return (running < level).sum(axis=-1)


def side_by_side(scores: Float[Array, "chain coordinate particle"]) -> Scores:
    return scores.swapaxes(0, 1).reshape(scores.shape[1], -1)


def by_chain(values: Array, chains: int) -> Array:
    """Undoes `side_by_side`."""
    return jnp.moveaxis(values.reshape(*values.shape[:-1], chains, -1), -2, 0)


def _keys(key: Array, index: int) -> Iterator[Array]:
    """Raw keys, held by NumPy: splitting and indexing them one by one in JAX would cost more than a move."""
    for page in range(2**31):
        yield from np.asarray(_page_of_keys(key, index, page))


@light_jit
def _page_of_keys(key: Array, index: int, page: int) -> Array:
    return jax.random.key_data(jax.random.split(jax.random.fold_in(jax.random.fold_in(key, index), page), 64))


def _agree(frame: Frame, walkers: walks.Walkers, chains: int) -> bool:
    watched = frame.watched(walkers.scores)
    return bool(r_hat(watched.T.reshape(chains, -1, len(watched))).max() <= MOST_R_HAT)


def _batch(
    keys: Iterator[Array],
    before: Cloud,
    own: Members,
    frame: Frame,
    transition: Transition,
    share: np.float32,
    fresh: bool,
) -> _Batch:
    scores, new_limbs, root_valid = _start(next(keys), before, own, transition, fresh)
    if fresh:
        scores, root_valid = frame.propose_root(next(keys), scores)
    scores, limbs_valid = frame.propose_limbs(next(keys), scores, new_limbs)
    terms = frame.log_likelihood(scores), frame.root_log_ratio(scores), frame.limb_log_ratios(scores)
    return _weigh(scores, (root_valid, limbs_valid), terms, before, own, transition, share)


@sampler_jit
def _start(
    key: Array, before: Cloud, own: Members, transition: Transition, fresh: bool
) -> tuple[Scores, Array, Valid]:
    """Draws from the prior, or from the diffused cloud; and which of their limbs to replace."""
    ancestor_key, step_key, limb_key = jax.random.split(key, 3)
    chains, _, count = before.scores.shape
    chances = jax.vmap(as_ancestors, (0, None, None))(before.log_weights, own, np.log(_BORROWED_SHARE))
    ancestors = draw_for_families(ancestor_key, chances, count)
    past = side_by_side(jnp.take_along_axis(before.scores, ancestors[:, None], axis=2))
    restarting = transition._replace(restart=jnp.where(fresh, 1, transition.restart))
    chance = jax.random.uniform(limb_key, (len(transition.blocks) - 1, chains * count))
    return (
        diffuse(step_key, restarting, past),
        fresh | (chance < _NEW_LIMB_SHARE),
        jnp.ones(past.shape[1], bool),
    )


@sampler_jit
def _weigh(
    scores: Scores,
    valid: tuple[Valid, Valid],
    terms: tuple[Array, Array, Array],
    before: Cloud,
    own: Members,
    transition: Transition,
    fresh_share: Array,
) -> _Batch:
    """The proposal's density is that of the whole mixture, whichever batch gave the sample."""

    def chain(before: Cloud, scores: Scores, valid: Valid, terms: tuple[Array, Array, Array]) -> _Batch:
        log_likelihood, root, limbs = terms
        blocks = pairwise_block_ratios(transition, scores, before.scores)
        kin, tried = (
            for_each_member(as_ancestors(before.log_weights, own, others))
            for others in (_LOG_KINSHIP, np.log(_BORROWED_SHARE))
        )
        log_ancestry = sum_leading(blocks) + kin + jnp.log1p(-transition.cut)
        log_predicted = log_add(logsumexp(log_ancestry, axis=1), jnp.log(transition.cut))  # eq. 19
        either = log_add(
            blocks[1:] + jnp.log1p(-_NEW_LIMB_SHARE), limbs[..., None] + jnp.log(_NEW_LIMB_SHARE)
        )
        carried = logsumexp(blocks[0] + sum_leading(either) + tried, axis=1)
        log_proposed = log_add(
            root + sum_leading(limbs) + jnp.log(fresh_share), carried + jnp.log1p(-fresh_share)
        )
        log_weights = jnp.where(valid, log_likelihood + log_predicted - log_proposed, -jnp.inf)
        return _Batch(
            scores, log_likelihood, log_weights, jnp.log(transition.cut) - log_predicted, log_ancestry
        )

    chains = len(before.scores)
    split = jax.tree.map(lambda values: by_chain(values, chains), (scores, valid[0] & valid[1], terms))
    return jax.vmap(chain)(before, *split)


@jax.vmap
def _summary(log_weights: Float[Array, "family sample"], log_cut: Float[Array, "family sample"]) -> _Weighing:
    """Of each chain, with its families counting equally."""
    log_weights, log_totals = jax.vmap(smc.normalise)(log_weights)
    weights = jnp.exp(log_weights) / len(log_weights)
    return _Weighing(
        log_evidence=logsumexp(log_totals) - jnp.log(weights.size),
        effective_size=1 / jnp.sum(weights**2),
        cut_probability=jnp.nansum(weights * jnp.exp(log_cut)),
    )


def _diagnose(weighing: _Weighing, ancestors: Array, acceptance_rate: Array, moves: Array) -> Diagnostics:
    log_evidence, effective_size, cut_probability = weighing
    fields = log_evidence, log_evidence.std(ddof=1), effective_size, ancestors, acceptance_rate, moves
    return Diagnostics(*(jnp.full_like(log_evidence, field) for field in (*fields, cut_probability)))


@sampler_jit
def _keep(batch: _Batch) -> tuple[Cloud, Diagnostics]:
    weighing = _summary(batch.log_weights[:, None], batch.log_cut[:, None])
    cloud = Cloud(batch.scores, jax.vmap(smc.normalise)(batch.log_weights)[0])
    return cloud, _diagnose(weighing, jnp.array(jnp.nan), jnp.array(jnp.nan), jnp.zeros(()))


def _joined(batches: list[_Batch]) -> _Batch:
    *others, log_ancestry = zip(*batches, strict=True)
    return _Batch._make([*(jnp.concatenate(parts, -1) for parts in others), jnp.concatenate(log_ancestry, 1)])


def _taken(every: _Batch, chosen: Int[Array, "chain particle"]) -> tuple[Array, Array]:
    scores = jnp.take_along_axis(every.scores, chosen[:, None], axis=2)
    return scores, jnp.take_along_axis(every.log_likelihood, chosen, axis=1)


@sampler_jit
def _resample(
    key: Array, batches: list[_Batch], before: Cloud, own: Members, transition: Transition
) -> tuple[walks.Walkers, _Weighing]:
    """One batch's worth from them all, each family from its own; then each one's ancestor, or a cut."""
    sample_key, ancestor_key = jax.random.split(key)
    every, (families, size) = _joined(batches), own.shape
    by_family = np.arange(len(batches) * size).reshape(len(batches), families, -1).swapaxes(0, 1)
    places = by_family.reshape(families, -1)
    log_weights = every.log_weights[:, places]
    drawn = draw_for_families(sample_key, log_weights, size)
    chosen = jnp.asarray(places)[np.arange(size) // (size // families), drawn]
    lost = ~jnp.isfinite(jnp.take_along_axis(every.log_weights, chosen, axis=1))
    chosen = jnp.where(lost, jnp.nanargmax(every.log_weights, axis=1, keepdims=True), chosen)
    scores, log_likelihood = _taken(every, chosen)

    log_ancestry = jax.vmap(lambda rows, chosen: rows[chosen])(every.log_ancestry, chosen)
    ancestors = pick(
        ancestor_key, jnp.pad(log_ancestry, [(0, 0), (0, 0), (0, 1)], constant_values=jnp.log(transition.cut))
    )
    past = side_by_side(jnp.take_along_axis(before.scores, ancestors[:, None], axis=2, mode="clip"))
    cut, heat = ancestors.ravel() == size, jnp.ones(ancestors.size)
    walkers = walks.start(
        side_by_side(scores), log_likelihood.ravel(), heat, past, cut, ancestors.ravel(), transition
    )
    return walkers, _summary(log_weights, every.log_cut[:, places])


@light_jit
def _start_cold(
    key: Array, batches: list[_Batch], weighing: _Weighing, transition: Transition
) -> tuple[walks.Walkers, _Weighing]:
    """One batch's worth, given a cut, at the first heat. Families play no part."""
    every, count = _joined(batches), batches[0].log_weights.shape[1]
    log_weights = every.log_weights + every.log_cut
    heat = jax.vmap(tempering.first_heat)(log_weights, every.log_likelihood)
    log_weights, log_total = jax.vmap(smc.normalise)(log_weights + (heat[:, None] - 1) * every.log_likelihood)
    chosen = draw_for_families(key, log_weights[:, None], count)
    scores, log_likelihood = _taken(every, chosen)
    scores, cut = side_by_side(scores), jnp.ones(chosen.size, bool)
    walkers = walks.start(
        scores, log_likelihood.ravel(), jnp.repeat(heat, count), scores, cut, chosen.ravel(), transition
    )
    return walkers, weighing._replace(
        log_evidence=log_total - jnp.log(log_weights.shape[1]),
        effective_size=jax.vmap(smc.effective_size)(log_weights),
    )


@light_jit
def _finish(walkers: walks.Walkers, weighing: _Weighing, moves: Array) -> tuple[Cloud, Diagnostics]:
    scores, accepted, origin = (
        by_chain(values, len(weighing.log_evidence))
        for values in (walkers.scores, walkers.accepted, walkers.origin)
    )
    ancestors = (1 / (origin[:, None] == origin[..., None]).sum(axis=2)).sum(axis=1).round()
    cloud = Cloud(scores, jnp.full(accepted.shape, -np.log(accepted.shape[1]), "f4"))
    return cloud, _diagnose(weighing, ancestors, accepted.mean(axis=1) / moves, moves)

"""The filter and smoother on a linear-Gaussian model, against Kalman's answers."""

from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import kstest, multivariate_normal

from bodyprior.inference.diffusion import Diffusion, diffuse, over, pairwise_log_ratio
from bodyprior.inference.filter import Cloud, Effort, filter_step
from bodyprior.inference.smoother import Smoother
from bodyprior.inference.walks import Moves, first_strides

CHAINS, PARTICLES, SIZE = 12, 192, 3
SPREADS = np.array([0.8, 1.2, 1.6])
TIMES = np.cumsum([0, 0.3, 0.1, 0.4, 0.2, 0.2, 0.5, 0.1, 0.3, 0.2])
MIXING = np.array([[1.0, 0, 0], [0.6, 1, 0], [-0.6, 0.3, 1]])
NOISE, PROPOSAL_SPREAD = 0.8, 0.8
READINGS = np.random.default_rng(0).normal(0.6, 0.7, (len(TIMES), SIZE)).astype(np.float32)
WALKING = Effort(1, 1, Moves(walks=10, jumps=3, reflections=2), families=2)
SINGLE_SPEED = Diffusion(
    *map(np.float32, (np.eye(SIZE), [SPREADS] * 2, np.full((SIZE, 2), 0.5), np.zeros(SIZE), 0, np.ones(SIZE)))
)
NOTHING = Cloud(
    np.zeros((CHAINS, SIZE, PARTICLES), "f4"), np.full((CHAINS, PARTICLES), -np.log(PARTICLES), "f4")
)


class LinearFrame(NamedTuple):
    """Its proposals are narrow and off centre, so that a wrong weight shows."""

    reading: np.ndarray
    honesty: float = 1.0
    repeats: float = 1.0

    @jax.jit
    def log_likelihood(self, scores):
        each = jax.scipy.stats.norm.logpdf(self.reading[:, None], MIXING @ scores, NOISE)
        return self.repeats * each.sum(axis=0)

    @jax.jit
    def gradient(self, scores):
        return jax.grad(lambda scores: self.log_likelihood(scores).sum())(scores)

    @jax.jit
    def propose_root(self, key, scores):
        return scores.at[0].set(self._placed(scores)[0]), jnp.ones(scores.shape[1], bool)

    @jax.jit
    def propose_limbs(self, key, scores, chosen):
        drawn = self._placed(jax.random.normal(key, scores.shape))
        return scores.at[1:].set(jnp.where(chosen, drawn[1:], scores[1:])), jnp.ones(scores.shape[1], bool)

    @jax.jit
    def root_log_ratio(self, scores):
        return self._log_ratios(scores)[0]

    @jax.jit
    def limb_log_ratios(self, scores):
        return self._log_ratios(scores)[1:]

    @jax.jit
    def reflect(self, key, scores):
        mirrored = scores.at[1].set(0.5 - scores[1])
        return mirrored, (scores**2 - mirrored**2).sum(axis=0) / 2

    def watched(self, scores):
        return np.asarray(scores)

    def _placed(self, noise):
        return 0.7 * self.reading[:, None] + PROPOSAL_SPREAD * noise

    def _log_ratios(self, scores):
        density = jax.scipy.stats.norm.logpdf
        return self.honesty * (density(scores, self._placed(0), PROPOSAL_SPREAD) - density(scores))


def exact(count):
    """The joint posterior of the first `count` frames and their evidence, which Kalman's recursions give."""
    gaps = np.abs(TIMES[:count, None] - TIMES[:count])
    prior = sum(
        np.kron(np.exp(-gaps * s**2 / 2), np.diag(one)) for s, one in zip(SPREADS, np.eye(SIZE), strict=True)
    )
    mixing, readings = np.kron(np.eye(count), MIXING), READINGS[:count].ravel()
    spread = mixing @ prior @ mixing.T + NOISE**2 * np.eye(len(readings))
    gain = prior @ mixing.T @ np.linalg.inv(spread)
    return gain @ readings, prior - gain @ mixing @ prior, multivariate_normal(cov=spread).logpdf(readings)


def step(index, cloud, frame, effort):
    seconds = np.diff(TIMES, prepend=-1)[index]
    transition = over(SINGLE_SPEED, np.float32(seconds), np.float32(index == 0))
    done = filter_step(jax.random.key(0), index, cloud, first_strides(CHAINS), frame, transition, effort)
    return jax.device_get(done.cloud), transition, jax.device_get(done.diagnostics)


@cache
def filtered(effort, honesty=1.0):
    cloud, steps = NOTHING, []
    for index, reading in enumerate(READINGS):
        steps.append(step(index, cloud, LinearFrame(reading, honesty), effort))
        cloud = steps[-1][0]
    return steps


def worst_error(by_chain, truth):
    """In standard errors, which the chains' own disagreement gives, pooled over all entries."""
    by_chain = np.asarray(by_chain)
    return np.abs(by_chain.mean(axis=0) - truth).max() / np.sqrt(by_chain.var(axis=0, ddof=1).mean() / CHAINS)


def filter_errors(steps):
    means, squares, true_means, true_squares = [], [], [], []
    for count, (cloud, _, _) in enumerate(steps, 1):
        mean, covariance, log_evidence = exact(count)
        weights = np.exp(cloud.log_weights)[:, None]
        means.append((weights * cloud.scores).sum(axis=2))
        squares.append((weights * (cloud.scores - mean[-SIZE:, None]) ** 2).sum(axis=2))
        true_means.append(mean[-SIZE:])
        true_squares.append(np.diag(covariance)[-SIZE:])
    return (
        worst_error(np.stack(means, axis=1), true_means),
        worst_error(np.stack(squares, axis=1), true_squares),
        worst_error(sum(each[2].log_evidence for each in steps), log_evidence),
    )


@pytest.mark.parametrize(
    "effort",
    [Effort(1, 0), WALKING._replace(moves=Moves()), WALKING, WALKING._replace(moves=Moves(glides=3))],
    ids=["paper", "carried", "walks, jumps and reflections", "glides"],
)
def test_filter_matches_kalman(effort):
    assert max(filter_errors(filtered(effort))) < 5


def test_filter_that_drops_the_proposal_density_does_not():
    assert min(filter_errors(filtered(WALKING, honesty=0.0))) > 5


def test_tempering_finds_a_sharp_posterior_and_its_evidence():
    effort = WALKING._replace(fresh=2, carried=0, rounds=8, spare_rounds=8)
    cloud, _, diagnostics = step(0, NOTHING, LinearFrame(READINGS[0], repeats=400.0), effort)
    variance = NOISE**2 / 400
    spread = MIXING @ MIXING.T + variance * np.eye(SIZE)
    gain = MIXING.T @ np.linalg.inv(spread)
    scale = SIZE / 2 * (np.log(2 * np.pi * variance) - 400 * np.log(2 * np.pi * NOISE**2))
    assert worst_error(cloud.scores.mean(axis=2), gain @ READINGS[0]) < 5
    assert worst_error(cloud.scores.var(axis=2), np.diag(np.eye(SIZE) - gain @ MIXING)) < 5
    assert (
        worst_error(diagnostics.log_evidence, multivariate_normal(cov=spread).logpdf(READINGS[0]) + scale) < 5
    )
    assert diagnostics.log_evidence_spread.max() < 0.5 and diagnostics.surviving_ancestors.min() > 5


def test_spare_rounds_are_spent_only_while_the_chains_disagree(monkeypatch):
    effort, frame = WALKING._replace(fresh=2, carried=0, rounds=5, spare_rounds=4), LinearFrame(READINGS[0])
    assert step(0, NOTHING, frame, effort)[2].moves[0] == 5 * sum(effort.moves)
    monkeypatch.setattr(LinearFrame, "watched", lambda self, scores: np.arange(scores.shape[1])[None])
    assert step(0, NOTHING, frame, effort)[2].moves[0] == 9 * sum(effort.moves)


@pytest.mark.parametrize(("window", "lag"), [(20, 5), (2, 4)], ids=["one window", "seams"])
def test_smoother_matches_kalman(window, lag):
    smoother = Smoother(jax.random.key(1), PARTICLES, window, lag)
    paths = [draws for each in filtered(WALKING) for draws in smoother.add(*each[:2])]
    paths = np.concatenate([*paths, *smoother.finish()], axis=1)
    mean, covariance, _ = exact(len(TIMES))
    offsets = paths - mean[:, None]
    assert worst_error(paths.mean(axis=2), mean) < 5
    assert worst_error((offsets**2).mean(axis=2), np.diag(covariance)) < 5
    # Between neighbouring frames, which is 0 across a seam that is not stitched.
    neighbours, truth = (offsets[:, SIZE:] * offsets[:, :-SIZE]).mean(axis=2), np.diag(covariance, SIZE)
    assert worst_error(neighbours, truth) < 5 < worst_error(neighbours, 0 * truth)


def test_diffusion_keeps_the_prior_and_has_the_density_that_it_states():
    mixed = SINGLE_SPEED._replace(
        spreads=np.float32([SPREADS / 2, SPREADS]), restarts_per_second=np.float32([0, 0.5, 1])
    )
    transition, advance = over(mixed, np.float32(0.5), np.float32(0)), jax.jit(diffuse)
    prior = np.random.default_rng(0).normal(size=(SIZE, 20_000)).astype(np.float32)
    assert kstest(np.ravel(advance(jax.random.key(0), transition, prior)), "norm").pvalue > 1e-3
    start = np.float32([[1], [-0.5], [0.8]])
    stepped = np.asarray(advance(jax.random.key(1), transition, np.repeat(start, prior.shape[1], axis=1)))
    weights = np.exp(jax.jit(pairwise_log_ratio)(transition, prior, start))[:, 0]
    for power in (0, 1, 2):
        np.testing.assert_allclose((weights * prior**power).mean(1), (stepped**power).mean(1), atol=0.08)

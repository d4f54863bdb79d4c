"""The SMC loop on problems with known answers, and no bodies."""

import arviz_stats.base
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bodyprior.inference import smc
from bodyprior.inference.agreement import r_hat, unwrapped
from bodyprior.inference.hamiltonian import trajectory
from bodyprior.inference.modes import best_mode, find_modes
from bodyprior.inference.sequence import KEPT_SHARE, Population, advance, approach

SHARES = np.array([0.6, 0.3, 0.1])
CENTRES = np.array([[1.0, 0, -2], [0, 0, 0], [-2, 0.5, 1.5]])
OBSERVED, NOISE = np.array([0.8, 0.2, 1.6]), 0.5
RUNS, PARTICLES = 200, 96


class GaussianMixture:
    """Grows one coordinate at each stage. The first disfavours the component that the last favours."""

    components = len(SHARES)

    def component(self, particles):
        return particles[0]

    def extend(self, key, particles, stage):
        component, values = particles
        component = jnp.where(stage == 0, jnp.arange(len(values)) % 3, component)
        fresh = jnp.asarray(CENTRES)[component] + jax.random.normal(key, values.shape)
        values = jnp.where(jnp.arange(3) >= stage, fresh, values)
        return (component, values), jnp.where(stage == 0, jnp.log(3 * SHARES)[component], 0)

    def log_potential(self, particles, stage):
        return jnp.sum(
            jax.scipy.stats.norm.logpdf(OBSERVED, particles[1], NOISE) * (jnp.arange(3) <= stage), axis=1
        )

    def move(self, key, particles, tuning, stage):
        def log_density(particles):
            gaps = particles[1] - jnp.asarray(CENTRES)[particles[0]]
            return self.log_potential(particles, stage) - 0.5 * jnp.sum(gaps**2, axis=1)

        step_key, accept_key = jax.random.split(key)
        proposed = (particles[0], particles[1] + 0.4 * jax.random.normal(step_key, particles[1].shape))
        return (
            smc.metropolis(accept_key, log_density(proposed) - log_density(particles), proposed, particles)[
                0
            ],
            tuning,
            0,
        )


@pytest.mark.parametrize("floor", [0.0, 0.3])
def test_evidence_and_component_probabilities_match_enumeration(floor):
    start = Population.start((jnp.zeros(PARTICLES, int), jnp.zeros((PARTICLES, 3))), PARTICLES, 0)

    def run(key):
        population, shares = start, []
        for stage, least in enumerate((floor, floor, 0.0)):
            population, info = advance(
                GaussianMixture(), jax.random.fold_in(key, stage), population, stage, least, 2
            )
            shares.append(info.shares[2])
        return (population.particles[0] == jnp.arange(3)[:, None]) @ jnp.exp(population.log_weights), shares[
            0
        ]

    joint, early_share = map(np.asarray, jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0), RUNS)))
    exact = SHARES * stats.norm.pdf(OBSERVED, CENTRES, np.hypot(1, NOISE)).prod(axis=1)
    errors = joint.std(axis=0) / np.sqrt(RUNS)
    assert (np.abs(joint.mean(axis=0) - exact) < 4 * errors).all()
    assert errors.sum() < 0.04 * exact.sum()
    assert (early_share.mean() > 0.15) == (floor > 0)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(-30, 0) | st.just(-np.inf), min_size=8, max_size=8), st.sampled_from([0, -1e4, 1e4])
)
def test_offspring_are_within_one_of_their_expected_number(log_weights, offset):
    log_weights = np.float32([0, *log_weights]) + np.float32(offset)
    weights = np.exp(np.float64(log_weights - log_weights.max()))
    offspring = np.bincount(smc.resample(jax.random.key(1), jnp.asarray(log_weights), 50), minlength=9)
    assert (np.abs(offspring - 50 * weights / weights.sum()) < 1.05).all()
    assert not offspring[weights == 0].any()


def test_a_hamiltonian_move_with_a_wrong_gradient_keeps_a_skewed_target():
    def log_density(position):
        return jnp.sum(2 * position - jnp.exp(position))  # the logarithm of a Gamma(2)

    def move(position, normal):
        return trajectory(lambda x: 0.7 * log_density(x), position, normal, 0.5, jnp.array([1, 0.6]), 4)[:2]

    random = np.random.default_rng(0)
    start = jnp.log(random.gamma(2, size=(6000, 2)))
    end, log_kinetic = jax.vmap(move)(start, random.normal(size=start.shape))
    ratio = jax.vmap(log_density)(end) - jax.vmap(log_density)(start)
    right, accepted = smc.metropolis(jax.random.key(0), ratio + log_kinetic, end, start)
    wrong, _ = smc.metropolis(jax.random.key(0), ratio, end, start)
    assert accepted.mean() > 0.5
    assert stats.kstest(np.exp(right).ravel(), stats.gamma(2).cdf).pvalue > 1e-3
    assert stats.kstest(np.exp(wrong).ravel(), stats.gamma(2).cdf).pvalue < 1e-3


def test_the_best_mode_never_mixes_left_and_right():
    random = np.random.default_rng(0)
    swapped = random.random(400) < 0.4
    legs = np.where(swapped[:, None, None], [[30, 0], [-30, 0]], [[-30, 0], [30, 0]]) + random.normal(
        0, 2, (400, 2, 2)
    )
    assert best_mode([legs], 15, np.ones(400))[swapped].sum() < 1e-3
    assert best_mode([legs], 15, np.where(swapped, 2.0, 1))[~swapped].sum() < 1e-3


def test_modes_share_out_the_draws_and_each_has_a_coherent_pose():
    random = np.random.default_rng(0)
    places, which = (
        np.array([[[-30, 0], [30, 0]], [[30, 0], [-30, 0]], [[30, 0], [30, 60]]]),
        np.repeat([1, 0, 2], [300, 150, 50]),
    )
    legs = places[which] + random.normal(0, 4, (500, 2, 2))
    modes = find_modes([legs], 12)
    assert [mode.members.mean() for mode in modes] == [0.6, 0.3, 0.1]
    means = [np.average(legs, axis=0, weights=mode.core) for mode in modes]
    np.testing.assert_allclose(means, places[[1, 0, 2]], atol=2)
    assert len(find_modes([random.normal(0, 6, (500, 2, 2))], 12)) == 1


def test_r_hat_is_arvizs_own_and_is_not_fooled_by_a_wrap():
    draws = np.random.default_rng(0).normal(size=(4, 60, 3)) + np.outer(np.arange(4), [0, 0.3, 2])[:, None]
    np.testing.assert_allclose(r_hat(draws), arviz_stats.base.array_stats.rhat(draws, 0, 1), rtol=1e-6)
    wrapped = 180 + draws[..., 0] - 360 * (np.arange(4)[:, None] % 2)
    assert r_hat(unwrapped(wrapped)) < 1.03 < 1.3 < r_hat(wrapped)


def test_tempering_goes_as_far_as_the_weights_allow():
    class Tilted:
        def log_potential(self, particles, stage):
            return stage * particles

    population = Population.start(jax.random.normal(jax.random.key(0), (20_000,)), 20_000, 0)
    stage, arrived = approach(Tilted(), population, jnp.zeros(()), jnp.array(10.0), jnp.array(0.01))
    exact = np.sqrt(-np.log(KEPT_SHARE))  # a standard normal tilted by t keeps the share exp(-t²)
    assert 0.8 * exact < stage < 1.03 * exact and not arrived
    assert approach(Tilted(), population, jnp.zeros(()), jnp.array(0.1), jnp.array(0.01)) == (
        jnp.array(0.1),
        True,
    )

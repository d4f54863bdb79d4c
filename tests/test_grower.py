"""The body sampler against exact answers. Tolerances are in standard errors over independent runs."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats

import bodyprior
from bodyprior.cues.canvas import Canvas
from bodyprior.cues.sight import Tempered
from bodyprior.inference.grower import agreement, guesses, kernel
from bodyprior.inference.grower.relabelling import RELABELLINGS, relabelled
from bodyprior.inference.grower.sampler import Chain, grow_chains
from bodyprior.inference.grower.schedule import Move, Schedule
from bodyprior.inference.grower.target import Scene, Target
from bodyprior.models.priors import as_argument
from bodyprior.models.shape.geometry import POSE_SITES, POSE_SIZE
from bodyprior.models.shape.model import shape_model
from bodyprior.models.shape.parameters import shipped_parameters
from bodyprior.models.shape.topology import PARTS, POINTS
from tests.light_renderer import draw, render

BLANK = np.zeros((240, 320, 3), np.uint8)
PARTICLES = 32
CHECKED = (
    "trunk_angle",
    "left_knee_angle",
    "right_shoulder_angle",
    "left_thigh_length",
    "chest_width",
    "left_hand_length",
)


def assert_mean(per_run, expected, largest_error):
    """`per_run` has independent runs on its first axis. The test means nothing if its error is large."""
    means = np.reshape(per_run, (len(per_run), -1)).mean(axis=1)
    error = means.std(ddof=1) / np.sqrt(len(means))
    assert error < largest_error
    assert (
        abs(means.mean() - expected) < 4 * error + 0.4 * largest_error
    )  # SMC has a bias of order 1 / particles


def posterior_of(seeds, **options):
    trees = [
        bodyprior.fit(BLANK, cues=[], seed=seed, samples=4 * PARTICLES, budget=1, **options).datatree
        for seed in range(seeds)
    ]
    return {
        name: np.concatenate([tree["posterior"][name] for tree in trees]) for name in trees[0]["posterior"]
    }, trees


@pytest.fixture(scope="module")
def prior_draws():
    """Independent draws. The sampler's moves use only the density, so a wrong draw would not match either."""
    noise = np.random.default_rng(0).normal(size=(16_000, POSE_SIZE))
    fresh = partial(draw, values=np.ones(POSE_SIZE), kept=np.zeros(len(POSE_SITES), bool))
    return jax.device_get(
        jax.jit(jax.vmap(lambda *given: fresh(*given)[1].sites))(np.arange(len(noise)) % 8, noise)
    )


def assert_matches_prior(draws, prior_draws, largest_error):
    for name in CHECKED:
        for level in (0.15, 0.5, 0.85):
            assert_mean(draws[name] < np.quantile(prior_draws[name], level), level, largest_error)


@pytest.mark.slow
def test_with_no_cues_the_posterior_is_the_prior(prior_draws):
    draws, trees = posterior_of(8)
    assert_matches_prior(draws, prior_draws, 0.025)
    assert_mean(draws["position_x"] < 160, 0.5, 0.04)
    assert_mean(draws["viewpoint"] == 3, 1 / 8, 0.03)
    np.testing.assert_allclose(trees[0]["smc_stats"]["log_evidence"], 0, atol=0.1)


class Noisy(NamedTuple):
    """A Gaussian measurement of the neck's x, whose bias depends on the viewpoint."""

    bias: np.ndarray

    def score(self, sight):
        neck = sight.body.sites["position_x"]
        return jax.scipy.stats.norm.logpdf(134.0, neck + jnp.asarray(self.bias)[sight.body.viewpoint], 3.0)


@pytest.mark.slow
def test_guided_runs_match_a_closed_form_evidence_and_an_enumerated_mixture(prior_draws):
    """The guide and its aims must be divided out exactly, for the cue says nothing of the limbs."""
    bias = np.float32([0, 3, 6, 9, -9, -6, -3, 14])
    priors = {
        "position_x": dist.Normal(128, 4),
        "position_y": dist.Normal(62, 4),
        "size": dist.Normal(200, 10),
    }
    points = np.pad(np.c_[render(2).keypoints, np.ones(17)], ((0, len(POINTS) - 17), (0, 0)))
    guide = guesses.aimed_at(guesses.from_points(points, 200), points[:, None])
    guide = guide._replace(spread=np.float32([10, 10, 0.12, 60]))
    canvas, cues = Canvas.around((0, 0, 256, 256), (256, 256)), {"neck": Tempered(Noisy(bias), np.float32(1))}
    scene = Scene(np.float32([256, 256]), as_argument(priors), shipped_parameters(), canvas, cues, guide)
    runs = grow_chains(0, 32, scene, Schedule(budget=1), shape_model, 96)

    joint = stats.norm.pdf(134, 128 + bias, 5) / 8
    weight = np.exp(runs.log_evidence) / joint.sum()
    assert_mean(weight, 1, 0.08)
    for view in (0, 2, 4, 7):
        assert_mean(weight[:, None] * (runs.bodies.viewpoint == view), joint[view] / joint.sum(), 0.04)
    draws = runs.bodies.variables()
    assert_mean(draws["position_x"], joint @ (128 + (6 - bias) * 16 / 25) / joint.sum(), 0.3)
    chosen = (
        np.random.default_rng(0).random(len(prior_draws["size"]))
        < (joint / joint.max())[prior_draws["viewpoint"]]
    )
    assert_matches_prior(draws, {name: prior_draws[name][chosen] for name in CHECKED}, 0.03)


def shared_bend(sites):
    return dist.Normal(numpyro.sample("bend", dist.Normal(40, 8)), 6)


def tied_legs(*arguments):
    body = shape_model(*arguments)
    numpyro.factor(
        "tie", dist.Normal(0, 10).log_prob(body.sites["left_hip_angle"] - body.sites["right_hip_angle"])
    )
    return body


@pytest.fixture(scope="module")
def edited():
    priors = {
        "viewpoint": dist.Categorical(np.array([0, 0, 0.75, 0, 0, 0, 0.25, 0])),
        "left_knee_angle": dist.Uniform(5, 30),
        "left_elbow_angle": shared_bend,
        "right_elbow_angle": lambda sites: dist.Normal(sites["left_elbow_angle"], 5),
        "left_hip_angle": dist.Normal(20, 10),
        "right_hip_angle": dist.Normal(-10, 10),
    }
    return posterior_of(10, priors=priors, model=tied_legs)


@pytest.mark.slow
def test_an_edited_prior_is_the_posterior_and_its_bounds_hold(edited):
    draws, _ = edited
    assert 5 <= draws["left_knee_angle"].min() < draws["left_knee_angle"].max() <= 30
    assert_mean(draws["left_knee_angle"] < 10, 0.2, 0.03)
    assert set(np.unique(draws["viewpoint"])) == {2, 6}
    assert_mean(draws["viewpoint"] == 2, 0.75, 0.05)


@pytest.mark.slow
def test_a_hyperprior_is_sampled_with_the_body(edited):
    draws, _ = edited
    assert_mean(draws["bend"], 40, 0.7)
    assert_mean((draws["right_elbow_angle"] - 40) ** 2, 8**2 + 6**2 + 5**2, 12)
    assert_mean((draws["bend"] - 40) * (draws["right_elbow_angle"] - 40), 8**2, 8)


@pytest.mark.slow
def test_a_factor_ties_the_two_legs(edited):
    draws, trees = edited
    assert_mean(draws["left_hip_angle"], 10, 0.7)
    assert_mean(draws["right_hip_angle"], 0, 0.7)
    assert_mean((draws["left_hip_angle"] - draws["right_hip_angle"] - 10) ** 2, 200 / 3, 6)
    evidence = np.exp(np.concatenate([tree["smc_stats"]["log_evidence"] for tree in trees]))
    assert_mean(evidence / stats.norm.pdf(30, 0, np.sqrt(300)), 1, 0.1)


@pytest.fixture(scope="module")
def exact_populations():
    """Independent draws from the prior, as the populations of many runs, and the scene that they are for."""
    scene = Scene(
        np.float32([320, 240]),
        {},
        shipped_parameters(),
        Canvas.around((0, 0, 320, 240), (320, 240)),
        {},
        None,
    )
    target, whole = Target(shape_model, scene), np.ones(len(PARTS), bool)

    @jax.jit
    @jax.vmap
    def exact(viewpoint, noise):
        values = target.redraw(noise, viewpoint, jnp.ones(POSE_SIZE), jnp.zeros(len(POSE_SITES), bool))
        return target.evaluate(viewpoint, values, whole)

    noise = np.float32(np.random.default_rng(1).normal(size=(48, PARTICLES, POSE_SIZE)))
    noise[..., 2] = 0.1 * noise[..., 2] + 0.2  # bodies of one scale, which one step size suits
    start = kernel.begin(scene, model=shape_model, particles=PARTICLES)
    return scene, [start._replace(particles=exact(np.arange(PARTICLES) % 8, own)) for own in noise]


@pytest.mark.parametrize("move", list(Move))
@pytest.mark.slow
def test_each_move_leaves_the_prior_as_it_is(move, exact_populations, prior_draws):
    scene, populations = exact_populations
    stage = Schedule().posterior(pointed=True)._replace(cycle=np.full(6, move, np.int32))
    steps = [
        Chain(jax.random.key(seed), scene, population, shape_model, jax.devices()[0]).step(stage)
        for seed, population in enumerate(populations)
    ]
    accepted, made = np.sum([step.info.moves for step in steps], axis=0)[:, move]
    assert accepted > 0.1 * made
    draws = jax.tree.map(lambda *leaves: np.stack(leaves), *(step.bodies for step in steps)).variables()
    assert_matches_prior(draws, prior_draws, 0.018)
    assert_mean(draws["viewpoint"] % 4 == 0, 1 / 4, 0.018)


@pytest.mark.slow
def test_relabellings_are_undone_by_others_of_the_list_and_state_their_jacobians(exact_populations):
    scene, (population, *_) = exact_populations
    target, choices = Target(shape_model, scene), np.arange(len(RELABELLINGS))
    start = population.particles.values[0].at[:3].set(np.float32([100, 60, 150]))

    @jax.jit
    @jax.vmap
    def check(choice):
        turned, moved, log_volume = relabelled(target, choice, 1, start)
        views, back, _ = jax.vmap(relabelled, (None, 0, None, None))(target, choices, turned, moved)
        jacobian = jax.jacfwd(lambda values: relabelled(target, choice, 1, values)[1])(start)
        return (views == 1) & (jnp.abs(back - start).max(axis=1) < 0.05), jacobian, log_volume

    undone, jacobians, stated = check(choices)
    assert (undone == undone.T).all() and undone.any(axis=1).all()
    np.testing.assert_allclose(np.linalg.slogdet(np.float64(jacobians))[1], stated, atol=0.02)
    assert np.abs(stated).max() > 0.05


def test_further_rounds_go_to_the_limb_that_the_runs_disagree_on():
    r_hat = np.where(np.array(agreement.CHECKED) == "left_wrist", 1.4, 1.0)
    stage = Schedule().focused(True, agreement.Agreement(r_hat, 0.0).doubt)
    left_arm = [part.name.startswith("left") and part.name.endswith(("arm", "hand")) for part in PARTS]
    assert stage.focus[left_arm].sum() > 0.8 * stage.focus.sum() and stage.focus[3:].all()

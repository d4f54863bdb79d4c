"""Priors in human terms, against closed forms and on both models."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats

from bodyprior import InputError
from bodyprior.models import scores
from bodyprior.models.priors import PriorError, SiteSampler, as_argument
from bodyprior.models.shape.geometry import POSE_SIZE
from bodyprior.models.shape.model import shape_model
from bodyprior.models.site_groups import SiteGroups
from bodyprior.models.sites import list_sites, run_at_scores
from bodyprior.models.truncated import truncate
from bodyprior.models.upper_body.body import build_trunk
from bodyprior.models.upper_body.model import upper_body
from bodyprior.priors import at_least, at_most, between, child, scaled, seen_from

EVEN_SCORES = np.float32(stats.norm.ppf((np.arange(2000) + 0.5) / 2000))
SHARES, CENTRES, SPREADS = np.array([[0.7, 0.26, 0.04], [5, 40, 20], [4, 10, 35]])
MIXTURE = dist.MixtureSameFamily(dist.Categorical(SHARES), dist.Normal(CENTRES, SPREADS))


def mixed(method):
    return lambda value: getattr(stats.norm(CENTRES, SPREADS), method)(np.array(value)[..., None]) @ SHARES


@pytest.mark.parametrize(
    ("whole", "above", "density", "low", "high"),
    [
        (MIXTURE, mixed("sf"), mixed("pdf"), 0.0, 30.0),
        (MIXTURE, mixed("sf"), mixed("pdf"), 230.0, None),  # six spreads into the widest tail
        (dist.Normal(0, 1), stats.norm.sf, stats.norm.pdf, None, -1.0),
        (dist.LogNormal(0, 0.5), stats.lognorm(0.5).sf, stats.lognorm(0.5).pdf, -3.0, 0.8),
    ],
)
def test_a_truncated_prior_has_the_exact_density_and_draws(whole, above, density, low, high):
    @jax.jit
    @jax.vmap
    def drawn(score):
        prior = truncate(whole, low, high)
        value = scores.draw(prior, score)
        return value, *jax.value_and_grad(partial(scores.log_density, prior))(value)

    values, log_densities, slopes = map(np.float64, drawn(EVEN_SCORES))
    start, stop = -np.inf if low is None else low, np.inf if high is None else high
    mass = above(start) - above(stop)
    assert start <= values.min() and values.max() <= np.float32(stop) and np.isfinite(slopes).all()
    assert stats.kstest(values, lambda value: (above(start) - above(value)) / mass).statistic < 0.003
    np.testing.assert_allclose(log_densities, np.log(density(values) / mass), atol=2e-3)


def test_scores_invert_a_truncation_and_a_mixture_with_their_gradients():
    for prior in (truncate(dist.Normal(0, 1), 1.0, 2.0), MIXTURE):
        value, slope = jax.jit(jax.value_and_grad(partial(scores.from_score, prior)))(0.7)
        assert scores.to_score(prior, value) == pytest.approx(0.7, abs=1e-3)
        assert slope == pytest.approx(stats.norm.pdf(0.7) / np.exp(prior.log_prob(value)), rel=1e-2)


def test_a_stretched_prior_keeps_its_bounds_in_compiled_code():
    stretched = dist.TransformedDistribution(dist.Uniform(), dist.transforms.AffineTransform(10.0, 20.0))
    with numpyro.validation_enabled(False):
        densities = jax.jit(jax.vmap(scores.log_density, (None, 0)))(stretched, jnp.array([9.0, 20, 31]))
    np.testing.assert_allclose(densities, [-np.inf, -np.log(20), -np.inf])


def test_bounds_that_keep_nothing_give_no_draw():
    assert np.isnan(scores.draw(truncate(dist.LogNormal(0, 1), None, -1.0), jnp.zeros(())))


@jax.jit
def whole_bodies(priors):
    groups = SiteGroups(partial(shape_model, priors=priors), {"viewpoint": 0})
    size = groups.sites[-1].stop

    def one(viewpoint, noise):
        kept = np.zeros(len(groups.sites), bool)
        values = groups.redraw(jnp.ones(size), kept, noise, {"viewpoint": viewpoint})
        return groups.run(values, {"viewpoint": viewpoint}).output.sites

    assert size >= POSE_SIZE
    return jax.vmap(one)(np.arange(400) % 8, np.float32(np.random.default_rng(0).normal(size=(400, size))))


@pytest.mark.slow
def test_edits_hold_in_every_viewpoint_and_new_numbers_do_not_recompile():
    adult = whole_bodies(as_argument(child(20) | {"left_knee_angle": between(-900, 900)}))
    young = whole_bodies(as_argument(child(2) | {"left_knee_angle": between(10, 30)}))
    assert whole_bodies._cache_size() == 1
    assert young["left_knee_angle"].min() >= 10 and young["left_knee_angle"].max() <= 30
    assert adult["left_knee_angle"].max() > 60 and young["right_knee_angle"].max() > 60
    assert child(2)["head_width"].factor > 1.2 > 0.95 > child(2)["left_shank_length"].factor
    for name, (factor,) in child(2).items():  # exactly: a factor must not pass down a limb
        np.testing.assert_allclose(young[name] / adult[name], factor, rtol=1e-3)


def test_edits_hold_on_the_upper_body():
    @jax.jit
    def poses(priors):
        model = partial(upper_body, priors=priors)
        noise = np.random.default_rng(0).normal(size=(1000, list_sites(model)[-1].stop))
        return jax.vmap(lambda own: run_at_scores(model, own).output)(np.float32(noise))

    def priors(age, view, limit):
        edits = {"left_elbow_angle": at_most(limit), "neck_tilt": at_least(-limit)}
        return as_argument(child(age, "upper") | seen_from(view, model="upper") | edits)

    side, behind = poses(priors(20, "side", 5)), poses(priors(2, "behind", 200))
    assert poses._cache_size() == 1
    assert side["left_elbow_angle"].min() > 0 and side["left_elbow_angle"].max() <= 5
    assert side["neck_tilt"].min() >= -5 > behind["neck_tilt"].min()
    assert 0.4 < np.mean(side["head_turn"] > 0) < 0.6
    assert np.median(np.abs(build_trunk(side).torso_frame[2, 0])) > 0.9  # the shoulders lie along the depth
    assert np.median(build_trunk(behind).torso_frame[0, 0]) < -0.9
    factor = child(2, "upper")["torso_length"].factor
    np.testing.assert_allclose(behind["torso_length"] / side["torso_length"], factor, rtol=1e-3)


def test_views_are_named_or_in_degrees():
    assert seen_from("side")["viewpoint"].probs.tolist() == [0, 0, 0.5, 0, 0, 0, 0.5, 0]
    assert seen_from("front", -45)["viewpoint"].probs.tolist() == [0.5, 0, 0, 0, 0, 0, 0, 0.5]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (partial(between, 30, 0), "lower bound first"),
        (partial(at_most, "30"), "finite number"),
        (partial(scaled, 0), "above 0"),
        (partial(child, 0.2), "from 1 to 20"),
        (partial(child, 5, "3d"), "choose 'whole' or 'upper'"),
        (partial(seen_from, "above"), "multiples of 45"),
        (partial(seen_from, 30), "multiples of 45"),
    ],
)
def test_bad_numbers_name_their_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_only_one_number_can_be_edited():
    with pytest.raises(PriorError, match="give it a distribution"):
        SiteSampler({"pair": at_most(1)})("pair", dist.Normal(jnp.zeros(2), 1).to_event(1))

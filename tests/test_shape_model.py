"""The shape prior: its geometry, its mirror symmetry, and learning it back from its own draws."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.flatten_util import ravel_pytree
from numpyro.infer.util import log_density

from bodyprior.models.deferred import Deferred
from bodyprior.models.keypoints import other_side
from bodyprior.models.shape import estimation
from bodyprior.models.shape.chart import log_jacobian, to_placement, to_pose
from bodyprior.models.shape.covering import covered
from bodyprior.models.shape.estimation import Contours, estimate_prior
from bodyprior.models.shape.fill import fill_outlines
from bodyprior.models.shape.geometry import POSE_SITES, POSE_SIZE, Pose
from bodyprior.models.shape.model import shape_model
from bodyprior.models.shape.parameters import load_parameters, save_parameters, shipped_parameters
from bodyprior.models.shape.topology import MIRRORED_POINTS, POINTS
from bodyprior.models.site_groups import SiteGroups
from tests import light_renderer
from tests.light_renderer import GROUPS, body_with

PARAMETERS = shipped_parameters()
quick = settings(max_examples=20, deadline=None, derandomize=True)


def draw(viewpoint, noise):
    return light_renderer.draw(viewpoint, noise, np.ones(POSE_SIZE), np.zeros(len(POSE_SITES), bool))


@jax.jit
def numpyro_density(sites, viewpoint):
    return log_density(shape_model, (), {}, sites | {"viewpoint": viewpoint})[0]


def noise_of(seed, *shape):
    return np.float32(np.random.default_rng(seed).normal(size=(*shape, POSE_SIZE)))


def test_grouped_sites_are_redrawn_as_if_one_by_one():
    def walk():
        place = numpyro.sample("start", dist.Uniform(0, 2))
        for step in range(1, 6):
            place = numpyro.sample(f"step{step}", Deferred(dist.Normal, place, step))

    groups, noise = SiteGroups(walk, {}, ["step5"]), np.float32([1, 0, 1, -1, 2, 0.5])
    kept = np.array([site.name == "step2" for site in groups.sites])
    drawn = groups.redraw(np.full(6, 10, np.float32), kept, noise, {})
    np.testing.assert_allclose(drawn, [23, 1, 2, 10, 16, 18], atol=1e-4)


def test_grouped_densities_sum_to_numpyros_own():
    values, body = draw(3, noise_of(0))
    grouped = jax.jit(lambda values: GROUPS.log_densities(GROUPS.run(values, {"viewpoint": 3}), values))(
        values
    )
    assert float(numpyro_density(body.sites, 3)) + np.log(8) == pytest.approx(float(grouped.sum()), abs=0.05)


@jax.jit
def there_and_back(hands, pose):
    return to_pose(hands, to_placement(hands, pose), pose.angle)


@quick
@given(st.integers(0, 7), st.integers(0, 10**6))
def test_placement_and_back_is_the_identity(viewpoint, seed):
    pose = Pose.from_vector(draw(viewpoint, noise_of(seed))[0])._replace(
        position=jnp.array([40.0, 30]), size=jnp.array(150.0)
    )
    hands = PARAMETERS.handedness[viewpoint]
    back = there_and_back(hands, pose)
    np.testing.assert_allclose(back.vector(), pose.vector(), atol=0.02, rtol=1e-3)


def test_the_charts_jacobian_agrees_with_autodiff():
    @jax.jit
    def both(hands, values):
        pose = Pose.from_vector(values)
        flat, unravel = ravel_pytree(to_placement(hands, pose))
        return jax.jacfwd(lambda flat: to_pose(hands, unravel(flat), pose.angle).vector())(
            flat
        ), log_jacobian(pose)

    pairs = [both(PARAMETERS.handedness[seed], draw(seed, noise_of(seed))[0]) for seed in range(4)]
    gaps = [np.linalg.slogdet(np.float64(jacobian))[1] - stated for jacobian, stated in pairs]
    assert np.ptp(gaps) < 0.05


@pytest.mark.parametrize("viewpoint", [1, 2, 3])
def test_a_mirrored_viewpoint_is_the_mirror_image_with_sides_exchanged(viewpoint):
    body = body_with(viewpoint, position_x=0.0, left_knee_angle=70.0, right_elbow_angle=100.0)
    sites = {other_side(name): value for name, value in body.sites.items() if name != "viewpoint"}
    mirrored = body_with(8 - viewpoint, **sites)
    np.testing.assert_allclose(
        mirrored.points[:, MIRRORED_POINTS] * np.array([[-1], [1]]), body.points, atol=0.01
    )
    densities = [float(numpyro_density(own.sites, int(own.viewpoint))) for own in (body, mirrored)]
    assert densities[0] == pytest.approx(densities[1], abs=0.01)


@pytest.fixture(scope="module")
def drawn():
    views = np.arange(4000) % 8
    noise = noise_of(0, len(views))
    noise[:, :3] = 0
    return views, *jax.device_get(jax.vmap(draw)(views, noise))


def test_draws_face_the_way_that_their_viewpoint_says(drawn):
    views, _, bodies = drawn
    x = dict(zip(POINTS, bodies.points[:, 0].T, strict=True))
    left_is_right = x["left_shoulder"] > x["right_shoulder"]
    toes_right = x["left_toe"] + x["right_toe"] > x["left_heel"] + x["right_heel"]
    assert left_is_right[views == 0].mean() > 0.9 > 0.1 > left_is_right[views == 4].mean()
    assert toes_right[views == 2].mean() > 0.8 > 0.2 > toes_right[views == 6].mean()


@pytest.mark.slow
def test_a_prior_is_learned_back_from_its_own_draws_and_survives_storage(drawn, tmp_path, monkeypatch):
    monkeypatch.setattr(estimation, "NEIGHBOUR_WEIGHT", 0.0)  # or the viewpoints would be blurred once more
    views, values, bodies = drawn
    ones = np.ones(len(views))
    contours = Contours(
        45 * views,
        values[:, 2],
        *bodies.bones,
        bodies.outline,
        bodies.points,
        bodies.depth_rank,
        ones,
        ones > 0,
    )
    save_parameters(tmp_path / "prior.npz", estimate_prior(contours))
    learned = load_parameters(tmp_path / "prior.npz")
    np.testing.assert_allclose(learned.width[..., 1], PARAMETERS.width[..., 1], rtol=0.2)
    np.testing.assert_allclose(learned.outline[2, :, :, 3:], PARAMETERS.outline[2, :, :, 3:], atol=0.2)
    np.testing.assert_allclose(learned.points[6], PARAMETERS.points[6], atol=0.01)
    assert (learned.depth_rank[[2, 6], 3:] == PARAMETERS.depth_rank[[2, 6], 3:]).all()


@quick
@given(st.floats(-20, 60), st.floats(-20, 60), st.floats(0.1, 50), st.floats(0.1, 50))
def test_a_filled_rectangle_holds_the_pixels_whose_centres_it_covers(left, top, width, height):
    corners = np.array([[left, top], [left, top + height], [left + width, top + height], [left + width, top]])
    rows, columns = np.mgrid[:40, :50]
    gap = np.maximum(
        np.abs(columns - left - width / 2) - width / 2, np.abs(rows - top - height / 2) - height / 2
    )
    elsewhere = corners + 25
    for bodies in (corners[None], np.array([corners, elsewhere, corners])[:, None]):
        filled = fill_outlines(bodies, (50, 40))
        assert filled[gap < -0.2].all() and not filled[gap > 0.2].any()


def test_a_far_arm_and_a_face_turned_away_are_covered():
    def hidden(viewpoint):
        body = body_with(viewpoint)
        arrays = (
            np.array([viewpoint]),
            np.asarray(body.points.T)[None, :17],
            np.moveaxis(body.outline, 0, -1)[None],
        )
        return dict(zip(POINTS, covered(PARAMETERS, *arrays)[0], strict=False))

    front, side, back = hidden(0), hidden(2), hidden(4)
    assert side["left_elbow"] and side["left_ear"] and not side["right_elbow"] and not side["nose"]
    assert back["nose"] and not front["nose"] and not front["left_wrist"]

"""The upper body's geometry, and its proposals' densities."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from jax.tree_util import Partial

from bodyprior.cues.upper_body import face
from bodyprior.cues.upper_body.face_detector import Face
from bodyprior.cues.upper_body.skin_blobs import pad_blobs
from bodyprior.inference.filter import by_chain
from bodyprior.inference.tracker.frames import BodyFrame, Observation, describe, pose_body
from bodyprior.inference.tracker.posed_model import PosedModel
from bodyprior.inference.tracker.requirements import check_model
from bodyprior.inference.tracker.sampler import build_sampler
from bodyprior.models.keypoints import MIRRORED_KEYPOINTS
from bodyprior.models.priors import PriorError
from bodyprior.models.sites import list_sites
from bodyprior.models.upper_body import arm, body
from bodyprior.models.upper_body.model import upper_body
from bodyprior.models.upper_body.rotations import sine_and_cosine
from bodyprior.models.upper_body.support import visible_shares

UPPER, LOWER = 3.0, 3.6
BATCH = 256  # the tracker's, so that its compiled parts are shared with the other tests
ANGLES = np.random.default_rng(0).uniform([10, -60, -40, -90], [150, 110, 110, 90], (50, 4)).astype("f4")


def hand_and_swivel(angles):
    upper, lower = arm.arm_directions(arm.ArmAngles(*angles))
    hand = UPPER * upper + LOWER * lower
    return jnp.append(hand, arm.swivel_of(hand, UPPER * upper))


def test_sines_and_cosines_hold_to_single_precision_over_many_turns():
    angles = np.linspace(-10, 10, 2001, dtype="f4")
    values, slopes = jax.jvp(sine_and_cosine, (angles,), (np.ones_like(angles),))
    np.testing.assert_allclose(values, [np.sin(angles), np.cos(angles)], atol=2e-6)
    np.testing.assert_allclose(slopes, [np.cos(angles), -np.sin(angles)], atol=2e-6)


def test_inverse_kinematics_undoes_forward():
    def round_trip(angles):
        target = hand_and_swivel(angles)
        solved = jnp.stack(arm.reach(target[:3], target[3], UPPER, LOWER))
        return solved, hand_and_swivel(solved) - target

    solved, missed = jax.jit(jax.vmap(round_trip))(ANGLES)
    np.testing.assert_allclose(solved, ANGLES, atol=0.02)
    np.testing.assert_allclose(missed, 0, atol=1e-3)


def test_the_arm_proposals_jacobian_agrees_with_autodiff():
    jacobians = jax.jit(jax.vmap(jax.jacfwd(hand_and_swivel)))(ANGLES)
    stated = jax.jit(arm.log_reach_volume)(arm.ArmAngles(*ANGLES.T), UPPER, LOWER)
    np.testing.assert_allclose(stated, np.linalg.slogdet(jacobians)[1], atol=2e-3)


@pytest.fixture(scope="module")
def frame():
    sampler = build_sampler(Partial(upper_body, np.float32(640), np.float32(480), {}), True, 1)
    faces = face.mixture([Face(np.array([300, 150, 40]), 0.3, 8.0, (20.0, 50.0))], 1.0)
    blobs = pad_blobs(np.array([[390, 250], [330, 300]]), np.array([60, 45]), np.array([1, 2]))
    return BodyFrame(sampler.model, sampler.cells, Observation(faces, blobs, dict))


def prior_scores(frame, seed):
    return np.random.default_rng(seed).normal(size=(frame.model.size, BATCH)).astype("f4")


def assert_reweights_to_the_prior(scores, weights):
    """Weighted by prior over proposal, the proposal's draws must have the prior's moments."""
    terms = np.vstack([weights - 1, weights * scores, weights * (scores**2 - 1)])
    assert np.abs(terms.mean(axis=1) / terms.std(axis=1) * np.sqrt(terms.shape[1])).max() < 4.5
    assert np.abs(scores.mean(axis=1)).max() > 0.15, "the proposal is the prior, so nothing was tested"


def test_the_trunk_proposal_draws_from_its_stated_density(frame):
    draws, weights = [], []
    for seed in range(200):
        scores, valid = frame.propose_root(np.uint32([0, seed]), prior_scores(frame, seed))
        draws.append(scores)
        weights.append(np.asarray(valid) * np.exp(-np.asarray(frame.root_log_ratio(scores))))
    assert_reweights_to_the_prior(np.hstack(draws), np.hstack(weights))


@pytest.mark.parametrize("side", [0, 1])
def test_the_arm_proposal_draws_from_its_stated_density(frame, side):
    own = frame.model.mask([*body.ARM_ANGLES.values()][side])
    chosen, draws, weights = np.repeat(np.arange(2)[:, None] == side, BATCH, axis=1), [], []
    for seed in range(200):
        scores, valid = frame.propose_limbs(np.uint32([0, seed]), 0.3 * prior_scores(frame, seed), chosen)
        draws.append(np.asarray(scores)[own])
        weights.append(np.where(valid, np.exp(-np.asarray(frame.limb_log_ratios(scores))[side]), 0))
    assert_reweights_to_the_prior(np.hstack(draws), np.hstack(weights))


def described(frame, scores):
    return {
        name: np.concatenate(values)
        for name, values in describe(frame.model, by_chain(scores[:, :200], 4)).items()
    }


def test_reflections_keep_the_picture_and_change_depths_or_sides(frame):
    scores = prior_scores(frame, 0)
    reflected, log_correction = frame.reflect(np.uint32([0, 0]), scores)
    before, after = described(frame, scores), described(frame, np.asarray(reflected))
    kept, swapped = (
        np.nanmax(np.abs(after["keypoints"][:, order] - before["keypoints"]), axis=(1, 2)) < 0.1
        for order in (slice(None), MIRRORED_KEYPOINTS)
    )
    valid = np.isfinite(log_correction[:200])
    assert (kept | swapped).all() and 15 < swapped.sum() < 45 and (kept & valid).sum() > 120
    assert np.abs(after["joints"] - before["joints"])[valid, :, 2].max(axis=1).min() > 0.1


@pytest.mark.parametrize("jacobian", [True, False], ids=["exact", "without the Jacobian"])
def test_reflections_leave_the_prior_invariant(frame, jacobian):
    """Each score's moments change by nothing, within the error of the mean over many single moves."""

    def log_volume(scores):
        posed = jax.device_get(pose_body(frame.model, frame.observation.spreads, scores).body)
        normals = np.cross(posed.elbows - posed.trunk.shoulders, posed.wrists - posed.elbows, axis=0)
        return np.log(np.linalg.norm(normals, axis=0)).sum(axis=0)  # of the elbows' sines, up to a constant

    changes = []
    for seed in range(300):
        scores = prior_scores(frame, seed)
        moved, log_correction = jax.device_get(frame.reflect(np.uint32([1, seed]), scores))
        error = 0 if jacobian else log_volume(moved) - log_volume(scores)
        chance = np.exp(np.minimum(log_correction + error, 0))
        changes.append(chance * np.vstack([moved - scores, moved**2 - scores**2]))
    changes = np.hstack(changes)
    worst = np.max(np.abs(changes.mean(axis=1)) / (changes.std(axis=1) + 1e-3)) * np.sqrt(changes.shape[1])
    assert (worst < 4.5) == jacobian


def rewritten(order, parents):
    """The body's sites in another order, with some centred on others."""
    values = {}
    for name in order:
        values[name] = numpyro.sample(name, dist.Normal(values.get(parents.get(name), 0.0), 1))


def test_a_model_that_the_proposals_would_get_wrong_is_refused(frame):
    def check(order, parents):
        model = Partial(lambda: rewritten(order, parents))
        check_model(PosedModel(model, list_sites(model)))

    names = [name for name in frame.model.sites if not name.endswith("error")]
    check([*names, "mood"], {"mood": "left_elbow_angle", "right_elbow_angle": "left_elbow_angle"})
    with pytest.raises(PriorError, match="scalar site 'head_nod'"):
        check(names[1:], {})
    names.append(names.pop(names.index("torso_length")))
    with pytest.raises(PriorError, match="'torso_length' depends on the left arm's angles"):
        check(names, {"torso_length": "left_elbow_angle"})


def test_a_forearm_across_the_belly_is_seen_from_the_front_and_hidden_from_behind(frame):
    posed = {name: np.zeros((*site.shape, BATCH), "f4") for name, site in frame.model.sites.items()}
    posed["head_turn"][1] = 180
    posed["head_radius"] += 30
    posed["left_elbow_angle"] += 90
    posed["left_shoulder_rotation"] += 65
    scores = jax.jit(lambda pose: frame.model.scores(pose, body.ANGLES)[0])(posed)
    bodies = pose_body(frame.model, frame.observation.spreads, scores).body
    front, back = np.asarray(jax.jit(visible_shares)(bodies).hand)[0, :2]
    assert (front, back) == (1, 0)
    assert described(frame, scores)["covered"][:2, [0, 9]].tolist() == [[0, 0], [1, 1]]
    left, right = np.asarray(bodies.trunk.shoulders)[0, :, :2]
    assert (left > right).tolist() == [True, False]

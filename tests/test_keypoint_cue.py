import jax
import numpy as np
import pytest

from bodyprior.cues.keypoints import exact, log_ratio, prepare
from bodyprior.models.shape.topology import MIRRORED_POINTS, POINTS

SIZE = (400, 300)
TRUTH = np.random.default_rng(0).uniform(100, 200, (2, 21)).astype(np.float32)
PERFECT = np.c_[TRUTH.T, np.ones(21)]
ALL = np.ones(21, bool)
ratio = jax.jit(log_ratio)


def named(*endings: str) -> np.ndarray:
    return np.array([point.endswith(endings) for point in POINTS])


LEGS, ARMS = named("hip", "knee", "ankle", "heel", "toe"), named("shoulder", "elbow", "wrist")


def swapped(which: np.ndarray) -> np.ndarray:
    return np.where(which, TRUTH[:, MIRRORED_POINTS], TRUTH)


@pytest.mark.parametrize("torso", [15.0, 50.0])
@pytest.mark.parametrize("make", [prepare, exact])
@pytest.mark.parametrize("counted", [ALL, named("left_wrist"), named("right_wrist")])
def test_integrating_over_one_detection_leaves_the_density_of_the_rest(torso, make, counted):
    wrist = named("left_wrist")
    keypoints = PERFECT * np.c_[ALL, ALL, wrist | named("left_elbow", "right_elbow", "nose")]
    detections = make(keypoints, SIZE)
    pixels = np.mgrid[: SIZE[0], : SIZE[1]].reshape(2, -1).T.astype(np.float32)

    def at(pixel):
        position = jax.numpy.where(wrist, pixel[:, None], detections.position)
        return log_ratio(detections._replace(position=position), TRUTH, torso, counted)

    rest = ratio(detections._replace(seen=detections.seen * ~wrist), TRUTH, torso, counted)
    assert np.exp(jax.jit(jax.vmap(at))(pixels) - rest).mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("row", [[150, 150, 0], [150, 150, np.nan], [np.nan, 150, 1], [150, 320, 1]])
def test_missing_and_cut_off_detections_are_no_evidence(row):
    detections = prepare(np.tile(row, (21, 1)), SIZE)
    assert ratio(detections, TRUTH, 50.0, ALL) == pytest.approx(0, abs=1e-5)


def test_uncounted_points_change_nothing_and_have_zero_gradient():
    detections, wild = prepare(PERFECT, SIZE), np.where(LEGS, np.float32(1e30), TRUTH)
    value, (to_points, to_torso) = jax.jit(jax.value_and_grad(log_ratio, (1, 2)))(
        detections, wild, 50.0, ~LEGS
    )
    assert value == pytest.approx(ratio(detections, TRUTH, 50.0, ~LEGS))
    assert np.isfinite(to_points).all() and np.isfinite(to_torso) and not to_points[:, LEGS].any()
    assert ratio(detections, TRUTH, 50.0, ~ALL) == pytest.approx(0, abs=1e-5)


def test_scores_above_one_are_relative_to_the_maximum():
    keypoints = np.c_[TRUTH.T, np.linspace(0.1, 1, 21)]
    values = [
        ratio(prepare(keypoints * [1, 1, scale], SIZE), TRUTH + 2, 50.0, ALL) for scale in (1, 1.2, 100)
    ]
    np.testing.assert_allclose(values, values[0], rtol=1e-6)


def test_scores_up_to_one_are_absolute_confidences():
    high, low = (prepare(PERFECT * [1, 1, score], SIZE) for score in (0.9, 0.4))
    assert low.seen.all() and (low.variance[0] > 2 * high.variance[0]).all()


@pytest.mark.parametrize(
    ("scores", "expected_count"),
    [
        ([0.004] * 21, 0),
        ([0.9] * 2 + [0.004] * 19, 0),
        ([0.9] * 3 + [0.004] * 18, 21),
        ([0.9, 0.004] + [0] * 19, 2),
        ([0.004] + [0] * 20, 0),
    ],
)
def test_a_detection_with_near_zero_confidences_is_no_evidence(scores, expected_count):
    assert prepare(np.c_[TRUTH.T, scores], SIZE).seen.sum() == expected_count


def test_low_confidence_reduces_a_points_cost_and_an_outliers_cost_is_bounded():
    wrist = named("left_wrist")

    def cost(score, shift):
        detections = prepare(np.c_[TRUTH.T, np.where(wrist, score, 1)], SIZE)
        return ratio(detections, TRUTH, 50.0, ALL) - ratio(detections, TRUTH + shift * wrist, 50.0, ALL)

    assert 0 < cost(0.1, 5) < cost(1, 5) < cost(1, 5000) < 25


@pytest.mark.parametrize("which", [LEGS, ARMS, ALL])
def test_swapped_sides_cost_a_few_nats(which):
    detections = prepare(PERFECT, SIZE)
    assert 2 < ratio(detections, TRUTH, 50.0, ALL) - ratio(detections, swapped(which), 50.0, ALL) < 7


def test_unordered_legs_are_swapped_half_of_the_time():
    ordered, unordered = exact(PERFECT, SIZE), exact(PERFECT, SIZE, legs_unordered=True)
    best = float(ratio(ordered, TRUTH, 50.0, ALL))
    for points in (TRUTH, swapped(LEGS)):
        assert ratio(unordered, points, 50.0, ALL) == pytest.approx(best - np.log(2), abs=1e-3)
    assert ratio(ordered, swapped(LEGS), 50.0, ALL) < best - 20


def test_detections_have_one_shape_and_type():
    for learned, labels in zip(prepare(0 * PERFECT, (9, 9)), exact(PERFECT, SIZE), strict=True):
        assert learned.shape == labels.shape and learned.dtype == labels.dtype == np.float32

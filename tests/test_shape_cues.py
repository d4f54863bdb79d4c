"""The still cues: self-occlusion against a plain pixel count, and the learned ratios."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_softmax

from bodyprior.cues import raster
from bodyprior.cues.canvas import Canvas
from bodyprior.cues.joint_maps import JointMaps, vagueness
from bodyprior.cues.outline import Outline
from bodyprior.cues.sight import SIDE_OWNERS, Sight
from bodyprior.cues.tables import Readings
from bodyprior.evidence import PAPER_CUES, gather
from bodyprior.inference.grower.schedule import Schedule
from bodyprior.inference.sequence import Population, advance
from bodyprior.locating import Inputs, locate
from bodyprior.models.shape.topology import MIRRORED_POINTS, PART_NAMES, PARTS, POINTS
from bodyprior.training.cue_tables import fit_table
from tests.light_renderer import WALKING, body_with, fill_exactly, render

ALL = jnp.ones(len(PARTS), bool)


@pytest.fixture(scope="module")
def body():
    return body_with(2, **WALKING)


@pytest.fixture(scope="module")
def evidence():
    inputs = Inputs(render(2).image, render(2).background)
    return gather(inputs, locate(inputs), PAPER_CUES)


@jax.jit
def log_ratios(body, evidence, grown=ALL, sharpness=1.0):
    sight = Sight(body, grown, evidence.canvas, 8)
    return {name: cue.log_ratio(cue.measure(sight), sharpness) for name, cue in evidence.cues.items()}


def test_the_corrected_running_total_is_the_whole_body_scored_at_once(body, evidence):
    class OneBody:
        """With one particle and no moves, the SMC weight is the running total."""

        components = 1

        def component(self, particles):
            return particles

        def extend(self, key, particles, stage):
            return particles, 0

        def log_potential(self, particles, stage):
            return sum(log_ratios(body, evidence, stage.grown, stage.sharpness).values())[None]

        def move(self, key, particles, tuning, stage):
            return particles, tuning, 0

    population = Population.start(jnp.zeros(1, int), 1, 0)
    for stage in [*Schedule().growth(pointed=False), Schedule().posterior(pointed=False)]:
        population, _ = advance(OneBody(), jax.random.key(0), population, stage, jnp.zeros(()), 1)
    whole = float(sum(log_ratios(body, evidence).values()))
    assert float(population.log_weights[0]) == pytest.approx(whole, abs=0.01)
    alone = sum(
        sum(log_ratios(body, evidence, jnp.arange(len(PARTS)) == part).values()) for part in range(len(PARTS))
    )
    assert alone > whole + 10  # with no correction, overlaps would count twice


def test_overlapping_parts_count_each_pixel_once(body, evidence):
    canvas, silhouette = evidence.canvas, evidence.cues["silhouette"]
    counted = silhouette.measure(Sight(body, ALL, canvas, 8)).sum() / canvas.zoom**2
    assert counted == pytest.approx(render(2).mask.sum(), rel=0.02)


def test_a_point_is_seen_exactly_when_no_nearer_part_covers_it(body, evidence):
    canvas = evidence.canvas
    sight = Sight(body, ALL, canvas, 8)
    outlines = np.moveaxis(np.asarray(canvas.in_cells(canvas.from_image(body.outline))), 0, -1)
    columns, rows = np.floor(np.asarray(canvas.in_cells(sight.interior)) + 0.5).astype(int)
    rank = np.asarray(body.depth_rank)
    covers = np.array([fill_exactly(outlines[rank < own], (raster.COLUMNS, raster.ROWS)) for own in rank])
    hidden = covers[SIDE_OWNERS, rows, columns]
    assert (hidden == ~np.asarray(sight.interior_seen)).mean() > 0.98
    assert hidden[PART_NAMES.index("left_upper_arm") == SIDE_OWNERS].mean() > 0.5  # the far arm


@pytest.mark.parametrize("shift", [(-14, 3), (12, -9)])
def test_every_cue_prefers_the_true_body_to_a_displaced_one(body, evidence, shift):
    displaced = body._replace(outline=body.outline + np.float32(shift)[:, None, None])
    right, wrong = log_ratios(body, evidence), log_ratios(displaced, evidence)
    assert all(right[name] > wrong[name] for name in PAPER_CUES)


def test_a_body_outside_the_picture_is_no_evidence(body, evidence):
    outside = body._replace(outline=body.outline + 900)
    assert all(value == 0 for value in log_ratios(outside, evidence).values())


def test_the_canvas_shows_a_pixel_where_it_maps_it():
    picture = np.zeros((900, 1200), np.float32)
    picture[500:521, 700:721] = 1
    canvas = Canvas.around((600, 200, 300, 640), (1200, 900))
    crop = canvas.crop(picture)
    centre = np.indices(crop.shape)[::-1].reshape(2, -1) @ crop.ravel() / crop.sum()
    np.testing.assert_allclose(centre, canvas.from_image(jnp.array([710.0, 510])), atol=0.1)


def test_a_learned_table_is_the_true_log_ratio():
    random, views = np.random.default_rng(0), np.arange(6000) % 2
    slope = np.where(views == 0, 2.0, -1.0)[:, None]
    value = random.uniform(-1, 1, (6000, 2, len(SIDE_OWNERS)))
    level = (value[:, 0] + 1) / 2
    value[:, 0] = np.log(np.exp(-slope) + level * 2 * np.sinh(slope)) / slope  # density exp(slope * value)
    table = fit_table(Readings(value, np.ones(value.shape, bool), np.ones(value.shape, bool)), views, 2)
    at = np.array([-0.6, 0, 0.6])
    for view, own in enumerate((2.0, -1.0)):
        learned = at[:, None] ** np.arange(4) @ table[view, 1].mean(axis=-1)
        np.testing.assert_allclose(learned, own * at - np.log(np.sinh(own) / own), atol=0.08)


@jax.jit
def outline_score(body, cue, canvas):
    return cue.score(Sight(body, ALL, canvas, 8))


def test_the_outline_cue_peaks_at_the_true_body_and_its_gradient_is_exact(body, evidence):
    canvas = evidence.canvas
    cue = Outline.prepare(canvas.crop(render(2).mask.astype(np.float32)), canvas)

    def moved(shift):
        return outline_score(body._replace(outline=body.outline + shift[:, None, None]), cue, canvas)

    assert all(
        moved(np.float32(shift)) < moved(np.zeros(2, "f4")) for shift in ([2, 0], [-2, 0], [0, 2], [0, -2])
    )
    at, step = np.float32([3, 1]), np.float32([0.05, 0])
    assert float(jax.grad(moved)(at)[0]) == pytest.approx(
        float(moved(at + step) - moved(at - step)) / 0.1, rel=0.05
    )


def test_one_mistake_about_sides_is_not_counted_for_every_joint(body, evidence):
    """Each map gives its own side 80%, so a plain product would put a swap of the legs at 1 to 256."""
    points, cells = np.asarray(body.points).T / 4, np.indices((64, 64))[::-1]
    bumps = np.exp(-np.sum((cells - points[:, :, None, None]) ** 2, axis=1) / 2) + 1e-6
    maps = np.log(0.8 * bumps + 0.2 * bumps[MIRRORED_POINTS], dtype=np.float32)
    cue = JointMaps(maps, np.zeros(2, "f4"), np.float32(4))
    swapped = body._replace(
        points=body.points[:, np.where(np.arange(21) >= 13, MIRRORED_POINTS, np.arange(21))]
    )
    right, wrong = (cue.score(Sight(own, ALL, evidence.canvas, 8)) for own in (body, swapped))
    assert 2 < np.exp(right - wrong) < 10


def test_a_wide_map_is_a_guess_and_frees_its_limb_from_the_mask(body, evidence):
    points, cells = np.asarray(body.points).T / 4, np.indices((72, 72))[::-1]
    wrist = POINTS.index("left_wrist")
    spreads = np.where(np.arange(21) == wrist, 6.0, 1.0)[:, None, None]
    maps = log_softmax(
        -np.sum((cells - points[:, :, None, None]) ** 2, axis=1) / (2 * spreads**2), axis=(1, 2)
    )
    guessed = vagueness(SimpleNamespace(joints=maps))
    assert guessed[wrist] > 0.99 and np.delete(guessed, wrist).max() < 0.15

    canvas = evidence.canvas
    cue = Outline.prepare(canvas.crop(render(2).mask.astype(np.float32)), canvas)
    moved = body._replace(outline=body.outline.at[0, PART_NAMES.index("left_forearm")].add(60))

    def cost_of_moving(guessed):
        own = cue.guessed_at(np.asarray(canvas.from_image(body.points)), guessed)
        return outline_score(body, own, canvas) - outline_score(moved, own, canvas)

    assert 0 < cost_of_moving(guessed) < cost_of_moving(guessed[MIRRORED_POINTS]) - 10

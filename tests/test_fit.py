"""`fit` and its command, as a user calls them."""

import json
import os
from pathlib import Path

import arviz
import arviz_stats
import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
import xarray as xr
from PIL import Image
from typer.testing import CliRunner

import bodyprior
from bodyprior.cli import app
from bodyprior.cues.network.pretrained import BackboneError, backbone_file
from bodyprior.files.images import read_image
from bodyprior.fit_summary import as_text
from bodyprior.inference.grower.kernel import step
from bodyprior.models.keypoints import MIRRORED_KEYPOINTS
from experiments.scoring import figures, measure
from experiments.shape.scenes import as_prediction, scored_examples
from tests.light_renderer import render

DEMO = Path(__file__).parents[1] / "demo"
DATA = os.environ.get("BODYPRIOR_DATA")


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def fit_drawn(viewpoint, **options):
    return bodyprior.fit(
        render(viewpoint).image, **{"background": render(viewpoint).background, "cues": "paper"} | options
    )


def command(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)])


@pytest.mark.parametrize("viewpoint", [2, 6])
def test_a_walker_is_found_with_their_outline_legs_and_direction(viewpoint):
    result, truth = fit_drawn(viewpoint, effort=4), render(viewpoint)
    assert result.found
    assert overlap(result.mask, truth.mask) > 0.83
    assert result.viewpoint[viewpoint - 1 : viewpoint + 2].sum() > 0.6
    orders = (np.arange(17), MIRRORED_KEYPOINTS)
    assert min(np.abs(result.keypoints[order] - truth.keypoints)[13:].max() for order in orders) < 12


def test_the_same_seed_gives_the_same_result_and_a_new_picture_does_not_recompile():
    first = fit_drawn(2)
    compiled = step._cache_size()
    assert first.datatree.identical(fit_drawn(2).datatree)
    assert not np.array_equal(first.keypoints, fit_drawn(2, seed=1).keypoints)
    larger = [
        np.kron(pixels, np.ones((3, 3), np.uint8)[..., None])
        for pixels in (render(0).image, render(0).mask[..., None])
    ]
    result = bodyprior.fit(larger[0][:, 100:], mask=larger[1][:, 100:], cues="paper", effort=2)
    assert overlap(result.mask, larger[1][:, 100:, 0]) > 0.83
    assert step._cache_size() == compiled


def test_user_jax_settings_change_no_result_and_are_kept():
    expected = fit_drawn(2).datatree
    numpyro.enable_x64()
    try:
        with jax.default_matmul_precision("bfloat16"), jax.numpy_rank_promotion("raise"):
            assert fit_drawn(2).datatree.identical(expected)
            assert jax.config.jax_enable_x64 and jax.config.jax_default_matmul_precision == "bfloat16"
    finally:
        numpyro.enable_x64(False)


def test_keypoint_flags_reach_the_reader(tmp_path):
    points = np.c_[render(0).keypoints / 2 - 0.25, np.ones(17)]
    Image.fromarray(render(0).image).save(tmp_path / "image.png")
    (tmp_path / "points.json").write_text(json.dumps([{"image_id": 0, "keypoints": points.ravel().tolist()}]))
    arguments = tmp_path / "image.png", "--cues", "keypoints", "--keypoints", tmp_path / "points.json"
    assert command(*arguments, "--keypoint-image-size", 128, 128, "--out", tmp_path / "out").exit_code == 0
    assert np.abs(bodyprior.load(tmp_path / "out").keypoints - render(0).keypoints).max() < 8
    assert (
        "body_25" in command(*arguments, "--keypoint-layout", "body_26", "--out", tmp_path / "other").output
    )


def test_the_tree_works_in_arviz():
    tree = fit_drawn(2).datatree
    assert tree["posterior"]["keypoints"].dims == ("chain", "draw", "keypoint", "space")
    assert tree["posterior"]["feet"].shape == (4, 128, 4, 2)
    assert set(tree["log_likelihood"]) == {"silhouette", "edges", "skin", "regions"}
    assert arviz_stats.summary(tree, var_names=["size"])["mean"].astype(float).item() == pytest.approx(
        200, abs=15
    )


def test_nobody_is_found_in_the_empty_scene_or_an_empty_mask():
    empty = render(2).background
    for options in ({"background": empty}, {"mask": np.zeros(empty.shape[:2], bool)}):
        result = bodyprior.fit(empty, **options)
        assert not result.found
        assert np.isnan(result.keypoints).all()
        assert result.mask.shape == empty.shape[:2] and not result.mask.any()


def test_keypoints_alone_give_a_body_whose_unseen_wrist_is_uncertain():
    points = np.c_[render(0).keypoints, np.ones(17)]
    points[[7, 9], 2] = 0
    result = bodyprior.fit(render(0).image, keypoints=points, cues="keypoints")
    assert np.abs(result.keypoints - points[:, :2])[points[:, 2] > 0].max() < 8
    spread = result.datatree["posterior"]["keypoints"].std(("chain", "draw")).sum("space")
    assert spread.sel(keypoint="left_wrist") > 2 * spread.sel(keypoint="right_wrist")
    assert result.visible[9] < 0.5 < result.visible[10]
    assert not bodyprior.fit(
        render(0).image, keypoints=np.zeros((17, 3)), box=(0, 0, 99, 99), cues="keypoints"
    ).found


def test_legs_below_the_picture_are_out_of_frame_and_loosely_held():
    points = np.c_[render(0).keypoints, np.ones(17)]
    result = bodyprior.fit(render(0).image[:150], keypoints=points, cues="keypoints")
    assert (result.in_frame[:7] > 0.95).all() and (result.in_frame[15:] < 0.2).all()
    assert (result.visible <= result.in_frame).all()
    spread = result.draws("keypoints").std(axis=0).sum(axis=1)
    assert spread[15] > 2 * spread[5]


def test_a_doubt_about_sides_gives_two_modes_and_no_mean_across_them():
    points = np.c_[render(2).keypoints, np.ones(17)]
    points[13:] = points[[13, 13, 15, 15]]  # the detector put both legs on the front one
    points[[14, 16], 2], points[[13, 15], 2] = 0, 0.5
    result = bodyprior.fit(render(2).image, keypoints=points, cues="keypoints")
    assert len(result.modes) > 1 and sum(mode.probability for mode in result.modes) == pytest.approx(1)
    assert (np.diff([mode.probability for mode in result.modes]) <= 0).all()
    np.testing.assert_array_equal(result.keypoints, result.modes[0].keypoints)
    for mode in result.modes:
        assert (
            np.abs(result.draws("keypoints")[mode.members.ravel()] - mode.keypoints).max(axis=(1, 2)).min()
            < 25
        )


def test_more_work_is_spent_only_while_the_runs_disagree_and_then_it_is_said():
    points = np.c_[render(0).keypoints, np.ones(17)]
    easy = bodyprior.fit(render(0).image, keypoints=points, cues="keypoints", budget=16)
    assert easy.converged and easy.datatree["smc_stats"]["rounds"] < 64
    starved = fit_drawn(2, effort=0.01, budget=2)
    assert not starved.converged and starved.datatree["smc_stats"]["rounds"] == 8
    assert "Raise samples" in as_text(starved) and "Raise" not in as_text(easy)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"priors": {"left_nee_angle": dist.Normal(0, 1)}}, "did you mean 'left_knee_angle'"),
        ({"priors": {"size": 200}}, "not a NumPyro distribution"),
        ({"priors": {"size": dist.Delta(200.0)}}, "narrow prior"),
        ({"priors": {"size": dist.Poisson(200.0)}}, "must be continuous"),
        ({"priors": {"viewpoint": dist.Categorical(np.ones(5) / 5)}}, "over 8 viewpoints"),
        ({"priors": {"size": lambda sites: dist.Normal(sites["trunk_angle"], 1)}}, "may read only"),
        ({"cues": "papers"}, "no cue 'papers'"),
        ({"cues": "keypoints"}, "pass keypoints"),
        ({"background": None}, "cannot find a person unaided"),
        ({"mask": np.ones((256, 256), bool)}, "pass one of them"),
        ({"box": (300, 0, 50, 50)}, "outside"),
        ({"samples": 130}, "multiple of 4"),
        ({"seed": -1}, "seed"),
        ({"budget": 3}, "power of two"),
        ({"extra_cues": {"skin": (np.mean, np.add)}}, "another name"),
        ({"effort": 0}, "effort"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(bodyprior.InputError, match=cause):
        fit_drawn(2, **options)


def test_the_command_prints_and_writes_a_fit_and_keeps_an_earlier_one(tmp_path):
    arguments = (
        DEMO / "person.jpg",
        "--background",
        DEMO / "empty.jpg",
        "--cues",
        "paper",
        "--out",
        tmp_path,
    )
    run = command(*arguments)
    assert run.exit_code == 0, run.output
    assert "Viewpoint" in run.output and "R-hat" in run.output
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert sum(summary["viewpoint"].values()) == pytest.approx(1)
    assert arviz.from_netcdf(tmp_path / "posterior.nc").posterior["keypoints"].shape == (4, 128, 17, 2)
    stored = bodyprior.load(tmp_path / "posterior.nc")
    assert stored.keypoints[0, 0] == pytest.approx(summary["keypoints"]["nose"]["x"], abs=0.01)
    assert stored.mask.shape[::-1] == Image.open(DEMO / "person.jpg").size
    assert Image.open(tmp_path / "overlay.png").width > 600
    assert "--overwrite" in command(*arguments).output


def test_the_command_says_when_nobody_is_there(tmp_path):
    run = command(DEMO / "empty.jpg", "--background", DEMO / "empty.jpg", "--out", tmp_path)
    assert run.exit_code == 0 and "Nobody found" in run.output
    assert json.loads((tmp_path / "summary.json").read_text())["found"] is False
    xr.Dataset({"note": 1}).to_netcdf(tmp_path / "posterior.nc", mode="a", group="mine")  # as ArviZ users do
    assert not bodyprior.load(tmp_path / "posterior.nc").found


@pytest.mark.parametrize(
    ("name", "cause"),
    [("none.jpg", "does not exist"), ("text.jpg", "not an image"), ("small.png", "one size")],
)
def test_a_bad_file_gets_one_line(tmp_path, name, cause):
    (tmp_path / "text.jpg").write_text("not a picture")
    Image.new("RGB", (30, 20)).save(tmp_path / "small.png")
    run = command(DEMO / "person.jpg", "--background", tmp_path / name, "--out", tmp_path / "out")
    assert run.exit_code == 1 and isinstance(run.exception, SystemExit)
    assert run.output.count("\n") == 1 and cause in run.output and name in run.output


@pytest.mark.skipif(not DATA, reason="BODYPRIOR_DATA is not set")
@pytest.mark.slow
def test_real_pedestrians_are_fitted():
    examples = scored_examples(Path(DATA) / "tud" / "train.json", background=True, most=6)
    results = (
        bodyprior.fit(own.image, background=own.background, cues="paper", budget=2) for own in examples
    )
    measured = figures(map(measure, examples, map(as_prediction, results), strict=True))
    assert measured["iou"] > 0.8 and measured["view45"] > 0.6 and measured["pck"] > 0.55


@pytest.mark.slow
def test_by_default_a_photo_needs_nothing_else_and_a_box_picks_the_other_person():
    try:
        backbone_file()
    except BackboneError as error:
        pytest.skip(str(error))
    photo, empty = read_image(DEMO / "person.jpg"), read_image(DEMO / "empty.jpg")
    alone = bodyprior.fit(photo)
    assert overlap(alone.mask, np.abs(photo - np.float32(empty)).max(axis=2) > 30) > 0.65
    assert not bodyprior.fit(empty).found

    columns = np.flatnonzero(alone.mask.any(axis=0))
    strip = photo[:, max(columns[0] - 30, 0) : columns[-1] + 30]
    pair = np.hstack([strip, strip[:, ::-1]])
    first = bodyprior.fit(pair)
    second = bodyprior.fit(pair, box=first.others[0])
    assert (first.keypoints[0, 0] < strip.shape[1]) != (second.keypoints[0, 0] < strip.shape[1])


def test_without_the_backbone_the_default_names_the_papers_cues(tmp_path):
    run = command(DEMO / "person.jpg", "--backbone", tmp_path, "--out", tmp_path)
    assert run.exit_code == 1 and run.output.count("\n") == 1 and "--cues paper" in run.output

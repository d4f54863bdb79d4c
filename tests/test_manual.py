"""The docs' pages for statisticians: their code runs as printed, and does what they say."""

import re

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from PIL import Image
from typer.testing import CliRunner

import bodyprior
from bodyprior.cli import app
from bodyprior.cues.network.pretrained import BackboneError, backbone_file
from bodyprior.files.keypoints import read_video_keypoints
from bodyprior.models.shape.model import shape_model
from bodyprior.models.shape.parameters import shipped_parameters
from bodyprior.models.shape.topology import PART_NAMES
from bodyprior.plots.worst_fits import plot_worst_fits
from bodyprior.training import population
from experiments.manual.pages import CHECKOUT, run_page, text_of
from experiments.manual.simulated import write_groups, write_labels


def ran(page, folder):
    """The page's names, once it has drawn every picture that it shows."""
    names = run_page(page, folder)
    for picture in re.findall(r"\(pictures/(.*?)\)", text_of(page)):
        assert (CHECKOUT / "docs" / "pictures" / picture).exists()
        if picture != "report.png":
            assert np.std(Image.open(next(folder.rglob(picture))).convert("L")) > 5
    return names


@pytest.mark.slow
def test_tutorial(tmp_path):
    try:
        backbone_file()
    except BackboneError as error:
        pytest.skip(str(error))
    names = ran("tutorial", tmp_path)
    elbow = names["splinted"].draws("left_elbow_angle")
    assert elbow.min() >= 30 and elbow.max() <= 45
    assert names["walk"].model == "whole" and names["walk"].found.all()
    simulated = read_video_keypoints(CHECKOUT / "demo/walk.json", image_size=(320, 240))
    assert np.median(np.linalg.norm(names["walk"].keypoints - simulated[:, :17, :2], axis=2)) < 6


@pytest.mark.slow
def test_checking(tmp_path):
    names = ran("checking", tmp_path)
    np.testing.assert_array_equal(names["again"].mask, names["result"].mask)
    assert "Diagnostics" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_priors(tmp_path):
    names = ran("priors", tmp_path)
    assert (names["draws"]["head_turn"] == 180).all() and np.isfinite(names["total"])
    assert "head_turn -> neck_turn" in names["graph"].source
    assert names["result"].viewpoint[[1, 2, 6]].sum() == pytest.approx(1)
    tree = names["tree"]
    assert tree["posterior"]["head_width"].mean() < tree["prior"]["head_width"].mean()
    # The man is no three-year-old, but one picture's evidence is too noisy to be sure of saying so.
    assert names["comparison"].mean > -2 * names["comparison"].monte_carlo_error


@pytest.mark.slow
def test_extending(tmp_path):
    names = ran("extending", tmp_path)
    assert names["result"].datatree["log_likelihood"]["shirt"].mean() > 0
    gaps = names["result"].draws("left_shank_length") - names["result"].draws("right_shank_length")
    assert np.sqrt(np.mean(gaps**2)) < 0.02
    joints = names["mcmc"].get_samples()["keypoints"].mean(axis=0)
    assert np.median(np.linalg.norm(joints - names["result"].keypoints, axis=1)) < 6


@pytest.mark.slow
def test_studies(tmp_path):
    controls, patients = write_groups(tmp_path, count=10).values()
    difference = ran("studies", tmp_path)["mcmc"].get_samples()["difference"]
    assert abs(difference.mean() - (patients.mean() - controls.mean())) < 3 * difference.std()
    assert difference.std() < 13  # the prior's is 42


@pytest.mark.slow
def test_training(tmp_path, monkeypatch):
    sheets = []
    monkeypatch.setattr(
        population, "plot_worst_fits", lambda *given: sheets.append(plot_worst_fits(*given)) or sheets[0]
    )
    write_labels(tmp_path)
    trained = ran("training", tmp_path)["parameters"]
    assert sheets[0].axes[0].get_title().startswith("3.png") and "left wrist" in sheets[0].axes[0].get_title()

    def head_width(parameters):
        _, _, intercept, slope = parameters.width[:, PART_NAMES.index("head"), 0].T
        return np.exp(intercept + slope * parameters.width[:, 0, 0, 2]).mean()

    # Heads 1.35 times as wide, 12 against the shipped prior's 20, would give 1.12 if the rounds converged.
    assert 1.02 < head_width(trained) / head_width(shipped_parameters()) < 1.15
    again = CliRunner().invoke(app, ["train", f"{tmp_path}/labels.json", "--out", f"{tmp_path}/my-prior"])
    assert again.exit_code == 1 and again.output.count("\n") == 1 and "--overwrite" in again.output


def adding(change):
    return lambda *arguments: (shape_model(*arguments), change())[0]


def scaled_site():
    with numpyro.handlers.scale(scale=2.0):
        numpyro.sample("extra", dist.Normal())


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (adding(lambda: numpyro.sample("coin", dist.Bernoulli(0.5))), "must be continuous"),
        (adding(lambda: numpyro.sample("shares", dist.Dirichlet(np.ones(3)))), "an interval for each entry"),
        (adding(scaled_site), "is scaled"),
        (numpyro.handlers.condition(shape_model, {"size": 200.0}), "narrow prior"),
        (numpyro.handlers.condition(shape_model, {"viewpoint": 2}), "seen_from"),
        (lambda *arguments: shape_model(*arguments).sites, "must return the body"),
    ],
)
def test_a_model_that_would_be_sampled_wrongly_is_refused(model, cause):
    with pytest.raises(bodyprior.InputError, match=cause):
        bodyprior.fit(np.zeros((240, 320, 3), np.uint8), cues=[], model=model)

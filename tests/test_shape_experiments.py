"""The shape paper's experiments and the speed benchmark, each at its smallest."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pycocotools import mask as run_lengths

from experiments.shape import ablations, benchmark, prior_draws, virtual_contours
from experiments.speed import features, samplers
from tests.light_renderer import render

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A data folder whose `tud/val.json` has two people, and a detector that is always right."""
    folder = tmp_path_factory.mktemp("data") / "tud"
    folder.mkdir()
    images, labels = [], []
    for view in (2, 6):
        person = render(view)
        Image.fromarray(person.image).save(folder / f"{view}.png")
        Image.fromarray(person.background).save(folder / f"{view}-empty.png")
        images.append({"id": view, "file_name": f"{view}.png", "background": f"{view}-empty.png"})
        mask = run_lengths.encode(np.asfortranarray(person.mask, np.uint8))
        points = np.insert(person.keypoints, 2, 1, axis=1).ravel().tolist()
        label = {"image_id": view, "keypoints": points, "viewpoint": 45 * view, "scale": 64}
        labels.append(label | {"segmentation": mask | {"counts": mask["counts"].decode()}})
    (folder / "val.json").write_text(json.dumps({"images": images, "annotations": labels}))
    (folder / "val-mediapipe.json").write_text(
        json.dumps([own | {"viewpoint": np.eye(8)[2].tolist()} for own in labels])
    )
    return folder.parent


def run(module, capsys, out, *arguments):
    module.main([*map(str, arguments), "--tiny", "--out", str(out)])
    return capsys.readouterr().out


def test_the_figures_that_need_no_data(tmp_path, capsys):
    assert "left_knee_angle" in run(prior_draws, capsys, tmp_path)
    gaps = [float(line.split()[-5]) for line in run(virtual_contours, capsys, tmp_path).splitlines()]
    assert len(gaps) == 3 and 0 < max(gaps) < 0.1
    assert {path.name for path in tmp_path.iterdir()} == {"prior-draws.png", "virtual-contours.png"}


def test_the_benchmark_scores_us_and_the_peer(data, tmp_path, capsys):
    printed = run(
        benchmark, capsys, tmp_path, "tud/val.json", "--data", data, "--cues", "paper", "--background"
    )
    own, peer = (json.loads(line.removeprefix("MediaPipe")) for line in printed.splitlines())
    assert own["iou"] > 0.75 and (peer["iou"], peer["pck"], peer["view"]) == (1, 1, 0.5)


def test_the_ablation_shows_that_the_silhouette_matters(data, tmp_path, capsys):
    run(ablations, capsys, tmp_path, "paper", "tud/val.json", "--data", data)
    table = pd.read_csv(tmp_path / "paper.csv", index_col=0)
    assert len(table) == 9 and float(table.loc["no silhouette", "iou"].split()[0]) < -0.02


def test_the_speed_benchmark(data, tmp_path, capsys):
    assert json.loads(run(features, capsys, tmp_path, "--data", data))["ms"] > 0
    printed = run(samplers, capsys, tmp_path, "tud/val.json", "--data", data, "--cues", "keypoints")
    assert [line.split()[0] for line in printed.splitlines()[2:]] == ["bodyprior", "BlackJAX", "NUTS"]
    assert "NaN" not in printed and (tmp_path / "energy-against-time.png").exists()

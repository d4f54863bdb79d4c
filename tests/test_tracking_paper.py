"""The tracking paper's experiments, each at its tiny size."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from bodyprior.files.video import TimedFrame, write_video
from experiments.upper_body import condensation
from tests.test_track_cues import drawn, waving

pytestmark = pytest.mark.slow


def run(name, out):
    import_module(f"experiments.upper_body.{name}").main(["--tiny", "--out", str(out)])


@pytest.mark.parametrize(
    ("name", "picture"),
    [("stages", "stages.png"), ("single_frames", "single-frames.jpg"), ("clutter", "clutter.jpg")],
)
def test_a_figure_is_drawn(name, picture, tmp_path):
    run(name, tmp_path)
    with Image.open(tmp_path / picture) as opened:
        assert np.std(opened) > 20


@pytest.mark.parametrize(
    ("name", "table", "rows"), [("sample_counts", "sample-counts.csv", 2), ("ablations", "ablations.csv", 6)]
)
def test_each_row_of_a_table_is_another_posterior(name, table, rows, tmp_path):
    run(name, tmp_path)
    assert pd.read_csv(tmp_path / table)["energy"].nunique() == rows


def test_nuts_and_the_tracker_are_compared_on_every_quantity(tmp_path):
    run("nuts", tmp_path)
    assert pd.read_csv(tmp_path / "nuts.csv")["gap"].notna().sum() == 3 * 33


def test_condensation_and_the_tracker_both_follow_a_slow_wave(tmp_path):
    points = waving(4)
    frames = (TimedFrame(index / 30, drawn(each, (226, 176, 150))) for index, each in enumerate(points))
    write_video(tmp_path / "wave.mp4", frames)
    np.savez(tmp_path / "wave.npz", keypoints=points[..., :2], hidden=np.zeros(4))
    box = ["--box", "285", "82", "70", "80"]
    condensation.main([f"{tmp_path}/wave.mp4", "--cues", "paper", *box, "--tiny", "--out", str(tmp_path)])
    errors = pd.read_csv(tmp_path / "condensation.csv")["wrist error"]
    assert len(errors) == 4 and errors.max() < 60  # of a torso of 185

"""Runs the code of docs/movement.md on a walk whose strides are known."""

import re
from pathlib import Path

import numpy as np
import pytest

import bodyprior
from tests.known_motion import STRIDE_SECONDS, gait, knee_curve, walker

PAGE = Path(__file__).parents[1] / "docs" / "movement.md"
BLOCKS = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


def run(marker, result):
    names = {"result": result, "bodyprior": bodyprior}
    (code,) = (block for block in BLOCKS if marker in block)
    exec(code, names)
    return names


@pytest.mark.parametrize(
    "changes", [{}, {"mirrored": True}, {"absent": range(55, 60)}, {"absent": range(70, 85)}]
)
def test_the_recipe_finds_the_stride_time_and_the_knees_curve(changes):
    found = run("heel_strikes", walker(gait(160), noise=1, **changes))
    stride, band = found["stride"], found["band"]
    assert stride["lower"] < STRIDE_SECONDS < stride["upper"] < stride["lower"] + 0.12
    assert float(stride["estimate"]) == pytest.approx(STRIDE_SECONDS, abs=0.02)
    truth = knee_curve(found["percent"] / 100)
    assert abs(band["estimate"] - truth).max() < 3
    assert np.mean((band["lower"] <= truth) & (truth <= band["upper"])) > 0.85
    assert float(found["motion_range"]["estimate"]) == pytest.approx(60, abs=2)


def test_less_than_a_stride_gives_no_number():
    assert np.isnan(run("heel_strikes", walker(gait(30), noise=1))["stride"]["estimate"])


def test_the_first_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("segment_lengths", walker(gait(3)))["summary"]["estimate"].dims == ("angle", "time")
    assert (tmp_path / "out" / "walk" / "measurements.csv").exists()

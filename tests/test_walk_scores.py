"""The figures for rendered walks, on stand-in results whose faults are known."""

import numpy as np
import pytest

from experiments.scoring import figures
from experiments.shape.room import presence
from experiments.shape.walks import measure
from tests.known_motion import gait, side_view, still, walker

MOTION = gait(20)
TRUTH = {
    "keypoints": side_view(MOTION)[:, :17],
    "azimuth": np.full(20, 95.0),
    "knee_flexion": np.c_[MOTION["left_knee"], MOTION["right_knee"]],
}


def test_a_bias_shows_in_the_error_and_the_coverage_but_not_in_the_range():
    biased = MOTION | {knee: MOTION[knee] - 6 for knee in ("left_knee", "right_knee")}
    right, wrong = (figures([measure([walker(own, noise=1)], TRUTH)]) for own in (MOTION, biased))
    assert (right["view45"], right["wrong_legs"], right["knee_cover90"], right["range_cover90"]) == (
        1,
        0,
        1,
        1,
    )
    assert right["knee_error"] < 0.5 and wrong["knee_bias"] == pytest.approx(-6, abs=0.2)
    assert (wrong["knee_cover90"], wrong["range_cover90"]) == (0, 1)


def test_exchanged_legs_wrong_views_and_missed_frames_are_counted_alike_for_a_track_and_its_stills():
    motion = {name: values.copy() for name, values in MOTION.items()}
    for joint in ("hip", "knee"):
        motion[f"left_{joint}"][1:4], motion[f"right_{joint}"][1:4] = (
            MOTION[f"{side}_{joint}"][1:4] for side in ("right", "left")
        )
    track = walker(motion, noise=1, viewpoint=[2] * 16 + [1, 3, 4, 6], absent=[0])
    scored = figures([measure([track], TRUTH)])
    assert (scored["found"], scored["view45"], scored["wrong_legs"]) == (0.95, 0.85, 0.2)
    assert figures([measure([still(track, frame) for frame in range(20)], TRUTH)]) == pytest.approx(scored)


def test_presence_leaves_out_unlabelled_frames(tmp_path):
    (tmp_path / "labels.csv").write_text("frame,person\n0,0\n1,0\n3,1\n")
    assert presence({0: False, 1: True, 2: True, 3: True}, tmp_path / "labels.csv") == {
        "occupied": {"frames": 1, "found": 1, "wrong": []},
        "empty": {"frames": 2, "found": 0.5, "wrong": [1]},
    }

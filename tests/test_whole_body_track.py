"""`track` on a whole body, from keypoints of a walk with known angles."""

from functools import cache

import numpy as np
import numpyro.distributions as dist
import pytest
from typer.testing import CliRunner

import bodyprior
from bodyprior import stored_recording
from bodyprior.cli import app
from bodyprior.files.video import TimedFrame, write_video
from bodyprior.footage import Footage
from bodyprior.model_choice import legs_in_view
from bodyprior.models.keypoints import MIRRORED_KEYPOINTS
from tests.light_renderer import SIZE, body_with, render
from tests.stand_ins import interrupt_after

FRAMES, SWAPPED, MISSING = 10, 4, 7
BLANK = np.full((SIZE, SIZE, 3), 128, np.uint8)
KNEE = np.linspace(10, 55, FRAMES)
OPTIONS = {"cues": "keypoints", "samples": 64}


@cache
def walk():
    """The true points, and a detector's, which exchanges the legs in one frame and misses another."""
    angles = {"left_hip_angle": 30.0, "right_hip_angle": -20.0, "right_knee_angle": 10.0}
    bodies = [
        body_with(2, position_x=100.0 + 3 * frame, left_knee_angle=knee, **angles)
        for frame, knee in enumerate(KNEE)
    ]
    truth = np.array([body.points.T[:17] for body in bodies])
    detected = np.insert(truth, 2, 1, axis=2)
    detected[SWAPPED, 11:] = detected[SWAPPED, MIRRORED_KEYPOINTS[11:]]
    detected[MISSING, :, 2] = 0
    return truth, detected


def test_the_model_is_chosen_by_whether_the_first_person_has_legs():
    points = np.concatenate([np.zeros((30, 17, 3)), walk()[1]])

    def chosen(frames, points):
        return legs_in_view(Footage(frames, points, None, "keypoints", None), "keypoints", None)

    assert chosen([BLANK] * 40, points)
    assert not chosen([BLANK[:150]] * 40, points)
    assert chosen(iter([BLANK] * 10), points[30:])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "lower"}, "choose 'whole' or 'upper'"),
        ({"model": "whole", "moves": 3}, "for the upper body"),
        ({"program": print}, "which of the two"),
        ({"model": "whole", "cues": "paper"}, "need the empty scene"),
        ({"cues": "paper", "background": BLANK[:99]}, "not of the frames' size"),
        (
            {
                "model": "whole",
                "cues": "keypoints",
                "keypoints": np.ones((1, 17, 3)),
                "priors": {"nee": dist.Normal()},
            },
            "no site 'nee'",
        ),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(bodyprior.InputError, match=cause):
        bodyprior.track(BLANK, **options)


@pytest.fixture(scope="module")
def tracked():
    return bodyprior.track([BLANK] * FRAMES, keypoints=walk()[1], **OPTIONS)


@pytest.mark.slow
def test_legs_keep_their_sides_through_a_detectors_swap_and_a_gap(tracked):
    assert tracked.model == "whole"
    assert tracked.found.tolist() == [frame != MISSING for frame in range(FRAMES)]
    assert np.isnan(tracked.keypoints[MISSING]).all()
    assert np.abs(tracked.keypoints - walk()[0])[tracked.found, 11:].max() < 10
    assert (tracked.viewpoint[tracked.found, 1:4].sum(axis=1) > 0.9).all()
    assert not tracked.modes[MISSING] and tracked.modes[SWAPPED][0].probability > 0.8
    knee = np.median(tracked.angles["left_knee_flexion_in_image"], axis=(0, 1))
    assert np.nanmean(np.abs(knee - KNEE)) < 11 and knee[-2:].mean() > knee[:2].mean() + 12


@pytest.mark.slow
def test_a_draw_is_one_trajectory(tracked):
    sizes = tracked.draws("size")[:, :MISSING]
    shuffled = np.random.default_rng(0).permuted(sizes, axis=0)
    assert np.abs(np.diff(sizes)).mean() < 0.8 * np.abs(np.diff(shuffled)).mean()


@pytest.mark.slow
def test_a_resumed_track_is_the_unbroken_one(tmp_path, monkeypatch):
    def run(name, **options):
        return bodyprior.track(
            [BLANK] * 4, keypoints=walk()[1][:4], out=tmp_path / name, **OPTIONS, **options
        )

    monkeypatch.setattr(stored_recording, "SAVE_FRAMES", 2)
    with pytest.raises(KeyboardInterrupt):
        run("broken.nc", on_frame=interrupt_after(3))
    assert (tmp_path / "broken.nc.unfinished" / "state.npz").exists()
    with run("broken.nc", resume=True).datatree as resumed, run("whole.nc").datatree as unbroken:
        assert resumed.identical(unbroken)


@pytest.mark.slow
def test_the_command_follows_a_body_by_the_papers_cues_against_the_videos_own_background(tmp_path):
    person = render(2)
    frames = [person.background] * 24 + [person.image] * 3
    write_video(tmp_path / "clip.mp4", (TimedFrame(number / 10, own) for number, own in enumerate(frames)))
    options = ["--cues", "paper", "--samples", "64", "--report", "--format", "csv", "--out", tmp_path / "out"]
    run = CliRunner().invoke(app, ["track", *map(str, [tmp_path / "clip.mp4", *options])])
    assert run.exit_code == 0, run.output
    assert "3 of 27 frames, as a whole body" in run.output
    assert all(
        (tmp_path / "out" / name).stat().st_size for name in ("overlay.mp4", "angles.png", "report.html")
    )
    result = bodyprior.load(tmp_path / "out")
    assert np.abs(result.keypoints[-1, 5:7] - person.keypoints[5:7]).max() < 20

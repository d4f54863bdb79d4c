"""`track` through its public interface, on keypoints made up for the purpose."""

import json

import av
import numpy as np
import numpyro.distributions as dist
import pytest
import xarray as xr
from jax.tree_util import Partial
from scipy.stats import kstest, norm, uniform
from typer.testing import CliRunner

import bodyprior
from bodyprior import stored_recording, upper_body_follower
from bodyprior.cli import app
from bodyprior.files.keypoints import as_points
from bodyprior.files.video import TimedFrame, write_video
from bodyprior.inference.tracker.frames import BodyFrame, Observation, pose_body
from bodyprior.inference.tracker.sampler import build_sampler
from bodyprior.models.upper_body.model import paper_priors, upper_body
from bodyprior.observing import Observer
from experiments.upper_body import simulated_ranks
from tests.stand_ins import interrupt_after

BLANK = np.full((480, 640, 3), 128, np.uint8)
FACE = [(320, 128), (331, 115), (309, 115), (345, 120), (295, 120)]
RESTING = np.array(
    [*FACE, (378, 190), (262, 190), (398, 285), (242, 285), (402, 370), (238, 370), (355, 350), (285, 350)]
)
EDITED = paper_priors() | {
    "left_elbow_angle": dist.Uniform(100.0, 120.0),
    "neck_tilt": dist.Normal(15.0, 4.0),
}


def waving(count):
    """The right forearm swings up and out about the elbow."""
    points = np.zeros((count, 17, 3))
    points[:, :13] = np.c_[RESTING, np.ones(13)]
    angles = 0.15 * np.arange(count)
    points[:, 10, :2] = RESTING[8] + 85 * np.c_[-np.sin(angles), np.cos(angles)]
    return points


def follow(points, **options):
    return bodyprior.track([BLANK] * len(points), keypoints=points, cues="keypoints", **options)


def worst_gap(found, points):
    return np.linalg.norm(found[..., 5:11, :] - points[..., 5:11, :2], axis=-1).max()


def test_it_follows_a_wave_and_makes_up_no_pose_where_nobody_is():
    points = waving(20)
    points[8:11] = 0
    result = follow(points, fps=25)
    there = points[:, 0, 2] > 0
    assert result.found.tolist() == there.tolist()
    np.testing.assert_allclose(result.time, np.arange(20) / 25)
    assert worst_gap(result.keypoints[there], points[there]) < 30  # of a torso of 185
    assert np.isnan(result.keypoints[~there]).all() and np.isnan(result.keypoints[:, 13:]).all()
    posterior = result.datatree["posterior"]
    assert posterior["keypoints"].dims == ("chain", "draw", "time", "keypoint", "space")
    assert np.isnan(posterior["joints"][:, :, 9]).all()
    elbow = posterior["right_elbow_angle"].median(["chain", "draw"]).values
    assert elbow[-1] > elbow[0] + 60


def test_it_recovers_at_once_from_a_cut_to_someone_seen_from_behind():
    points = waving(10)
    points[5:, :, :2] = (points[5:, :, :2] - (320, 0)) * (-0.7, 0.7) + (150, 40)
    result = follow(points)
    assert worst_gap(result.keypoints, points) < 20
    assert result.datatree["filter_stats"]["cut_probability"][:, 5].min() > 0.99
    turns = result.datatree["posterior"]["head_turn"].values
    assert np.abs(turns[..., 0].mean()) < 20 and np.abs(turns[..., -1].mean()) > 150


def test_staring_at_a_still_person_does_not_make_the_track_sure():
    """Independent errors would shrink these spreads to a quarter, and one family would to nothing."""
    one, many = (follow(waving(1).repeat(count, axis=0), fps=120) for count in (1, 24))
    first, last = (result.draws("keypoints")[:, 0, 5:11].std(axis=0).mean(axis=1) for result in (one, many))
    assert (last / first).min() > 0.55 and last.mean() < first.mean()
    assert len(np.unique(many.draws("head_x")[:, 0])) > 20
    stats = many.datatree["filter_stats"]
    assert (
        stats["surviving_ancestors"][:, 1:].min() >= 6
        and (stats["moves"][:, 0] > 10 * stats["moves"][:, 1]).all()
    )


@pytest.fixture(scope="module")
def still():
    return next(bodyprior.track_live([BLANK], keypoints=waving(1), cues="keypoints", moves=30))


def test_depth_modes_are_listed_with_their_probabilities_and_never_averaged(still):
    joints = still.draws["joints"].copy()
    joints[..., 2] = 0
    joints[:, :15, 7, 2], joints[:, 15:, 7, 2] = 70, -70
    modes = bodyprior.TrackedFrame.from_draws(0, still.draws | {"joints": joints}).modes
    assert [(mode.probability, mode.joints[7, 2]) for mode in modes] == [(0.7, -70), (0.3, 70)]
    assert worst_gap(still.modes[0].keypoints, waving(1)[0]) < 25


def test_chains_that_disagree_are_not_converged(still):
    apart = still.draws | {"neck_turn": still.draws["neck_turn"] + 30 * np.arange(4)[:, None]}
    assert still.converged and not bodyprior.TrackedFrame.from_draws(0, apart).converged


def test_a_wrist_that_is_cut_off_is_wide_and_probably_out_of_the_frame():
    points = np.add(waving(1), (0, 175, 0))  # the wrists and hips are below the picture
    points[0, 9, :2] = (400, 380)
    (frame,) = bodyprior.track_live([BLANK], keypoints=points, cues="keypoints")
    frame = bodyprior.TrackedFrame.from_draws(0, frame.draws, (640, 480))
    seen, unseen = frame.draws["keypoints"][:, :, 9:11].std(axis=(0, 1)).sum(axis=1)
    assert unseen > 2 * seen and frame.in_frame[9] > 0.95 and frame.in_frame[10] < 0.8
    assert frame.visible[9] > frame.visible[10] and np.isnan(frame.visible[13:]).all()


def test_an_extra_cue_is_shown_the_frame_and_each_true_body():
    extra = {
        "marker": (
            lambda image: np.float32(image[0, 0, 0]),
            lambda grey, body: -abs(body.wrists[0, 0] - grey),
        )
    }
    sampler = build_sampler(Partial(upper_body, np.float32(640), np.float32(480), {}), True, 1)
    scores = np.random.default_rng(0).normal(size=(sampler.model.size, 256)).astype("f4")
    plain, marked = (
        Observer("keypoints")(BLANK, 0, as_points(waving(1)[0], (640, 480)), own).observation
        for own in (None, extra)
    )
    without, within = (
        BodyFrame(sampler.model, sampler.cells, own).log_likelihood(scores) for own in (plain, marked)
    )
    wrists = np.asarray(pose_body(sampler.model, plain.spreads, scores).body.wrists)
    np.testing.assert_allclose(np.subtract(within, without), -abs(wrists[0, 0] - 128), atol=0.01)


def test_ranks_of_bodies_drawn_from_the_model_are_uniform():
    ranks = np.concatenate(list(simulated_ranks.ranks(6).values()))
    assert simulated_ranks.uniformity({"all": ranks})["all"] > 1e-3
    assert simulated_ranks.uniformity({"too sure": norm.cdf(2 * norm.ppf(ranks))})["too sure"] < 1e-3


def test_the_same_seed_gives_the_same_track():
    first, again, other = (follow(waving(3), seed=seed).datatree["posterior"]["joints"] for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


@pytest.mark.parametrize("options", [{"cues": "keypoints"}, {"cues": "paper", "moves": 5, "priors": EDITED}])
@pytest.mark.slow
def test_a_resumed_track_is_the_unbroken_one(monkeypatch, tmp_path, options):
    monkeypatch.setattr(stored_recording, "SAVE_FRAMES", 2)
    options = options | {"keypoints": waving(6), "resume": True}
    with pytest.raises(KeyboardInterrupt):
        bodyprior.track([BLANK] * 6, out=tmp_path / "a.nc", on_frame=interrupt_after(5), **options)
    resumed, unbroken = (
        bodyprior.track([BLANK] * 6, out=tmp_path / name, **options) for name in ("a.nc", "b.nc")
    )
    assert resumed.found.all() and resumed.datatree.identical(unbroken.datatree)


def test_live_tracking_answers_before_it_reads_the_next_frame():
    read = []
    frames = (read.append(index) or BLANK for index in range(3))
    live = bodyprior.track_live(frames, keypoints=iter(waving(3)), cues="keypoints")
    for index, frame in enumerate(live):
        assert len(read) == index + 1 and worst_gap(frame.keypoints, waving(3)[index]) < 20


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.slow
def test_a_flat_likelihood_gives_back_an_edited_prior(monkeypatch, count):
    """The proposals still aim, loosely, at a face and hands, so only exact weights undo them."""

    class Blind(Observer):
        def __call__(self, *arguments, **options):
            seen = super().__call__(*arguments, **options)
            faces, blobs = seen.observation[:2]
            faces = faces._replace(odds=0.02 * faces.odds, looseness=8 * faces.looseness)
            loose = Observation(faces, blobs._replace(spreads=5 * blobs.spreads), Partial(lambda body: {}))
            return seen._replace(observation=loose, stir=None)

    monkeypatch.setattr(upper_body_follower, "Observer", Blind)
    result = follow(waving(1).repeat(count, axis=0), priors=EDITED, moves=5, fps=1)
    last = result.datatree["posterior"].to_dataset().isel(time=-1)
    priors = {
        "left_elbow_angle": uniform(100, 20),
        "right_elbow_angle": uniform(0, 150),
        "right_shoulder_flexion": uniform(-60, 240),
        "neck_tilt": norm(15, 4),
        "head_x": norm(320, 192),
    }
    for name, prior in priors.items():
        # The 200 draws repeat particles, and are worth about 50 independent ones.
        assert kstest(last[name].values.ravel(), prior.cdf).statistic < 1.95 / np.sqrt(50), name


@pytest.mark.slow
def test_joint_limits_hold_after_moves_that_the_evidence_pulls_past_them():
    points = waving(6)
    points[:, 9, :2] = (478, 313)  # a left elbow bent by 60 degrees
    posterior = bodyprior.track(
        [BLANK] * 6, keypoints=points, cues="paper", moves=40, priors=EDITED
    ).datatree["posterior"]
    elbow, rotation = posterior["left_elbow_angle"].values, posterior["right_shoulder_rotation"].values
    assert elbow.min() >= 100 and elbow.max() <= 120 and np.median(elbow) < 106
    assert rotation.min() >= -90 and rotation.max() <= 70
    assert not posterior["left_shoulder_lift"].values.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cues": "best"}, "choose 'paper'"),
        ({"keypoints": None}, "needs a detector's output"),
        ({"keypoints": waving(1)}, "the source has more"),
        ({"keypoints": waving(3)}, "keypoints has more"),
        ({"keypoints": np.ones((2, 5, 3))}, "has shape"),
        ({"box": (0, 0, 99, 99)}, "leave box= out"),
        ({"box": (700, 0, 99, 99)}, "outside the 640 x 480 picture"),
        ({"samples": 0}, "samples is 0"),
        ({"draws": 10}, "multiple of 4"),
        ({"fps": 0}, "positive"),
        ({"priors": {"left_elbow": dist.Normal()}}, "did you mean 'left_elbow_angle'"),
    ],
)
def test_unusable_options_are_named(options, message):
    with pytest.raises(bodyprior.InputError, match=message):
        bodyprior.track([BLANK] * 2, **{"keypoints": waving(2), "cues": "keypoints", **options})


def test_the_command_reads_a_keypoint_file_and_writes_its_three_outputs(tmp_path):
    write_video(tmp_path / "clip.mp4", (TimedFrame(index / 10, BLANK) for index in range(6)))
    results = [
        {"image_id": index, "keypoints": each.ravel().tolist()} for index, each in enumerate(waving(4))
    ]
    (tmp_path / "points.json").write_text(json.dumps(results))
    command = ["track", f"{tmp_path}/clip.mp4", "--out", f"{tmp_path}/out", "--cues", "keypoints"]
    command += ["--keypoints", f"{tmp_path}/points.json"]
    assert "Found a person in 4 of 6 frames" in CliRunner().invoke(app, command).output
    with xr.open_datatree(tmp_path / "out/posterior.nc") as saved:
        assert worst_gap(saved["estimate"]["keypoints"].values[:4], waving(4)) < 20
    with av.open(str(tmp_path / "out/overlay.mp4")) as container:
        drawn = [frame.to_ndarray(format="rgb24")[:, :640].std() > 2 for frame in container.decode(video=0)]
    assert drawn == [True] * 4 + [False] * 2
    assert (tmp_path / "out/angles.png").read_bytes().startswith(b"\x89PNG")
    again = CliRunner().invoke(app, command)
    assert again.exit_code == 0 and "already" in again.output


def test_the_command_names_the_papers_cues_when_there_is_no_backbone(tmp_path):
    write_video(tmp_path / "clip.mp4", [TimedFrame(0, BLANK)])
    command = ["track", f"{tmp_path}/clip.mp4", "--out", f"{tmp_path}/out", "--backbone", str(tmp_path)]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 1 and len(result.output.splitlines()) == 1 and "--cues paper" in result.output

import jax
import numpy as np
import pytest
import xarray as xr

from bodyprior import InputError, angle_intervals, joint_angles, segment_lengths, time_blocks
from bodyprior.intervals import intervals
from bodyprior.models.keypoints import other_side
from bodyprior.models.shape.geometry import Pose, place_bones
from bodyprior.models.shape.topology import PART_NAMES, PARTS, POINTS, handedness
from tests.known_motion import SIZE, gait, still, upper_body_track, walker, whole_body_track


@pytest.mark.parametrize("mirrored", [False, True])
def test_flexion_is_positive_whichever_way_the_person_faces(mirrored):
    truth = gait(40)
    angles = joint_angles(walker(truth, mirrored=mirrored))
    assert len(angles) == len(truth) and angles["side_on"].all()
    for joint, values in truth.items():
        measured = angles[f"{other_side(joint) if mirrored else joint}_flexion_in_image"]
        assert measured.dims == ("chain", "draw", "time")
        np.testing.assert_allclose(measured[0, 0], values, atol=0.01)


def test_signs_are_the_models_own_from_every_viewpoint_and_the_hip_counts_the_waist():
    sites = {"trunk": 10, "waist": 20, "left_hip": 30, "right_hip": -15, "left_knee": 70, "right_knee": 5}
    sites |= {"left_shoulder": -25, "right_shoulder": 100, "left_elbow": 45, "right_elbow": 130}
    angle, ones = np.array([sites.get(part.joint, 0.0) for part in PARTS]), np.ones(len(PARTS))
    pose = Pose(np.zeros(2), SIZE, angle, *np.zeros((2, len(PARTS), 2)), 0.2 * ones, ones, ones)
    starts, ends = map(np.array, jax.jit(jax.vmap(lambda signs: place_bones(signs, pose)))(handedness(8)))
    places = {part.joint: starts[..., index] for index, part in enumerate(PARTS)}
    for side in ("left", "right"):
        places |= {
            f"{side}_heel": places[f"{side}_ankle"],
            f"{side}_toe": ends[..., PART_NAMES.index(f"{side}_foot")],
        }
    points = np.stack([places.get(name, places["neck"]) for name in POINTS], axis=1)
    angles = joint_angles(whole_body_track(points[None, None], points, np.arange(8))).isel(chain=0, draw=0)

    assert angles["side_on"].values.tolist() == [False, False, True, False, False, False, True, False]
    for joint in ("left_knee", "right_knee", "left_elbow", "right_elbow", "left_ankle"):
        np.testing.assert_allclose(angles[f"{joint}_flexion_in_image"], sites.get(joint, 0), atol=0.01)
    # Chest and pelvis are equally long, so the trunk's line halves the waist's 20 degrees.
    for joint, expected in {"trunk": 0, "left_hip": 40, "right_hip": -5, "right_shoulder": 90}.items():
        np.testing.assert_allclose(
            angles[f"{joint}_flexion_in_image"][[1, 2, 3, 5, 6, 7]], expected, atol=0.01
        )


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_somersault_and_a_windmill_never_wrap_even_between_blocks(mirrored, monkeypatch):
    monkeypatch.setattr(time_blocks, "BLOCK_FRAMES", 25)
    truth = gait(60) | {"trunk": np.linspace(0, 720, 60), "left_shoulder": np.linspace(0, -500, 60)}
    angles = joint_angles(walker(truth, noise=3, mirrored=mirrored))
    for joint, values in truth.items():
        assert abs(angles[f"{other_side(joint) if mirrored else joint}_flexion_in_image"] - values).max() < 20


def test_frames_with_nobody_are_nan_and_turns_are_counted_afresh_after_them():
    trunk = np.r_[np.linspace(0, 360, 20), np.zeros(4)]
    angles = joint_angles(walker(gait(24) | {"trunk": trunk}, absent=[20]))
    assert angles.isel(time=20).to_dataarray().isnull().all() and not angles["side_on"][20]
    np.testing.assert_allclose(angles["trunk_flexion_in_image"][0, 0, [19, 21]], [360, 0], atol=0.01)


def test_a_still_has_no_time_axis_and_a_still_of_nobody_is_nan():
    track = walker(gait(2), noise=2, absent=[1])
    knee = joint_angles(still(track, 0))["left_knee_flexion_in_image"]
    assert knee.dims == ("chain", "draw") and knee["side_on"]
    np.testing.assert_allclose(knee, joint_angles(track)["left_knee_flexion_in_image"][..., 0])
    assert angle_intervals(still(track, 1))["estimate"].isnull().all()


def test_an_upper_bodys_angles_are_3d_whichever_way_it_turns():
    turns = np.array([0, 90, -90, 180, 0])
    result = upper_body_track(5, absent=[4], head_turn=turns, head_nod=25.0, left_elbow_angle=80.0)
    angles = joint_angles(result).isel(chain=0, draw=0)
    assert all(name.endswith("_3d") for name in angles)
    np.testing.assert_allclose(angles["trunk_flexion_3d"], [25, 25, 25, 25, np.nan], atol=0.01)
    np.testing.assert_allclose(angles["left_elbow_flexion_3d"], [80, 80, 80, 80, np.nan])


def test_two_modes_are_reported_and_never_averaged():
    random = np.random.default_rng(0)
    noise = random.standard_normal((4, 50, 3))
    swapped = np.arange(200).reshape(4, 50) < 60
    values = np.stack(
        [10 + 3 * noise[..., 0], np.where(swapped, 10, 60) + 3 * noise[..., 1], np.exp(noise[..., 2] / 2)]
    )
    summary = intervals(xr.DataArray(values, dims=("case", "chain", "draw")))
    np.testing.assert_allclose(summary["estimate"], [10, 60, 1], atol=1)
    np.testing.assert_allclose(summary["mode_probability"], [1, 0.7, 1])
    np.testing.assert_allclose(summary["other_mode"], [np.nan, 10, np.nan], atol=1)
    assert summary["lower"][1] < 10 and summary["upper"][1] > 60

    draws = xr.DataArray(values[1], dims=("chain", "draw"))
    assert intervals(draws, estimate=xr.DataArray(12.0))["mode_probability"] == 0.3
    assert intervals(draws, apart=70)["mode_probability"] == 1
    with pytest.raises(InputError, match="between 0 and 1"):
        intervals(draws, 90)


def test_intervals_have_the_width_of_the_noise():
    summary = angle_intervals(walker(gait(20), noise=4, draws=100))
    np.testing.assert_allclose((summary["upper"] - summary["lower"]).mean("time"), 2 * 1.645 * 4, rtol=0.06)
    assert (summary["mode_probability"] == 1).all()


def test_lengths_are_pixels_or_with_a_height_metres():
    for result, name, pixels, stature in (
        (walker(gait(2)), "left_thigh_length_in_image", 49, SIZE),
        (upper_body_track(5), "upper_arm_length_3d", 64, 400),
    ):
        for height, unit, expected in ((None, "pixels", pixels), (1.8, "metres", 1.8 * pixels / stature)):
            length = segment_lengths(result, height)[name]
            assert length.attrs["units"] == unit
            np.testing.assert_allclose(length, expected, rtol=1e-4)


@pytest.mark.parametrize("height", [175, 0, -1.7, np.nan, "1.75"])
def test_a_height_that_is_not_in_metres_is_refused(height):
    with pytest.raises(InputError, match="in metres"):
        segment_lengths(walker(gait(1)), height)

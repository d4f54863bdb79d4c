"""Keypoint layouts and coordinate systems, of arrays and of files."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bodyprior.errors import InputError
from bodyprior.files.keypoint_layouts import LAYOUTS
from bodyprior.files.keypoints import KeypointFile, as_points, read_still_keypoints, read_video_keypoints
from bodyprior.track_options import FrameKeypoints
from tests.keypoint_samples import (
    ROW_NAMES,
    SIZE,
    make_annotations,
    make_expected_points,
    make_openpose,
    make_results,
    make_rows,
    write_file,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def normalize(rows):
    return np.c_[(rows[:, :2] + 0.5) / SIZE, rows[:, 2]]


@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"body_25b"}))
def test_row_count_selects_the_layout(tmp_path, layout):
    rows, expected = make_rows(layout), make_expected_points(layout)
    np.testing.assert_array_equal(as_points(rows), expected)
    for content in (make_openpose(rows), make_results([rows])):
        np.testing.assert_array_equal(read_still_keypoints(write_file(tmp_path, content)), expected)


def test_body_25b_requires_the_layout_option(tmp_path):
    rows, expected = make_rows("body_25b"), make_expected_points("body_25b")
    path = write_file(tmp_path, make_openpose(rows))
    with pytest.raises(InputError, match=r"body_25b.*--keypoint-layout"):
        read_still_keypoints(path)
    with pytest.raises(InputError, match=r"body_25b.*as_points"):
        read_still_keypoints(rows)
    np.testing.assert_array_equal(read_still_keypoints(KeypointFile(path, layout="BODY-25B")), expected)
    np.testing.assert_array_equal(as_points(rows, layout="body_25b"), expected)
    assert read_still_keypoints(KeypointFile(path, layout="body_25"))[6].tolist() == rows[2].tolist()
    with pytest.raises(InputError, match="25 keypoints per person, but layout halpe_26 has 26"):
        read_still_keypoints(KeypointFile(path, layout="halpe_26"))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    angle=st.floats(0, 2 * np.pi),
    width_scale=st.floats(0.4, 1),
    scale=st.floats(0.3, 5),
    missing=st.sampled_from(
        [(), ("toe", "heel"), ("knee", "ankle", "toe", "heel"), ("left_ear", "left_eye")]
    ),
    seed=st.integers(0, 1000),
)
def test_25_row_layouts_are_distinguished_under_rotation_and_occlusion(
    angle, width_scale, scale, missing, seed
):
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])

    def transform(layout):
        rows = make_rows(layout)
        noise = np.random.default_rng(seed).normal(size=(25, 2))
        rows[:, :2] = (rows[:, :2] * (width_scale, 1) + noise) @ rotation * scale + 2000
        return rows * [[not name.endswith(missing)] for name in ROW_NAMES[layout]]

    np.testing.assert_allclose(as_points(transform("body_25"))[6], transform("body_25")[2], rtol=1e-6)
    with pytest.raises(InputError, match="body_25b"):
        as_points(transform("body_25b"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "body_26"}, "choose from coco"),
        ({"image_size": 640}, "a width and a height"),
        ({"image_size": (640, 0)}, "a width and a height"),
        ({"image_size": (640, np.inf)}, "a width and a height"),
        ({"image_size": "640x480"}, "image size"),
        ({"path": np.zeros((17, 3))}, "pass a path"),
    ],
)
def test_keypoint_file_validates_its_options(options, message):
    with pytest.raises(InputError, match=message):
        KeypointFile(**{"path": "a.json"} | options)


def test_keypoint_file_is_a_hashable_picklable_path():
    file = KeypointFile("a.json", layout="Halpe 26", image_size=[640.0, 480])
    assert isinstance(file, os.PathLike) and os.fspath(file) == str(file) == "a.json"
    assert {pickle.loads(pickle.dumps(file))} == {
        KeypointFile("a.json", layout="halpe_26", image_size=(640, 480))
    }


def test_mediapipe_landmarks_are_scaled_and_their_depth_ignored():
    landmarks = np.tile([0.5, 0.25, -0.3, 0.75], (2, 33, 1))
    np.testing.assert_array_equal(as_points(landmarks, (200, 100)), np.tile([99.5, 24.5, 0.75], (2, 21, 1)))
    with pytest.raises(InputError, match="normalised"):
        as_points(landmarks)
    with pytest.raises(InputError, match="MediaPipe's z"):
        as_points(landmarks[..., :3], (200, 100))


def test_mediapipe_world_landmarks_are_rejected(tmp_path):
    world = np.insert((make_rows("mediapipe") - (160, 130, 0)) / (110, 110, 1), 2, -0.1, axis=1)
    for source in (world, write_file(tmp_path, make_results([world]))):
        with pytest.raises(InputError, match="world landmarks"):
            read_still_keypoints(source, image_size=SIZE)


def test_mediapipe_landmarks_without_visibility_are_rejected():
    landmarks = np.insert(normalize(make_rows("mediapipe", score=0)), 2, -0.3, axis=1)
    with pytest.raises(InputError, match="visibility is always 0"):
        read_still_keypoints(landmarks, image_size=SIZE)
    points = read_still_keypoints(landmarks[:, :2], image_size=SIZE)
    np.testing.assert_allclose(points, make_expected_points("mediapipe"), atol=1e-3)
    assert not read_still_keypoints(0 * landmarks, image_size=SIZE).any()


@pytest.mark.parametrize("nose", [(160, 40), (270, 140)])
def test_openpose_keypoint_scale_4_is_rejected_and_scale_3_is_read(tmp_path, nose):
    rows = make_rows("body_25", nose[0], scale=0.4) + np.array([0, nose[1] - 40, 0])
    rows[18] = 0
    scale_3 = rows / (*SIZE, 1)
    points = read_still_keypoints(write_file(tmp_path, make_openpose(scale_3)), image_size=SIZE)
    np.testing.assert_allclose(points[0, :2], nose, atol=0.51)
    with pytest.raises(InputError, match="--keypoint_scale 4"):
        read_still_keypoints(write_file(tmp_path, make_openpose(scale_3 * (2, 2, 1) - (1, 1, 0))))


def test_keypoints_of_another_resolution_require_the_image_size(tmp_path):
    doubled = make_rows() * (2, 2, 1) + (0.5, 0.5, 0)
    path = write_file(tmp_path, make_results([doubled], [doubled]))
    with pytest.raises(InputError, match=r"outside the 320 x 240 image.*--keypoint-image-size"):
        read_video_keypoints(path, image_size=SIZE)
    with pytest.raises(InputError, match="outside the 320 x 240 image"):
        read_still_keypoints(doubled, image_size=SIZE)
    frames = FrameKeypoints(
        KeypointFile(path, image_size=(640, 480)), [np.zeros((240, 320, 3))] * 2, SIZE, None
    )
    np.testing.assert_allclose(frames.at(1), make_expected_points())


def test_a_declared_image_size_is_scaled_unless_its_aspect_ratio_differs(tmp_path):
    path = write_file(tmp_path, make_annotations(["a.jpg"], width=320, height=240))
    assert read_still_keypoints(path, image_size=(960, 720))[0].tolist() == [301, 121, 1]
    with pytest.raises(InputError, match="describes a 320 x 240 image, but the image is 240 x 320"):
        read_still_keypoints(path, image_size=(240, 320))
    overridden = KeypointFile(path, image_size=(240, 320))
    assert read_still_keypoints(overridden, image_size=(240, 320))[0].tolist() == [100, 40, 1]


def test_a_close_up_is_not_mistaken_for_another_resolution(tmp_path):
    rows, size = make_rows(), (320, 90)
    np.testing.assert_array_equal(read_still_keypoints(rows, image_size=size)[:17], rows)
    asserted = KeypointFile(write_file(tmp_path, make_results([rows])), image_size=size)
    np.testing.assert_array_equal(read_still_keypoints(asserted, image_size=size)[:17], rows)
    rows[7:, 2] = 0.25
    path = write_file(tmp_path, make_results([rows]))
    np.testing.assert_array_equal(read_still_keypoints(path, image_size=size)[:17], rows)


def test_an_array_entirely_outside_is_a_false_detection_in_an_image_but_an_error_in_a_video():
    rows = make_rows(nose_x=500)
    np.testing.assert_array_equal(read_still_keypoints(rows, image_size=SIZE)[:17], rows)
    with pytest.raises(InputError, match="100% of its points outside"):
        read_video_keypoints([rows, rows], image_size=SIZE)


def test_a_stream_is_validated_until_its_first_detection():
    def read_second_frame(*arrays):
        return FrameKeypoints(iter(arrays), iter([]), SIZE, None).at(1)

    with pytest.raises(InputError, match="body_25b"):
        read_second_frame(np.zeros((25, 3)), make_rows("body_25b"))
    assert not read_second_frame(make_rows("mediapipe"), make_rows("mediapipe", score=0)).any()


def test_without_scores_only_the_origin_and_nan_are_missing():
    points = as_points([[0, 0], [np.nan, 5], *[[0, 30]] * 15])
    assert points[:, 2].tolist() == [0, 0] + [1] * 15 + [0] * 4


@pytest.mark.parametrize("shape", [(), (51,), (3, 17), (17, 4), (16, 3), (2, 2, 17, 3), (2, 17, 3)])
def test_an_invalid_shape_for_an_image_is_rejected(shape):
    with pytest.raises(InputError, match=r"shape|2 people"):
        read_still_keypoints(np.full(shape, 50.0))


def test_reading_does_not_import_jax():
    code = "import sys, bodyprior.files.keypoints; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

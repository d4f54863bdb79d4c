"""The JSON formats of keypoint files."""

import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bodyprior.errors import InputError
from bodyprior.files import keypoints
from bodyprior.files.keypoints import (
    read_still_keypoints,
    read_still_people,
    read_video_keypoints,
    read_video_people,
)
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.shape.topology import POINTS
from tests.keypoint_samples import (
    SIZE,
    make_annotations,
    make_expected_points,
    make_openpose,
    make_result,
    make_results,
    make_rows,
    write_file,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("keypoints")


def make_mmpose(rows, **fields):
    return {"keypoints": rows[:, :2].tolist(), "keypoint_scores": rows[:, 2].tolist(), **fields}


def make_ultralytics(rows, **fields):
    columns = dict(zip(("x", "y", "visible"), rows.T.tolist(), strict=False))
    return {"name": "person", "class": 0, "confidence": 0.9, "box": {}, "keypoints": columns, **fields}


@quick
@given(
    order=st.permutations(range(21)),
    spell=st.sampled_from([str, str.upper, lambda name: " ".join(name.split("_")[::-1])]),
)
def test_named_keypoints_are_matched_in_any_order(directory, order, spell):
    rows, names = make_rows("coco_feet")[order], [spell(POINTS[index]) for index in order]
    coco = {"annotations": [make_result(rows, category_id=3)], "categories": [{"id": 3, "keypoints": names}]}
    mmpose = {"meta_info": {"keypoint_id2name": dict(enumerate(names))}, "instance_info": [make_mmpose(rows)]}
    for content in (coco, mmpose):
        points = read_still_keypoints(write_file(directory, content))
        np.testing.assert_array_equal(points, make_expected_points("coco_feet"))


def test_wholebody_annotations_supply_feet(directory):
    rows = make_rows("coco_23")
    path = write_file(directory, [make_result(rows[:17], foot_kpts=rows[17:].ravel().tolist())])
    np.testing.assert_array_equal(read_still_keypoints(path), make_expected_points("coco_23"))


def test_other_categories_and_crowds_are_skipped(directory):
    large = make_rows(nose_x=200, scale=2)
    categories = [
        {"id": 1, "name": "Person", "keypoints": KEYPOINTS},
        {"id": 2, "name": "ball", "keypoints": ["centre"]},
        {"id": 3, "name": "dog", "keypoints": ["left_eye", "right_eye", *"abcdefghijklmno"]},
        {"id": 4, "name": "child", "keypoints": KEYPOINTS},
    ]
    annotations = [
        {"image_id": 0, "category_id": 2, "bbox": [1, 2, 30, 40]},
        make_result(large[:1], category_id=2),
        make_result(large, category_id=3),
        make_result(large, category_id=1, iscrowd=1),
        make_result(make_rows(nose_x=50), category_id=1),
        make_result(make_rows(nose_x=60), category_id=4),
    ]
    path = write_file(directory, {"annotations": annotations, "categories": categories})
    assert read_still_people(path).points[:, 0, 0].tolist() == [50, 60]


@pytest.mark.parametrize(
    ("make_detection", "key"),
    [(make_result, "score"), (make_mmpose, "bbox_score"), (make_ultralytics, "confidence")],
)
def test_detection_scores_rank_and_filter_people(directory, make_detection, key):
    def read_nose_x(large_score, small_score):
        large, small = make_rows(nose_x=60, scale=1.2), make_rows()
        content = [make_detection(large, **{key: large_score}), make_detection(small, **{key: small_score})]
        return read_still_keypoints(write_file(directory, content))[0, 0]

    scores = [(0.02, 0.98), (0.4, 0.98), (0.95, 0.98), (0.02, 0.02), (0, 0)]
    assert [read_nose_x(*pair) for pair in scores] == [160, 160, 60, 0, 60]


def test_mmpose_keypoint_scores_are_used(directory):
    rows = make_rows("halpe_26")
    rows[13:, 2] = 0.25
    points = read_still_keypoints(write_file(directory, [make_mmpose(rows, bbox=[[1, 2, 3, 4]])]))
    assert points[:, 2].tolist() == [1] * 13 + [0.25] * 8


def test_mmpose_videos_count_from_zero_or_in_its_demos_from_one(directory):
    def make_frames(first_id):
        frames = [[], [make_mmpose(make_rows(nose_x=101))], [make_mmpose(make_rows(nose_x=102))]]
        return [{"frame_id": key, "instances": people} for key, people in enumerate(frames, first_id)]

    for content in (make_frames(0), {"instance_info": make_frames(1)}, {"instance_info": make_frames(0)}):
        assert read_video_keypoints(write_file(directory, content))[:, 0, 0].tolist() == [0, 101, 102]


def test_ultralytics_images_are_read_in_pixels_or_normalised(directory):
    rows, expected = make_rows(), make_expected_points()
    rows[3], expected[3] = (0, 0, 0.3), 0
    ball = {"name": "sports ball", "confidence": 0.99, "box": {}}
    for detections, tolerance in [
        ([ball, make_ultralytics(rows)], 0),
        ([make_ultralytics(rows[:, :2])], 0),
        ([make_ultralytics(rows / (*SIZE, 1))], 0.51),
    ]:
        points = read_still_keypoints(write_file(directory, detections), image_size=SIZE)
        np.testing.assert_allclose(points, expected, atol=tolerance)


def test_every_person_and_identity_of_a_video_is_available(tmp_path):
    first, second = (make_ultralytics(make_rows(nose_x=x), track_id=key) for x, key in ((60, 7), (200, 9)))
    frames = [[first, second], [], [second]]
    (tmp_path / "frames").mkdir()
    for index, frame in enumerate(frames):
        write_file(tmp_path / "frames", frame, f"{index}.json")
    flat = [detection | {"frame": index} for index, frame in enumerate(frames) for detection in frame]
    for path in (tmp_path / "frames", write_file(tmp_path, frames), write_file(tmp_path, flat, "flat")):
        people = read_video_people(path)
        assert (people[0].identities, people[2].identities) == (["7", "9"], ["9"])
        assert people[0].points[:, 0, 0].tolist() == [60, 200] and people[2].detection_scores == 0.9
    pose2sim = make_openpose(make_rows("halpe_26"), np.full((26, 3), np.nan))
    pose2sim["people"].append({})
    assert read_still_people(write_file(tmp_path, pose2sim)).identities == [None]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_encodings_are_read(directory, encoding):
    text = json.dumps(make_annotations(["a.jpg", "José.jpg"]), ensure_ascii=False)
    assert read_still_keypoints(write_file(directory, text.encode(encoding)), image="José.jpg")[0, 0] == 101


def make_named_annotations(names):
    categories = [{"id": 1, "keypoints": names}]
    return {"annotations": [make_result(make_rows(), category_id=1)], "categories": categories}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("PK\x03\x04", "neither JSON nor"),
        ('[\n{"image_id": "José"}]'.encode("cp1252"), r"not UTF-8 text \(byte 0xE9 on line 2\).*encoding"),
        ("[{", "not valid JSON"),
        pytest.param("[" * 100_000, "not valid JSON", id="nested"),
        ({"frames": []}, "not the JSON of COCO"),
        ([make_result(make_rows(), 10**12)], "has a frame"),
        ([make_result(make_rows() / (400, 400, 1))], "normalised"),
        ([make_result(make_rows()[:14])], "14 unnamed keypoints"),
        ([{"keypoints": [1] * 51}] * 2, "result 1, has no 'image_id'"),
        ([{"image_id": 0, "bbox": [1, 2, 3, 4]}], "no 'keypoints' in any result"),
        ([{"name": "person", "box": {}}], "use a pose model"),
        ([make_mmpose(make_rows(), keypoints=make_rows().tolist())], "3D keypoints"),
        ([make_mmpose(make_rows(), keypoint_scores=[1])], "but 1 'keypoint_scores'"),
        (make_named_annotations(KEYPOINTS[:9]), "17 keypoints per person, but 9 names"),
        (make_named_annotations([*KEYPOINTS[:16], "L knee"]), "two keypoints named left_knee"),
    ],
)
def test_errors_name_their_cause(directory, content, message):
    with pytest.raises(InputError, match=message):
        read_video_keypoints(write_file(directory, content))


def test_an_oversized_file_is_rejected(directory, monkeypatch):
    monkeypatch.setattr(keypoints, "MAX_BYTE_COUNT", 10)
    with pytest.raises(InputError, match="larger than"):
        read_video_keypoints(write_file(directory, make_results([make_rows()])))


def assert_valid_or_rejected(source):
    for read in (read_still_keypoints, read_video_keypoints):
        with contextlib.suppress(InputError):
            points = read(source, image_size=(64, 48))
            assert points.shape[-2:] == (21, 3) and np.isfinite(points).all() and (points[..., 2] >= 0).all()


@quick
@given(arrays(float, st.tuples(st.integers(0, 2), st.sampled_from([5, 17, 25, 33]), st.integers(1, 4))))
def test_any_array_is_valid_or_rejected(array):
    assert_valid_or_rejected(array)


@quick
@given(st.lists(st.lists(arrays(float, st.sampled_from([(17, 3), (25, 3)])), max_size=3), max_size=3))
def test_any_numbers_in_results_are_valid_or_rejected(directory, frames):
    assert_valid_or_rejected(write_file(directory, make_results(*frames)))


_JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.just([20] * 51),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["x", "y", "id"]), inner),
    max_leaves=4,
)
_SAMPLES = [
    make_named_annotations(KEYPOINTS)
    | {"images": [{"id": 0, "file_name": "a.jpg", "width": 8, "height": 6}]},
    [make_result(make_rows(scale=0.1), score=1, iscrowd=0, foot_kpts=[], attributes={})],
    make_openpose(make_rows("body_25")),
    [[make_ultralytics(make_rows(), track_id=1)]],
    {
        "meta_info": {"keypoint_id2name": {}},
        "instance_info": [{"frame_id": 1, "instances": [make_mmpose(make_rows())]}],
    },
]


def list_slots(node):
    """Each container with a key into it, visiting only the first item of a list."""
    keys = list(node) if isinstance(node, dict) else [0] if isinstance(node, list) and node else []
    return [slot for key in keys for slot in [(node, key), *list_slots(node[key])]]


@settings(quick, max_examples=300)
@given(st.sampled_from(_SAMPLES), st.integers(0, 99), _JSON_VALUES)
def test_json_with_any_one_value_replaced_is_valid_or_rejected(directory, sample, slot_index, value):
    content = json.loads(json.dumps(sample))
    slots = list_slots(content)
    container, key = slots[slot_index % len(slots)]
    container[key] = value
    assert_valid_or_rejected(write_file(directory, content))

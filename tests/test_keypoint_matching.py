"""Matching a keypoint file's entries to images, frames and people."""

import unicodedata

import pytest

from bodyprior.errors import InputError
from bodyprior.files.keypoints import read_still_keypoints, read_video_keypoints
from tests.keypoint_samples import (
    make_annotations,
    make_openpose,
    make_result,
    make_results,
    make_rows,
    write_file,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def read_nose_track(path, **options):
    return read_video_keypoints(path, **options)[:, 0, 0].tolist()


def write_results(directory, ids):
    results = [make_result(make_rows(nose_x=100 + index), key) for index, key in enumerate(ids)]
    return write_file(directory, results)


def test_an_image_is_selected_by_name_or_id(tmp_path):
    path = write_results(tmp_path, [7, "walk.png", 12, "clip.0000", "clip.0001"])
    images = [7, "photos/Walk.jpg", "000000000012.jpg", "clip.0000.png", "clip.0001.png"]
    assert [read_still_keypoints(path, image=image)[0, 0] for image in images] == [100, 101, 102, 103, 104]
    for image in (None, "im7.jpg", 8, "clip.jpg"):
        with pytest.raises(InputError, match="holds 5 images"):
            read_still_keypoints(path, image=image)


def test_images_with_one_stem_are_distinguished_by_directory_and_suffix(tmp_path):
    path = write_file(tmp_path, make_annotations(["ann/1.jpg", "bob\\1.jpg", "bob/2.jpg", "a.jpg", "a.png"]))
    images = ["data/ann/1.jpg", "data/Bob/1.png", "moved/2.jpg", "ann/a.jpg", "a.png"]
    assert [read_still_keypoints(path, image=image)[0, 0] for image in images] == [100, 101, 102, 103, 104]
    for image, message in (("moved/1.jpg", "2 match"), ("ann/2.jpg", "none match")):
        with pytest.raises(InputError, match=message):
            read_still_keypoints(path, image=image)
    assert read_nose_track(path, frames=["ann/1.jpg", "ann/2.jpg"]) == [100, 0]
    assert read_nose_track(path, frames=["bob/1.jpg", "bob/2.jpg"]) == [101, 102]


@pytest.mark.parametrize(("stored_form", "image_form"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_names_match_across_unicode_normalization_forms(tmp_path, stored_form, image_form):
    path = write_file(tmp_path, make_annotations(["a.jpg", unicodedata.normalize(stored_form, "José.jpg")]))
    assert read_still_keypoints(path, image=unicodedata.normalize(image_form, "José.jpg"))[0, 0] == 101


def test_a_listed_image_without_annotations_has_nobody(tmp_path):
    content = make_annotations(["b.jpg", "a.jpg"])
    del content["annotations"][1]
    path = write_file(tmp_path, content)
    assert not read_still_keypoints(path, image="a.jpg").any()
    assert read_nose_track(path, frames=["a.jpg", "b.jpg"]) == [0, 100]


@pytest.mark.parametrize(
    ("ids", "numbers", "expected"),
    [
        pytest.param([1, 2, 3], [0, 1, 2], [100, 101, 102], id="CVAT"),
        pytest.param([2, 5], [1, 4], [0, 100, 0, 0, 101], id="CVAT, sparse"),
        pytest.param([0, 1, 2], [1, 2, 3], [100, 101, 102], id="FFmpeg"),
        pytest.param([0, 1], [1234, 1235], [100, 101], id="camera counter"),
        pytest.param([1, 2], [0, 3], [100, 0, 0, 101], id="sampled frames"),
        pytest.param([0, 1, 2], [2, 0, 1], [101, 102, 100], id="shuffled ids"),
    ],
)
def test_frame_indices_come_from_the_numbering_that_starts_at_zero(tmp_path, ids, numbers, expected):
    content = make_annotations([f"frame_{number:06}.PNG" for number in numbers], ids)
    assert read_nose_track(write_file(tmp_path, content)) == expected


@pytest.mark.parametrize(
    ("ids", "names", "message"),
    [
        ([0, 1], ["f30.jpg", "f60.jpg"], "id 0 and the number 30"),
        ([1, 2], ["f1.jpg", "f2.jpg"], "numbers its images from 1"),
        (["a0", "b1"], ["a0.jpg", "b1.jpg"], "single numbered sequence"),
        (["0.033", "0.067"], ["0.033", "0.067"], "single numbered sequence"),
    ],
)
def test_an_ambiguous_frame_numbering_is_rejected_unless_the_frames_are_named(tmp_path, ids, names, message):
    path = write_file(tmp_path, make_annotations(names, ids))
    with pytest.raises(InputError, match=message):
        read_video_keypoints(path)
    assert read_nose_track(path, frames=names) == [100, 101]


def test_text_ids_give_frame_indices(tmp_path):
    assert read_nose_track(write_results(tmp_path, ["clip.0000", "clip.0002"])) == [100, 0, 101]


@pytest.mark.parametrize("pattern", ["{}.jpg", "frame_{:06}.png"])
def test_frame_files_numbered_from_one_do_not_shift_entries_numbered_from_zero(tmp_path, pattern):
    path = write_results(tmp_path, [pattern.format(index) for index in range(3)])
    assert read_nose_track(path, frames=[pattern.format(number) for number in (1, 2, 3)]) == [100, 101, 102]


@pytest.mark.parametrize(
    ("pattern", "numbers", "expected"),
    [
        ("f{}_keypoints", (2, 10, 100), [100, 0, 102]),
        ("clip_{:012}_keypoints", (1, 2, 4), [0, 100, 0, 0, 102]),
        ("cam01_{:06}", (2, 3, 4), [0, 0, 100, 0, 102]),
        ("frame_{:06}", (1, 2, 3), [100, 0, 102]),
        ("frame{}", (0, 1, 3), [100, 0, 0, 102]),
    ],
)
def test_a_directory_of_json_files_is_numbered_by_name(tmp_path, pattern, numbers, expected):
    frames = [make_rows("body_25", 100)], [], [make_rows("body_25", 102)]
    for number, people in zip(numbers, frames, strict=True):
        write_file(tmp_path, make_openpose(*people), f"{pattern.format(number)}.json")
    assert read_nose_track(tmp_path) == expected
    image = f"{pattern.format(numbers[2]).removesuffix('_keypoints')}.jpg"
    assert read_still_keypoints(tmp_path, image=image)[0, 0] == 102


def test_the_most_prominent_person_or_the_one_in_the_box_is_selected(tmp_path):
    path = write_file(tmp_path, make_openpose(make_rows("body_25", 30, 0.5), make_rows("body_25", 200)))
    assert read_still_keypoints(path)[0, 0] == 200
    assert read_still_keypoints(path, box=(0, 20, 60, 130))[0, 0] == 30
    assert not read_still_keypoints(path, box=(400, 0, 60, 80)).any()


def test_a_track_keeps_its_person_through_an_occlusion(tmp_path):
    frames = [
        [make_rows(nose_x=100), make_rows(nose_x=150, scale=0.9)],
        [make_rows(nose_x=150, scale=1.1), make_rows(nose_x=104)],
        [make_rows(nose_x=150, scale=1.1)],
        [],
        [make_rows(nose_x=900, scale=3)],
        [make_rows(nose_x=900, scale=3), make_rows(nose_x=110)],
    ]
    path = write_file(tmp_path, make_results(*frames))
    assert read_nose_track(path, frames=7) == [100, 104, 0, 0, 0, 110, 0]
    with pytest.raises(InputError, match="frame 5"):
        read_video_keypoints(path, frames=5)


def test_a_single_person_is_kept_across_a_cut(tmp_path):
    path = write_file(tmp_path, make_results([make_rows(nose_x=50)], [make_rows(nose_x=900)]))
    assert read_nose_track(path) == [50, 900]


def test_a_near_zero_detection_does_not_start_a_track(tmp_path):
    ghost = make_rows(nose_x=900, score=0.004)
    assert read_nose_track(write_file(tmp_path, make_results([ghost], [ghost, make_rows()]))) == [0, 160]

"""Reading labels laid out as CVAT, Label Studio and COCO write them, and opening a trained prior."""

import json
import unicodedata

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as run_lengths

from bodyprior import InputError, load_prior
from bodyprior.files.labels import read_labels
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.shape.parameters import save_parameters, shipped_parameters

IMAGES = [{"id": 1, "file_name": "a.png", "width": 100, "height": 60}]
POINTS = np.c_[12 + np.arange(17), 12 + 2 * np.arange(17), np.full(17, 2)]


def make_polygon(left):
    return [[left, 10, left + 30, 10, left + 30, 50, left, 50]]


def write_labels(path, annotations, categories=({"id": 1, "name": "person", "keypoints": KEYPOINTS},)):
    path.parent.mkdir(exist_ok=True)
    annotations = [{"image_id": 1, "category_id": 1} | fields for fields in annotations]
    path.write_text(json.dumps({"images": IMAGES, "annotations": annotations, "categories": categories}))
    return path


def test_label_studios_separate_polygons_and_named_points_are_joined(tmp_path):
    names = ["Right Knee", "tail", "left-knee", "left_hip", "right_hip", "left_toe"]
    categories = [{"id": 1, "name": "Child"}, {"id": 2, "name": "default", "keypoints": names}]
    annotations = [
        {"segmentation": make_polygon(60)},
        {"segmentation": make_polygon(10)},
        {"segmentation": [], "bbox": [1] * 4},
    ]
    annotations.append({"category_id": 2, "keypoints": POINTS[:6].ravel().tolist()})
    (person,) = read_labels([write_labels(tmp_path / "result.json", annotations, categories)])
    assert person.mask()[10:50, 10:40].all() and person.mask().sum() == 1200 and person.image is None
    assert person.points[[14, 13, 19]].tolist() == [[12, 12, 1], [14, 16, 1], [17, 22, 1]]
    assert person.points[:, 2].sum() == 5


def test_cvats_two_exports_are_joined_person_by_person(tmp_path):
    (tmp_path / "images/default").mkdir(parents=True)
    Image.new("RGB", (100, 60)).save(tmp_path / "images/default/a.png")
    brushed = {"iscrowd": 1, "segmentation": {"size": [60, 100], "counts": [3600, 1800, 600]}}
    masks = write_labels(
        tmp_path / "annotations/instances_default.json", [brushed, {"segmentation": make_polygon(10)}]
    )
    skeletons = [
        {
            "keypoints": (POINTS + shift).ravel().tolist(),
            "segmentation": [],
            "attributes": {"viewpoint": view},
        }
        for shift, view in (([0, 0, 0], ""), ([50, 0, -1], "90"))
    ]
    first, second = read_labels(
        [write_labels(tmp_path / "annotations/person_keypoints_default.json", skeletons), masks]
    )
    assert (first.viewpoint, second.viewpoint) == (None, 90)
    assert first.mask().sum() == 1200 and second.mask()[:, 60:90].all()
    assert first.image == tmp_path / "images/default/a.png"
    assert len(read_labels([masks])) == 2


def test_crowds_and_other_categories_are_skipped(tmp_path):
    encoded = run_lengths.merge(run_lengths.frPyObjects(make_polygon(10), 60, 100))
    encoded["counts"] = encoded["counts"].decode()
    crowd = {"iscrowd": 1, "keypoints": [0] * 51, "segmentation": make_polygon(50)}
    annotations = [crowd, {"category_id": 2, "segmentation": make_polygon(60)}, {"segmentation": encoded}]
    (person,) = read_labels([write_labels(tmp_path / "coco.json", annotations)])
    assert person.mask()[20, 20] and person.points is None


def test_a_crowd_without_keypoints_is_skipped_unless_cvat_wrote_it(tmp_path):
    crowd = {"iscrowd": 1, "segmentation": {"size": [60, 100], "counts": [3600, 1800, 600]}}
    with pytest.raises(InputError, match=r"nobody with a mask.*crowds"):
        read_labels([write_labels(tmp_path / "instances_val.json", [crowd])])
    brushed = crowd | {"attributes": {"occluded": False}}
    assert len(read_labels([write_labels(tmp_path / "instances_val.json", [brushed])])) == 1


def test_another_categorys_mask_or_keypoints_are_not_a_person(tmp_path):
    categories = [
        {"id": 1, "name": "person", "keypoints": KEYPOINTS},
        {"id": 2, "name": "couch", "keypoints": ["corner"]},
    ]
    couch = {"category_id": 2, "segmentation": make_polygon(10)}
    with pytest.raises(InputError, match="nobody"):
        read_labels([write_labels(tmp_path / "a.json", [couch], categories)])
    annotations = [
        couch,
        {"category_id": 2, "keypoints": [5, 5, 2]},
        {"keypoints": POINTS.ravel().tolist()},
        {"segmentation": make_polygon(60)},
    ]
    (person,) = read_labels([write_labels(tmp_path / "a.json", annotations, categories)])
    assert person.encoded_mask is None and person.points[:, 2].sum() == 17


def test_a_non_ascii_name_finds_its_image_or_names_the_encoding(tmp_path):
    Image.new("RGB", (100, 60)).save(tmp_path / "José.png")
    path = write_labels(tmp_path / "a.json", [{"segmentation": make_polygon(10)}])
    text = path.read_text().replace("a.png", "José.png")
    path.write_text(unicodedata.normalize("NFD", text), encoding="utf-8")
    assert read_labels([path])[0].image.samefile(tmp_path / "José.png")
    path.write_text(text, encoding="cp1252")
    with pytest.raises(InputError, match=r"not UTF-8 text.*encoding"):
        read_labels([path])


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ({"keypoints": [5, 5, 2] * 14}, "14 keypoints to a person"),
        ({"keypoints": [500, 5, 2] * 17}, "nobody with a mask"),
        ({"keypoints": ["left"] * 51}, "not in COCO's format"),
        ({"segmentation": {"size": [9, 9], "counts": [81]}}, "a mask's size"),
        ({"segmentation": {"size": [60, 100], "counts": [7, 9000]}}, "do not add up"),
        ({"segmentation": {"size": [60, 100]}}, "lacks 'counts'"),
        ({"image_id": 4}, "no such image"),
    ],
)
def test_invalid_labels_name_their_cause(tmp_path, annotation, cause):
    with pytest.raises(InputError, match=cause):
        read_labels([write_labels(tmp_path / "bad.json", [annotation])])


def test_a_stored_prior_loads_back_and_other_files_are_rejected(tmp_path):
    shipped, file = shipped_parameters(), tmp_path / "prior.npz"
    with pytest.raises(InputError, match="does not exist"):
        load_prior(tmp_path)
    save_parameters(file, shipped)
    assert all(map(np.array_equal, load_prior(tmp_path), shipped, strict=True))
    stored = dict(np.load(file))
    for change, cause in [
        ({"format_version": 99}, "format version 99"),
        ({"width": stored["width"] * np.nan}, "'width' that this release cannot use"),
        ({"angle": np.array([{}], object)}, "not a prior"),
    ]:
        np.savez(file, **stored | change)
        with pytest.raises(InputError, match=cause):
            load_prior(file)
    file.write_text("text")
    with pytest.raises(InputError, match="not a prior"):
        load_prior(file)

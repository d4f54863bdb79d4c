"""The shipped network on the demo pictures. Skipped only if the backbone cannot be had."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from bodyprior.cues.network import BackboneError, Box, find_people, look
from bodyprior.cues.network.pretrained import backbone_file
from bodyprior.cues.network.squares import SIZE
from bodyprior.files.images import read_image
from bodyprior.models.shape.topology import MIRRORED_POINTS, POINTS

DEMO = Path(__file__).parents[1] / "demo"
PERSON, EMPTY = read_image(DEMO / "person.jpg"), read_image(DEMO / "empty.jpg")
SILHOUETTE = cv2.medianBlur(cv2.absdiff(PERSON, EMPTY).max(axis=2), 3) > 40
BOX = Box.around(np.argwhere(SILHOUETTE)[:, ::-1])
UPPER = [POINTS.index(name) for name in ("nose", "left_shoulder", "right_shoulder")]
ANKLES = [POINTS.index("left_ankle"), POINTS.index("right_ankle")]


@pytest.fixture(scope="module", autouse=True)
def backbone():
    try:
        backbone_file()
    except BackboneError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def plain():
    (sighting,) = find_people(PERSON)
    return sighting.look


def upper_points(seen):
    return seen.peaks()[0][UPPER]


def test_the_demo_person_is_outlined_and_walks_to_the_right(plain):
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    mask = cv2.warpAffine(plain.mask, plain.square.to_cells(SIZE), PERSON.shape[1::-1], flags=flags) > 0
    assert (mask & SILHOUETTE).sum() / (mask | SILHOUETTE).sum() > 0.8
    assert np.allclose(plain.box().corners, BOX.corners, atol=8)
    assert plain.viewpoint.argmax() in (1, 2)
    assert np.allclose(np.exp(plain.joints).sum((1, 2)), 1, atol=1e-4)
    depths = (plain.peaks()[0][:, 1] - BOX.y) / BOX.height
    for joint, expected in {"shoulder": 0.2, "hip": 0.5, "knee": 0.71, "ankle": 0.92}.items():
        assert depths[POINTS.index(f"left_{joint}")] == pytest.approx(expected, abs=0.07)


def test_nobody_is_in_the_empty_scene():
    assert find_people(EMPTY) == []
    assert find_people(EMPTY, box=BOX) == []


@pytest.mark.parametrize("shape", [(1, 1), (2, 90)])
def test_nobody_is_in_a_blank_sliver(shape):
    assert find_people(np.zeros((*shape, 3), np.uint8)) == []


def test_nobody_is_beyond_the_picture():
    assert find_people(PERSON, box=(900, 900, 50, 100)) == []


def test_a_grey_picture_gives_the_same_points(plain):
    grey = find_people(PERSON[..., [1, 1, 1]])[0].look
    assert np.allclose(upper_points(grey), upper_points(plain), atol=6)


def test_legs_cut_off_by_the_frame_are_said_to_be_outside(plain):
    cut = find_people(PERSON[:140])[0].look
    assert (cut.inside[ANKLES] < 0).all() and (cut.inside[UPPER] > 0).all()
    assert (plain.inside[ANKLES] > 0).all()
    assert np.allclose(upper_points(cut), upper_points(plain), atol=8)


def test_a_small_person_is_found_in_a_wide_shot(plain):
    wide = cv2.resize(EMPTY, (1280, 720))
    wide[500:620, 900:1060] = cv2.resize(PERSON, (160, 120), interpolation=cv2.INTER_AREA)
    points = upper_points(find_people(wide)[0].look)
    assert np.allclose(points, upper_points(plain) / 2 + [900, 500], atol=5)


def test_the_larger_of_two_comes_first_and_a_box_picks_the_other():
    smaller = cv2.resize(PERSON[:, 80:240], None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)
    both = np.hstack([PERSON[:, 40:240], cv2.copyMakeBorder(smaller, 60, 0, 0, 0, cv2.BORDER_REPLICATE)])
    first, second = find_people(both)
    assert np.allclose(first.box.corners, BOX.corners - [40, 0], atol=8)
    (picked,) = find_people(both, box=second.box)
    assert np.allclose(picked.box.corners, 0.75 * (BOX.corners - [80, 0]) + [200, 60], atol=8)


def test_with_mirror_a_mirrored_picture_gives_mirrored_maps():
    x0, y0, side = BOX.square()
    seen = look(PERSON, (x0, y0, side), mirror=True)
    flipped = look(PERSON[:, ::-1], (PERSON.shape[1] - 1 - x0 - side, y0, side), mirror=True)
    assert np.allclose(seen.joints, flipped.joints[MIRRORED_POINTS, :, ::-1], atol=0.01)
    assert np.allclose(seen.viewpoint, flipped.viewpoint[-np.arange(8)], atol=0.01)
    assert np.allclose(seen.mask, flipped.mask[:, ::-1], atol=0.01)
    assert seen.viewpoint.argmax() in (1, 2)

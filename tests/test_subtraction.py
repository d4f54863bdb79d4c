"""Background subtraction, and finding the person in its result."""

import cv2
import numpy as np
import pytest

from bodyprior.cues.blobs import find_person
from bodyprior.cues.subtraction import foreground_probability
from tests.drawn_people import SIZE, scene, shoot, silhouette, with_person


def moved(light, turn, zoom, shift):
    motion = cv2.getRotationMatrix2D((SIZE / 2, SIZE / 2), turn, zoom)
    motion[:, 2] += shift
    return cv2.warpAffine(light, motion, (SIZE, SIZE), borderMode=cv2.BORDER_REFLECT)


def compressed(picture):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], cv2.IMREAD_COLOR)


def overlap(probability, mask):
    return ((probability > 0.5) & mask).sum() / ((probability > 0.5) | mask).sum()


def box_of(mask):
    rows, columns = np.nonzero(mask)
    return columns.min(), rows.min(), columns.max(), rows.max()


SECOND_SHOTS = {
    "still": lambda light: shoot(light, seed=1),
    "noise": lambda light: shoot(light, noise=6, seed=1),
    "jpeg": lambda light: compressed(shoot(light, seed=1)),
    "exposure": lambda light: shoot(light * 0.7, seed=1),
    "white balance": lambda light: shoot(light * np.array([1.2, 1, 0.85]), seed=1),
    "uneven light": lambda light: shoot(light * np.linspace(0.88, 1.12, SIZE)[:, None], seed=1),
    "shift": lambda light: shoot(moved(light, 0, 1, (5.5, -3)), seed=1),
    "turn and zoom": lambda light: shoot(moved(light, 1.5, 1.02, (0, 0)) * 1.15, seed=1),
}


@pytest.mark.parametrize("change", SECOND_SHOTS)
def test_the_person_is_found_despite(change):
    probability = foreground_probability(shoot(with_person(scene())), SECOND_SHOTS[change](scene()))
    assert probability.dtype == np.float32
    assert overlap(probability, silhouette()) > 0.92
    assert np.allclose(find_person(probability), box_of(silhouette()), atol=2)


@pytest.mark.parametrize("change", SECOND_SHOTS)
def test_nobody_is_found_in_mere(change):
    assert find_person(foreground_probability(shoot(scene()), SECOND_SHOTS[change](scene()))) is None


def test_identical_pictures_and_nearly_identical_ones_are_background():
    image = shoot(with_person(scene()))
    assert not foreground_probability(image, image).any()
    assert foreground_probability(image, image + 1).max() < 0.05


def test_a_cast_shadow_is_not_the_person():
    lying = np.array([[1, -0.5, 113], [0, 0.35, 147]])
    shade = cv2.GaussianBlur(cv2.warpAffine(silhouette().astype("f4"), lying, (SIZE, SIZE)), (0, 0), 1.5)
    image = shoot(with_person(scene() * (1 - 0.4 * shade[..., None])))
    probability = foreground_probability(image, shoot(scene(), seed=1))
    assert probability[(shade > 0.5) & ~silhouette()].mean() < 0.15
    assert overlap(probability, silhouette()) > 0.9


def test_a_patch_that_matches_the_scene_is_filled_in():
    light, patch = with_person(scene()), np.s_[88:98, 123:133]
    light[patch] = scene()[patch].mean(axis=(0, 1))
    assert foreground_probability(shoot(light), shoot(scene(), seed=1))[patch].mean() > 0.4


def test_grey_pictures_work():
    shots = shoot(with_person(scene())), shoot(scene(), seed=1)
    grey = [shot.mean(axis=2, keepdims=True).repeat(3, axis=2).astype(np.uint8) for shot in shots]
    assert overlap(foreground_probability(*grey), silhouette()) > 0.85


def test_black_padding_changes_nothing():
    shots = shoot(with_person(scene())), SECOND_SHOTS["shift"](scene())
    padded = foreground_probability(*(np.pad(shot, [(7, 0), (90, 3), (0, 0)]) for shot in shots))
    assert np.allclose(padded, np.pad(foreground_probability(*shots), [(7, 0), (90, 3)]), atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (37, 41)])
@pytest.mark.parametrize("level", [0, 255])
def test_any_size_against_a_blank_background_gives_probabilities(shape, level):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    probability = foreground_probability(image, np.full_like(image, level))
    assert probability.shape == shape
    assert ((probability >= 0) & (probability <= 1)).all()


def test_pieces_split_off_by_camouflage_are_rejoined():
    mask = silhouette()
    mask[52:66] = mask[104:120] = mask[200:214] = False
    assert find_person(mask) == box_of(silhouette())


def test_specks_lines_and_a_smaller_neighbour_are_ignored():
    mask = silhouette()
    mask[20:22, 120:122] = mask[100, :] = mask[:, 240:242] = mask[110:220, 30:55] = True
    assert find_person(mask) == box_of(silhouette())


def test_a_person_thirty_pixels_tall_is_found():
    small = cv2.resize(silhouette().astype("f4"), None, fx=0.15, fy=0.15, interpolation=cv2.INTER_AREA) > 0.5
    mask = np.pad(small, 200)
    assert find_person(mask) == box_of(mask)


def test_specks_and_lines_alone_are_nobody():
    mask = np.random.default_rng(0).random((SIZE, SIZE)) < 0.02
    assert find_person(mask) is None
    mask[50:52, 10:200] = mask[50:180, 10:12] = True
    assert find_person(mask) is None

"""The skin detector, and the network that it shares with background subtraction."""

import numpy as np
import pytest

from bodyprior.cues import pixel_network
from bodyprior.cues.skin_detector import BASE_RATE, WEIGHTS_FILE, skin_features, skin_probability
from experiments.pixel_training import JAX_OPERATIONS
from tests.drawn_people import LIGHT_SKIN, parts, scene, shoot, silhouette, with_person


@pytest.mark.parametrize("tone", [LIGHT_SKIN, (180, 125, 92), (104, 68, 50)])
@pytest.mark.parametrize("mask_known", [True, False])
def test_skin_of_every_tone_is_told_from_clothes(tone, mask_known):
    person = silhouette() if mask_known else np.ones_like(silhouette())
    skin, masks = skin_probability(shoot(with_person(scene(), tone)), person), parts()
    assert skin.dtype == np.float32
    assert skin[masks["face"]].mean() > 0.5
    assert skin[masks["forearms"]].mean() > 0.5
    assert skin[masks["shirt"] | masks["trousers"]].mean() < 0.05


@pytest.mark.parametrize("hair", [(30, 28, 28), (120, 120, 120), (190, 170, 110)])
def test_the_back_of_a_black_grey_or_blond_head_is_not_skin(hair):
    light = with_person(scene())
    light[parts()["hair"] | parts()["face"]] = hair
    skin = skin_probability(shoot(light), silhouette())
    assert skin[parts()["face"]].mean() < 0.2


def test_a_skin_coloured_wall_behind_the_person_is_not_skin():
    skin = skin_probability(shoot(with_person(scene() / 140 * LIGHT_SKIN)), silhouette())
    assert skin[~silhouette()].mean() < 0.02


def test_grey_and_black_pictures_stay_at_the_base_rate():
    grey = shoot(with_person(scene()))[..., [1, 1, 1]]
    for image in (grey, np.zeros_like(grey)):
        assert np.allclose(skin_probability(image, silhouette()), BASE_RATE * silhouette(), atol=0.01)


def test_training_and_use_run_the_same_network():
    weights = pixel_network.shipped_weights(WEIGHTS_FILE)
    features = skin_features(shoot(with_person(scene())), silhouette().astype("f4"))[:, 16:80, 96:176]
    scores = pixel_network.logits(weights, features.transpose(1, 2, 0)[None], JAX_OPERATIONS)[0, ..., 0]
    assert np.allclose(pixel_network.probability(weights, features), 1 / (1 + np.exp(-scores)), atol=1e-4)

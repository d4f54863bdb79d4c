"""Choosing the person from masks and keypoints, before any sampling."""

import numpy as np
import pytest

from bodyprior.cues import keypoints
from bodyprior.files.images import read_mask
from bodyprior.locating import Inputs, locate
from tests.drawn_people import parts

PERSON = np.any(list(parts().values()), axis=0)


def located(mask, **others):
    return locate(Inputs(np.zeros((*mask.shape, 3), np.uint8), mask=mask, **others)).box


@pytest.mark.parametrize(
    "saved",
    [
        np.uint8(255 * PERSON),
        np.uint16(PERSON),
        PERSON * (1 + (np.arange(256) > 128)),
        np.uint8(np.dstack([0 * PERSON, 0 * PERSON, 0 * PERSON, 255 * PERSON])),
        0.1 + 0.8 * PERSON,
    ],
    ids=["white", "one label", "part labels", "dark cut-out", "probability"],
)
def test_masks_as_people_save_them(saved):
    assert (read_mask(saved) == PERSON).all()


def test_a_small_person_in_a_large_mask_is_found():
    mask = np.zeros((3000, 4000), bool)
    mask[1000:1128, 2000:2128] = PERSON[::2, ::2]
    assert located(mask)[3] == pytest.approx(100, abs=3)


def test_upper_body_keypoints_pick_their_own_person_whole():
    mask = np.hstack([PERSON, np.pad(PERSON[::2, ::2], 64)])
    points = np.zeros((21, 3))
    points[[5, 6, 11, 12]] = [[393, 98, 1], [375, 98, 1], [388, 128, 1], [380, 128, 1]]
    left, _, _, height = located(mask, detections=keypoints.prepare(points, mask.shape[::-1]))
    assert left > 256 and height == pytest.approx(100, abs=3)

import weakref

import cv2
import numpy as np
import pytest

from bodyprior.cues import background
from bodyprior.cues.background import estimate_background
from bodyprior.cues.blobs import find_person
from bodyprior.cues.subtraction import foreground_probability

HEIGHT, WIDTH = 120, 200
_TEXTURE = np.random.default_rng(0).uniform(90, 220, (HEIGHT // 8, WIDTH // 4, 3))
WIDE_SCENE = cv2.resize(_TEXTURE, (2 * WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
SCENE = WIDE_SCENE[:, :WIDTH]


def filmed(places, scenes=None):
    """A dark figure at each of `places`, or nobody for None, with noise and a drifting exposure."""
    random = np.random.default_rng(1)
    for number, place in enumerate(places):
        picture = (SCENE if scenes is None else scenes[number]).copy()
        if place is not None:
            cv2.ellipse(picture, (place, 65), (12, 42), 0, 0, 360, (30, 40, 70), -1)
        exposure = 1 + 0.08 * np.sin(number)
        yield np.clip(picture * exposure + random.normal(0, 2, picture.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("away", [range(4), range(18, 22), range(36, 40)])
def test_somebody_who_stands_on_one_spot_nine_tenths_of_the_time_leaves_no_ghost(away):
    frames = list(filmed([None if number in away else 100 for number in range(40)]))
    assert np.abs(np.median(frames, axis=0) - SCENE).max() > 100
    empty = estimate_background(frames)
    assert empty.usable and np.abs(empty.picture - SCENE).max() < 15
    assert find_person(foreground_probability(frames[away[0]], empty.picture)) is None
    assert find_person(foreground_probability(frames[10], empty.picture)) is not None


def test_a_walker_who_is_always_in_view_is_left_out_the_same_way_every_time():
    first, second = (estimate_background(filmed(range(20, 180, 8))) for _ in range(2))
    assert first.usable and np.abs(first.picture - SCENE).max() < 15
    np.testing.assert_array_equal(first.picture, second.picture)


def test_the_scene_behind_somebody_who_never_leaves_is_not_known():
    empty = estimate_background(filmed([100 + round(6 * np.sin(number)) for number in range(30)]))
    assert empty.static and not empty.usable
    assert not empty.known[65, 100] and empty.known[:, :40].all()


@pytest.mark.parametrize("shifts", [range(0, 200, 10), range(20), [0, 4, 1, 6, 3] * 4, [0] * 14 + [5] * 6])
def test_a_pan_a_shake_or_a_bump_is_not_static(shifts):
    empty = estimate_background(
        filmed([100] * 20, [WIDE_SCENE[:, shift : shift + WIDTH] for shift in shifts])
    )
    assert not empty.static and not empty.usable


def test_a_long_video_is_sampled_evenly_in_bounded_memory():
    alive, counts = weakref.WeakValueDictionary(), []

    class Watched(np.ndarray):
        def copy(self):
            alive[len(counts)] = kept = np.array(self)
            return kept

    def frames():
        for number in range(2000):
            counts.append(len(alive))
            yield np.full((4, 4, 3), number // 8, np.uint8).view(Watched)

    levels = [int(frame[0, 0, 0]) for frame in background._spread_sample(frames())]
    assert background.MOST_KEPT / 2 <= max(counts) <= background.MOST_KEPT
    assert levels[0] == 0 and levels[-1] > 240 and len(set(np.diff(levels))) == 1


def test_one_frame_gives_no_background_and_none_is_an_error():
    assert not estimate_background(filmed([100])).usable
    assert estimate_background([np.zeros((1, 1, 3), np.uint8)] * 3).picture.shape == (1, 1, 3)
    with pytest.raises(ValueError, match="at least one frame"):
        estimate_background([])

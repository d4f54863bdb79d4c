"""`track` on pictures: the paper's cues on a drawn person, and the learned cue on made-up and real maps."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.special import log_softmax

import bodyprior
from bodyprior.cues.network import BackboneError, Box, Look, Sighting, Square
from bodyprior.cues.upper_body import joint_maps, person_follower, stir
from bodyprior.files.images import read_image
from bodyprior.observing import Observer
from bodyprior.saved_state import pack, unpack
from tests.test_track import BLANK, waving, worst_gap

DEMO = Path(__file__).parents[1] / "demo"


def drawn(points, skin):
    """A long-sleeved person with no face to detect."""
    picture, at = BLANK.copy(), points[:, :2].astype(int)
    cv2.fillPoly(picture, [at[[5, 6, 12, 11]]], (40, 70, 150))
    cv2.polylines(picture, [at[[9, 7, 5, 6, 8, 10]], at[[5, 11, 12, 6]]], False, (40, 70, 150), 32)
    cv2.ellipse(picture, (320, 122), (27, 36), 0, 0, 360, skin, -1)
    for elbow, wrist in (at[[7, 9]], at[[8, 10]]):
        cv2.line(picture, wrist + (wrist - elbow) // 8, wrist + (wrist - elbow) // 3, skin, 26)
    return picture


@pytest.mark.parametrize("skin", [(226, 176, 150), (105, 66, 48)], ids=["light", "dark"])
def test_the_papers_cues_start_from_a_box_and_follow_a_hand(skin):
    points = waving(16)
    frames = [drawn(each, skin) for each in points] + [BLANK] * 2
    result = bodyprior.track(frames, cues="paper", box=(285, 82, 70, 80))
    assert result.found.tolist() == [True] * 16 + [False] * 2
    assert np.linalg.norm(result.keypoints[:16, 9:11] - points[:, 9:11, :2], axis=2).mean() < 20


def test_the_papers_cues_find_nobody_in_an_empty_scene():
    result = bodyprior.track(DEMO / "empty.jpg", cues="paper")
    assert not result.found.any() and np.isnan(result.keypoints).all()


def textured():
    texture = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8), (0, 0), 4)
    return cv2.normalize(texture, None, 0, 255, cv2.NORM_MINMAX)


def test_stir_is_the_distance_moved():
    texture, face = textured(), np.array([320, 130, 30])
    patch = stir.patch_around(texture, face)
    assert stir.moved_since(patch, texture) < 0.05
    assert stir.moved_since(patch, np.roll(texture, (3, 4), (0, 1))) == pytest.approx(5, abs=0.5)
    assert stir.moved_since(stir.patch_around(BLANK, face), BLANK) is None


def look_at(points, square, presence=5.0):
    """What a good network would make of these keypoints."""
    places = np.pad(points, [(0, 4), (0, 0)])
    cells = square.to_pixels(np.stack(np.meshgrid(np.arange(72), np.arange(72)), axis=-1), 72)
    joints = log_softmax(-(((cells - places[:, None, None, :2]) / 6) ** 2).sum(axis=-1) / 2, axis=(1, 2))
    start, stop = ((Box.around(points[:13, :2]).corners - square[:2]) * 252 / square.side).astype(int)
    mask = np.full((252, 252), -5.0)
    mask[start[1] : stop[1], start[0] : stop[0]] = 5
    even = np.full(8, -np.log(8))
    return Look(
        square, np.float32(joints), 12 * places[:, 2] - 6, mask, even, presence, np.ones((252, 252), bool)
    )


def test_flow_carries_a_look_until_a_point_has_gone_far_or_changed(monkeypatch):
    points, looks = waving(1)[0], []
    square, picture = Box.around(points[:13, :2]).square(), textured() // 2
    first = [Sighting(square.box(), lambda: look_at(points, square))]
    monkeypatch.setattr(person_follower, "look", lambda *_: looks.append(1) or first[0].look)
    observe = Observer(None)
    start = observe(picture, 0, None, people=first)
    for step in range(1, 4):
        observe = unpack(pack(observe))
        seen = observe(np.roll(picture, 3 * step, axis=1), step / 30, None)
    np.testing.assert_allclose(seen.arms - start.arms, np.broadcast_to([9, 0], (2, 2, 2)), atol=1.5)
    assert not looks and (seen.observation.vagueness[1] > start.observation.vagueness[1]).all()
    for step, shift in enumerate((12, 15), 4):  # the most is 13 pixels
        observe(shifted := np.roll(picture, shift, axis=1), step / 30, None)
    assert len(looks) == 1
    observe(cv2.circle(shifted, (402, 370), 20, (255, 255, 255), -1), 6 / 30, None)
    assert len(looks) == 2
    for step in range(7, 16):
        observe(shifted, step / 30, None)
    assert len(looks) == 3


def test_a_look_carries_its_likelihood_along():
    points = waving(1)[0]
    square, shift = Box.around(points[:13, :2]).square(), np.array([7.0, -4.0])
    carried = joint_maps.read(look_at(points, square)).shifted(np.tile(shift, (13, 1)))
    anew = joint_maps.read(look_at(points + np.r_[shift, 0], Square(*square[:2] + shift, square.side)))
    for own, other in zip((*carried.maps, carried.peaks), (*anew.maps, anew.peaks), strict=True):
        np.testing.assert_allclose(own, other, atol=1e-3)


@pytest.fixture
def staged(monkeypatch):
    """Tracks a list of each frame's people, the most prominent first, as a perfect network sees them."""

    def run(frames, **options):
        def people(image):
            return [(Box.around(each[:13, :2]), each) for each in frames[image[0, 0, 0]]]

        def look(image, square, backbone):
            held = [
                each
                for box, each in people(image)
                if box.shared_area(square.box()) > box.width * box.height / 2
            ]
            return look_at(held[0], square) if held else look_at(waving(1)[0], Square(*square), -5.0)

        def find_people(image, box=None, backbone=None, mirror=False):
            chosen = [own for own, _ in people(image) if box is None or box.shared_area(own)]
            return [Sighting(own, lambda own=own: look(image, own.square(), None)) for own in chosen]

        monkeypatch.setattr(person_follower, "look", look)
        monkeypatch.setattr(person_follower, "find_people", find_people)
        pictures = [np.full_like(BLANK, index) for index in range(len(frames))]
        return bodyprior.track(pictures, **{"model": "upper", "fps": 5, **options})

    return run


def test_a_track_stays_with_its_person_when_they_hide_and_another_is_more_prominent(staged):
    own, other = waving(6) - (170, 0, 0), waving(1)[0] + (170, 0, 0)
    frames = [[own[0], other], [other, own[1]], [other], [other], [other, own[4]], [other, own[5]]]
    result = staged(frames)
    assert result.found.tolist() == [True, True, False, False, True, True]
    assert worst_gap(result.keypoints[result.found], own[result.found]) < 15
    assert worst_gap(staged(frames[:2], box=result.others[0]).keypoints, other) < 15


def test_choosing_the_model_and_following_share_one_search(staged, monkeypatch):
    searches, search = [], person_follower.search
    monkeypatch.setattr(person_follower, "search", lambda *given: searches.append(1) or search(*given))
    result = staged([waving(1)], model=None)
    assert result.model == "upper" and result.found.all() and len(searches) == 1


def test_the_answer_is_the_models_and_not_the_networks_peak(staged):
    stretched = waving(1)
    stretched[0, 8, :2] = (90, 260)  # an elbow that no arm reaches
    gaps = np.linalg.norm(staged([stretched]).keypoints[0] - stretched[0, :, :2], axis=1)
    assert gaps[8] > 60 and gaps[[5, 7, 9]].max() < 15


@pytest.mark.slow
def test_the_real_network_finds_the_demos_person_and_nobody_in_its_empty_scene():
    try:
        result = bodyprior.track(
            [read_image(DEMO / name) for name in ("empty.jpg", "person.jpg")], model="upper", fps=1
        )
    except BackboneError as error:
        pytest.skip(str(error))
    assert result.found.tolist() == [False, True]
    changed = np.abs(read_image(DEMO / "person.jpg").astype(int) - read_image(DEMO / "empty.jpg")).max(axis=2)
    columns, rows = np.rint(result.keypoints[1, 5:11].T).astype(int)
    assert (cv2.dilate(np.uint8(changed > 30), np.ones((7, 7)))[rows, columns] > 0).all()


@pytest.mark.skipif("BODYPRIOR_DATA" not in os.environ, reason="needs the data folder")
def test_the_papers_cues_follow_a_signer():
    from experiments.upper_body.videos import compare, read_reference

    clip = Path(os.environ["BODYPRIOR_DATA"]) / "video/sign-milk.mkv"
    points = bodyprior.track(clip, cues="paper").keypoints
    figures = compare(points, read_reference(clip, len(points)))
    assert figures["agree"].mean() > 0.85 and figures["moving"].mean() > 0.65

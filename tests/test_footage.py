"""How corrupt frames reach the trackers and the user."""

import numpy as np
import pytest

import bodyprior
from bodyprior import upper_body_follower
from bodyprior.footage import CorruptFrameWarning, Footage, describe_corrupt_frames
from bodyprior.whole_body_watcher import Watcher
from tests.generated_videos import corrupt_packets, encode_video

CORRUPT_INDICES = [0, 4, 5]
INTACT_INDICES = [index for index in range(12) if index not in CORRUPT_INDICES]


@pytest.fixture
def video_path(tmp_path):
    path = encode_video(tmp_path / "a.avi", codec="mjpeg", pixel_format="yuvj420p")
    return corrupt_packets(path, CORRUPT_INDICES)


@pytest.mark.parametrize("skipped_count", [0, 8])
def test_one_warning_lists_every_corrupt_frame(video_path, skipped_count):
    with pytest.warns(
        CorruptFrameWarning, match=r"a\.avi: 3 corrupt frames gave no evidence: 0, 4-5$"
    ) as caught:
        frames = list(Footage(video_path, None, None, None, None).frames(skipped_count))
    assert len(caught) == 1
    assert [frame.number for frame in frames] == list(range(skipped_count, 12))


def test_long_list_of_corrupt_frames_is_abbreviated():
    assert describe_corrupt_frames(range(0, 2000, 2)).endswith("36, 38, ...")


def test_preview_skips_corrupt_frames(video_path):
    preview = Footage(video_path, None, None, None, None).preview(0.05)
    assert [frame.number for frame in preview] == INTACT_INDICES


def test_only_corrupt_frames_give_no_background(video_path):
    assert Footage(video_path, None, None, None, None, start=0.4, end=0.6).empty_scene is None


def test_whole_body_tracker_gets_no_evidence_from_corrupt_frames(video_path):
    keypoints = np.tile(np.c_[np.linspace(20, 40, 17), np.linspace(4, 44, 17), np.ones(17)], (12, 1, 1))
    footage = Footage(video_path, keypoints, None, "keypoints", None)
    watcher = Watcher(footage, "keypoints", None)
    with pytest.warns(CorruptFrameWarning):
        assert [frame.number for frame in footage.frames() if watcher.see(frame)] == INTACT_INDICES


def test_upper_body_tracker_gets_no_evidence_from_corrupt_frames(video_path, monkeypatch):
    observed_times = []
    monkeypatch.setattr(
        upper_body_follower.Observer, "__call__", lambda _, __, time, *___: observed_times.append(time)
    )
    with pytest.warns(CorruptFrameWarning):
        result = bodyprior.track(video_path, model="upper", cues="paper")
    np.testing.assert_allclose(result.time, np.arange(12) / 10)
    np.testing.assert_allclose(observed_times, np.array(INTACT_INDICES) / 10)

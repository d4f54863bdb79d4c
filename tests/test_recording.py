"""Writing a track as it is made, and taking it up again."""

import json
import resource
import tempfile
from collections import deque
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bodyprior
from bodyprior import stored_recording, tracking
from bodyprior.cues.network import Box
from bodyprior.files.video import BrokenVideoError
from bodyprior.saved_state import pack, unpack
from tests.stand_ins import Summing, interrupt_after

FRAMES = [np.full((8, 8, 3), 0 if 100 < number < 400 else number % 7, np.uint8) for number in range(450)]


@pytest.fixture
def followers(monkeypatch):
    made = []
    monkeypatch.setattr(tracking, "legs_in_view", lambda *_: False)
    monkeypatch.setattr(tracking, "UpperBodyFollower", lambda *_: made.append(Summing()) or made[-1])
    monkeypatch.setattr(stored_recording, "SAVE_FRAMES", 50)
    return made


def test_a_stored_track_is_the_one_in_memory_to_four_digits_and_is_read_lazily(followers, tmp_path):
    held, stored = bodyprior.track(FRAMES), bodyprior.track(FRAMES, out=tmp_path / "a.nc")
    assert [path.name for path in tmp_path.iterdir()] == ["a.nc"]
    assert held.found.tolist() == [frame.any() for frame in FRAMES]
    assert stored.datatree["estimate"].identical(held.datatree["estimate"])
    place = bodyprior.load(tmp_path / "a.nc").datatree["posterior"]["place"]
    assert place.dims == ("chain", "draw", "time", "space") and not place.variable._in_memory
    np.testing.assert_allclose(place, held.datatree["posterior"]["place"], rtol=2**-14)
    pieces = [piece.draws("place") for piece in stored.pieces()]
    np.testing.assert_array_equal(np.concatenate(pieces, axis=1), stored.draws("place"))


def test_an_interrupted_track_goes_on_from_its_last_save(followers, tmp_path):
    points = np.random.default_rng(0).uniform(0.3, 0.7, (450, 17, 3))
    options = {"keypoints": points, "resume": True}
    unbroken = bodyprior.track(FRAMES, out=tmp_path / "a.nc", **options)
    for count in (20, 120, 260, 450):
        with pytest.raises(KeyboardInterrupt):
            bodyprior.track(FRAMES, out=tmp_path / "b.nc", on_frame=interrupt_after(count), **options)
        assert not (tmp_path / "b.nc").exists()
    assert bodyprior.track(FRAMES, out=tmp_path / "b.nc", **options).datatree.identical(unbroken.datatree)
    assert [each.shown[:1] for each in followers] == [[0], [0], [0], [100], [250], []]


def test_saved_work_is_refused_if_it_is_damaged_or_for_other_settings(followers, tmp_path):
    options = {"out": tmp_path / "a.nc", "resume": True}
    with pytest.raises(KeyboardInterrupt):
        bodyprior.track(FRAMES, on_frame=interrupt_after(60), **options)
    with pytest.raises(bodyprior.InputError, match="differs in seed"):
        bodyprior.track(FRAMES, seed=1, **options)
    (tmp_path / "a.nc.unfinished/0.npz").write_bytes(b"PK")
    with pytest.raises(bodyprior.InputError, match=r"0\.npz is damaged"):
        bodyprior.track(FRAMES, **options)


def test_start_and_end_keep_the_sources_clock_numbers_and_keypoints(followers):
    points = np.ones((450, 17, 3)) * np.arange(10, 460)[:, None, None]
    result = bodyprior.track(FRAMES, keypoints=points, fps=10, start=0.8, end=1.1)
    assert result.frame.tolist() == [8, 9, 10] and result.time.tolist() == [0.8, 0.9, 1.0]
    assert result.datatree["estimate"]["total"][0] == 1 + 18


def test_frames_before_an_unusable_one_are_kept(followers, tmp_path):
    with pytest.raises(BrokenVideoError, match="frame 9") as raised:
        bodyprior.track([*FRAMES[:9], np.ones((5, 5, 3))], out=tmp_path / "a.nc")
    assert len(raised.value.result.time) == 9
    assert "frame 9" in bodyprior.load(tmp_path / "a.nc").datatree.attrs["broken"]


def test_a_long_video_keeps_fewer_draws_unless_told(followers, monkeypatch, tmp_path):
    monkeypatch.setattr(stored_recording, "BYTES_AN_HOUR", 90 * 200)
    thinned = bodyprior.track(FRAMES[:90], out=tmp_path / "a.nc").datatree
    kept = 4 * thinned["posterior"].sizes["draw"]
    assert 16 < kept < 100 and json.loads(thinned.attrs["settings"])["draws"] == kept
    assert len(bodyprior.track(FRAMES[:90], draws=200, out=tmp_path / "b.nc").draws("place")) == 200


def test_state_comes_back_with_its_types_and_names_only_our_own_classes():
    state = {"box": Box(1, 2.5, np.float32(3), -np.inf), 3: [None, deque([jax.numpy.ones(2)], 4)]}
    back = unpack(pack(state | {"key": jax.random.key(3)}))
    assert back.pop("key") == jax.random.key(3) and repr(back) == repr(state)
    with pytest.raises(TypeError, match="function"):
        pack(lambda: 0)
    with pytest.raises(ValueError, match="not one of"):
        unpack({"outline": np.frombuffer(b'["bodyprior.loading:Path", null]', np.uint8)})


quick = settings(
    max_examples=12,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@quick
@given(st.lists(st.integers(0, 255), min_size=1, max_size=30), st.integers(1, 9), st.integers(1, 30))
def test_any_track_is_the_same_however_it_is_cut_up(followers, monkeypatch, tmp_path, levels, every, stop):
    monkeypatch.setattr(stored_recording, "SAVE_FRAMES", every)
    monkeypatch.setattr(stored_recording, "PIECE", 12)
    frames = [np.full((8, 8), level, np.uint8) for level in levels]
    options = {"out": Path(tempfile.mkdtemp(dir=tmp_path), "a.nc"), "resume": True}
    with pytest.raises(KeyboardInterrupt):
        bodyprior.track(frames, on_frame=interrupt_after(min(stop, len(frames))), **options)
    with bodyprior.track(frames, **options).datatree as stored:
        assert stored["estimate"].identical(bodyprior.track(frames).datatree["estimate"])


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_truncated_result_is_refused(followers, tmp_path, share):
    bodyprior.track(FRAMES[:5], out=tmp_path / "a.nc")
    content = (tmp_path / "a.nc").read_bytes()
    (tmp_path / "posterior.nc").write_bytes(content[: int(share * len(content))])
    with pytest.raises(bodyprior.InputError, match="damaged"):
        bodyprior.load(tmp_path)


def test_a_full_disk_is_named_and_loses_no_saved_work(followers, tmp_path):
    options, limits = {"out": tmp_path / "a.nc", "resume": True}, resource.getrlimit(resource.RLIMIT_FSIZE)
    whole = bodyprior.track(FRAMES, out=tmp_path / "b.nc")
    resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "b.nc").stat().st_size - 1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"cannot write .*a\.nc \("):
            bodyprior.track(FRAMES, **options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert bodyprior.track(FRAMES, **options).datatree.identical(whole.datatree) and not followers[-1].shown

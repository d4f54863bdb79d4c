"""`track(out=)`: which files it replaces, and which earlier work it resumes."""

import os
import shutil
from pathlib import Path

import numpy as np
import numpyro.distributions as dist
import pytest
import xarray as xr
from PIL import Image

import bodyprior
from bodyprior import InputError, stored_recording, tracking
from bodyprior.files.video import BrokenVideoError, TimedFrame, write_video
from bodyprior.priors import between
from tests.fake_jobs import assert_one_line_error, invoke_command, read_files, write_files
from tests.stand_ins import Summing, interrupt_after

STORED_TRACK = Path(__file__).parent / "fixtures/stored_v1/track_upper/posterior.nc"
FRAMES = [np.full((16, 16, 3), 10 + 9 * index, np.uint8) for index in range(8)]
KEYPOINTS = np.random.default_rng(0).uniform(9, 15, (8, 17, 3))


@pytest.fixture(autouse=True)
def followers(monkeypatch, tmp_path):
    created = []
    monkeypatch.setattr(tracking, "legs_in_view", lambda *_: False)
    monkeypatch.setattr(tracking, "validate_prior_functions", lambda *_: None)
    monkeypatch.setattr(tracking, "UpperBodyFollower", lambda *_: created.append(Summing()) or created[-1])
    monkeypatch.setattr(stored_recording, "SAVE_FRAMES", 2)
    monkeypatch.chdir(tmp_path)
    return created


def track_totals(source=FRAMES, out="a.nc", **options):
    with bodyprior.track(source, out=out, **options).datatree as tree:
        return tree["estimate"]["total"].values.tolist()


def interrupt_track(source=FRAMES, **options):
    with pytest.raises(KeyboardInterrupt):
        track_totals(source, on_frame=interrupt_after(5), **options)


def write_clip(path, frames):
    write_video(Path(path), (TimedFrame(index / 10, frame) for index, frame in enumerate(frames)))


def test_earlier_result_is_replaced_only_with_overwrite(followers):
    shutil.copy(STORED_TRACK, "a.nc")
    for options in ({}, {"resume": True}):
        with pytest.raises(InputError, match="overwrite=True"):
            track_totals(**options)
    assert not followers and read_files(".") == {"a.nc": STORED_TRACK.read_bytes()}
    assert len(track_totals(overwrite=True)) == len(FRAMES) and os.listdir() == ["a.nc"]


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("clip.mp4", "is the input"),
        ("link.nc", "is the input"),
        ("notes.txt", "not recognized"),
        ("climate.nc", "not recognized"),
        ("dangling.nc", "not recognized"),
        ("draft.unfinished", "not recognized"),
        ("draft", "not recognized"),
        ("notes.txt/a.nc", "cannot create"),
        ("n" * 300, "cannot create"),
        (3, "give the path"),
    ],
)
def test_input_or_users_file_is_refused_before_any_work(followers, out, message):
    write_clip("clip.mp4", FRAMES)
    write_files({"notes.txt": "mine", "draft.unfinished/chapter.txt": "mine"})
    xr.Dataset({"bodyprior": 1}).to_netcdf("climate.nc", engine="h5netcdf")
    Path("link.nc").symlink_to("clip.mp4")
    Path("dangling.nc").symlink_to("unmounted/a.nc")
    before = read_files(".")
    with pytest.raises(InputError, match=message):
        track_totals("clip.mp4", out, overwrite=True, resume=True)
    assert not followers and read_files(".") == before


def test_file_that_appears_during_the_work_is_kept():
    with pytest.raises(InputError, match="not recognized"):
        track_totals(on_frame=lambda: write_files({"a.nc": "mine"}))
    assert Path("a.nc").read_text() == "mine"


def test_running_track_blocks_other_writers():
    runs = []

    def run_other_writers():
        if not runs:
            with pytest.raises(InputError, match="another run is working"):
                track_totals(out="out/posterior.nc", overwrite=True)
            runs.append(invoke_command("track", "clip.mp4", "--overwrite"))

    write_clip("clip.mp4", FRAMES)
    assert track_totals(out="out/posterior.nc", on_frame=run_other_writers) == track_totals()
    assert_one_line_error(runs[0], "another run is working")


def test_interrupted_work_is_discarded_only_with_overwrite(followers):
    interrupt_track()
    with pytest.raises(InputError, match="resume=True"):
        track_totals()
    assert track_totals(FRAMES[::-1], resume=True, overwrite=True) == track_totals(FRAMES[::-1], "b.nc")


def test_resume_returns_finished_result_even_if_the_source_moved(followers):
    write_clip("clip.mp4", FRAMES)
    expected, modified_at = track_totals("clip.mp4"), Path("a.nc").stat().st_mtime_ns
    assert track_totals(Path("clip.mp4").rename("moved.mp4"), resume=True) == expected
    assert len(followers) == 1 and Path("a.nc").stat().st_mtime_ns == modified_at


def test_resume_redoes_truncated_result():
    expected = track_totals()
    os.truncate("a.nc", Path("a.nc").stat().st_size // 2)
    assert track_totals(resume=True) == expected


def create_prior(mean):
    return lambda sites: dist.Normal(mean)


@pytest.mark.parametrize("run_first_call", [track_totals, interrupt_track])
@pytest.mark.parametrize(
    ("name", "create_value"),
    [
        ("source", lambda number: [*FRAMES[:-1], FRAMES[number]]),
        ("source", lambda number: write_clip("clip.mp4", FRAMES[number:]) or "clip.mp4"),
        ("source", lambda number: iter([FRAMES[number], *FRAMES[1:]])),
        ("keypoints", lambda number: KEYPOINTS + number),
        ("keypoints", lambda number: iter(KEYPOINTS + number)),
        ("box", lambda number: (number, 0, 8, 8)),
        ("priors", lambda number: {"head_x": between(number, 9)}),
        ("priors", lambda number: {"head_x": create_prior(number)}),
        ("extra_cues", lambda number: {"shirt": (np.mean, create_prior(number))}),
    ],
)
def test_resume_accepts_equal_arguments_and_refuses_others(followers, run_first_call, name, create_value):
    run_first_call(**{name: create_value(0)})
    before = read_files(".", "a.nc*/*.npz") | read_files(".", "a.nc")
    with pytest.raises(InputError, match=f"differs in .*{name}"):
        track_totals(resume=True, **{name: create_value(1)})
    assert read_files(".", "a.nc*/*.npz") | read_files(".", "a.nc") == before
    resumed = track_totals(resume=True, **{name: create_value(0)})
    assert [follower.shown[0] for follower in followers if follower.shown] in ([0], [0, 4])
    assert resumed == track_totals(out=None, **{name: create_value(0)})


def test_resume_refuses_longer_stream_for_finished_result():
    track_totals(iter(FRAMES[:5]))
    with pytest.raises(InputError, match="differs in source"):
        track_totals(iter(FRAMES), resume=True)


def test_result_inside_directory_of_frames_is_not_an_input(followers):
    for index, frame in enumerate(FRAMES[:3]):
        Image.fromarray(frame).save(f"{index}.png")
    assert track_totals(".", resume=True) == track_totals(".", resume=True) and len(followers) == 1
    with pytest.raises(InputError, match="is the input"):
        track_totals(".", "1.png", overwrite=True)
    Image.fromarray(FRAMES[7]).save("2.png")
    with pytest.raises(InputError, match="differs in source"):
        track_totals(".", resume=True)


def test_broken_source_with_path_that_is_not_utf8_is_stored_and_resumed(followers):
    directory = Path(os.fsdecode(b"caf\xe9"))
    directory.mkdir()
    for index, frame in enumerate([*FRAMES[:3], FRAMES[3][:9]]):
        Image.fromarray(frame).save(directory / f"{index}.png")
    for _ in range(2):
        with pytest.raises(BrokenVideoError, match="frame 3") as raised:
            track_totals(directory, f"{directory}.nc", resume=True)
        assert len(raised.value.result.time) == 3 and len(followers) == 1

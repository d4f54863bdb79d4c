"""Directories of frames, animations and TIFF stacks."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from bodyprior.errors import InputError
from bodyprior.files.image_sequences import sort_numerically
from bodyprior.files.video import BrokenVideoError, frame_files, is_still, measure, read_frames
from tests.generated_videos import create_grey_image

LEVELS = [20 * index for index in range(1, 11)]
DURATIONS = [40, 100] * 5


def save_frames(path, images=None, **options):
    first, *others = map(Image.fromarray, images or map(create_grey_image, LEVELS))
    first.save(path, save_all=True, append_images=others, **options)
    return path


def read_levels(source):
    return [int(frame.pixels[0, 0, 0]) for frame in read_frames(source)]


def sort_names(stems):
    return [path.stem for path in sort_numerically(Path(f"{stem}.png") for stem in stems)]


def test_directory_is_read_in_numeric_order_at_30_fps(tmp_path):
    for level, stem in enumerate(["0.05", "0.1", "0.15", "0.2", "2", "10"]):
        Image.fromarray(create_grey_image(level)).save(tmp_path / f"{stem}.png")
    (tmp_path / "notes.txt").write_text("not a frame")
    frames = [(frame.time, frame.pixels[0, 0, 0]) for frame in read_frames(tmp_path)]
    assert frames == [(index / 30, index) for index in range(6)]


@pytest.mark.parametrize(
    "expected",
    [
        ["frame2", "Frame3", "frame10"],
        ["t_0.25s", "t_0.5s", "t_0.75s", "t_1.0s", "t_10.25s"],
        ["cam1.8", "cam1.9", "cam1.10", "cam1.11"],
        ["2024.1.9", "2024.1.15", "2024.2.1", "2024.11.1"],
        ["v1.10_0.25", "v1.10_0.5"],
    ],
)
def test_numbers_in_names_sort_by_value(expected):
    assert sort_names(reversed(expected)) == expected


@settings(derandomize=True, database=None)
@given(st.lists(st.integers(0, 20_000), unique=True), st.sampled_from(["{}", "{:.3f}", "frame_{:g}"]))
def test_times_in_names_sort_by_value(milliseconds, template):
    expected = [template.format(value / 1000) for value in sorted(milliseconds)]
    assert sort_names(template.format(value / 1000) for value in milliseconds) == expected


@pytest.mark.parametrize("suffix", ["webp", "png", "apng", "avif", "gif", "tiff"])
def test_every_frame_of_an_animation_is_read_at_its_time(tmp_path, suffix):
    path = save_frames(tmp_path / f"a.{suffix}", duration=DURATIONS)
    expected_times = np.arange(10) / 30 if suffix == "tiff" else np.cumsum([0, *DURATIONS[:-1]]) / 1000
    np.testing.assert_allclose([frame.time for frame in read_frames(path)], expected_times)
    np.testing.assert_allclose(read_levels(path), LEVELS, atol=3)
    assert measure(path).frames == 10 and not is_still(path) and frame_files(path) is None


def test_gif_without_delays_plays_at_10_fps(tmp_path):
    times = [frame.time for frame in read_frames(save_frames(tmp_path / "a.gif", duration=0))]
    np.testing.assert_allclose(times, np.arange(10) / 10)


def test_apng_default_image_is_not_a_frame(tmp_path):
    assert read_levels(save_frames(tmp_path / "a.png", default_image=True, duration=50)) == LEVELS[1:]


@pytest.mark.parametrize(("name", "options"), [("a.tiff", {}), ("a.jpg", {"format": "MPO"})])
def test_embedded_thumbnail_is_not_a_frame(tmp_path, name, options):
    path = save_frames(tmp_path / name, [create_grey_image(50), create_grey_image(90, 8, 8)], **options)
    assert is_still(path) and read_levels(path) == [50]


@pytest.mark.parametrize("suffix", ["png", "gif", "tiff"])
def test_truncated_animation_yields_its_frames_and_then_raises(tmp_path, suffix):
    noise = list(np.random.default_rng(0).integers(0, 255, (10, 32, 32, 3), np.uint8))
    content = (path := save_frames(tmp_path / f"a.{suffix}", noise, duration=50)).read_bytes()
    path.write_bytes(content[: len(content) * 55 // 100])
    frames = []
    assert measure(path).frames >= 5
    with pytest.raises(BrokenVideoError, match=path.name):
        frames.extend(read_frames(path))
    assert len(frames) == 5


def test_stack_inside_a_directory_is_refused(tmp_path):
    save_frames(tmp_path / "a.tiff")
    with pytest.raises(InputError, match=r"a\.tiff holds 10 frames"):
        read_levels(tmp_path)


@pytest.mark.parametrize("shape", [(8, 8), (8, 8, 3)])
def test_dark_frame_keeps_the_bit_depth_of_earlier_frames(tmp_path, shape):
    pages = [np.full(shape, value, np.uint16) for value in (4095, 1000, 200)]
    cv2.imwritemulti(tmp_path / "a.tiff", pages)
    assert read_levels(tmp_path / "a.tiff") == read_levels(pages) == [255, 62, 12]

"""Listing the frames of any source, and writing video."""

import av
import numpy as np
import pytest

from bodyprior.errors import InputError
from bodyprior.files.video import TimedFrame, list_frames, measure, read_frames, write_video
from tests.generated_videos import create_grey_image, encode_video

TIMES = [0, 0.04, 0.2, 0.25, 0.6]


def test_written_video_keeps_variable_times_in_a_browser_format(tmp_path):
    path = tmp_path / "a.mp4"
    write_video(path, (TimedFrame(time, create_grey_image(40 * index)) for index, time in enumerate(TIMES)))
    frames = list(read_frames(path))
    np.testing.assert_allclose([frame.time for frame in frames], TIMES, atol=1e-3)
    np.testing.assert_allclose([frame.pixels.mean() for frame in frames], 40 * np.arange(5), atol=3)
    assert measure(path).frames == 5
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 48, 34)
    assert [frame.time for frame in read_frames(path, fps=2)] == [0, 0.5, 1, 1.5, 2]


def test_written_video_is_tagged_with_the_matrix_that_encoded_it(tmp_path):
    colour = np.array([30, 220, 60], np.uint8)
    write_video(tmp_path / "a.mp4", [TimedFrame(0, np.tile(colour, (720, 1280, 1)))])
    with av.open(str(tmp_path / "a.mp4")) as container:
        frame = next(container.decode(video=0))
    # ITU-T H.273 codes: the BT.601 matrix, limited range, BT.709 primaries and the sRGB transfer function.
    assert (frame.colorspace, frame.color_range, frame.color_primaries, frame.color_trc) == (6, 1, 1, 13)
    assert frame.to_ndarray()[0, 0] == pytest.approx(16 + colour @ [0.299, 0.587, 0.114] * 219 / 255, abs=1.5)
    np.testing.assert_allclose(next(read_frames(tmp_path / "a.mp4")).pixels[0, 0], colour, atol=3)


@pytest.mark.parametrize("fps", [1e-6, 1e-5, 1e9])
def test_extreme_frame_rates_are_written_in_full(tmp_path, fps):
    write_video(tmp_path / "a.mp4", read_frames([create_grey_image(9)] * 20, fps))
    times = [frame.time for frame in read_frames(tmp_path / "a.mp4")]
    np.testing.assert_allclose(times, np.arange(20) * np.clip(1 / fps, 1 / 90_000, 3600))


@pytest.mark.parametrize("fps", [0, -1, 1e-300, np.inf, np.nan, "30"])
@pytest.mark.parametrize("function", [measure, lambda *arguments: next(list_frames(*arguments))])
def test_invalid_fps_is_refused_before_the_source_is_opened(function, fps):
    with pytest.raises(InputError, match="fps is"):
        function("missing.mp4", fps)


def test_image_array_is_one_frame_and_a_stack_is_many():
    assert len(list(read_frames(create_grey_image(0)))) == 1
    assert len(list(read_frames(np.stack([create_grey_image(0)] * 3)))) == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("missing.mp4", "does not exist"),
        ("missing.png", "does not exist"),
        ("text.mp4", "not a video"),
        ([], "no frames"),
        ([create_grey_image(0), create_grey_image(0, 20)], "give all one size"),
        (3, "give a path"),
    ],
)
def test_invalid_source_error_names_the_cause(tmp_path, source, message):
    (tmp_path / "text.mp4").write_text("not a video")
    with pytest.raises(InputError, match=message):
        list(read_frames(tmp_path / source if isinstance(source, str) else source))


@pytest.mark.parametrize("name", ["a.mkv", "a.mts", "a.mp4"])
def test_start_and_end_count_from_the_first_frame(tmp_path, name):
    path = encode_video(tmp_path / name, first_pts=36_014)
    selected = [(frame.number, frame.time) for frame in list_frames(path, start=0.3, end=0.5)]
    assert selected == [(3, 0.3), (4, 0.4)]
    assert measure(path, start=0.3, end=0.5).frames == 2
    with pytest.raises(InputError, match=r"the nearest is at 1\.10 s"):
        list(list_frames(path, start=9))
    with pytest.raises(InputError, match="start before end"):
        list(list_frames(path, start=2, end=1))

"""Orientation, colour, timing and damage in video files."""

import contextlib
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bodyprior.errors import InputError
from bodyprior.files.video import BrokenVideoError, list_frames, measure, read_frames
from bodyprior.files.video_clock import VideoClock
from tests.generated_videos import corrupt_packets, encode_video, get_marker_colour, set_codec_attributes

property_settings = settings(max_examples=60, derandomize=True, deadline=None, database=None)
MJPEG = {"codec": "mjpeg", "pixel_format": "yuvj420p"}
FASTSTART = {"container_options": {"movflags": "faststart"}}


def set_rotation(degrees):
    return {"configure": lambda stream: stream.set_display_rotation(degrees)}


def set_colour_tags(matrix_code, matrix_name, range_code):
    return {
        "configure": set_codec_attributes(colorspace=matrix_code, color_range=range_code),
        "conversion": {"dst_colorspace": matrix_name, "dst_color_range": range_code},
    }


def list_times(path):
    return [frame.time for frame in list_frames(path)]


@pytest.mark.parametrize(
    ("name", "options", "shape", "corner"),
    [
        ("10 bit.mov", {"codec": "libx265", "pixel_format": "yuv420p10le"}, (48, 64), (4, 4)),
        ("take:1 奇.mkv", {"pixel_format": "yuv444p", "size": (63, 47)}, (47, 63), (4, 4)),
        ("bt709.mp4", set_colour_tags(1, "itu709", 1), (48, 64), (4, 4)),
        ("bt709 full range.mp4", set_colour_tags(1, "itu709", 2), (48, 64), (4, 4)),
        ("bt2020.mp4", set_colour_tags(9, "bt2020", 1), (48, 64), (4, 4)),
        (
            "wide.mp4",
            {"configure": set_codec_attributes(sample_aspect_ratio=Fraction(3, 2))},
            (48, 96),
            (4, 40),
        ),
        ("left.mp4", set_rotation(90), (64, 48), (-4, 4)),
        ("right.mov", set_rotation(-90), (64, 48), (4, -4)),
        ("inverted.mp4", set_rotation(180), (48, 64), (-4, -4)),
        ("oblique.mp4", set_rotation(45), (48, 64), (30, 10)),
        ("old.avi", {"codec": "mpeg4", "configure": set_codec_attributes(max_b_frames=2)}, (48, 64), (4, 4)),
        ("reordered.avi", {}, (48, 64), (4, 4)),
    ],
)
def test_every_frame_is_decoded_once_as_displayed(tmp_path, name, options, shape, corner):
    times, frames = zip(*read_frames(encode_video(tmp_path / name, **options)), strict=True)
    assert frames[0].shape[:2] == shape
    np.testing.assert_allclose(times, 0.1 * np.arange(12), atol=1e-3)
    expected = [get_marker_colour(index) for index in range(12)]
    np.testing.assert_allclose([frame[corner] for frame in frames], expected, atol=8)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("x_sign", [1, -1])
@pytest.mark.parametrize("y_sign", [1, -1])
def test_all_eight_display_matrices_are_applied(tmp_path, transposed, x_sign, y_sign):
    a, b, c, d = (0, y_sign, x_sign, 0) if transposed else (x_sign, 0, 0, y_sign)
    matrix = [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]
    path = encode_video(tmp_path / "a.mp4", 2, configure=lambda stream: stream.set_display_matrix(matrix))
    *_, (_, stored) = read_frames(encode_video(tmp_path / "stored.mp4", 2))
    # ISO 14496-12: the stored point (p, q) is displayed at (a p + c q, b p + d q).
    q, p = np.indices(stored.shape[:2])
    x, y = a * p + c * q, b * p + d * q
    expected = np.zeros((np.ptp(y) + 1, np.ptp(x) + 1, 3), np.uint8)
    expected[y - y.min(), x - x.min()] = stored
    np.testing.assert_array_equal(list(read_frames(path))[-1].pixels, expected)


@pytest.mark.parametrize("first_timestamps", [(10, 10), (500, 10), (10, 36_000)])
def test_joined_streams_have_continuous_times_and_no_corrupt_frame(tmp_path, first_timestamps):
    parts = [encode_video(tmp_path / "part.mts", first_pts=pts).read_bytes() for pts in first_timestamps]
    (path := tmp_path / "joined.mts").write_bytes(b"".join(parts))
    np.testing.assert_allclose(list_times(path), 0.1 * np.arange(24))
    assert not any(frame.is_corrupt for frame in list_frames(path))


@pytest.mark.parametrize(
    ("name", "codec"), [("a.h264", "libx264"), ("a.hevc", "libx265"), ("a.m2v", "mpeg2video")]
)
def test_raw_stream_uses_the_frame_rate_in_its_bitstream(tmp_path, name, codec):
    np.testing.assert_allclose(
        list_times(encode_video(tmp_path / name, codec=codec, rate=60)), np.arange(12) / 60
    )


def compute_times(timestamps, allows_discontinuities=False):
    clock = VideoClock(allows_discontinuities)
    seconds = (None if timestamp is None else Fraction(timestamp, 100) for timestamp in timestamps)
    return [round(100 * clock.compute_time(value, Fraction(1, 10)), 6) for value in seconds]


@pytest.mark.parametrize(
    ("timestamps", "expected"),
    [
        ([0, 10, 10, 30, 40], [0, 10, 20, 30, 40]),
        ([0, 20, 10, 30, 50, 40, 60, 100], [0, 20, 30, 40, 50, 60, 70, 100]),
        ([None, None, 500, None, 530], [0, 10, 20, 30, 50]),
        ([7, 8, 6007], [0, 1, 6000]),
        ([0] * 20, range(0, 200, 10)),
    ],
)
def test_clock_repairs_timestamps_without_drift(timestamps, expected):
    assert compute_times(timestamps) == list(expected)


@property_settings
@given(st.lists(st.none() | st.integers(-(2**33), 2**33) | st.integers(0, 60), min_size=1), st.booleans())
def test_times_start_at_zero_and_increase(timestamps, allows_discontinuities):
    times = compute_times(timestamps, allows_discontinuities)
    assert times[0] == 0 and (np.diff(times) > 0).all()


CONTAINERS = [
    ("a.avi", MJPEG),
    ("a.wmv", {"codec": "wmv2"}),
    ("a.mkv", {}),
    ("a.mp4", FASTSTART),
    ("a.flv", {}),
]


@pytest.mark.parametrize(("name", "options"), CONTAINERS)
def test_longer_audio_is_not_truncation(tmp_path, name, options):
    assert len(list_times(encode_video(tmp_path / name, audio_seconds=4, **options))) == 12


@pytest.mark.parametrize("kept_fraction", [0.5, 0.85])
@pytest.mark.parametrize(("name", "options"), CONTAINERS)
def test_truncated_video_yields_its_frames_and_then_raises(tmp_path, name, options, kept_fraction):
    content = (path := encode_video(tmp_path / name, 90, rate=60, **options)).read_bytes()
    path.write_bytes(content[: int(kept_fraction * len(content))])
    frames = []
    with pytest.raises(BrokenVideoError, match=f"{name} is truncated"):
        frames.extend(read_frames(path))
    assert 20 < len(frames) < 90


def test_avi_that_lacks_only_its_index_is_complete(tmp_path):
    content = (path := encode_video(tmp_path / "a.avi", **MJPEG)).read_bytes()
    path.write_bytes(content[: content.rindex(b"idx1")])
    assert len(list_times(path)) == 12


def test_avi_with_placeholder_header_is_complete(tmp_path):
    content = bytearray((path := encode_video(tmp_path / "a.avi", **MJPEG)).read_bytes())
    length_offset = content.index(b"strh") + 40
    content[4:8], content[length_offset : length_offset + 4] = b"\xff" * 4, (2**30).to_bytes(4, "little")
    path.write_bytes(content[: content.rindex(b"idx1")])
    assert len(list_times(path)) == 12


@pytest.mark.parametrize(("name", "options"), [("a.avi", MJPEG), ("a.mkv", {}), ("a.mp4", FASTSTART)])
def test_zero_filled_tail_raises(tmp_path, name, options):
    content = (path := encode_video(tmp_path / name, 90, **options)).read_bytes()
    path.write_bytes(content[: len(content) * 2 // 3].ljust(len(content), b"\0"))
    with pytest.raises(BrokenVideoError, match=name):
        list_times(path)


@pytest.mark.parametrize("corrupt_indices", [[0], [5], [3, 4, 11]])
@pytest.mark.parametrize("name", ["a.avi", "a.mov", "a.mkv"])
def test_undecodable_packets_keep_their_index_and_time(tmp_path, name, corrupt_indices):
    frames = list(list_frames(corrupt_packets(encode_video(tmp_path / name, **MJPEG), corrupt_indices)))
    assert [frame.number for frame in frames if frame.is_corrupt] == corrupt_indices
    np.testing.assert_allclose([frame.time for frame in frames], 0.1 * np.arange(12))
    for frame in frames:
        if not frame.is_corrupt:
            np.testing.assert_allclose(frame.read()[4, 4], get_marker_colour(frame.number), atol=4)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize("packet_index", [1, 2, 3])
def test_lost_reference_frame_drops_no_other_frame(tmp_path, codec, packet_index):
    path = encode_video(tmp_path / "a.mp4", codec=codec)
    with av.open(str(path)) as container:
        packet = list(container.demux())[packet_index]
        expected_index = round(10 * packet.pts * float(packet.time_base))
    frames = list(list_frames(corrupt_packets(path, [packet_index])))
    np.testing.assert_allclose([frame.time for frame in frames], 0.1 * np.arange(12))
    assert frames[expected_index].is_corrupt


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mkv", {"codec": "mpeg1video"}), ("a.mp4", {"codec_options": {"x264-params": "slices=3:keyint=1"}})],
)
def test_concealed_frame_is_flagged_and_decoding_continues(tmp_path, name, options):
    path = corrupt_packets(encode_video(tmp_path / name, rate=25, **options), [5], start_fraction=0.8)
    assert [frame.is_corrupt for frame in list_frames(path)] == [index == 5 for index in range(12)]


@property_settings
@given(st.sampled_from(["mp4", "mkv", "avi"]), st.floats(0, 1), st.binary(max_size=8), st.booleans())
def test_corrupt_video_decodes_or_raises_input_error(tmp_path_factory, suffix, fraction, inserted, truncate):
    intact, path = (tmp_path_factory.getbasetemp() / f"{name}.{suffix}" for name in ("intact", "corrupt"))
    content = (intact if intact.exists() else encode_video(intact, 20)).read_bytes()
    offset = int(fraction * len(content))
    path.write_bytes(content[:offset] + inserted + (b"" if truncate else content[offset + len(inserted) :]))
    with contextlib.suppress(InputError):
        measure(path)
        times, frames = zip(*read_frames(path), strict=True)
        assert len({frame.shape for frame in frames}) == 1 and (len(frames) >= 18 or not truncate)
        assert times[0] == 0 and (np.diff(times) > 0).all()

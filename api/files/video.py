"""Timed frames from any source that `track` accepts, and writing them as a video that browsers play."""

import os
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc
from PIL import Image

from bodyprior.errors import InputError
from bodyprior.files.atomic import write_atomically
from bodyprior.files.decoded_frame import DEFAULT_FPS, BrokenVideoError, DecodedFrame
from bodyprior.files.image_sequences import (
    count_frames,
    decode_animation,
    decode_images,
    has_image_suffix,
    list_image_files,
)
from bodyprior.files.images import ImageSource
from bodyprior.files.pixel_conversion import BitDepthScaler, RGBImage
from bodyprior.files.video_decoding import decode_video, open_video

type VideoSource = ImageSource | Iterable[ImageSource]
MIN_FPS, MAX_FPS = 1e-6, 1e9
_TIME_BASE = Fraction(1, 90_000)
_MAX_FRAME_TICKS = round(3600 / _TIME_BASE)  # MP4 stores the span of a few frames in 32 bits
_ENCODER_OPTIONS = {"preset": "superfast", "crf": "23", "maxrate": "1M", "bufsize": "8M"}  # 450 MB an hour
_BT601_MATRIX = 6  # AVCOL_SPC_SMPTE170M; PyAV's Colorspace enum holds swscale's values instead


class TimedFrame(NamedTuple):
    time: float
    pixels: RGBImage


class ListedFrame(NamedTuple):
    """A frame whose conversion to RGB is deferred until `read` is called."""

    number: int
    time: float
    read: Callable[[], RGBImage]
    is_corrupt: bool
    """If true, `read` returns the decoder's error concealment or a neighbouring frame."""


class Extent(NamedTuple):
    frames: int
    seconds: float


def read_frames(source: VideoSource, fps: float | None = None) -> Iterator[TimedFrame]:
    """Each frame as a player shows it. `fps` overrides a file's timestamps, and is 30 without any."""
    return (TimedFrame(frame.time, frame.read()) for frame in list_frames(source, fps))


def list_frames(
    source: VideoSource, fps: float | None = None, start: float | None = None, end: float | None = None
) -> Iterator[ListedFrame]:
    """The frames with `start <= time < end`. Indices and times count from the source's first frame."""
    name = describe_source(source)
    start_time, end_time = _validate_timing(fps, start, end)
    reader, time, has_yielded = _FrameReader(name), None, False
    try:
        for index, frame in enumerate(_decode_source(source)):
            time = index / float(fps) if fps else frame.time
            if time >= end_time:
                break
            if time >= start_time:
                has_yielded = True
                yield ListedFrame(index, time, partial(reader.read, index, frame.read), frame.is_corrupt)
    except InputError as error:
        raise BrokenVideoError(str(error)) if has_yielded else error from None
    if time is None:
        raise InputError(f"{name} has no frames: give a video, or a directory of JPEG or PNG files")
    if not has_yielded:
        raise InputError(f"{name} has no frame between start and end: the nearest is at {time:.2f} s")


def describe_source(source: VideoSource) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the source"


def is_still(source: VideoSource) -> bool:
    """Whether the source is known, before it is decoded, to be one image."""
    if isinstance(source, np.ndarray):
        return source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4)
    return isinstance(source, Image.Image) or len(frame_files(source) or ()) == 1


def frame_files(source: VideoSource) -> list[Path] | None:
    """One file per frame, for a directory or a single-frame image; None for any other source."""
    if not isinstance(source, str | os.PathLike):
        return None
    if (path := Path(source)).is_dir():
        return list_image_files(path)
    return [path] if has_image_suffix(path) and count_frames(path) == 1 else None


def measure(
    source: VideoSource, fps: float | None = None, start: float | None = None, end: float | None = None
) -> Extent | None:
    """An estimate of what `list_frames` yields, or None if the source's header gives none."""
    start_time, end_time = _validate_timing(fps, start, end)
    source_count, source_rate = _estimate_count_and_rate(source)
    rate = fps or source_rate
    frame_count = min(source_count, end_time * rate) - max(start_time, 0) * rate
    return Extent(round(frame_count), frame_count / source_rate) if frame_count >= 0.5 else None


def write_video(path: Path, frames: Iterable[TimedFrame]) -> None:
    """H.264 in MP4, keeping the intervals between frames up to an hour each."""
    with (
        write_atomically(path) as staging_path,
        av.open(str(staging_path.resolve()), "w", "mp4", options={"movflags": "faststart"}) as container,
    ):
        stream = container.add_stream("libx264", rate=int(DEFAULT_FPS), options=_ENCODER_OPTIONS)
        codec = stream.codec_context
        stream.time_base = codec.time_base = _TIME_BASE
        # OpenCV converts with the BT.601 matrix to limited range. The RGB is sRGB, with BT.709's primaries.
        codec.pix_fmt, codec.colorspace, codec.color_range = "yuv420p", _BT601_MATRIX, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.IEC61966_2_1
        previous_ticks, pts = None, 0
        for time, pixels in frames:
            padded = cv2.copyMakeBorder(  # H.264 needs even sizes
                pixels, 0, len(pixels) % 2, 0, pixels.shape[1] % 2, cv2.BORDER_REPLICATE
            )
            ticks = round(time / _TIME_BASE)
            if previous_ticks is None:
                codec.height, codec.width = padded.shape[:2]
            else:
                pts += min(max(ticks - previous_ticks, 1), _MAX_FRAME_TICKS)
            planes = np.asarray(cv2.cvtColor(padded, cv2.COLOR_RGB2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts, frame.time_base, previous_ticks = pts, _TIME_BASE, ticks
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


class _FrameReader:
    """Checks that frames have one size. After the first frame, errors are `BrokenVideoError`s."""

    def __init__(self, name: str) -> None:
        self.name, self.first_size = name, ""

    def read(self, index: int, read: Callable[[], RGBImage]) -> RGBImage:
        try:
            pixels = read()
        except InputError as error:
            raise BrokenVideoError(str(error)) if self.first_size else error from None
        size = f"{pixels.shape[1]} x {pixels.shape[0]}"
        self.first_size = self.first_size or size
        if size != self.first_size:
            raise BrokenVideoError(
                f"frame {index} of {self.name} is {size}, and the first is {self.first_size}: "
                "give all one size"
            )
        return pixels


def _validate_timing(fps: float | None, start: float | None, end: float | None) -> tuple[float, float]:
    """`start` and `end`, with infinities for None."""
    if fps is not None and not (isinstance(fps, Real) and MIN_FPS <= fps <= MAX_FPS):
        raise InputError(f"fps is {fps!r}: give a positive number from {MIN_FPS:g} to {MAX_FPS:g}")
    start_time, end_time = -np.inf if start is None else start, np.inf if end is None else end
    if not (isinstance(start_time, Real) and isinstance(end_time, Real) and start_time < end_time):
        raise InputError(f"start is {start!r} and end is {end!r}: give seconds, with start before end")
    return float(start_time), float(end_time)


def _decode_source(source: VideoSource) -> Iterator[DecodedFrame]:
    scaler = BitDepthScaler()
    if (files := frame_files(source)) is not None:
        return decode_images(files, scaler)
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return decode_animation(path, scaler) if has_image_suffix(path) else decode_video(path)
    if is_still(source):
        return decode_images([source], scaler)  # type: ignore[list-item]
    if not isinstance(source, Iterable):
        raise InputError(
            f"the source is a {type(source).__name__}: give a path, an array or an iterable of arrays"
        )
    return decode_images(source, scaler)


def _estimate_count_and_rate(source: VideoSource) -> tuple[float, float]:
    if (files := frame_files(source)) is not None:
        return len(files), DEFAULT_FPS
    if not isinstance(source, str | os.PathLike):
        return 1 if is_still(source) else len(source) if isinstance(source, Sized) else 0, DEFAULT_FPS
    if has_image_suffix(path := Path(source)):
        rate = DEFAULT_FPS
        with suppress(InputError):  # raised again when that frame is read
            _, second_frame = islice(_decode_source(path), 2)
            rate = 1 / second_frame.time
        return count_frames(path), rate
    with open_video(path) as (container, stream):
        rate = float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)
        return stream.frames or (container.duration or 0) / av.time_base * rate, rate

"""Frames of a video file, as a player shows them."""

import heapq
import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from jaxtyping import Float

from bodyprior.errors import InputError
from bodyprior.files.decoded_frame import DEFAULT_FPS, BrokenVideoError, DecodedFrame
from bodyprior.files.images import validate_pixel_count
from bodyprior.files.pixel_conversion import RGBImage
from bodyprior.files.video_clock import VideoClock
from bodyprior.files.video_truncation import DURATION_TOLERANCE, TruncationDetector

_ERROR_HINT = "copy or export it again"
type DisplayMatrix = Float[np.ndarray, "2 2"]
"""Maps a stored pixel's (x, y) to the displayed one's."""


class _StreamFrame(NamedTuple):
    """`timestamp` and `duration` are in the stream's time base."""

    timestamp: int | None
    duration: int
    frame: av.VideoFrame
    is_corrupt: bool


@contextmanager
def open_video(path: Path) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
    """The container, and its first video stream that is not cover art."""
    if not path.is_file():
        raise InputError(f"video {path} does not exist")
    try:
        # Resolved, so that FFmpeg does not read the start of a name such as "take:1.mp4" as a protocol.
        container = av.open(str(path.resolve()))
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is not a video that can be read ({error.strerror}): {_ERROR_HINT}"
        ) from None
    with container:
        cover_art = av.stream.Disposition.attached_pic
        streams = [stream for stream in container.streams.video if cover_art not in stream.disposition]
        if not streams:
            raise InputError(f"{path} has no video stream")
        if streams[0].codec_context is None:
            raise InputError(f"video {path} uses a codec that FFmpeg cannot decode: export it as H.264")
        yield container, streams[0]


def decode_video(path: Path) -> Iterator[DecodedFrame]:
    with open_video(path) as (container, stream):
        time_base = Fraction(stream.time_base.num, stream.time_base.den)
        # Not average_rate, which is 25 for every raw stream.
        frame_interval = 1 / Fraction(float(stream.guessed_rate or DEFAULT_FPS)).limit_denominator()
        clock = VideoClock(_allows_discontinuities(container))
        truncation = TruncationDetector(path, container, stream)
        stream_frames = _decode_stream(container, stream, truncation, frame_interval)
        render = partial(_render_frame, VideoReformatter(), float(stream.sample_aspect_ratio or 1), path)
        matrix, frame_count, decoding_error = None, 0, None
        try:
            for timestamp, duration, frame, is_corrupt in stream_frames:
                seconds = None if timestamp is None else timestamp * time_base
                time = clock.compute_time(seconds, max(duration, 0) * time_base or frame_interval)
                # A matrix in the bitstream, unlike one in the container, comes only with key frames.
                if side_data := frame.side_data.get("DISPLAYMATRIX"):
                    matrix = np.frombuffer(bytes(side_data), np.int32).reshape(3, 3)[:2, :2].T / 2**16
                yield DecodedFrame(time, partial(render, frame, matrix), is_corrupt)
                frame_count += 1
        except av.FFmpegError as error:
            decoding_error = error.strerror
        if missing := truncation.describe_truncation(float(frame_interval)):
            raise BrokenVideoError(
                f"video {path} is truncated after {frame_count} frames ({missing}): {_ERROR_HINT}"
            )
        if decoding_error:
            raise BrokenVideoError(
                f"video {path} is damaged after {frame_count} frames ({decoding_error}): {_ERROR_HINT}"
            )


def _decode_stream(
    container: av.container.InputContainer,
    stream: av.VideoStream,
    truncation: TruncationDetector,
    frame_interval: Fraction,
) -> Iterator[_StreamFrame]:
    """Frames in presentation order.

    An undecodable packet yields a corrupt repeat of a neighbouring frame, so that later frames keep their
    indices. If decoding never recovers, its error is raised.
    """
    # Without this flag, frames whose reference frame is missing are dropped without an error.
    stream.codec_context.flags |= av.codec.context.Flags.output_corrupt
    if stream.codec_context.name == "h264":  # slice threads disable its error detection
        stream.codec_context.thread_count = 1
    # AVI stores no presentation timestamps, only the decoding order.
    is_avi = container.format.name == "avi"
    # MPEG demuxers also flag the intact packets at a join.
    has_reliable_packet_flags = not _allows_discontinuities(container)
    lost_frames: list[tuple[float, int]] = []  # a heap of (timestamp or -inf, duration)
    corrupt_pts: set[int | None] = set()
    previous_frame, last_error, has_key_frame = None, None, False

    def pop_lost_frames(before: float, substitute: av.VideoFrame) -> Iterator[_StreamFrame]:
        while lost_frames and lost_frames[0][0] <= before:
            timestamp, duration = heapq.heappop(lost_frames)
            if timestamp != before:  # or the decoder did return this frame
                yield _StreamFrame(
                    int(timestamp) if timestamp > -math.inf else None, duration, substitute, True
                )

    for packet in container.demux():
        truncation.add_packet(packet)
        if packet.stream is not stream:
            continue
        has_key_frame |= packet.is_keyframe
        if packet.is_corrupt and has_reliable_packet_flags:
            corrupt_pts.add(packet.pts)
        try:
            frames = stream.decode(packet)
        except av.FFmpegError as error:
            frames, last_error = [], error
            if has_key_frame and packet.size and not packet.is_discard:  # or a player would not show it
                timestamp = packet.dts if is_avi else packet.pts
                duration = 0 if is_avi else packet.duration or 0
                heapq.heappush(lost_frames, (-math.inf if timestamp is None else timestamp, duration))
                corrupt_pts.add(packet.pts)
        for frame in frames:
            if frame.is_corrupt and not frame.key_frame and previous_frame is None and not lost_frames:
                continue  # a stream that starts between key frames: players start at the first whole frame
            timestamp = frame.dts if is_avi else frame.best_effort_timestamp
            yield from pop_lost_frames(math.inf if timestamp is None else timestamp, previous_frame or frame)
            is_corrupt = frame.is_corrupt or (frame.pts is not None and frame.pts in corrupt_pts)
            yield _StreamFrame(timestamp, 0 if is_avi else frame.duration, frame, is_corrupt)
            previous_frame = frame
    if last_error and (
        previous_frame is None or (len(lost_frames) - 1) * frame_interval > DURATION_TOLERANCE
    ):
        raise last_error
    if previous_frame is not None:
        yield from pop_lost_frames(math.inf, previous_frame)


def _allows_discontinuities(container: av.container.InputContainer) -> bool:
    return bool(container.format.flags & av.format.Flags.ts_discont.value)


def _render_frame(
    reformatter: VideoReformatter,
    pixel_aspect_ratio: float,
    path: Path,
    frame: av.VideoFrame,
    matrix: DisplayMatrix | None,
) -> RGBImage:
    width = max(round(frame.width * pixel_aspect_ratio), 1)
    validate_pixel_count(width, frame.height, f"video {path}")
    try:
        # The reformatter applies the frame's colour matrix and range.
        pixels: np.ndarray = reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
    except OSError, av.FFmpegError:
        raise InputError(f"video {path} has an unsupported colour space: export it as BT.709") from None
    if width != frame.width:
        pixels = cv2.resize(pixels, (width, frame.height))
    return np.ascontiguousarray(pixels if matrix is None else _apply_display_matrix(pixels, matrix))


def _apply_display_matrix(pixels: RGBImage, matrix: DisplayMatrix) -> RGBImage:
    """Rotate and mirror. The matrix's scale is part of the pixel aspect ratio."""
    if not np.linalg.det(matrix):
        return pixels
    matrix = matrix / np.linalg.norm(matrix, axis=0)
    if np.abs(matrix).max() < math.cos(math.radians(1)):
        # For an oblique rotation, players keep the size and crop the corners.
        centre = (np.array(pixels.shape[1::-1]) - 1) / 2
        return cv2.warpAffine(pixels, np.c_[matrix, centre - matrix @ centre], pixels.shape[1::-1])
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        pixels, matrix = cv2.transpose(pixels), matrix[:, ::-1]
    if matrix[0, 0] < 0:
        pixels = cv2.flip(pixels, 1)
    return cv2.flip(pixels, 0) if matrix[1, 1] < 0 else pixels

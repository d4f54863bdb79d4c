"""Detection of truncated video files, which FFmpeg reads to their end without an error."""

import re
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

import av

_ASF_FILE_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_HEADER_SIZE = 2**16
DURATION_TOLERANCE = 0.5
"""Seconds by which an intact file's content may end before its declared duration."""


class TruncationDetector:
    """Compares the size and duration that a file declares with the packets that it holds.

    Construct it before the first packet is read, since reading extends the stream's index.
    """

    def __init__(self, path: Path, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self._format_name = container.format.name.partition(",")[0]
        self._file_size, self._declared_size = path.stat().st_size, self._read_declared_size(path)
        self._last_indexed_timestamp = stream.index_entries[-1].timestamp if stream.index_entries else None
        self._last_video_dts: int | None = None
        self._video_end = self._container_end = 0.0
        self._ends_within_packet = False

    def add_packet(self, packet: av.Packet) -> None:
        timestamp = packet.dts if packet.pts is None else packet.pts
        if timestamp is None:
            return
        self._ends_within_packet = packet.is_corrupt
        end = (timestamp + (packet.duration or 0)) * float(packet.time_base)
        self._container_end = max(self._container_end, end)
        if packet.stream_index == self._stream.index:
            self._video_end, self._last_video_dts = max(self._video_end, end), packet.dts

    def describe_truncation(self, frame_interval: float) -> str | None:
        """After the last packet: what is missing, or None if every frame is present."""
        video_duration = self._get_declared_video_duration()
        if self._declared_size is not None and self._declared_size > self._file_size:
            if video_duration and self._video_end > video_duration - 1.5 * frame_interval:
                return None  # only audio or the index is missing
            return f"it has {self._file_size:,} of at least {self._declared_size:,} bytes"
        if not self._has_reliable_duration():
            return None
        # The container's duration is that of its longest stream, which may be audio.
        duration = video_duration or (self._container.duration or 0) / av.time_base
        end = self._video_end if video_duration else self._container_end
        if duration > end + max(0 if self._ends_within_packet else DURATION_TOLERANCE, 3 * frame_interval):
            return f"it ends at {end:.1f} s of {duration:.1f} s"
        return None

    def _has_reliable_duration(self) -> bool:
        if self._format_name == "mov":  # its index lists every packet, so the size check is exact
            return False
        if self._format_name == "avi":
            # A piped AVI has a placeholder length. One with an intact index may end in a long frame.
            return self._declared_size is not None and self._last_indexed_timestamp != self._last_video_dts
        # MPEG streams declare none: FFmpeg estimates it from the last timestamp or the bit rate.
        return self._container.duration_estimation_method == "stream"

    def _get_declared_video_duration(self) -> float | None:
        stream = self._stream
        if self._format_name == "avi":  # FFmpeg scales stream.duration down to the size of a truncated file
            return stream.frames * float(stream.time_base)
        if match := re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", stream.metadata.get("DURATION", "")):
            return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3])
        return None

    def _read_declared_size(self, path: Path) -> int | None:
        if self._format_name == "mov":
            return max((entry.pos + entry.size for entry in self._stream.index_entries), default=None)
        readers = {"avi": _read_riff_size, "asf": _read_asf_size, "matroska": _read_matroska_size}
        if self._format_name not in readers:
            return None
        with path.open("rb") as file:
            return readers[self._format_name](file)


def _read_riff_size(file: BinaryIO) -> int | None:
    """An AVI over 1 GB is a sequence of RIFF chunks."""
    end = None
    while (header := file.read(8)).startswith(b"RIFF"):
        chunk_size = int.from_bytes(header[4:], "little")
        if chunk_size in (0, 2**32 - 1):  # placeholders
            return None
        end = file.seek(file.tell() + chunk_size)
    return end


def _read_asf_size(file: BinaryIO) -> int | None:
    properties = file.read(_HEADER_SIZE).partition(_ASF_FILE_PROPERTIES)[2]
    is_broadcast = int.from_bytes(properties[72:76], "little") & 1  # in which case the size is undefined
    return None if is_broadcast else int.from_bytes(properties[24:32], "little")


def _read_matroska_size(file: BinaryIO) -> int | None:
    prefix, segment_id, segment = file.read(_HEADER_SIZE).partition(_MATROSKA_SEGMENT)
    if not segment:
        return None
    # An EBML integer: its leading zeros give its length, and all ones mean "unknown".
    length = 9 - segment[0].bit_length()
    mask = 2 ** (7 * length) - 1
    size = int.from_bytes(segment[:length]) & mask
    return None if size == mask else len(prefix) + len(segment_id) + length + size

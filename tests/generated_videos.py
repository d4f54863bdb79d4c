"""Small videos whose frames identify themselves, and ways to damage them."""

from fractions import Fraction

import av
import numpy as np


def create_grey_image(level, height=33, width=47):
    return np.full((height, width, 3), level, np.uint8)


def get_marker_colour(index):
    return 100 + 12 * (index % 12), 0, 0


def encode_video(
    path,
    frame_count=12,
    *,
    codec="libx264",
    pixel_format="yuv420p",
    size=(64, 48),
    rate=10,
    first_pts=0,
    audio_seconds=0,
    configure=lambda stream: None,
    conversion=None,
    codec_options=None,
    container_options=None,
):
    """Each frame's top left quarter has its marker colour, and its bottom right corner has noise."""
    random = np.random.default_rng(0)
    with av.open(str(path), "w", options=container_options or {}) as container:
        quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = container.add_stream(codec, rate=rate, options=quiet | (codec_options or {}))
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = *size, pixel_format
        configure(stream)
        if audio_seconds:
            audio_stream = container.add_stream("mp3", rate=44100, layout="mono")
            silence = np.zeros((1, 44100 * audio_seconds), np.int16)
            audio = av.AudioFrame.from_ndarray(silence, format="s16", layout="mono")
            audio.sample_rate, audio.pts, audio.time_base = 44100, 0, Fraction(1, 44100)
            container.mux([*audio_stream.encode(audio), *audio_stream.encode()])
        for index in range(frame_count):
            pixels = create_grey_image(0, *size[::-1])
            pixels[: size[1] // 2, : size[0] // 2] = get_marker_colour(index)
            pixels[-16:, -16:] = random.integers(0, 255, (16, 16, 1))
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame = frame.reformat(format=pixel_format, **conversion or {})
            frame.pts = first_pts + index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def set_codec_attributes(**attributes):
    def configure(stream):
        for name, value in attributes.items():
            setattr(stream.codec_context, name, value)

    return configure


def corrupt_packets(path, packet_indices, start_fraction=0.0):
    """Zero each video packet from `start_fraction` of its length. Packets are indexed in decoding order."""
    with av.open(str(path)) as container:
        packets = [(packet.pos, bytes(packet)) for packet in container.demux(video=0) if packet.size]
    content = bytearray(path.read_bytes())
    for position, packet in map(packets.__getitem__, packet_indices):
        offset = content.index(packet, position)
        start, end = offset + int(start_fraction * len(packet)), offset + len(packet)
        content[start:end] = bytes(end - start)
    path.write_bytes(content)
    return path

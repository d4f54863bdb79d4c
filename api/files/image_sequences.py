"""Frames from images: a directory, an iterable, an animation or a TIFF stack."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from bodyprior.errors import InputError
from bodyprior.files.decoded_frame import DEFAULT_FPS, DecodedFrame
from bodyprior.files.images import ImageFile, ImageSource, convert_image, describe, read_image
from bodyprior.files.names import natural_order
from bodyprior.files.pixel_conversion import BitDepthScaler, RGBImage

_FRAME_FILE_NAME = re.compile(r".*\.(avif|bmp|hei[cf]|jfif|jpe?g|p[gp]m|png|tiff?|webp)", re.I | re.DOTALL)
_ANIMATION_SUFFIXES = (".apng", ".avifs", ".gif")
# Not part of a longer dotted sequence, such as the date 2024.1.15.
_DECIMAL_NUMBER = re.compile(r"(?<!\d)(?<!\d\.)\d+\.(\d+)(?!\.?\d)")


def has_image_suffix(path: Path) -> bool:
    return bool(_FRAME_FILE_NAME.fullmatch(path.name)) or path.suffix.lower() in _ANIMATION_SUFFIXES


def list_image_files(directory: Path) -> list[Path]:
    return sort_numerically(
        path
        for path in directory.iterdir()
        if _FRAME_FILE_NAME.fullmatch(path.name) and path.name[0] != "." and not path.is_dir()
    )


def sort_numerically(paths: Iterable[Path]) -> list[Path]:
    """2.png before 10.png, and 0.15.png before 0.2.png; but cam1.9.png before cam1.10.png."""
    paths = list(paths)
    fractions_by_position = defaultdict(list)
    for path in paths:
        for position, match in enumerate(_DECIMAL_NUMBER.finditer(path.name)):
            fractions_by_position[position].append(match[1])
    widths = {position: _get_padded_width(digits) for position, digits in fractions_by_position.items()}

    def pad_fractions(name: str) -> str:
        for position, match in reversed(list(enumerate(_DECIMAL_NUMBER.finditer(name)))):
            name = name[: match.start(1)] + match[1].ljust(widths[position], "0") + name[match.end(1) :]
        return name

    # Without the suffix, whose dot would put 0.png after 0.5.png.
    return sorted(paths, key=lambda path: (natural_order(Path(pad_fractions(path.stem))), path.name))


def count_frames(path: Path) -> int:
    with ImageFile(path, describe(path, "image")) as file:
        return len(file.list_frame_indices())


def decode_animation(path: Path, scaler: BitDepthScaler) -> Iterator[DecodedFrame]:
    """Frames without a stored duration, such as TIFF pages, last 1 / DEFAULT_FPS."""
    with ImageFile(path, describe(path, "image")) as file:
        elapsed_milliseconds, untimed_frame_count = 0.0, 0
        for index in file.list_frame_indices():
            read = partial(convert_image, file.decode_frame(index), file.name, scaler)
            yield DecodedFrame(elapsed_milliseconds / 1000 + untimed_frame_count / DEFAULT_FPS, read)
            duration = file.get_frame_duration()
            elapsed_milliseconds += duration or 0
            untimed_frame_count += duration is None


def decode_images(images: Iterable[ImageSource], scaler: BitDepthScaler) -> Iterator[DecodedFrame]:
    for index, image in enumerate(images):
        yield DecodedFrame(index / DEFAULT_FPS, partial(_read_single_frame, image, scaler))


def _read_single_frame(image: ImageSource, scaler: BitDepthScaler) -> RGBImage:
    if not isinstance(image, str | os.PathLike):
        return read_image(image, "frame", scaler)
    with ImageFile(image, describe(image, "frame")) as file:
        if len(indices := file.list_frame_indices()) > 1:
            raise InputError(f"{file.name} holds {len(indices)} frames: pass that file itself as the source")
        return convert_image(file.decode_frame(indices[0]), file.name, scaler)


def _get_padded_width(fractions: list[str]) -> int:
    """The width at which decimal fractions compare as integers, or 0 if they are unpadded counters.

    A counter reaches values with a trailing zero, such as 10, and has no leading zero.
    """
    multidigit = [digits for digits in fractions if len(digits) > 1]
    has_leading_zero = any(digits.startswith("0") for digits in multidigit)
    has_trailing_zero = any(digits.endswith("0") for digits in multidigit)
    return 0 if has_trailing_zero and not has_leading_zero else max(map(len, fractions))

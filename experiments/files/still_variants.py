"""One picture saved in many ways. Each function writes a file and returns what a viewer would show."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image

# From the EXIF standard: how a camera lays out the picture that is to be shown, by orientation.
_STORED = {
    1: lambda shown: shown,
    2: np.fliplr,
    3: lambda shown: shown[::-1, ::-1],
    4: np.flipud,
    5: lambda shown: shown.swapaxes(0, 1),
    6: np.rot90,
    7: lambda shown: shown[::-1, ::-1].swapaxes(0, 1),
    8: partial(np.rot90, k=-1),
}


def save_turned(orientation: int, pixels: np.ndarray, path: Path) -> np.ndarray:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(_STORED[orientation](pixels)).save(path, exif=exif.tobytes(), quality=95)
    return pixels


def _in_mode(mode: str, pixels: np.ndarray, path: Path) -> np.ndarray:
    picture = Image.fromarray(pixels).convert(mode, palette=Image.Palette.ADAPTIVE)
    picture.save(path, quality=95)
    return np.asarray(picture.convert("RGB"))


def _sixteen_bits(grey: bool, pixels: np.ndarray, path: Path) -> np.ndarray:
    stored = pixels[..., 1] if grey else pixels[..., ::-1]
    path.write_bytes(cv2.imencode(path.suffix, stored * np.uint16(257))[1].tobytes())
    return pixels[..., [1, 1, 1]] if grey else pixels


def _with_clear_corner(pixels: np.ndarray, path: Path) -> np.ndarray:
    stored, shown = np.dstack([pixels, np.full_like(pixels[..., 0], 255)]), pixels.copy()
    stored[:16, :16], shown[:16, :16] = (255, 0, 0, 0), 255
    Image.fromarray(stored).save(path)
    return shown


def _heic(pixels: np.ndarray, path: Path) -> np.ndarray:
    pillow_heif.register_heif_opener()
    return save_turned(6, pixels, path)


VARIANTS: dict[str, Callable[[np.ndarray, Path], np.ndarray]] = {
    **{f"turned{orientation}.jpg": partial(save_turned, orientation) for orientation in _STORED},
    "turned.tif": partial(save_turned, 6),
    "turned.webp": partial(save_turned, 8),
    "turned.heic": _heic,
    "cmyk.jpg": partial(_in_mode, "CMYK"),
    "grey.png": partial(_in_mode, "L"),
    "grey-alpha.png": partial(_in_mode, "LA"),
    "palette.png": partial(_in_mode, "P"),
    "16-bit.png": partial(_sixteen_bits, False),
    "16-bit-grey.png": partial(_sixteen_bits, True),
    "16-bit-grey.tif": partial(_sixteen_bits, True),
    "alpha.png": _with_clear_corner,
}

"""Conversion of arrays of any numeric dtype and channel count to 8-bit RGB."""

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from bodyprior.errors import InputError

type RGBImage = UInt8[np.ndarray, "height width 3"]

_WHITE_LEVELS = [2**bit_depth - 1 for bit_depth in (8, 10, 12, 14, 16)]


class BitDepthScaler:
    """Scales samples to 8 bits. Cameras store 8 to 14 bits in 16-bit samples and do not record how many.

    The bit depth is the smallest that holds every sample so far. The frames of one source share a scaler, so
    that their brightness does not flicker.
    """

    def __init__(self) -> None:
        self._white_level = 0

    def scale(self, samples: np.ndarray, name: str) -> UInt8[np.ndarray, "..."]:
        if samples.dtype == np.uint8:
            return samples
        if samples.dtype.kind not in "biuf" or not np.isfinite(samples).all():
            raise InputError(f"{name} holds values that are not finite numbers")
        minimum, maximum = float(samples.min()), float(samples.max())
        is_uint16 = samples.dtype.kind == "u" and samples.dtype.itemsize == 2
        # Filtered or resampled arrays overshoot their range, so up to twice the white level is clipped.
        if samples.dtype.kind in "bf" and maximum < 2:
            white_level = 1
        elif maximum < 512 and not is_uint16:
            white_level = 255
        else:
            white_level = self._white_level = max(self._white_level, _infer_white_level(samples, maximum))
        if minimum < -0.25 * white_level or maximum > 2 * white_level:
            raise InputError(
                f"{name} runs from {minimum:.3g} to {maximum:.3g}: scale it to 0 to 1, or 0 to 255"
            )
        scaled = np.multiply(samples, 255 / white_level, dtype=np.float32)
        return np.clip(np.rint(scaled, out=scaled), 0, 255, out=scaled).astype(np.uint8)


def convert_to_rgb(pixels: np.ndarray, name: str, background_level: int, scaler: BitDepthScaler) -> RGBImage:
    """`pixels` has 1, 3 or 4 channels. Alpha is composited over the grey level `background_level`."""
    if pixels.shape[2] != 4:
        colours = scaler.scale(pixels, name)
    else:
        if pixels.dtype.kind == "u":  # alpha may use more bits than the colours
            channels = scaler.scale(pixels[..., :3], name), BitDepthScaler().scale(pixels[..., 3], name)
            foreground = Image.fromarray(np.dstack(channels))
        else:
            foreground = Image.fromarray(scaler.scale(pixels, name))
        background = Image.new("RGBA", foreground.size, (*[background_level] * 3, 255))
        colours = np.asarray(Image.alpha_composite(background, foreground))[..., :3]
    return np.ascontiguousarray(np.broadcast_to(colours, (*colours.shape[:2], 3)))


def _infer_white_level(samples: np.ndarray, maximum: float) -> int:
    white_level = next((level for level in _WHITE_LEVELS if maximum <= level), _WHITE_LEVELS[-1])
    # Multiples of 257 are 8-bit values scaled to the full 16-bit range: the image is dark.
    if 255 < white_level < _WHITE_LEVELS[-1] and not (samples % 257).any():
        return _WHITE_LEVELS[-1]
    return white_level

"""What the frame decoders yield and raise."""

from collections.abc import Callable
from typing import Any, NamedTuple

from bodyprior.errors import InputError
from bodyprior.files.pixel_conversion import RGBImage

DEFAULT_FPS = 30.0


class DecodedFrame(NamedTuple):
    time: float
    """Seconds from the first frame."""
    read: Callable[[], RGBImage]
    """Converts to RGB, so that a skipped frame does not pay for it."""
    is_corrupt: bool = False


class BrokenVideoError(InputError):
    """A video is truncated or cannot be read further. Every frame before that point has been yielded."""

    result: Any = None
    """The result of `track` for those frames."""

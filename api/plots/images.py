"""An input image as the background of a plot."""

import cv2
import numpy as np
from jaxtyping import UInt8
from matplotlib.axes import Axes


def draw_image(axes: Axes, image: UInt8[np.ndarray, "height width 3"], max_side: int) -> None:
    """Downscaled to at most `max_side` pixels a side, in the coordinates of the full-size image."""
    height, width = image.shape[:2]
    scale = min(1, max_side / max(height, width))
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    axes.imshow(resized, extent=(-0.5, width - 0.5, height - 0.5, -0.5), zorder=0)

"""The posterior predictive silhouette, against the picture."""

import cv2
import numpy as np
from jaxtyping import Float
from matplotlib.figure import Figure

from bodyprior.analysis.frames import one_frame, refuse_whole_body_track
from bodyprior.cues.subtraction import foreground_probability
from bodyprior.errors import InputError
from bodyprior.files.images import ImageSource, read_image, read_mask
from bodyprior.models.shape.fill import fill_outlines
from bodyprior.plots.bodies import Outlines, frame_around, outlines_of, spread_over
from bodyprior.result import Result

_DRAWS, _SIDE = 100, 480


def plot_predictive(
    result: Result,
    image: ImageSource,
    *,
    background: ImageSource | None = None,
    mask: ImageSource | None = None,
    frame: int = 0,
) -> Figure:
    """Where the draws put the person, over the picture; for a track, that of one `frame`.

    With a `background` or a `mask`, a third panel shows the foreground that the draws miss or invent.
    """
    refuse_whole_body_track(result)
    pixels, outlines = (
        read_image(image),
        outlines_of(spread_over(one_frame(result, frame).children["posterior"], _DRAWS)),
    )
    height, width = pixels.shape[:2]
    zoom = min(1, _SIDE / max(height, width))
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)

    def shrunk(picture: np.ndarray) -> np.ndarray:
        if picture.shape[:2] != (height, width):
            raise InputError("the background or mask must be of the image's size")
        return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)

    predicted, seen = coverage((outlines + 0.5) * zoom - 0.5, size), None
    if mask is not None:
        seen = shrunk(read_mask(mask).astype(np.float32))
    elif background is not None:
        seen = foreground_probability(shrunk(pixels), shrunk(read_image(background, "background")))

    panels = 2 if seen is None else 3
    figure = Figure(figsize=(3.1 * panels, 4.2), layout="constrained")
    picture, *maps = figure.subplots(1, panels)
    extent = (-0.5, width - 0.5, height - 0.5, -0.5)
    picture.contour(
        predicted,
        [0.05, 0.5, 0.95],
        colors="white",
        linewidths=[0.6, 1.5, 0.6],
        extent=extent,
        origin="upper",
    )
    frame_around(picture, outlines, pixels)
    picture.set_title("Covered by 5%, 50% and 95% of draws", fontsize=9)
    shown = [("Predicted foreground", predicted, "Greys", 0)]
    shown += [] if seen is None else [("Seen less predicted: red is missed", seen - predicted, "RdBu_r", -1)]
    for axes, (title, values, colours, least) in zip(maps, shown, strict=True):
        figure.colorbar(axes.imshow(values, colours, vmin=least, vmax=1, extent=extent), shrink=0.5)
        frame_around(axes, outlines)
        axes.set_title(title, fontsize=9)
    return figure


def coverage(outlines: Outlines, size: tuple[int, int]) -> Float[np.ndarray, "height width"]:
    """The share of the bodies that cover each pixel."""
    return sum((fill_outlines(body, size) for body in outlines), np.zeros(size[::-1])) / len(outlines)

"""A fitted body over its picture."""

import numpy as np
from jaxtyping import UInt8
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bodyprior.body_estimates import some
from bodyprior.fit_result import FitResult
from bodyprior.models.shape.topology import PART_NAMES
from bodyprior.plots.colours import SIDE_COLOURS
from bodyprior.plots.images import draw_image

FAINT_DRAWS = 20
_MOST_SHOWN = 1600  # pixels along the picture's longer side
_COLOURS = [SIDE_COLOURS.get(name.partition("_")[0], "#f5f5f5") for name in PART_NAMES]


def plot_overlay(result: FitResult, image: UInt8[np.ndarray, "height width 3"]) -> Figure:
    """The best contours, faint draws, and a compass of the viewpoint's probabilities."""
    height, width = image.shape[:2]
    inches = 6.4 * np.clip(width / height, 0.45, 1.8)
    figure = Figure(figsize=(inches + 2.8, 6.4), dpi=130, layout="constrained")
    grid = figure.add_gridspec(1, 2, width_ratios=(inches, 2.8))
    axes = figure.add_subplot(grid[0])
    draw_body(axes, result, image)
    if not result.found:
        axes.set_title("Nobody found")
        return figure
    _draw_compass(figure.add_subplot(grid[1], projection="polar"), result.viewpoint)
    for side, colour in SIDE_COLOURS.items():
        axes.plot([], [], color=colour, label=f"their {side}")
    figure.legend(loc="lower right", frameon=False)
    return figure


def draw_body(axes: Axes, result: FitResult, image: UInt8[np.ndarray, "height width 3"]) -> None:
    draw_image(axes, image, _MOST_SHOWN)
    axes.set_axis_off()
    axes.autoscale(False)
    if not result.found:
        return
    faint = np.concatenate(some(result.draws("contours"), FAINT_DRAWS))
    axes.add_collection(PolyCollection(list(faint), fc="none", ec=_COLOURS, lw=0.6, alpha=0.22))
    axes.add_collection(PolyCollection(list(result.contours), fc="none", ec=_COLOURS, lw=1.5))
    axes.scatter(
        result.keypoints[5:, 0],
        result.keypoints[5:, 1],
        s=12,
        c="white",
        edgecolors="black",
        linewidths=0.6,
        zorder=3,
    )
    for x, y, box_width, box_height in result.others:
        axes.add_patch(Rectangle((x, y), box_width, box_height, fc="none", ec="white", ls="--"))


def _draw_compass(axes: Axes, probabilities: np.ndarray) -> None:
    """Seen from above, with the camera at the bottom."""
    angles = np.linspace(0, 2 * np.pi, len(probabilities), endpoint=False) - np.pi / 2
    axes.bar(angles, probabilities, width=0.9 * 2 * np.pi / len(angles), color="#3b6fb6")
    labels = [f"{360 * view / len(angles):.0f}°\n{chance:.2f}" for view, chance in enumerate(probabilities)]
    axes.set_xticks(angles % (2 * np.pi), labels, fontsize=8)
    axes.set_yticks([0.5, 1], ["", ""])
    axes.set(xlim=(0, 2 * np.pi), ylim=(0, 1), xlabel="camera")
    axes.set_title("Facing, seen from above", fontsize=10, pad=22)

"""Joint angles over time, with their credible bands."""

import numpy as np
from matplotlib.figure import Figure

from bodyprior.angles import joint_angles
from bodyprior.models.keypoints import SIDES
from bodyprior.plots.colours import COLOURS
from bodyprior.track_result import TrackResult

_MOST_PLOTTED = 2000  # frames, which is more than the figure has pixels for


def plot_angles(result: TrackResult) -> Figure:
    """Each angle's median, and its central 50% and 90%. Frames with nobody are gaps."""
    result = result.part(slice(None, None, -(-len(result.time) // _MOST_PLOTTED)))
    angles = joint_angles(result)
    panels: dict[str, dict[str, str]] = {}
    for name in map(str, angles):
        side, _, joint = name.partition("_")
        side, joint = (side, joint) if side in SIDES else ("trunk", name)
        panels.setdefault(joint.removesuffix("_in_image").removesuffix("_3d"), {})[side] = name
    figure = Figure(figsize=(9, 1.5 * len(panels)), layout="constrained")
    for axes, (title, sites) in zip(figure.subplots(len(panels), sharex=True), panels.items(), strict=True):
        for part, site in sites.items():
            draws = angles[site].values.reshape(-1, len(result.time))
            levels = np.quantile(draws, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
            colour = tuple(0.8 * channel / 255 for channel in COLOURS[part])
            # A band needs two times to have any width.
            band = axes.fill_between if len(result.time) > 1 else axes.vlines
            for low, high in ((0, 4), (1, 3)):
                band(
                    result.time,
                    levels[low],
                    levels[high],
                    color=colour,
                    alpha=0.2,
                    lw=8 * (len(result.time) == 1),
                )
            axes.plot(result.time, levels[2], ".-", color=colour, markersize=2, label=part)
        axes.set_ylabel(title.replace("_", "\n"))
    figure.axes[-1].legend(ncols=2, loc="upper right")
    figure.axes[0].set_title(f"Joint angles ({angles.attrs['space']}) in degrees: median, 50% and 90% bands")
    figure.axes[-1].set_xlabel("seconds")
    return figure

"""A fit as a mixture over viewpoints."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from bodyprior.errors import InputError
from bodyprior.files.images import ImageSource, read_image
from bodyprior.fit_result import FitResult
from bodyprior.inference.grower.schedule import GROWTH
from bodyprior.plots.bodies import draw_outlines, frame_around

_DRAWS_SHOWN = 12


def plot_mixture(result: FitResult, image: ImageSource | None = None) -> Figure:
    """Each viewpoint's bodies, its probability, and its share of the particles as the body grew."""
    if not isinstance(result, FitResult) or not result.found:
        raise InputError("the mixture is that of a whole body which `fit` found")
    pixels = None if image is None else read_image(image)
    contours, drawn = result.draws("contours"), result.draws("viewpoint")
    shares = result.datatree["smc_stats"].dataset["particle_share"]
    labels = [f"{degrees:.0f}°" for degrees in shares["view"].values]
    colours = colormaps["tab10"](np.arange(len(labels)) % 10)

    figure = Figure(figsize=(10, 5.6), layout="constrained")
    top, bottom = figure.subfigures(2, squeeze=False, height_ratios=(2, 3)).flat
    for view, axes in enumerate(top.subplots(1, len(labels))):
        own = contours[drawn == view]
        frame_around(axes, contours, pixels if len(own) else None)
        if len(own):
            draw_outlines(axes, own[:: -(-len(own) // _DRAWS_SHOWN)], lw=0.6, alpha=0.6)
        axes.set_title(f"{labels[view]}: {result.viewpoint[view]:.2f}", fontsize=9, color=colours[view])

    chances, growth = bottom.subplots(1, 2, width_ratios=(2, 3))
    chances.bar(labels, result.viewpoint, color=colours)
    runs = np.eye(len(labels))[result.datatree["posterior"].dataset["viewpoint"].values].mean(axis=1)
    chances.plot(runs.T, "k_", markersize=7)
    chances.set(ylim=(0, 1.08), ylabel="probability", xlabel="viewpoint; a dash is one run")
    chances.tick_params(labelsize=8)
    growth.stackplot(shares["stage"].values, shares.mean("chain").values.T, colors=colours)
    growth.set_xticks(
        range(len(GROWTH)), [name.replace("_", " ") for name in GROWTH], rotation=90, fontsize=8
    )
    growth.set(ylabel="share of the particles", xlabel="part grown; then the whole body settles")
    growth.margins(0)
    return figure

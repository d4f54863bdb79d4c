"""What a report says of a fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bodyprior.angles import angle_intervals
from bodyprior.errors import InputError
from bodyprior.files.images import ImageSource, read_image
from bodyprior.fit_result import FitResult
from bodyprior.fit_summary import describe_modes, diagnostics
from bodyprior.intervals import intervals
from bodyprior.plots.bodies import draw_outlines, frame_around, label_sides
from bodyprior.plots.fit_overlay import plot_overlay
from bodyprior.plots.mixture import plot_mixture
from bodyprior.report import markup

_DRAWS_SHOWN = 10


def glance(result: FitResult) -> Iterator[str]:
    yield _verdict(result)
    if result.found:
        yield from _modes(result, None)
        yield _angles(result)


def sections(result: FitResult, image: ImageSource | None) -> Iterator[str]:
    pixels = None if image is None else read_image(image)
    if pixels is not None and pixels.shape[:2] != result.mask.shape:
        raise InputError("the image is not of the size that was fitted: is it the same one?")
    yield _verdict(result)
    backdrop = np.full((*result.mask.shape, 3), 90, np.uint8) if pixels is None else pixels
    overlay = plot_overlay(result, backdrop)
    yield markup.picture(overlay, "The best body, faint draws and the viewpoint", "jpeg")
    if not result.found:
        return
    yield markup.heading("Modes")
    yield markup.paragraph("Each is a distinct explanation of the picture. An average of them would be none.")
    yield from _modes(result, pixels)
    yield markup.heading("Viewpoints")
    yield markup.paragraph("0° faces the camera, and 90° the right of the picture.")
    yield markup.picture(plot_mixture(result, pixels), "Each viewpoint's bodies and probability", "jpeg")
    yield markup.heading("Intervals")
    yield markup.paragraph(
        "Each holds 90% of the draws, over all modes. Angles are degrees of flexion in the picture's plane, "
        "which are the anatomical ones only for a person seen from the side."
    )
    yield _angles(result)
    yield markup.paragraph("Points are in pixels, from the top left. Sides are the person's own.")
    yield _points(result)
    yield markup.heading("Diagnostics")
    yield markup.bullets(diagnostics(result))
    yield markup.paragraph(
        "The sampler is run several times, independently. R-hat compares those runs: 1 is full agreement. "
        "Agreement says that the computation can be trusted, and not that the model suits this person."
    )


def _verdict(result: FitResult) -> str:
    if not result.found:
        return markup.verdict("Nobody was found.", False)
    return markup.verdict(f"A person was found. {diagnostics(result)[0]}", result.converged)


def _modes(result: FitResult, pixels: np.ndarray | None) -> Iterator[str]:
    contours, count = result.draws("contours"), len(result.modes)
    figure = Figure(figsize=(max(1.7 * count, 3.4), 3.1), layout="constrained")
    for number, mode in enumerate(result.modes, 1):
        axes, own = figure.add_subplot(1, count, number), contours[mode.members.ravel()]
        draw_outlines(axes, own[:: -(-len(own) // _DRAWS_SHOWN)], lw=0.5, alpha=0.25)
        draw_outlines(axes, mode.contours[None], lw=1.3)
        frame_around(axes, contours, pixels)
        axes.set_title(f"{mode.probability:.0%}", fontsize=10)
    label_sides(figure)
    yield markup.picture(figure, "Each mode's body", "jpeg")
    yield markup.bullets(describe_modes(result))


def _angles(result: FitResult) -> str:
    rows = angle_intervals(result).to_dataframe()
    rows = rows.rename(index=lambda name: name.removesuffix("_flexion_in_image"))
    columns = {"degrees": rows["estimate"], "90% interval": _spans(rows), "second answer": rows["other_mode"]}
    return markup.table(pd.DataFrame(columns))


def _points(result: FitResult) -> str:
    tree = result.datatree
    columns: dict[str, pd.Series] = {}
    spans = intervals(tree["posterior"].dataset["keypoints"], estimate=tree["estimate"].dataset["keypoints"])
    for axis in "xy":
        rows = spans.sel(space=axis).to_dataframe()
        columns |= {axis: rows["estimate"], f"90% of {axis}": _spans(rows)}
    for name in ("in_frame", "visible"):
        columns[name.replace("_", " ")] = tree["estimate"].dataset[name].to_series().map("{:.0%}".format)
    return markup.table(pd.DataFrame(columns))


def _spans(rows: pd.DataFrame) -> pd.Series:
    return rows.apply(lambda row: f"{round(row['lower'])} to {round(row['upper'])}", axis=1)

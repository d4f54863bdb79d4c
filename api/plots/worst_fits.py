"""The labelled people whom the model fits worst, which is where labels are most often wrong."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

import numpy as np
from matplotlib.figure import Figure

from bodyprior.errors import InputError
from bodyprior.files.images import read_image
from bodyprior.files.labels import LabelledPerson
from bodyprior.models.shape.estimation import Contours
from bodyprior.models.shape.fill import fill_outlines
from bodyprior.models.shape.topology import POINTS
from bodyprior.plots.bodies import draw_outlines, frame_around, label_sides

SHOWN, _COLUMNS = 12, 6


def misfit(person: LabelledPerson, fit: Contours) -> tuple[float, str]:
    """What the overlap lacks plus the worst point's error in heights; and both in words."""
    total, words = 0.0, []
    if (mask := person.mask()) is not None:
        filled = fill_outlines(np.moveaxis(fit.outline[0], 0, -1), person.size)
        overlap = (filled & mask).sum() / (filled | mask).sum()
        total, words = 1 - overlap, [f"overlap {overlap:.2f}"]
    if person.points is not None:
        distances = np.linalg.norm(fit.points - person.points[:, :2].T, axis=1).mean(axis=0)
        gaps = distances * person.points[:, 2] / fit.size.mean()
        total += gaps.max()
        words.append(f"{POINTS[gaps.argmax()].replace('_', ' ')} {gaps.max():.0%} off")
    return float(total), "\n".join(words)


def plot_worst_fits(people: Sequence[LabelledPerson], fits: Sequence[Contours]) -> Figure:
    """The worst first. Labels are white, and a red line joins each point to where the fit put it."""
    scores = [misfit(person, fit) for person, fit in zip(people, fits, strict=True)]
    worst = np.argsort([-total for total, _ in scores])[:SHOWN]
    rows = -(-len(worst) // _COLUMNS)
    figure = Figure(figsize=(2.1 * _COLUMNS, 3.8 * rows + 0.4), layout="constrained")
    for place, number in enumerate(worst, 1):
        axes, person, fit = figure.add_subplot(rows, _COLUMNS, place), people[number], fits[number]
        outlines, shown = np.moveaxis(fit.outline[:1], 1, -1), []
        if (mask := person.mask()) is not None:
            axes.contour(mask, [0.5], colors="white", linewidths=1.2)
            shown.append(np.argwhere(mask)[:, ::-1])
        draw_outlines(axes, outlines, lw=0.9)
        if person.points is not None:
            labelled = person.points[:, 2] > 0
            shown.append(points := person.points[labelled, :2])
            axes.plot(*np.stack([points.T, fit.points[0][:, labelled]], axis=1), color="red", lw=1.2)
            axes.scatter(
                points[:, 0], points[:, 1], s=10, c="white", edgecolors="black", linewidths=0.5, zorder=3
            )
        corners = [
            bound(own.reshape(-1, 2), axis=0) for own in (outlines, *shown) for bound in (np.min, np.max)
        ]
        frame_around(axes, np.array(corners), _picture(person))
        name = PurePosixPath(person.name).name[-28:]
        axes.set_title(f"{name}\n{scores[number][1]}", fontsize=8, parse_math=False)
    label_sides(figure)
    return figure


def _picture(person: LabelledPerson) -> np.ndarray:
    """Grey where it cannot be had, or is not the one that was labelled."""
    with suppress(InputError):
        if person.image and (pixels := read_image(person.image)).shape[1::-1] == person.size:
            return pixels
    return np.full((*person.size[::-1], 3), 90, np.uint8)

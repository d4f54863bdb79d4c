"""Draws of either model, as outlines of their parts."""

from typing import Any

import jax
import numpy as np
import xarray as xr
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bodyprior.models.keypoints import SIDES
from bodyprior.models.shape.parameters import shipped_parameters
from bodyprior.models.shape.topology import PART_NAMES, PARTS, POINTS, viewpoint_degrees
from bodyprior.models.upper_body.body import build_body
from bodyprior.models.upper_body.support import segments
from bodyprior.plots.colours import SIDE_COLOURS
from bodyprior.plots.images import draw_image

Outlines = Float[np.ndarray, "draw part landmark 2"]
_MIDDLE_COLOUR = "#b0b0b0"
_UPPER_SIDES = ("", "", *SIDES * 3)
_ARC = np.linspace(-np.pi / 2, np.pi / 2, 7)
_MOST_SHOWN = 1200  # pixels along a picture's longer side


def _bones() -> Float[np.ndarray, "part 2 point"]:
    """Weights on the points that give each part's two ends. The pelvis lies across, and a hand is a dot."""
    ends = {"chest": ("shoulder", "hip"), "head": ("shoulder", "ear"), "pelvis": ("left_hip", "right_hip")}
    for part in PARTS:
        next_joints = [other.joint for other in PARTS if other.parent == part.name]
        end = next_joints[0] if next_joints else part.joint.replace("ankle", "toe")
        ends.setdefault(part.name, (part.joint, end))
    marks = np.array([[np.char.endswith(POINTS, end) for end in ends[name]] for name in PART_NAMES])
    return marks / marks.sum(axis=-1, keepdims=True)


_BONES = _bones()


def spread_over(draws: xr.Dataset | xr.DataTree, most: int) -> xr.Dataset:
    """At most this many draws, from all chains evenly, along an axis `sample`."""
    draws = draws.to_dataset() if isinstance(draws, xr.DataTree) else draws
    count = draws.sizes["chain"] * draws.sizes["draw"]
    chain, draw = np.divmod(np.linspace(0, count - 1, min(most, count)).astype(int), draws.sizes["draw"])
    return draws.isel(chain=xr.DataArray(chain, dims="sample"), draw=xr.DataArray(draw, dims="sample"))


def outlines_of(samples: xr.Dataset) -> Outlines:
    """A whole body's contours, or its bones if a track kept none; the upper body's cylinders as seen."""
    if "contours" in samples:
        return samples["contours"].values
    if "feet" in samples:
        return _BONES @ np.concatenate([samples["keypoints"], samples["feet"]], axis=1)[:, None]
    pose = {str(name): own.values for name, own in samples.items() if own.ndim == 1}
    start, end, radius = (np.transpose(own) for own in _cylinders(pose))
    start, end = (own[..., 0] + 1j * own[..., 1] for own in (start, end))
    arc = radius[..., None] * np.exp(1j * (np.angle(end - start)[..., None] + _ARC))
    ring = np.concatenate([end[..., None] + arc, start[..., None] - arc], axis=-1)
    return np.stack([ring.real, ring.imag], axis=-1)


_cylinders = jax.jit(lambda pose: segments(build_body(pose)))


def label_sides(figure: Figure) -> None:
    lines = [Line2D([], [], color=own, label=f"their {side}") for side, own in SIDE_COLOURS.items()]
    figure.legend(handles=lines, loc="outside lower center", ncols=2, frameon=False, fontsize=9)


def draw_outlines(axes: Axes, outlines: Outlines, fill: float = 0.0, **style: Any) -> None:
    """Coloured by side. `fill` is the opacity inside."""
    whole = outlines.shape[1] == len(PART_NAMES)
    sides = [name.partition("_")[0] for name in PART_NAMES] if whole else _UPPER_SIDES
    colours = [SIDE_COLOURS.get(side, _MIDDLE_COLOUR) for side in sides]
    faces = [(colour, fill) for colour in colours] if fill else "none"
    axes.add_collection(PolyCollection(list(np.concatenate(outlines)), fc=faces, ec=colours, **style))


def frame_around(
    axes: Axes, outlines: Outlines, image: np.ndarray | None = None, aspect: float = 0.7
) -> None:
    """Show the bodies, over the image if there is one, in a window this many times as wide as high."""
    if image is not None:
        draw_image(axes, image, _MOST_SHOWN)
    low, high = np.quantile(outlines.reshape(-1, 2), [0.002, 0.998], axis=0)
    (x, y), half = (low + high) / 2, 0.56 * max((high - low) / (aspect, 1))
    axes.set(xlim=(x - half * aspect, x + half * aspect), ylim=(y + half, y - half), aspect="equal")
    axes.set_axis_off()


def plot_bodies(draws: xr.Dataset | xr.DataTree, count: int = 16, columns: int = 8) -> Figure:
    """Bodies from `draw_prior`, or from a posterior at one time, each at a scale of its own."""
    samples = spread_over(draws, count)
    outlines, columns = outlines_of(samples), min(columns, samples.sizes["sample"])
    rows = -(-len(outlines) // columns)
    figure = Figure(figsize=(1.15 * columns, 1.75 * rows + 0.25), layout="constrained")
    for number, body in enumerate(outlines):
        axes = figure.add_subplot(rows, columns, number + 1)
        draw_outlines(axes, body[None], fill=0.35, lw=0.7)
        frame_around(axes, body[None])
        if "viewpoint" in samples:
            degrees = viewpoint_degrees(shipped_parameters().viewpoints)[int(samples["viewpoint"][number])]
            axes.set_title(f"{degrees:.0f}°", fontsize=8)
    label_sides(figure)
    return figure

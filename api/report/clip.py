"""What a report says of a track."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bodyprior.analysis.frames import one_frame
from bodyprior.angles import angle_intervals
from bodyprior.body_estimates import some
from bodyprior.errors import InputError
from bodyprior.files.video import VideoSource, list_frames
from bodyprior.plots.bodies import draw_outlines, frame_around, label_sides, outlines_of, spread_over
from bodyprior.plots.track_angles import plot_angles
from bodyprior.report import markup
from bodyprior.track_result import TrackResult

_FRAMES_SHOWN, _DRAWS_SHOWN = 5, 12


def glance(result: TrackResult, source: VideoSource | None = None) -> Iterator[str]:
    found = result.found
    if not found.any():
        yield markup.verdict("Nobody was found.", False)
        return
    agreed = int(result.datatree["estimate"].dataset["converged"].values[found].sum())
    share = "all" if result.converged else f"only {agreed}" if agreed else "none"
    agreement = f"The independent runs agree in {share} of them."
    text = f"A person was found in {found.sum()} of {len(found)} frames. {agreement}"
    yield markup.verdict(text, result.converged)
    yield markup.picture(_plot_frames(result, source), "Draws of the body in a few frames", "jpeg")


def sections(result: TrackResult, source: VideoSource | None) -> Iterator[str]:
    yield from glance(result, source)
    if not result.found.any():
        return
    angles = angle_intervals(result).isel(time=result.found)
    yield markup.heading("Intervals")
    yield markup.paragraph(
        f"Angles are in degrees, in {'the image plane' if result.model == 'whole' else '3D'}. The table "
        "gives the lowest and highest estimate over the frames, and how wide a 90% interval usually is."
    )
    yield markup.picture(plot_angles(result), "Joint angles over time, with their intervals")
    columns = {
        "lowest": angles["estimate"].min("time"),
        "highest": angles["estimate"].max("time"),
        "usual width": (angles["upper"] - angles["lower"]).median("time"),
    }
    rows = pd.DataFrame({name: own.to_series() for name, own in columns.items()})
    yield markup.table(rows.rename(index=_in_words))
    yield markup.heading("Modes")
    split = angles["other_mode"].notnull().sum("time").to_series()
    yield markup.paragraph(
        "One camera often cannot tell near from far, or left from right, so an angle may have two answers. "
        + ("These have, and should not be averaged there:" if split.any() else "None has here.")
    )
    yield markup.bullets(
        f"{_in_words(name)}, in {count} of {angles.sizes['time']} frames"
        for name, count in split[split > 0].items()
    )
    yield markup.heading("Diagnostics")
    yield markup.bullets(_diagnostics(result))


def _diagnostics(result: TrackResult) -> Iterator[str]:
    statistics = result.datatree["filter_stats"].to_dataset()
    yield f"The sampler was run {statistics.sizes['chain']} times, independently, to compare the runs."
    if not result.converged:
        unsettled = result.time[result.found & ~result.datatree["estimate"].dataset["converged"].values]
        yield (
            f"They disagree in {len(unsettled)} frames, the first at {unsettled[0]:.2f} s and the last at "
            f"{unsettled[-1]:.2f} s. Intervals there are rough. Raise samples, or rule out what you know to "
            "be wrong with a prior."
        )
    if "cut_probability" in statistics:
        later = statistics["cut_probability"].mean("chain").values[result.found][1:] > 0.5
        if later.any():
            times = ", ".join(f"{time:.2f}" for time in result.time[result.found][1:][later][:10])
            yield f"The track started afresh, as after a cut, at {times} s. It may have changed person there."
    if broken := result.datatree.attrs.get("broken"):
        yield f"The video ended early: {broken}"
    yield "Agreement says that the computation can be trusted, and not that the model suits this person."


def _in_words(angle: str) -> str:
    return angle.removesuffix("_3d").removesuffix("_in_image").replace("_", " ")


def _plot_frames(result: TrackResult, source: VideoSource | None) -> Figure:
    rows = some(np.flatnonzero(result.found), _FRAMES_SHOWN)
    numbers, pictures = result.frame[rows], {}
    if source is not None:
        listed = islice(list_frames(source), numbers[-1] + 1)
        pictures = {frame.number: frame.read() for frame in listed if frame.number in numbers}
        if len(pictures) < len(numbers):
            raise InputError("the source has fewer frames than the track: is it what was tracked?")
    figure = Figure(figsize=(max(2 * len(rows), 4), 2.8 if len(rows) > 1 else 5), layout="constrained")
    for row, number, axes in zip(rows, numbers, figure.subplots(1, len(rows), squeeze=False)[0], strict=True):
        outlines = outlines_of(spread_over(one_frame(result, row).children["posterior"], _DRAWS_SHOWN))
        draw_outlines(axes, outlines, lw=0.6, alpha=0.5)
        frame_around(axes, outlines, pictures.get(number), aspect=0.85)
        axes.set_title(f"{result.time[row]:.2f} s", fontsize=9)
    label_sides(figure)
    return figure

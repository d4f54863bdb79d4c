"""The shape paper's figure 4: one pose at 19 angles, interpolated between five views. It needs no data.

The paper interpolates labels from synchronised cameras. Here the five views are the prior's middling body in
mid-stride. As a check, each inner view is also interpolated from its two neighbours.
"""

import argparse

import jax
import numpy as np
from matplotlib.figure import Figure
from scipy.interpolate import make_interp_spline

from bodyprior.models.shape.geometry import POSE_SITES, POSE_SIZE
from bodyprior.models.shape.model import shape_model
from bodyprior.models.site_groups import SiteGroups
from bodyprior.plots.bodies import draw_outlines, frame_around, label_sides
from experiments.arguments import add_output_options

KNOWN, VIRTUAL = np.linspace(0, 180, 5), np.linspace(0, 180, 19)
STRIDE = {"hip": (25, -18), "knee": (8, 30), "shoulder": (-20, 20), "elbow": (10, 35)}
"""Left and right, in degrees, as seen from the side."""


def views() -> np.ndarray:
    """(view, part, landmark, 2), as fractions of the size."""
    groups = SiteGroups(shape_model, {"viewpoint": 0}, POSE_SITES)
    rows = []
    for azimuth in np.radians(KNOWN):
        chosen = {"position_x": 0, "position_y": 0, "size": 100, "trunk_angle": 0}
        for joint, angles in STRIDE.items():
            left, right = np.sin(azimuth) * np.array(angles) + 8 * np.cos(azimuth) ** 2 * (
                joint == "shoulder"
            )
            chosen |= {f"left_{joint}_angle": left, f"right_{joint}_angle": right}
        rows.append(np.array([chosen.get(site.name, 1) for site in groups.sites], "f4")[groups.site_of])

    def outline(viewpoint: jax.Array, values: jax.Array) -> jax.Array:
        discrete, kept = {"viewpoint": viewpoint}, np.isin(POSE_SITES, list(chosen))
        values = groups.redraw(values, kept, np.zeros(POSE_SIZE, "f4"), discrete)
        return groups.run(values, discrete).deterministic["contours"] / 100

    return np.asarray(jax.jit(jax.vmap(outline))(np.arange(len(KNOWN)), np.array(rows)))


def main(arguments: list[str] | None = None) -> None:
    given = add_output_options(argparse.ArgumentParser(description=__doc__)).parse_args(arguments)
    known = views()
    gaps = np.linalg.norm((known[:-2] + known[2:]) / 2 - known[1:-1], axis=-1).mean(axis=(1, 2))
    for degrees, gap in zip(KNOWN[1:-1], gaps, strict=True):
        print(f"{degrees:.0f}° from its neighbours: landmarks are {gap:.3f} of the size off")

    figure = Figure(figsize=(9, 4.2), layout="constrained")
    for number, body in enumerate(make_interp_spline(KNOWN, known, k=1)(VIRTUAL)):
        axes = figure.add_subplot(2, 10, number + 1, title=f"{VIRTUAL[number]:.0f}°")
        draw_outlines(axes, body[None], fill=0.35, lw=0.7)
        frame_around(axes, known, aspect=0.52)
    label_sides(figure)
    given.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(given.out / "virtual-contours.png")


if __name__ == "__main__":
    main()

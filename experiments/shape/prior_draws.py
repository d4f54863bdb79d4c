"""The shape paper's figure 2: draws from the prior, a column for each basic viewpoint. It needs no data."""

import argparse

import arviz_stats
import numpy as np
import numpyro.distributions as dist
from matplotlib.figure import Figure

from bodyprior.analysis import draw_prior
from bodyprior.plots.bodies import draw_outlines, frame_around, label_sides
from experiments.arguments import add_output_options

VIEWS, ROWS = 5, 3
ALIGNED = {"position_x": 0.0, "position_y": 0.0, "size": 100.0, "trunk_angle": 0.0}
SUMMARISED = ["left_hip_angle", "left_knee_angle", "left_shoulder_angle", "left_elbow_angle", "chest_width"]


def main(arguments: list[str] | None = None) -> None:
    given = add_output_options(argparse.ArgumentParser(description=__doc__)).parse_args(arguments)
    priors = {name: dist.Normal(value, 0.01) for name, value in ALIGNED.items()}
    draws = draw_prior(priors=priors, draws=200 if given.tiny else 4000)
    print(arviz_stats.summary(draws[SUMMARISED], kind="stats"))

    figure = Figure(figsize=(7, 5.6), layout="constrained")
    for view, column in enumerate(figure.subplots(ROWS, VIEWS).T):
        bodies = draws["contours"].values[draws["viewpoint"].values == view][:ROWS]
        for axes, body in zip(column, bodies, strict=True):
            draw_outlines(axes, body[None], fill=0.35, lw=0.7)
            frame_around(axes, np.array([[-30, -35], [30, 85]]), aspect=0.8)
        column[0].set_title(f"{45 * view}°")
    label_sides(figure)
    given.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(given.out / "prior-draws.png")


if __name__ == "__main__":
    main()

"""The tracking paper's figure 4: the stages on one frame, of a person drawn from the prior.

Writes stages.png.

python -m experiments.upper_body.stages
"""

import argparse

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bodyprior.cues.upper_body import face_follower, paper
from bodyprior.cues.upper_body.window import SIZE as WINDOW_SIZE
from bodyprior.inference.tracker.frames import pose_body
from bodyprior.observing import Observer
from experiments.arguments import add_output_options
from experiments.upper_body.people import SIZE, simulated
from experiments.upper_body.sampling import BATCH, moved, propose, sampler_for, summarise
from experiments.upper_body.tables import worst_r_hat


def draw_arms(axes: Axes, points: np.ndarray, **style: object) -> None:
    """`points` are (..., shoulder elbow wrist and side, 2)."""
    for own in points.reshape(-1, 6, 2):
        axes.plot(*own[[4, 2, 0, 1, 3, 5]].T, **style)


def main(arguments: list[str] | None = None) -> None:
    given = add_output_options(argparse.ArgumentParser(description=__doc__)).parse_args(arguments)
    _, image, box = next(simulated(1, clutter=15))
    parameters, sampler = paper.shipped_parameters(), sampler_for(SIZE, "paper", still=not given.tiny)
    sighting = face_follower.follow(face_follower.Following(), image, 0, parameters.face_weights, box)[1]
    evidence = paper.gather_evidence(image, sighting, parameters)
    observation = Observer("paper", box)(image, 0, None).observation
    proposed = propose(sampler, observation, BATCH, 0)
    body = pose_body(sampler.model, observation.spreads, proposed.scores).body
    arms = np.concatenate([body.trunk.shoulders, body.elbows, body.wrists], axis=1)[:2].T
    order = np.argsort(-proposed.log_likelihood)
    draws = summarise(sampler, moved(sampler, observation, 0)).draws["keypoints"]

    figure = Figure(figsize=(10, 5.4), layout="constrained")
    face, skin, edges, better, worse, posterior = panels = figure.subplots(2, 3).ravel()
    (left, top), side = evidence.window.corner, evidence.window.step * (WINDOW_SIZE - 1)
    for axes in (face, posterior):
        axes.imshow(image)
    for axes in (skin, edges, better, worse):
        shown = evidence.skin.head if axes is skin else evidence.edges[2]
        axes.imshow(shown, cmap="gray", extent=(left, left + side, top + side, top))
    x, y, half = sighting.square
    face.add_patch(Rectangle((x - half, y - half), 2 * half, 2 * half, fill=False, color="red"))
    face.set_title("The face's square")
    weights = evidence.blobs.weights[0]
    skin.scatter(*evidence.blobs.centres, s=200 * weights / weights.max(), facecolor="none", edgecolor="red")
    skin.set_title("Skin, and its blobs")
    edges.set_title("Edge strength")
    for axes, title, sample in (
        (better, "The likeliest", order[0]),
        (worse, "A middling", order[BATCH // 3]),
    ):
        draw_arms(axes, arms[sample], color="orange")
        axes.set_title(f"{title} sample: log ratio {proposed.log_likelihood[sample]:.0f}")
    draw_arms(posterior, draws[:, :5, 5:11], color="orange", lw=0.6)
    posterior.set_title(f"After the moves: R-hat {worst_r_hat(draws):.2f}")
    for axes in panels:
        axes.set(xlim=(0, SIZE[0]), ylim=(SIZE[1], 0), xticks=[], yticks=[], facecolor="black")
    given.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(given.out / "stages.png", dpi=80)


if __name__ == "__main__":
    main()

"""Fit and refit (the shape paper's section 4.1): widening a prior to people with labels but no contours."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np
import numpyro.distributions as dist

from bodyprior.evidence import gather
from bodyprior.inference.grower.sampler import grow_chains
from bodyprior.inference.grower.schedule import Schedule
from bodyprior.inference.grower.target import Scene
from bodyprior.locating import Inputs, locate
from bodyprior.models.priors import as_argument
from bodyprior.models.shape.estimation import Contours, estimate_prior, join, loosened
from bodyprior.models.shape.geometry import Pose, place_bones
from bodyprior.models.shape.model import shape_model
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.models.shape.topology import viewpoint_degrees

PARTICLES, DRAWS = 16, 4
LABEL_WEIGHTS = {"outline": 0.4, "keypoints": 1.0}
FIRST_LOOSENING = 2.0
"""EM widens a prior only slowly, so it starts from one that is too wide."""
_RANK_DEPTH = 0.02  # stands in for the depth between neighbouring parts, which labels do not show


class Labelled(NamedTuple):
    """One person. `read` gives a mask, keypoints or both, and is called anew in each round."""

    read: Callable[[], Inputs]
    viewpoint: float | None = None


def fit_labelled(person: Labelled, parameters: ShapeParameters, seed: int) -> Contours:
    """`DRAWS` bodies from the posterior given the labels."""
    inputs, views = person.read(), parameters.viewpoints
    names = [
        name
        for name, given in zip(LABEL_WEIGHTS, (inputs.mask, inputs.detections), strict=True)
        if given is not None
    ]
    if (located := locate(inputs)) is None:
        raise ValueError("a labelled person has an empty mask, or no keypoints in the picture")
    chances = np.ones(views) / views
    if person.viewpoint is not None:
        chances = np.eye(views)[round(person.viewpoint * views / 360) % views]
    priors = as_argument({"viewpoint": dist.Categorical(chances)})
    scene = Scene(
        np.asarray(inputs.size, np.float32),
        priors,
        parameters,
        *gather(inputs, located, names, LABEL_WEIGHTS),
    )
    run = grow_chains(seed, 1, scene, Schedule(0.6, budget=1), shape_model, PARTICLES).bodies
    chosen = np.random.default_rng(seed).choice(run.viewpoint.shape[1], DRAWS, replace=False)
    view, values, drawn = jax.tree.map(
        lambda leaf: leaf[0, chosen], (run.viewpoint, run.values, run.deterministic)
    )
    return as_contours(parameters, view, values, drawn, outlined=inputs.mask is not None)


def as_contours(
    parameters: ShapeParameters,
    view: np.ndarray,
    values: np.ndarray,
    drawn: Mapping[str, np.ndarray],
    outlined: bool,
) -> Contours:
    """The model's draws as training bodies: their viewpoints, `Pose` vectors and deterministic sites."""
    size, start, end = map(np.asarray, _bones(parameters.handedness[view], values))
    return Contours(
        viewpoint_degrees(parameters.viewpoints)[view],
        size,
        start,
        end,
        outline=np.moveaxis(drawn["contours"], -1, 1),
        points=np.concatenate([drawn["keypoints"], drawn["feet"]], axis=1).swapaxes(1, 2),
        depth=_RANK_DEPTH * np.asarray(parameters.depth_rank[view]),
        weight=np.ones(len(view)),
        outlined=np.full(len(view), outlined),
    )


@jax.jit
@jax.vmap
def _bones(handedness: jax.Array, values: jax.Array) -> tuple[jax.Array, ...]:
    pose = Pose.from_vector(values)
    return pose.size, *place_bones(handedness, pose)


def refit(
    exact: Contours, people: Sequence[Labelled], share: float, rounds: int, seed: int = 0
) -> Iterator[tuple[ShapeParameters, list[Contours]]]:
    """Stochastic EM from the prior of the `exact` contours. Yields each round's prior and its fits.

    The people get this `share` of the weight. Draws, unlike best fits, keep the prior's spread
    wherever the labels say nothing.
    """
    parameters = loosened(estimate_prior(exact), FIRST_LOOSENING)
    for number in range(rounds):
        fits = [
            fit_labelled(person, parameters, seed + number * len(people) + place)
            for place, person in enumerate(people)
        ]
        sets = ((exact, 1 - share), (join(*fits), share))
        parameters = estimate_prior(
            join(*(own._replace(weight=own.weight * part / own.weight.sum()) for own, part in sets))
        )
        yield parameters, fits

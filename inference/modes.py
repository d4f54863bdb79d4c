"""Telling apart the explanations that a set of draws holds (the shape paper's section 4.2)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial.distance import cdist

MOST_CANDIDATES = 256  # keeps the cost linear in the draws
MOST_MODES, LEAST_PROBABILITY = 6, 0.03
Weights = Float[np.ndarray, " draw"]


class Cluster(NamedTuple):
    members: Bool[np.ndarray, " draw"]
    core: Weights
    """Weights on the members near its densest place, whose mean is a coherent pose."""


def find_modes(
    groups: Sequence[Float[np.ndarray, "draw point space"]],
    radius: float,
    weights: Weights | None = None,
    apart: float = 3.0,
) -> list[Cluster]:
    """Clusters that share out all of the draws, largest first.

    Two are distinct if some group's points lie `apart` radii from each other. Stray draws join the nearest.
    """
    weights = np.ones(len(groups[0])) if weights is None else weights / weights.mean()
    left, distances = weights, []
    cores: list[Weights] = []
    while len(cores) < MOST_MODES and left.mean() >= LEAST_PROBABILITY:
        core = best_mode(groups, radius, left)
        gaps = [np.sum((own - np.average(own, axis=0, weights=core)) ** 2, axis=(1, 2)) for own in groups]
        near = np.max(gaps, axis=0) < (apart * radius) ** 2
        if cores and np.mean(left * near) < LEAST_PROBABILITY:
            break
        cores.append(core)
        distances.append(np.sum(gaps, axis=0))
        left = left * ~near
    nearest = np.argmin(distances, axis=0)
    clusters = [Cluster(nearest == number, core) for number, core in enumerate(cores)]
    return sorted((own for own in clusters if own.members.any()), key=lambda own: -weights[own.members].sum())


def best_mode(
    groups: Sequence[Float[np.ndarray, "draw point space"]], radius: float, weights: Weights
) -> Weights:
    """The draws' weights within the most probable cluster.

    Each group of points, such as the knees and ankles, narrows the weights to a Gaussian window of
    this `radius` around its densest place. Points are labelled, so a left-right swap is far away.
    """
    for points in groups:
        flat = points.reshape(len(points), -1).astype(float)

        def window(centres: np.ndarray, flat: np.ndarray = flat) -> np.ndarray:
            return np.exp(-cdist(centres, flat, "sqeuclidean") / (2 * radius**2))

        levels = (np.arange(MOST_CANDIDATES) + 0.5) / MOST_CANDIDATES * weights.sum()
        windows = window(flat[np.unique(np.searchsorted(np.cumsum(weights), levels))])
        near = windows[(windows @ weights).argmax()]
        for _ in range(2):  # mean shift
            (near,) = window(np.average(flat, axis=0, weights=near * weights)[None])
        weights = near * weights / (near @ weights)
    return weights

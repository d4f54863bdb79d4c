"""The figures for labelled stills. docs/results.md says what each means."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from bodyprior.models.keypoints import MIRRORED_KEYPOINTS
from experiments.labelled import Example

_SAME = np.arange(17)
_LEGS_SWAPPED = np.where(_SAME >= 11, MIRRORED_KEYPOINTS, _SAME)
_ARMS_SWAPPED = np.where(_SAME < 11, MIRRORED_KEYPOINTS, _SAME)
_LEVELS = np.linspace(0, 1, 21)
NEAR, MISSED_ENERGY, MOST_DRAWS = 0.2, 0.5, 256


class Prediction(NamedTuple):
    """Whatever an estimator gives for one person."""

    keypoints: np.ndarray
    draws: np.ndarray | None = None
    mask: np.ndarray | None = None
    viewpoint: np.ndarray | None = None


def measure(example: Example, prediction: Prediction | None) -> dict[str, list]:
    """One person's terms of each figure. Somebody not found is wrong throughout."""
    terms: dict[str, list] = {"found": [prediction is not None]}
    prediction = prediction or Prediction(
        np.full((17, 2), np.inf), None, np.zeros((), bool), np.full(8, np.nan)
    )
    if prediction.mask is not None and (truth := example.mask()) is not None:
        terms["iou"] = [(prediction.mask & truth).sum() / (prediction.mask | truth).sum()]
    if prediction.viewpoint is not None and example.viewpoint is not None:
        view = round(example.viewpoint / 45) % 8
        steps = (prediction.viewpoint.argmax() - view) % 8 if terms["found"][0] else 4
        chance = max(prediction.viewpoint[view], 1e-3) if terms["found"][0] else 1 / 8
        terms |= {"view": [steps == 0], "view45": [steps in (7, 0, 1)], "view_log": [-np.log(chance)]}
        terms["view_brier"] = [
            np.sum((np.nan_to_num(prediction.viewpoint, nan=1 / 8) - np.eye(8)[view]) ** 2)
        ]
    used = (_SAME >= 5) & (example.keypoints[:, 2] > 0)
    if not used.any():
        return terms

    def hits(*orders: np.ndarray) -> list:
        gaps = (
            np.linalg.norm(prediction.keypoints[order] - example.keypoints[:, :2], axis=1) for order in orders
        )
        return max((list(gap[used] <= NEAR * example.scale) for gap in gaps), key=sum)

    terms["pck"] = hits(_SAME, _LEGS_SWAPPED) if example.legs_unordered else hits(_SAME)
    terms["pck_swapped"] = hits(_SAME, _LEGS_SWAPPED, _ARMS_SWAPPED, MIRRORED_KEYPOINTS)
    if not terms["found"][0]:
        terms["energy"] = [MISSED_ENERGY] * used.sum()
    elif prediction.draws is not None:
        terms |= _spread_terms(example, prediction.draws, used)
    return terms


def _spread_terms(example: Example, draws: np.ndarray, used: np.ndarray) -> dict[str, list]:
    truth, draws = example.keypoints[:, :2], draws[:: max(1, len(draws) // MOST_DRAWS)]
    if example.legs_unordered:  # the leg whose ankle is further left comes first
        truth, draws = (
            np.where((own[..., 15, 0] > own[..., 16, 0])[..., None, None], own[..., _LEGS_SWAPPED, :], own)
            for own in (truth, draws)
        )
    terms = defaultdict(list)
    for label, cloud in zip(
        truth[used] / example.scale, draws.swapaxes(0, 1)[used] / example.scale, strict=True
    ):
        centre = np.median(cloud, axis=0)
        terms["rank"].append(np.mean(np.linalg.norm(cloud - centre, axis=1) < np.linalg.norm(label - centre)))
        terms["energy"].append(
            np.linalg.norm(cloud - label, axis=1).mean() - pdist(cloud).sum() / len(cloud) ** 2
        )
    return terms


def figures(people: Iterable[dict[str, list]], digits: int = 3) -> dict[str, float]:
    pooled = defaultdict(list)
    for terms in people:
        for name, values in terms.items():
            pooled[name] += values
    ranks = np.array(pooled.pop("rank", []))
    means = {"n": len(pooled["found"])} | {name: np.mean(values) for name, values in pooled.items()}
    if len(ranks):
        inside = np.mean(ranks[:, None] <= _LEVELS, axis=0)
        means |= {"cover90": inside[18], "ece": np.abs(inside - _LEVELS).mean()}
    return {name: round(float(value), digits) for name, value in means.items()}


def paired_change(changed: list[dict[str, list]], usual: list[dict[str, list]], name: str) -> str:
    """A figure's change over the same images, with a 90% bootstrap interval. Against itself, its value."""
    new, old = (np.array([np.mean(terms[name]) for terms in own]) for own in (changed, usual))
    if changed is usual:
        return f"{old.mean():.3f}"
    means = np.random.default_rng(0).choice(new - old, (2000, len(old))).mean(axis=1)
    return "{:+.3f} ({:+.3f}, {:+.3f})".format(np.mean(new - old), *np.quantile(means, [0.05, 0.95]))

"""Comparing two priors by their evidence on the same images."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from jaxtyping import Float
from scipy.special import logsumexp

from bodyprior.analysis.frames import refuse_whole_body_track
from bodyprior.errors import InputError
from bodyprior.result import Result


@dataclass(frozen=True)
class Comparison:
    """Log evidence under the first prior less that under the second. Above 0 favours the first."""

    differences: Float[np.ndarray, " image"]
    mean: float
    standard_error: float
    """Of the mean, from the images' spread, which includes the samplers' noise. NaN for one image."""
    monte_carlo_error: float
    """The part of it that more samples would remove, from the spread of the independent runs."""

    def __str__(self) -> str:
        error = "" if np.isnan(self.standard_error) else f" ± {self.standard_error:.1f}"
        return (
            f"{self.mean:+.1f}{error} in log evidence per image (Monte Carlo error "
            f"{self.monte_carlo_error:.1f}); the first prior is ahead on {np.sum(self.differences > 0)} "
            f"of {len(self.differences)}"
        )


def compare(first: Sequence[Result], second: Sequence[Result]) -> Comparison:
    """The two lists hold results for the same images or clips, in the same order, under two priors."""
    if len(first) != len(second) or not len(first):
        raise InputError(
            f"there are {len(first)} and {len(second)} results: give one of each for every image"
        )
    for result in (*first, *second):
        refuse_whole_body_track(result)
    differences, variances = [], []
    for number, pair in enumerate(zip(first, second, strict=True)):
        trees = [result.datatree for result in pair]
        _check_alike(number, *trees)
        (one, one_variance), (other, other_variance) = (_pooled(_log_evidences(tree)) for tree in trees)
        differences.append(one - other)
        variances.append(one_variance + other_variance)
    count = len(differences)
    error = float(np.std(differences, ddof=1) / np.sqrt(count)) if count > 1 else np.nan
    return Comparison(
        np.array(differences), float(np.mean(differences)), error, float(np.sqrt(np.sum(variances)) / count)
    )


def _check_alike(number: int, one: xr.DataTree, other: xr.DataTree) -> None:
    """Evidence is a ratio against nobody, and another cue is another set of data."""
    if one.attrs["model"] != other.attrs["model"]:
        raise InputError(
            f"pair {number} is of two models, whose cues differ: their evidence is not comparable"
        )
    cues = [_cues(tree) for tree in (one, other)]
    if cues[0] != cues[1]:
        raise InputError(f"pair {number} has cues {cues[0]} and {cues[1]}: their evidence is not comparable")
    estimates = [tree["estimate"].dataset for tree in (one, other)]
    if not all(own["found"].any() for own in estimates):
        raise InputError(f"pair {number} has a result with nobody in it: leave that image out")
    for name in ("image_size", "time", "found"):
        if name in estimates[0].variables and not np.array_equal(estimates[0][name], estimates[1][name]):
            raise InputError(f"pair {number} differs in {name}: both must be of the same image or clip")


def _cues(tree: xr.DataTree) -> object:
    settings = json.loads(tree.attrs["settings"])
    cues = "learned" if settings["cues"] is None else settings["cues"]
    return sorted(
        [
            *([cues] if isinstance(cues, str) else cues),
            *settings.get("extra_cues", []),
            *["keypoints"] * settings.get("keypoints", False),
        ]
    )


def _log_evidences(tree: xr.DataTree) -> Float[np.ndarray, " run"]:
    if "smc_stats" in tree.children:
        return tree["smc_stats"].dataset["log_evidence"].values.astype(float)
    return tree["filter_stats"].dataset["log_evidence"].astype(float).sum("time").values


def _pooled(log_evidences: Float[np.ndarray, " run"]) -> tuple[float, float]:
    """The logarithm of the runs' mean evidence, and its variance by the jackknife."""
    count = len(log_evidences)
    left_out = logsumexp(np.where(np.eye(count), -np.inf, log_evidences), axis=1)
    return float(logsumexp(log_evidences) - np.log(count)), float((count - 1) * np.var(left_out))

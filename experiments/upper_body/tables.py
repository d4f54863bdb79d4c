"""Scoring posteriors of stills, and tables of those scores with 95% intervals over the images."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import arviz_stats
import numpy as np
import pandas as pd
import xarray as xr

from bodyprior.cues.upper_body.detected import ARMS
from experiments.labelled import Example
from experiments.scoring import Prediction, measure

Scores = dict[str, float]


def worst_r_hat(keypoints: np.ndarray) -> float:
    """ArviZ's, over the shoulders, elbows and wrists of draws that start with (chain, draw)."""
    places = keypoints[..., ARMS, :].reshape(*keypoints.shape[:2], -1)
    with np.errstate(divide="ignore", invalid="ignore"):  # a chain may be one sample over and over
        return float(arviz_stats.rhat(xr.DataArray(places, dims=["chain", "draw", "place"], name="x")).max())


def score(labels: Example, best: np.ndarray, draws: np.ndarray) -> Scores:
    terms = measure(labels, Prediction(best, np.concatenate(draws)))
    means = {name: float(np.mean(terms[name])) for name in ("pck", "energy")}
    return means | {"cover90": float(np.mean(np.less_equal(terms["rank"], 0.9))), "r_hat": worst_r_hat(draws)}


def with_interval(values: pd.Series) -> str:
    return f"{values.mean():.3f} ± {1.96 * values.sem():.3f}"


def write_table(path: Path, rows: Mapping[str, Sequence[Scores]], against: Mapping[str, str]) -> None:
    """`against` names the row, of the same images, from which a row's energy is to be told apart."""
    frames, table = {name: pd.DataFrame(own) for name, own in rows.items()}, {}
    for name, own in frames.items():
        table[name] = {"images": len(own), **own.drop(columns="r_hat").apply(with_interval)}
        table[name]["median r_hat"] = round(own["r_hat"].median(), 2)
        if name in against:
            table[name]["energy added"] = with_interval(own["energy"] - frames[against[name]]["energy"])
    path.parent.mkdir(parents=True, exist_ok=True)
    shown = pd.DataFrame(table).T.fillna("")
    shown.to_csv(path)
    print(shown.to_string())

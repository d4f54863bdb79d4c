"""How far the posterior moves when a prior or a cue is raised to a power (Kallioinen et al., 2024)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import psense

from bodyprior.analysis.densities import site_log_priors
from bodyprior.analysis.frames import one_frame, refuse_whole_body_track
from bodyprior.errors import InputError
from bodyprior.models.priors import Priors, no_such_site
from bodyprior.result import Result

THRESHOLD = 0.05
"""ArviZ's own."""
_CLEAR = 2.5  # times the noise


def sensitivity(
    result: Result, sites: Sequence[str], priors: Priors | None = None, *, frame: int = 0, **fitted_with: Any
) -> pd.DataFrame:
    """ArviZ's `psense` of each site, to its own prior and to each cue. For a track, in one `frame`.

    `noise` is what the same statistic reads when each run's draws are paired with another run's terms,
    and a sensitivity is `clear` if it is well above both that and ArviZ's threshold. `priors` and the
    other keywords are those of `site_log_priors`.
    """
    refuse_whole_body_track(result)
    tree = one_frame(result, frame)
    log_priors = site_log_priors(type(result)(tree), priors, **fitted_with)
    cues = dict(tree["log_likelihood"].dataset.items()) if "log_likelihood" in tree.children else {}
    rows = {}
    for site in [sites] if isinstance(sites, str) else sites:
        if site not in log_priors:
            raise InputError(no_such_site(site, log_priors))
        draws = tree["posterior"].dataset[site]
        if draws.ndim > 2:
            raise InputError(f"site {site!r} is not one number")
        for source, term in {"prior": log_priors[site], **cues}.items():
            real, *shams = (_psense(draws, term.roll(chain=by)) for by in range(len(draws)))
            rows[site, source] = real, np.sqrt(np.mean(np.square(shams)))
    table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["site", "source"]))
    table.columns = ["sensitivity", "noise"]
    return table.assign(clear=table["sensitivity"] > np.maximum(THRESHOLD, _CLEAR * table["noise"]))


def _psense(draws: xr.DataArray, term: xr.DataArray) -> float:
    if np.ptp(term.values) < 1e-5 or np.ptp(draws.values) == 0:  # ArviZ raises on a constant
        return 0.0
    # Resampling repeats draws, and ArviZ raises if its Pareto tail is all ties.
    untied = term - term.mean() + 1e-4 * term.values.std() * np.random.default_rng(0).random(term.shape)
    groups = {"posterior": draws, "log_prior": untied}
    tree = xr.DataTree.from_dict(
        {name: own.astype(float).to_dataset(name="x") for name, own in groups.items()}
    )
    return float(psense(tree, group="prior")["x"])

"""Credible intervals that say when the draws fall into two groups."""

import numpy as np
import xarray as xr
from jaxtyping import Float

from bodyprior.errors import InputError
from bodyprior.time_blocks import SAMPLE_AXES

LEAST_SHARE = 0.05
SEPARATION = 5.0
"""Of two modes, in standard deviations within them. A Gaussian's halves are 2.7 apart, a uniform's 3.5."""
_STATISTICS = ("estimate", "lower", "upper", "mode_probability", "other_mode")


def intervals(
    draws: xr.DataArray,
    probability: float = 0.9,
    *,
    apart: float | xr.DataArray = 0.0,
    estimate: xr.DataArray | None = None,
) -> xr.Dataset:
    """Summarise anything that has `chain` and `draw` axes. Where a draw is NaN, so is the summary.

    Args:
        draws: Their other axes are kept.
        probability: The share of the draws between `lower` and `upper`.
        apart: Groups of draws that are nearer than this count as one mode.
        estimate: A value to report, with the mode nearest to it, in place of the larger mode's median.

    Returns:
        `estimate`; `lower` and `upper`, which are central and span all modes; `mode_probability`, the share
        of the draws in the estimate's mode; and `other_mode`, the rest's median, or NaN if there is one mode.
    """
    if not 0 < probability < 1:
        raise InputError(f"probability is {probability}: give a number between 0 and 1")
    if not isinstance(draws, xr.DataArray) or not set(SAMPLE_AXES) <= set(draws.dims):
        raise InputError("intervals need an xarray DataArray with the axes 'chain' and 'draw'")
    statistics = xr.apply_ufunc(
        _summarise,
        draws,
        apart,
        np.nan if estimate is None else estimate,
        kwargs={"probability": probability},
        input_core_dims=[SAMPLE_AXES, (), ()],
        output_core_dims=[()] * len(_STATISTICS),
        keep_attrs=False,
    )
    return xr.Dataset(dict(zip(_STATISTICS, statistics, strict=True)), attrs={"probability": probability})


def _summarise(
    draws: np.ndarray, apart: np.ndarray, given: np.ndarray, probability: float
) -> tuple[np.ndarray, ...]:
    ordered = np.sort(draws.reshape(*draws.shape[:-2], -1), axis=-1).astype(float)
    count = ordered.shape[-1]

    def ranked(rank: np.ndarray) -> np.ndarray:
        return np.take_along_axis(ordered, rank[..., None], axis=-1)[..., 0]

    below = _split(ordered, apart)
    single = below == count
    low, high = ranked(below // 2), ranked((below + count - 1) // 2)
    take_low = single | np.where(np.isnan(given), 2 * below >= count, abs(given - low) <= abs(given - high))
    statistics = (
        np.where(np.isnan(given), np.where(take_low, low, high), given),
        *np.quantile(ordered, [(1 - probability) / 2, (1 + probability) / 2], axis=-1),
        np.where(take_low, below, count - below) / count,
        np.where(single, np.nan, np.where(take_low, high, low)),
    )
    return tuple(np.where(np.isnan(ordered[..., -1]), np.nan, own) for own in statistics)


def _split(ordered: Float[np.ndarray, "*batch draw"], apart: np.ndarray) -> np.ndarray:
    """How many draws the lower mode has, by Otsu's threshold; all of them if there is only one mode."""
    count = ordered.shape[-1]
    if count < 3:
        return np.full(ordered.shape[:-1], count)
    centred, sizes = ordered - ordered.mean(axis=-1, keepdims=True), np.arange(1, count)
    between = centred.cumsum(axis=-1)[..., :-1] ** 2 / (sizes * (count - sizes))
    below, explained = between.argmax(axis=-1) + 1, between.max(axis=-1)
    gap = count * np.sqrt(explained / (below * (count - below)))
    within = np.sqrt(np.maximum(centred.var(axis=-1) - explained, 0))
    distinct = (gap > np.maximum(SEPARATION * within, apart)) & (
        np.minimum(below, count - below) >= LEAST_SHARE * count
    )
    return np.where(distinct, below, count)

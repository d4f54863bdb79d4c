"""Whether independent runs tell the same story."""

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

MOST_R_HAT = 1.1


def r_hat(draws: Float[np.ndarray, "chain draw *quantity"]) -> Float[np.ndarray, "*quantity"]:
    """ArviZ's rank-normalised split R-hat, for all quantities at once: its own takes them one by one.

    A quantity that never varies gets 1, and one that is NaN stays so.
    """
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])

    def of(values: np.ndarray) -> np.ndarray:
        ranks = _ranks(np.concatenate(values))
        scores = ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(values.shape)
        within, between = scores.var(axis=1, ddof=1).mean(axis=0), scores.mean(axis=1).var(axis=0, ddof=1)
        return np.sqrt((half - 1) / half + (between + 1e-12 / half) / (within + 1e-12))

    return np.maximum(of(halves), of(np.abs(halves - np.median(halves, axis=(0, 1)))))


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 1, with ties averaged, as by `scipy.stats.rankdata`, which is slow to import."""
    up, down = (np.argsort(np.argsort(own, axis=0, kind="stable"), axis=0) for own in (values, -values))
    return np.where(np.isnan(values).any(axis=0), np.nan, (up - down + len(values) + 1) / 2)


def unwrapped(angles: Float[np.ndarray, "chain draw *angle"]) -> Float[np.ndarray, "chain draw *angle"]:
    """Degrees within half a turn of their circular mean: R-hat would take 180 and -180 for disagreement."""
    centre = np.angle(np.exp(1j * np.radians(angles)).mean(axis=(0, 1)), deg=True)
    centre += 360 * np.round((np.median(angles, axis=(0, 1)) - centre) / 360)
    return angles - 360 * np.round((angles - centre) / 360).astype(angles.dtype)

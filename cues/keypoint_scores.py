"""How a detector's scores are interpreted. The file readers share this module, so it does not import JAX."""

import numpy as np
from jaxtyping import Bool, Float

CONFIDENCE_THRESHOLD = 0.1
MIN_CONFIDENT_POINT_COUNT = 3


def is_confident(scores: Float[np.ndarray, "*person point"]) -> Bool[np.ndarray, "*person"]:
    """Whether 3 points, or half of those with a positive score, reach `CONFIDENCE_THRESHOLD`.

    A top-down detector returns every point even for an empty image, and may score one or two of them highly.
    """
    required_count = np.clip((scores > 0).sum(axis=-1) / 2, 1, MIN_CONFIDENT_POINT_COUNT)
    return (scores >= CONFIDENCE_THRESHOLD).sum(axis=-1) >= required_count


def normalize_scores(scores: Float[np.ndarray, " point"]) -> Float[np.ndarray, " point"]:
    """Confidences from 0 to 1. If any score exceeds 1, the scale is unknown, so all are relative to it."""
    return scores / scores.max(initial=1)

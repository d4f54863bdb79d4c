"""Checks on the options that `fit` and `track` share."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from bodyprior.cues.network import Box
from bodyprior.errors import InputError
from bodyprior.files.keypoint_layouts import as_numbers
from bodyprior.inference.smc import CHAINS

MOST_SEED = 2**31 - 1
MOST_EFFORT = 100


def whole_number(value: object, name: str, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} is {value!r}: give a whole number from {least} to {most:,}")
    return int(value)


def per_chain(value: object, name: str, least: int, most: int) -> int:
    """Each chain's share of a total."""
    total = whole_number(value, name, least, most)
    if total % CHAINS:
        raise InputError(f"{name} is {value}: give a multiple of {CHAINS}, the number of chains")
    return total // CHAINS


def checked_effort(effort: object) -> float:
    if not isinstance(effort, Real) or not 0 < float(effort) <= MOST_EFFORT:
        raise InputError(f"effort is {effort!r}: give a number above 0 and up to {MOST_EFFORT}")
    return float(effort)


def checked_box(box: ArrayLike, width: int, height: int) -> Box:
    """The part of the box that is in the picture."""
    values = as_numbers(box, "box")
    if values.shape != (4,) or not np.isfinite(values).all():
        raise InputError(f"box is {box!r}: give four numbers, x, y, width and height")
    start, stop = np.maximum(values[:2], 0), np.minimum(values[:2] + values[2:], (width, height))
    if (stop - start < 4).any():
        raise InputError(f"box {values.tolist()} is empty or outside the {width} x {height} picture")
    return Box.around(np.stack([start, stop]))

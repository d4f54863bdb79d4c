"""A tiny U-Net that turns per-pixel features into a probability, in NumPy."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from bodyprior.models.stored import load_arrays

LEVELS = 4  # how many times the resolution is halved
Planes = Any  # NumPy arrays here, JAX arrays in training


class Operations(NamedTuple):
    """What the network is built from, so that training can differentiate the same wiring."""

    convolve: Callable[[Planes, Planes, Planes], Planes]
    rectify: Callable[[Planes], Planes]
    halve: Callable[[Planes], Planes]
    double: Callable[[Planes], Planes]


def logits(weights: Mapping[str, Planes], features: Planes, operations: Operations) -> Planes:
    """One output channel. Both sides of `features` must be multiples of 2 ** LEVELS."""

    def layer(name: str, planes: Planes) -> Planes:
        return operations.convolve(planes, weights[f"{name}_kernel"], weights[f"{name}_bias"])

    skips = [operations.rectify(layer("down0", features))]
    for level in range(1, LEVELS + 1):
        skips.append(operations.rectify(layer(f"down{level}", operations.halve(skips[-1]))))
    planes = skips.pop()
    for level in range(LEVELS, 0, -1):
        planes = operations.double(operations.rectify(layer(f"up{level}", planes))) + skips.pop()
    return layer("out", operations.rectify(layer("up0", planes)))


def probability(
    weights: Mapping[str, np.ndarray], features: Float[np.ndarray, "feature height width"]
) -> Float[np.ndarray, "height width"]:
    """Run the network on features of any size."""
    height, width = features.shape[1:]
    padded = np.pad(features, [(0, 0), (0, -height % 2**LEVELS), (0, -width % 2**LEVELS)], "edge")
    scores = logits(weights, padded, Operations(_convolve, _rectify, _halve, _double))[0, :height, :width]
    return 1 / (1 + np.exp(-scores.clip(-15, 15)))


@cache
def shipped_weights(name: str) -> dict[str, np.ndarray]:
    return load_arrays(Path(__file__).with_name(name))


def _convolve(planes: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Zero-padded, with a (size, size, in, out) kernel of size 1 or 3."""
    _, height, width = planes.shape
    if len(kernel) == 3:
        padded = np.pad(planes, [(0, 0), (1, 1), (1, 1)])
        planes = np.stack([padded[:, y : y + height, x : x + width] for y, x in np.ndindex(3, 3)])
    result = kernel.reshape(-1, len(bias)).T @ planes.reshape(-1, height * width)
    result += bias[:, None]
    return result.reshape(-1, height, width)


def _rectify(planes: np.ndarray) -> np.ndarray:
    rows = planes.reshape(-1, planes.shape[2])
    return cv2.threshold(rows, 0, 0, cv2.THRESH_TOZERO, dst=rows)[1].reshape(planes.shape)


def _halve(planes: np.ndarray) -> np.ndarray:
    return _resize(planes, 0.5, cv2.INTER_AREA)


def _double(planes: np.ndarray) -> np.ndarray:
    return _resize(planes, 2, cv2.INTER_NEAREST)


def _resize(planes: np.ndarray, factor: float, interpolation: int) -> np.ndarray:
    """All planes at once, as one tall picture; only right for methods that never blend across cells."""
    rows = planes.reshape(-1, planes.shape[2])
    rows = cv2.resize(rows, None, fx=factor, fy=factor, interpolation=interpolation)
    return rows.reshape(len(planes), -1, rows.shape[1])

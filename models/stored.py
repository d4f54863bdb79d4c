"""Trained parameters on disk: named arrays and a format version, never pickled."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

FORMAT_VERSION = 1


def save_arrays(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    """Floats are stored in single precision, as the samplers use them."""
    stored = {name: np.asarray(array) for name, array in arrays.items()}
    stored = {
        name: array.astype("f4") if array.dtype.kind == "f" else array for name, array in stored.items()
    }
    np.savez_compressed(path, allow_pickle=False, format_version=FORMAT_VERSION, **stored)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    if (found := arrays.pop("format_version", None)) != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {found}; this release reads version {FORMAT_VERSION}")
    return arrays

"""Labelling a sampler's arrays as ArviZ data."""

import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from bodyprior.models.keypoints import KEYPOINTS

FORMAT_VERSION = 1
Variable = tuple[Sequence[str], np.ndarray]
"""The names of an array's axes, and the array."""
Groups = Mapping[str, Mapping[str, Variable]]


def labelled_tree(
    groups: Groups,
    coordinates: Mapping[str, Any],
    *,
    model: str,
    seed: int,
    settings: Mapping[str, Any],
) -> xr.DataTree:
    """One group per entry of `groups`. Axes that `coordinates` does not label are numbered."""
    labels = {"keypoint": list(KEYPOINTS), "space": ["x", "y"], **coordinates}
    datasets = {}
    for name, variables in groups.items():
        dataset = xr.Dataset({key: (list(axes), np.asarray(data)) for key, (axes, data) in variables.items()})
        datasets[name] = dataset.assign_coords(
            {axis: labels.get(str(axis), np.arange(size)) for axis, size in dataset.sizes.items()}
        )
    tree = xr.DataTree.from_dict(datasets)
    tree.attrs = {
        "inference_library": "bodyprior",
        "inference_library_version": version("bodyprior"),
        "format_version": FORMAT_VERSION,
        "model": model,
        "seed": seed,
        "settings": json.dumps(settings),  # netCDF attributes cannot hold None, booleans or dicts
    }
    return tree


def let_go(tree: xr.DataTree) -> None:
    """Empty a tree. It is a cycle of references, so its arrays would else wait for a rare full collection."""
    tree.children = {}

"""Opening a saved posterior as the result that it was."""

import os
from pathlib import Path

import xarray as xr

from bodyprior.errors import InputError
from bodyprior.files.provenance import POSTERIOR_FILE
from bodyprior.fit_result import FitResult
from bodyprior.posterior import FORMAT_VERSION
from bodyprior.track_result import TrackResult


def load(path: str | os.PathLike[str]) -> FitResult | TrackResult:
    """Open a `posterior.nc` that `fit` or `track` wrote, or the folder that holds it.

    A track's arrays stay on disk until they are asked for, so it may be of any length.
    """
    tree = open_tree(Path(path, POSTERIOR_FILE) if os.path.isdir(path) else Path(path))
    return TrackResult(tree) if _is_track(tree) else FitResult(tree)


def open_tree(path: Path) -> xr.DataTree:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    try:
        tree = xr.open_datatree(path, engine="h5netcdf")
        ours = tree.attrs.get("inference_library") == "bodyprior" and "estimate" in tree.children
        if not (ours and _is_track(tree)):
            with tree:
                tree = tree.load() if ours else tree
    except Exception as error:  # HDF5 reports damage as errors of many kinds
        raise InputError(f"{path} is damaged or is not netCDF ({error}): give a posterior.nc") from None
    if not ours:
        raise InputError(f"{path} was not written by bodyprior")
    if (version := tree.attrs.get("format_version")) != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; this release reads version {FORMAT_VERSION}")
    return tree


def _is_track(tree: xr.DataTree) -> bool:
    return "time" in tree["estimate"].dims

"""Loading a prior that `train` wrote."""

import os
import zlib
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from bodyprior.errors import InputError
from bodyprior.files.provenance import PRIOR_FILE
from bodyprior.models.shape.parameters import ShapeParameters, load_parameters, shipped_parameters

ParameterSource = ShapeParameters | str | os.PathLike[str]


def load_prior(path: str | os.PathLike[str]) -> ShapeParameters:
    """Load the `parameters` of `fit` from `train`'s output directory or the file in it. No code is run."""
    file = Path(path) / PRIOR_FILE if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"the trained prior {file} does not exist")
    try:
        parameters = load_parameters(file)
    except (ValueError, KeyError, TypeError, IndexError, EOFError, BadZipFile, zlib.error) as error:
        cause = error if "format version" in str(error) else f"{file} is not a prior of this release"
        raise InputError(f"{cause}: run `bodyprior train` again") from None
    for name, array, default in zip(parameters._fields, parameters, shipped_parameters(), strict=True):
        if (array.shape, array.dtype) != (default.shape, default.dtype) or not np.isfinite(
            np.asarray(array)
        ).all():
            raise InputError(
                f"{file} has a {name!r} that this release cannot use: run `bodyprior train` again"
            )
    return parameters


def resolve_parameters(parameters: ParameterSource | None) -> ShapeParameters:
    """A `parameters=` argument as arrays: the default prior for None, and `load_prior` for a path."""
    if parameters is None:
        return shipped_parameters()
    if isinstance(parameters, str | os.PathLike):
        return load_prior(parameters)
    if not isinstance(parameters, ShapeParameters):
        raise InputError(
            f"parameters is a {type(parameters).__name__}: pass the result of load_prior, or its path"
        )
    return parameters

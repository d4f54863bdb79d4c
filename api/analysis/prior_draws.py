"""Independent draws from a prior."""

from collections.abc import Sequence

import jax
import numpy as np
import xarray as xr
from numpyro.infer import Predictive

from bodyprior.analysis.programs import USUAL_SIZE, ModelChoice, bind
from bodyprior.errors import InputError
from bodyprior.inference.compiling import use_jax_settings
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.priors import Priors
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.models.shape.topology import FEET, PART_NAMES
from bodyprior.models.upper_body.body import JOINTS
from bodyprior.options import MOST_SEED, whole_number
from bodyprior.prior_errors import as_input_errors

_AXES = {
    "keypoints": ("keypoint", "space"),
    "feet": ("foot_point", "space"),
    "contours": ("part", "landmark", "space"),
    "joints": ("joint", "space3d"),
}
_LABELS = {
    "keypoint": KEYPOINTS,
    "foot_point": FEET,
    "part": PART_NAMES,
    "joint": JOINTS,
    "space": "xy",
    "space3d": "xyz",
}


@use_jax_settings()
def draw_prior(
    model: ModelChoice = "whole",
    priors: Priors | None = None,
    *,
    parameters: ShapeParameters | None = None,
    image_size: Sequence[float] = USUAL_SIZE,
    draws: int = 1000,
    seed: int = 0,
) -> xr.Dataset:
    """Every site and the bodies that follow, as one chain: ready to be a tree's `prior` group."""
    predictive = Predictive(
        bind(model, image_size, priors, parameters),
        num_samples=whole_number(draws, "draws", 2, 1_000_000),
        parallel=True,
    )
    with as_input_errors():
        drawn = jax.device_get(predictive(jax.random.key(whole_number(seed, "seed", 0, MOST_SEED))))
    variables = {}
    for name, values in drawn.items():
        if not values.size:
            raise InputError(f"drawing would ignore the factor {name!r}: fit with cues=[] for this prior")
        if name not in _AXES and not np.isfinite(values).all():
            raise InputError(f"the prior for {name!r}, or for a site before it, leaves nothing to draw")
        own = _AXES.get(name, [f"{name}_axis_{axis}" for axis in range(values.ndim - 1)])
        variables[name] = (("chain", "draw", *own), values[None])
    dataset = xr.Dataset(variables)
    return dataset.assign_coords(
        {axis: list(_LABELS.get(str(axis), range(size))) for axis, size in dataset.sizes.items()}
    )

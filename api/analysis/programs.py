"""Either model as a NumPyro program with its arguments bound."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax.tree_util import Partial

from bodyprior.errors import InputError
from bodyprior.files.trained_prior import resolve_parameters
from bodyprior.models.priors import Priors, as_argument
from bodyprior.models.shape.model import shape_model
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.models.sites import check_priors
from bodyprior.models.upper_body.model import upper_body
from bodyprior.prior_errors import as_input_errors
from bodyprior.priors import is_whole

ModelChoice = str | Callable[..., Any]
"""The name "whole" or "upper", or a changed whole-body model, as `fit` takes one."""
USUAL_SIZE = (640, 480)


def is_upper(model: ModelChoice) -> bool:
    return not (callable(model) or is_whole(model))


def bind(
    model: ModelChoice, image_size: Sequence[float], priors: Priors | None, parameters: ShapeParameters | None
) -> Partial:
    """A pytree, so that compiled code can take it as an argument."""
    with as_input_errors():
        check_priors(priors or {})
        size, given = np.asarray(image_size, np.float32), as_argument(priors)
    if not is_upper(model):
        return Partial(model if callable(model) else shape_model, size, given, resolve_parameters(parameters))
    if parameters is not None:
        raise InputError("parameters are a trained prior for the whole body: leave them out")
    return Partial(upper_body, *size, given)

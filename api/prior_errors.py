"""A model's refusal of a prior, as the error that users catch."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import numpyro
from numpyro.distributions import Distribution

from bodyprior.errors import InputError
from bodyprior.models.priors import PriorError, Priors, as_argument

_TRACER_ERRORS = (
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
)
_TRACER_HINT = (
    "uses a site's value as a Python or NumPy value, as `if`, `max`, `float` and `math` do, but JAX traces "
    "it: use jax.numpy, as in at_most(jax.numpy.where(condition, 10, 20))"
)


@contextmanager
def as_input_errors() -> Iterator[None]:
    try:
        yield
    except PriorError as error:
        raise InputError(str(error)) from None
    except _TRACER_ERRORS as error:
        raise InputError(f"a prior, cue or program {_TRACER_HINT}") from error


def validate_prior_functions(model: Callable[..., Any], priors: Priors | None) -> None:
    """Trace the priors that are functions, so that their errors come before any work and name their site.

    `model` takes the keyword `priors`.
    """
    if isinstance(priors, Mapping) and any(map(_is_function, priors.values())):
        with as_input_errors():
            _trace_model.eval_shape(model, as_argument(priors))


@partial(jax.jit, static_argnums=0)  # for its cache of traces
def _trace_model(model: Callable[..., Any], priors: Priors) -> None:
    guarded_priors = {
        name: partial(_call_prior, name, prior) if _is_function(prior) else prior
        for name, prior in priors.items()
    }
    with numpyro.validation_enabled(False):
        numpyro.handlers.seed(model, 0)(priors=guarded_priors)


def _call_prior(name: str, prior: Any, sites: Mapping[str, jax.Array]) -> Any:
    try:
        return prior(sites)
    except KeyError:
        raise  # the model reports it, with the sites that this prior may read
    except _TRACER_ERRORS as error:
        raise InputError(f"the prior for {name!r} {_TRACER_HINT}") from error
    except Exception as error:
        cause = traceback.format_exception_only(error)[0].splitlines()[0]
        raise InputError(f"the prior for {name!r} raised {cause}") from error


def _is_function(prior: object) -> bool:
    return callable(prior) and not isinstance(prior, Distribution)

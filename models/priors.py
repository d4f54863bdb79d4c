"""`priors=`: replacing a site's distribution without touching the model."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from numpyro.distributions import Distribution, TransformedDistribution, transforms

from bodyprior.models.deferred import Deferred
from bodyprior.models.truncated import truncate


class Between(NamedTuple):
    """A site's default prior, truncated. None leaves a side open."""

    low: Any
    high: Any


class Scaled(NamedTuple):
    """A site's default prior, multiplied. Later default priors read the site as it was before."""

    factor: Any


type Prior = Distribution | Between | Scaled | Callable[[Mapping[str, Array]], Distribution]
"""A distribution, an edit of the default, or a function from the earlier sites' values to either.

A function may sample sites of its own.
"""
Priors = Mapping[str, Prior]


class PriorError(ValueError):
    """A prior or model that cannot be sampled correctly."""


class SiteSampler:
    """Samples a model's sites, each from the user's prior where there is one."""

    def __init__(self, priors: Priors | None) -> None:
        self.priors = priors or {}
        self.values: dict[str, Array] = {}
        """Until `refuse_unused`, without any `Scaled` factor, which would compound along a limb."""
        self.distributions: dict[str, Distribution] = {}
        self._sampled: dict[str, Array] = {}

    def __call__(self, name: str, default: Distribution) -> Array:
        prior = self.priors.get(name, default)
        if not isinstance(prior, Distribution) and callable(prior):
            try:
                prior = prior(dict(self._sampled))
            except KeyError as error:
                earlier = ", ".join(self.values)
                raise PriorError(
                    f"the prior for {name!r} reads {error}, but may read only: {earlier}"
                ) from None
        factor = prior.factor if isinstance(prior, Scaled) else None
        if isinstance(prior, Between | Scaled):
            if default.shape() != () or name == "viewpoint":
                raise PriorError(f"site {name!r} is not one continuous number: give it a distribution")
            prior = Deferred(truncate if factor is None else _scale, default, *prior)
        if not isinstance(prior, Distribution):
            raise PriorError(f"the prior for {name!r} is not a NumPyro distribution")
        if prior.shape() == () and default.shape() != ():
            prior = prior.expand(default.shape()).to_event()
        if prior.shape() != default.shape():
            raise PriorError(f"the prior for {name!r} has shape {prior.shape()}, not {default.shape()}")
        self.distributions[name] = prior
        value = self._sampled[name] = jnp.asarray(numpyro.sample(name, prior))
        self.values[name] = value if factor is None else value / factor
        return value

    def refuse_unused(self) -> None:
        """Call after the last site: a misspelt name would otherwise be ignored."""
        self.values.update(self._sampled)
        for name in self.priors:
            if name not in self.values:
                raise PriorError(no_such_site(name, self.values))


def no_such_site(name: object, sites: Iterable[Any]) -> str:
    """A message that suggests the nearest name."""
    names = list(map(str, sites))
    close = get_close_matches(str(name), names, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"the sites are {', '.join(names)}"
    return f"the model has no site {name!r}: {hint}"


def as_argument(priors: Priors | None) -> dict[str, Any]:
    """Priors as a pytree of float32 arrays, so that new numbers reuse the compiled sampler."""

    def traceable(name: str, prior: Prior) -> Any:
        if isinstance(prior, Distribution | Between | Scaled | jax.tree_util.Partial):
            return jax.tree.map(lambda leaf: np.asarray(leaf, np.float32), prior)
        if not callable(prior):
            raise PriorError(f"the prior for {name!r} is not a NumPyro distribution or a function")
        return jax.tree_util.Partial(prior)

    return {name: traceable(name, prior) for name, prior in (priors or {}).items()}


def _scale(default: Distribution, factor: Array) -> Distribution:
    default = default.base_dist if isinstance(default, Deferred) else default
    return TransformedDistribution(default, transforms.AffineTransform(0.0, factor, domain=default.support))

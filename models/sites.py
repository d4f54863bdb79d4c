"""Running a NumPyro model from one flat vector, which is how the samplers read it.

The vector holds every continuous latent site, in the order in which the model samples them. It
holds their standard-normal scores; `site_groups` works on values. Discrete sites are passed by name.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jaxtyping import Float
from numpyro.distributions import Distribution, constraints
from numpyro.primitives import Messenger

from bodyprior.models import scores as score_maps
from bodyprior.models.deferred import Deferred
from bodyprior.models.priors import PriorError

Model = Callable[[], Any]
"""A NumPyro program with its arguments bound."""
Discrete = Mapping[str, Array]


class Site(NamedTuple):
    name: str
    shape: tuple[int, ...]
    start: int

    @property
    def stop(self) -> int:
        return self.start + math.prod(self.shape)

    def of(self, vector: Any) -> Any:
        """This site's entries of vectors that lie along the last axis."""
        return vector[..., self.start : self.stop].reshape(vector.shape[:-1] + self.shape)


class Run:
    """One execution of a model. Densities are traced only if asked for."""

    def __init__(self) -> None:
        self.output: Any = None
        self.sites: list[Site] = []
        self.priors: dict[str, Distribution] = {}
        self.values: dict[str, Array] = {}
        self.deterministic: dict[str, Array] = {}
        self.log_factor: Array = jnp.zeros(())
        """The sum over `factor` sites and observed sites."""

    def log_density(self, name: str) -> Array:
        return score_maps.log_density(self.priors[name], self.values[name])


class _Reader(Messenger):
    def __init__(self, choose: Callable[[Site, Distribution], Array], discrete: Discrete) -> None:
        super().__init__()
        self.choose, self.discrete, self.run = choose, discrete, Run()

    def process_message(self, message: dict[str, Any]) -> None:
        if message["type"] != "sample" or message["value"] is not None:
            return
        name, prior = message["name"], message["fn"]
        if message["scale"] is not None or message["kwargs"].get("sample_shape"):
            raise PriorError(f"site {name!r} is scaled or has a sample_shape: use .expand() or a factor")
        if name in self.run.priors:
            raise PriorError(f"two sites are called {name!r}")
        if name in self.discrete:
            message["value"] = self.discrete[name]
        elif isinstance(prior, dist.Delta):
            message["value"] = jnp.asarray(prior.v, float)
        else:
            site = Site(name, prior.shape(), self.run.sites[-1].stop if self.run.sites else 0)
            message["value"] = self.choose(site, prior)
            self.run.sites.append(site)
        self.run.priors[name], self.run.values[name] = prior, cast(Array, message["value"])

    def postprocess_message(self, message: dict[str, Any]) -> None:
        if message["type"] == "deterministic":
            self.run.deterministic[message["name"]] = message["value"]
        elif message["type"] == "sample" and message["name"] not in self.run.priors:
            scale = 1.0 if message["scale"] is None else message["scale"]
            self.run.log_factor += scale * score_maps.log_density(message["fn"], message["value"])


def _execute(model: Model, choose: Callable[[Site, Distribution], Array], discrete: Discrete | None) -> Run:
    reader = _Reader(choose, discrete or {})
    with numpyro.validation_enabled(False), reader:
        reader.run.output = model()
    if fixed := [name for name in reader.discrete if name not in reader.run.priors]:
        raise PriorError(f"site {fixed[0]!r} is fixed or missing: give it a prior instead, as seen_from does")
    return reader.run


def run_at_sites(model: Model, values: Mapping[str, Array], discrete: Discrete | None = None) -> Run:
    return _execute(model, lambda site, _: values[site.name], discrete)


def run_at_scores(model: Model, scores: Float[Array, " coordinate"], discrete: Discrete | None = None) -> Run:
    """Standard-normal `scores` give a draw from the prior, and no score can leave a prior's support."""
    return _execute(model, lambda site, prior: score_maps.from_score(prior, site.of(scores)), discrete)


def run_at_named_scores(model: Model, scores: Mapping[str, Array]) -> Run:
    return _execute(model, lambda site, prior: score_maps.from_score(prior, scores[site.name]), None)


def list_sites(model: Model, discrete: Discrete | None = None) -> tuple[Site, ...]:
    """The layout of the model's vector. Refuses sites that the samplers would get wrong."""
    found: list[Site] = []

    def choose(site: Site, prior: Distribution) -> Array:
        found.append(site)
        if isinstance(prior, Deferred):  # our own, and slow to trace one by one
            return jnp.zeros(site.shape)
        support = prior.support
        while isinstance(support, constraints.independent):
            support = support.base_constraint
        if support.is_discrete or support.event_dim:
            raise PriorError(f"site {site.name!r} must be continuous, with an interval for each entry")
        try:
            return score_maps.draw(prior, jnp.zeros(site.shape))
        except NotImplementedError:
            raise PriorError(f"site {site.name!r}: a {type(prior).__name__} has no CDF to draw by") from None

    jax.eval_shape(lambda: _execute(model, choose, discrete).log_factor)
    return tuple(found)


def check_priors(priors: Mapping[str, Any]) -> None:
    """Refuse continuous priors whose own draws have no density, as with a bound far out in a tail."""
    if not isinstance(priors, Mapping):
        raise PriorError(f"priors is a {type(priors).__name__}: give a dictionary, by site name")
    for name, prior in priors.items():
        if not isinstance(prior, Distribution) or prior.support.is_discrete or isinstance(prior, dist.Delta):
            continue
        for score in (-2.0, 0.0, 2.0):
            try:
                value = score_maps.draw(prior, jnp.full(prior.shape(), score))
            except NotImplementedError:
                raise PriorError(f"site {name!r}: a {type(prior).__name__} has no CDF to draw by") from None
            if not np.isfinite(score_maps.log_density(prior, value)):
                raise PriorError(f"the prior for {name!r} has no finite density: check its bounds and scale")

"""Maps between a distribution's values and standard-normal scores."""

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import ndtr, ndtri
from numpyro.distributions import Distribution
from numpyro.distributions.transforms import ComposeTransform, biject_to

from bodyprior.models.deferred import Deferred

_TAIL = 1e-6  # beyond this, single precision rounds a probability to 0 or 1
_WRAPPERS = (dist.Independent, dist.ExpandedDistribution, Deferred)


def from_score(prior: Distribution, score: Array) -> Array:
    """The value with this score, by inverse CDF or Cholesky factor. `to_score` inverts it."""
    if isinstance(prior, _WRAPPERS):
        return from_score(prior.base_dist, score)
    if isinstance(prior, dist.Normal):
        return prior.loc + prior.scale * score
    if isinstance(prior, dist.MultivariateNormal):
        return prior.loc + (prior.scale_tril * score[..., None, :]).sum(-1)
    if isinstance(prior, dist.TransformedDistribution):
        return ComposeTransform(prior.transforms)(from_score(prior.base_dist, score))
    level = jnp.clip(ndtr(score), _TAIL, 1 - _TAIL)
    try:
        value = prior.icdf(level)
    except NotImplementedError, ImportError:  # Beta's and Gamma's need TensorFlow Probability
        value = _bisect(prior, level)
    support = prior.support
    return jnp.clip(value, getattr(support, "lower_bound", None), getattr(support, "upper_bound", None))


def to_score(prior: Distribution, value: Array) -> Array:
    """The score of a value. Outside the support it is finite but meaningless: see `log_density`."""
    if isinstance(prior, _WRAPPERS):
        return to_score(prior.base_dist, value)
    if isinstance(prior, dist.Normal):
        return (value - prior.loc) / prior.scale
    if isinstance(prior, dist.MultivariateNormal):
        return solve_triangular(prior.scale_tril, value - prior.loc, lower=True)
    if isinstance(prior, dist.TransformedDistribution):
        for transform in reversed(prior.transforms):
            value = transform.inv(value)
        return to_score(prior.base_dist, value)
    return ndtri(jnp.clip(jnp.nan_to_num(prior.cdf(value)), _TAIL, 1 - _TAIL))


def draw(prior: Distribution, score: Array) -> Array:
    """Like `from_score`, but quicker and not invertible for a mixture.

    The score picks a component, and its place within that component's share picks the value.
    """
    if isinstance(prior, Deferred):
        return draw(prior.base_dist, score)
    if isinstance(prior, dist.FoldedDistribution):
        raise NotImplementedError  # two scores give each value, and `to_score` could return only one
    if isinstance(prior, dist.TransformedDistribution):
        return ComposeTransform(prior.transforms)(draw(prior.base_dist, score))
    if not isinstance(prior, dist.MixtureSameFamily) or prior.shape() != ():
        return from_score(prior, score)
    shares = prior.mixing_distribution.probs
    within = (ndtr(score) - (jnp.cumsum(shares) - shares)) / jnp.maximum(shares, 1e-30)
    order = jnp.arange(len(shares))
    chosen = order == jnp.max(jnp.where((within >= 0) & (shares > 0), order, 0))
    inner = ndtri(jnp.clip(jnp.sum(jnp.where(chosen, within, 0)), _TAIL, 1 - _TAIL))
    return jnp.sum(
        jnp.where(chosen, from_score(prior.component_distribution, jnp.full(len(shares), inner)), 0)
    )


def log_density(prior: Distribution, value: Array) -> Array:
    """Log density, and -inf outside the support, which NumPyro does not check in compiled code."""
    if isinstance(prior, Deferred):
        prior = prior.base_dist
    return jnp.where(_supports(prior, value), jnp.sum(prior.log_prob(value)), -jnp.inf)


def _supports(prior: Distribution, value: Array) -> Array:
    """A transformed distribution forgets its base's bounds, unless its transform was told them."""
    inside = jnp.all(prior.support(jnp.asarray(value)))
    while isinstance(prior, _WRAPPERS):
        prior = prior.base_dist
    if type(prior) is dist.TransformedDistribution and not isinstance(prior.base_dist, dist.Normal):
        inside &= _supports(prior.base_dist, ComposeTransform(prior.transforms).inv(value))
    return inside


def _bisect(prior: Distribution, level: Array) -> Array:
    def value_at(position: Array) -> Array:
        return biject_to(prior.support)(jnp.sinh(position))

    def halve(step: Array, position: Array) -> Array:
        return position + jnp.where(prior.cdf(value_at(position)) < level, 6.0, -6.0) * 0.5**step

    value = jax.lax.stop_gradient(value_at(jax.lax.fori_loop(0, 26, halve, jnp.zeros_like(level))))
    # A search has no gradient. This is zero, and lends it that of the inverse CDF.
    slope = jax.lax.stop_gradient(jnp.maximum(jnp.exp(prior.log_prob(value)), _TAIL**2))
    return value + (level - jax.lax.stop_gradient(level)) / slope

"""Any of the models' one-number priors, cut to an interval. NumPyro truncates only a few families."""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import ndtr, ndtri
from numpyro.distributions import Distribution, constraints

from bodyprior.models.deferred import Deferred
from bodyprior.models.scores import from_score, to_score

_FAR = 20.0  # a score beyond which single precision holds no mass
_LEAST_MASS = 1e-30


def truncate(prior: Distribution, low: Any, high: Any) -> Distribution:
    """`prior`, given that it lies between the bounds. None leaves a side open."""
    if isinstance(prior, Deferred):
        prior = prior.base_dist
    kind = _TruncatedMixture if isinstance(prior, dist.MixtureSameFamily) else _Truncated
    return kind(prior, low, high)


class _Truncated(Distribution):
    """Works on the base's normal scores, in whichever tail keeps small probabilities exact."""

    pytree_data_fields = ("whole", "low", "high")

    def __init__(self, whole: Distribution, low: Any, high: Any) -> None:
        self.whole, self.low, self.high = whole, low, high
        super().__init__(whole.batch_shape)

    @property
    def support(self) -> constraints.Constraint:  # type: ignore[override]
        low = _tightest(jnp.maximum, self.low, getattr(self.whole.support, "lower_bound", None))
        high = _tightest(jnp.minimum, self.high, getattr(self.whole.support, "upper_bound", None))
        if low is None or high is None:
            return constraints.less_than_eq(high) if low is None else constraints.greater_than_eq(low)
        return constraints.interval(low, high)

    @property
    def mass(self) -> Array:
        """What the bounds keep of the base."""
        _, start, stop = self._levels()
        return jnp.maximum(jnp.abs(stop - start), _LEAST_MASS)

    def log_prob(self, value: Any) -> Array:
        inside = self.support(value) & (self.mass > _LEAST_MASS)
        return jnp.where(inside, self.whole.log_prob(value) - jnp.log(self.mass), -jnp.inf)

    def cdf(self, value: Any) -> Array:
        sign, start, _ = self._levels()
        return jnp.clip(sign * (ndtr(sign * self._score(value)) - start) / self.mass, 0, 1)

    def icdf(self, q: Any) -> Array:
        """NaN if the bounds keep nothing, so that no sampler mistakes it for a draw."""
        sign, start, stop = self._levels()
        level = jnp.clip(start + q * (stop - start), 1e-37, 1 - 1e-7)
        value = jnp.clip(from_score(self.whole, sign * ndtri(level)), self.low, self.high)
        return jnp.where(self.mass > _LEAST_MASS, value, jnp.nan)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        return self.icdf(jax.random.uniform(key, sample_shape + self.batch_shape, minval=1e-7))

    def _levels(self) -> tuple[Array, Array, Array]:
        """-1 if probabilities are counted from the upper end, else 1; and so counted, those of the bounds."""
        low = -_FAR if self.low is None else self._score(self.low)
        high = _FAR if self.high is None else self._score(self.high)
        sign = jnp.where(low + high > 0, -1.0, 1.0)
        return sign, ndtr(sign * low), ndtr(sign * high)

    def _score(self, value: Any) -> Array:
        support = self.whole.support
        below, above = (
            value <= getattr(support, "lower_bound", -jnp.inf),
            value >= getattr(support, "upper_bound", jnp.inf),
        )
        # Replaced first: the logarithm of a bound outside the support would make every gradient NaN.
        safe = jnp.where(below | above, from_score(self.whole, jnp.zeros(())), value)
        return jnp.where(below, -_FAR, jnp.where(above, _FAR, to_score(self.whole, safe)))


class _TruncatedMixture(dist.MixtureSameFamily):
    """A mixture of the truncated components, each weighted by what is left of it."""

    def __init__(self, whole: dist.MixtureSameFamily, low: Any, high: Any) -> None:
        parts = _Truncated(whole.component_distribution, low, high)
        shares = whole.mixing_distribution.probs * parts.mass
        # Its constructor would refuse components whose support has parameters.
        super().__init__(dist.CategoricalProbs(shares / shares.sum()), whole.component_distribution)
        self._component_distribution = parts


def _tightest(choose: Any, given: Any, own: Any) -> Any:
    return own if given is None else given if own is None else choose(given, own)

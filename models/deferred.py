"""A distribution that is kept as a recipe, so that sites made by one recipe can be scored together."""

from collections.abc import Callable
from typing import Any

from jax import Array
from numpyro.distributions import Distribution
from numpyro.distributions.constraints import Constraint


class Deferred(Distribution):
    """Behaves as `build(*arguments)`, whose whole shape must be `event_shape`."""

    pytree_data_fields = ("arguments",)
    pytree_aux_fields = ("build",)

    def __init__(
        self, build: Callable[..., Distribution], *arguments: Any, event_shape: tuple[int, ...] = ()
    ) -> None:
        self.build, self.arguments = build, arguments
        super().__init__(event_shape=event_shape)

    @property
    def base_dist(self) -> Distribution:
        return self.build(*self.arguments)

    @property
    def support(self) -> Constraint:  # type: ignore[override]
        return self.base_dist.support

    @property
    def mean(self) -> Any:
        return self.base_dist.mean

    @property
    def variance(self) -> Any:
        return self.base_dist.variance

    def sample(self, key: Array | None, sample_shape: tuple[int, ...] = ()) -> Any:
        return self.base_dist.sample(key, sample_shape)

    def log_prob(self, value: Any) -> Any:
        return self.base_dist.log_prob(value)

    def cdf(self, value: Any) -> Any:
        return self.base_dist.cdf(value)

"""Whole trajectories from the filter's clouds by backward sampling, in a window of bounded length.

Each window is sampled backward from `lag` frames past its end. Every trajectory so far then continues along
one of the new ones, chosen with weight p(its first state | the last one so far) / p(its first state | the
past), which makes the seam a draw from the same joint distribution as any other pair of frames.
"""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import logsumexp
from jaxtyping import Float

from bodyprior.inference.compiling import light_jit, sampler_jit
from bodyprior.inference.diffusion import Scores, Transition, pairwise_log_ratio
from bodyprior.inference.filter import Cloud, pick
from bodyprior.inference.smc import resample

Draws = Float[np.ndarray, "chain coordinate draw"]


class Smoother:
    """Takes filtered frames in order, and gives out their smoothed draws in order, some frames later.

    Clouds have a leading axis of independent chains.
    """

    def __init__(self, key: Array, draws: int, window: int = 90, lag: int = 30) -> None:
        self.key, self.draws, self.window, self.lag = key, draws, window, lag
        self.waiting: list[tuple[Cloud, Transition]] = []
        self.given = 0
        self.last: tuple[Cloud, Draws] | None = None

    def add(self, cloud: Cloud, transition: Transition) -> Iterator[Draws]:
        """`transition` leads from the previous frame to this one."""
        self.waiting.append((cloud, transition))
        return self._give(self.window if len(self.waiting) == self.window + self.lag else 0)

    def finish(self) -> Iterator[Draws]:
        return self._give(len(self.waiting))

    def _give(self, count: int) -> Iterator[Draws]:
        if not count:
            return iter(())
        key = jax.random.fold_in(self.key, self.given)
        cloud, transition = self.waiting[-1]
        paths = [draw_from(key, len(self.waiting) - 1, cloud, self.draws)]
        for index in reversed(range(len(self.waiting) - 1)):
            cloud, transition = self.waiting[index][0], self.waiting[index + 1][1]
            paths.append(_step_back(key, index, cloud, transition, paths[-1]))
        given = np.stack(paths[::-1][:count])
        if self.last:
            followed = _stitch(key, len(self.waiting), *self.last, self.waiting[0][1], given[0])
            given = np.take_along_axis(given, np.asarray(followed)[None, :, None], axis=-1)
        self.last = self.waiting[count - 1][0], given[-1]
        self.waiting, self.given = self.waiting[count:], self.given + count
        return iter(given)


@partial(light_jit, static_argnames="draws")
def draw_from(key: Array, index: int, cloud: Cloud, draws: int) -> Float[Array, "chain coordinate draw"]:
    """Unweighted draws from each chain's cloud, spread evenly over it and in no order."""

    def chain(key: Array, cloud: Cloud) -> Scores:
        resample_key, order_key = jax.random.split(key)
        order = jnp.argsort(jax.random.uniform(order_key, (draws,)))
        return cloud.scores[:, resample(resample_key, cloud.log_weights, draws)[order]]

    return jax.vmap(chain)(jax.random.split(jax.random.fold_in(key, index), len(cloud.scores)), cloud)


@sampler_jit
def _step_back(key: Array, index: int, cloud: Cloud, transition: Transition, after: Array) -> Array:
    def chain(key: Array, cloud: Cloud, after: Scores) -> Scores:
        return cloud.scores[
            :, pick(key, cloud.log_weights + pairwise_log_ratio(transition, after, cloud.scores))
        ]

    return jax.vmap(chain)(jax.random.split(jax.random.fold_in(key, index), len(after)), cloud, after)


@light_jit
def _stitch(
    key: Array, index: int, cloud: Cloud, ends: Array, transition: Transition, starts: Array
) -> Array:
    def chain(key: Array, cloud: Cloud, ends: Scores, starts: Scores) -> Array:
        predicted = logsumexp(
            cloud.log_weights + pairwise_log_ratio(transition, starts, cloud.scores), axis=1
        )
        return pick(key, pairwise_log_ratio(transition, starts, ends).T - predicted)

    return jax.vmap(chain)(jax.random.split(jax.random.fold_in(key, index), len(ends)), cloud, ends, starts)

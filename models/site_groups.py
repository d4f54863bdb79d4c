"""Scoring and redrawing a model's sites a group at a time.

Each operation costs XLA about as much to compile for one site as for fifteen, so neighbouring
sites whose priors are `Deferred` by one recipe are stacked. Any other site is a group of one.
"""

from collections.abc import Callable, Hashable, Sequence
from itertools import groupby
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float
from numpyro.distributions import Distribution

from bodyprior.models import scores
from bodyprior.models.deferred import Deferred
from bodyprior.models.sites import Discrete, Model, Run, Site, list_sites, run_at_sites

Vector = Float[Array, " coordinate"]


class SiteGroups:
    """A model read from a vector of values that starts with the sites named in `first`."""

    def __init__(self, model: Model, discrete: Discrete, first: Sequence[str] = ()) -> None:
        self.model = model
        sampled = list_sites(model, discrete)
        place = {name: number for number, name in enumerate(first)}
        self.turn = np.argsort([place.get(site.name, len(first)) for site in sampled], kind="stable")
        """For each of `sites`, how many the model samples before it."""
        sizes = [sampled[turn].stop - sampled[turn].start for turn in self.turn]
        starts = np.cumsum(sizes) - sizes
        self.sites = [sampled[t]._replace(start=int(s)) for t, s in zip(self.turn, starts, strict=True)]
        self.site_of = np.repeat(np.arange(len(sizes)), sizes)
        """The site that each coordinate belongs to."""

    def run(self, values: Vector, discrete: Discrete) -> Run:
        pieces = jnp.split(values, [site.start for site in self.sites[1:]])  # slices have a costlier gradient
        named = {site.name: piece.reshape(site.shape) for site, piece in zip(self.sites, pieces, strict=True)}
        return run_at_sites(self.model, named, discrete)

    def log_densities(self, run: Run, values: Vector) -> Float[Array, " site"]:
        """Each site's log prior density given the earlier ones, where `run` was made at `values`."""
        return self._each(scores.log_density, run, values, values)

    def redraw(self, values: Vector, kept: Bool[Array, " site"], noise: Vector, discrete: Discrete) -> Vector:
        """Keep some sites, and draw each other one given the earlier ones, from standard-normal `noise`.

        All are drawn at once, again and again. Each round settles one more link of every chain of
        conditionals, so this ends at the draw that going site by site would give.
        """
        free = ~jnp.asarray(kept)[self.site_of]

        def again(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            rounds, _, values = state
            drawn = self._each(scores.draw, self.run(values, discrete), values, noise)
            drawn = jnp.where(free & jnp.isfinite(drawn), drawn, values)
            return rounds + 1, jnp.any(drawn != values), drawn

        start = (jnp.zeros((), int), jnp.ones((), bool), values)
        return jax.lax.while_loop(lambda state: state[1] & (state[0] < len(self.sites)), again, start)[2]

    def _each(
        self, function: Callable[[Distribution, Array], Array], run: Run, values: Vector, given: Vector
    ) -> Array:
        """`function` of each site's prior and its entries of `given`, end to end."""
        scalars = {id(run.values[site.name]): site.start for site in self.sites if not site.shape}

        def stack(leaves: Sequence[Any]) -> Any:
            if all(isinstance(leaf, int | float) for leaf in leaves):
                return np.array(leaves)
            if all(id(leaf) in scalars for leaf in leaves):
                return _pick(values, np.array([scalars[id(leaf)] for leaf in leaves]))
            return jnp.stack(leaves)

        def score(group: list[Site], entries: Array) -> Array:
            own = entries.reshape(len(group), *group[0].shape)
            if len(group) == 1:
                return function(run.priors[group[0].name], own[0])
            structure = jax.tree.structure(run.priors[group[0].name])
            columns = list(zip(*(jax.tree.leaves(run.priors[site.name]) for site in group), strict=True))
            axes = [None if all(leaf is column[0] for leaf in column) else 0 for column in columns]
            leaves = [c[0] if axis is None else stack(c) for c, axis in zip(columns, axes, strict=True)]
            return jax.vmap(
                lambda leaves, own: function(jax.tree.unflatten(structure, leaves), own), (axes, 0)
            )(leaves, own)

        groups = [
            list(own) for _, own in groupby(self.sites, lambda site: _recipe(site, run.priors[site.name]))
        ]
        # The barriers keep the groups' work out of the joins, where it would not be vectorised.
        pieces = jax.lax.optimization_barrier(jnp.split(given, [group[0].start for group in groups[1:]]))
        return jnp.concatenate(
            [jax.lax.optimization_barrier(own.ravel()) for own in map(score, groups, pieces, strict=True)]
        )


def _recipe(site: Site, prior: Distribution) -> Hashable:
    if not isinstance(prior, Deferred):
        return site.name
    leaves, structure = jax.tree.flatten(prior)
    return structure, tuple(map(jnp.shape, leaves))


def _pick(values: Vector, places: np.ndarray) -> Array:
    """As a product, whose gradient needs no scatter."""
    low, high = places.min(), places.max() + 1
    return jnp.matmul(
        values[low:high], np.eye(high - low, dtype=np.float32)[places - low].T, precision="highest"
    )

"""From many images to one population, by reweighting each image's draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import xarray as xr
from jax.nn import logsumexp
from jax.typing import ArrayLike
from numpyro.distributions import Distribution

from bodyprior.analysis.densities import site_log_priors
from bodyprior.errors import InputError
from bodyprior.models.priors import Priors, no_such_site
from bodyprior.result import Result


def stack(
    results: Sequence[Result] | Mapping[str, Result], priors: Priors | None = None, **fitted_with: Any
) -> xr.DataTree:
    """The results' `posterior`, and a `log_prior` for each site, along a new dimension `image`.

    A dictionary's keys label the images. Results with more draws than the fewest are thinned evenly.
    `priors` and the other keywords are those of `site_log_priors`.
    """
    named = dict(results) if isinstance(results, Mapping) else dict(enumerate(results))
    if len({result.datatree.attrs["model"] for result in named.values()}) != 1:
        raise InputError("give at least one result, and all of one model")
    if empty := [
        str(name) for name, result in named.items() if not result.datatree["estimate"]["found"].any()
    ]:
        raise InputError(f"nobody was found in {', '.join(empty)}: leave them out")
    groups = {
        "posterior": [result.datatree["posterior"].to_dataset() for result in named.values()],
        "log_prior": [site_log_priors(result, priors, **fitted_with) for result in named.values()],
    }
    fewest = {axis: min(own.sizes[axis] for own in groups["posterior"]) for axis in ("chain", "draw")}

    def thinned(group: xr.Dataset) -> xr.Dataset:
        kept = {axis: np.arange(count) * group.sizes[axis] // count for axis, count in fewest.items()}
        return group.isel(kept).assign_coords({axis: np.arange(count) for axis, count in fewest.items()})

    images = xr.DataArray(list(named), dims="image", name="image")
    return xr.DataTree.from_dict(
        {
            name: xr.concat(list(map(thinned, own)), images, join="outer").transpose(
                "chain", "draw", "image", ...
            )
            for name, own in groups.items()
        }
    )


def reweight(study: xr.DataTree, population: Mapping[str, Distribution]) -> None:
    """Inside a NumPyro model: the likelihood of every image, were these the sites' priors.

    Each distribution is one for all images, or a batch with one for each. An image's likelihood is the mean
    over its draws of population prior over fitting prior. The site `ess` has each image's effective draws.
    """

    def by_image(group: str, site: str) -> ArrayLike:
        values = study[group].dataset[site]
        if values.sizes.get("time", 1) > 1:
            raise InputError("choose one frame of each track first, with study.isel(time=...)")
        values = values.squeeze("time") if "time" in values.dims else values
        return values.values.reshape(-1, *values.shape[2:])

    log_weights = jnp.zeros(())
    for site, prior in population.items():
        if site not in study["log_prior"].dataset:
            raise InputError(no_such_site(site, study["log_prior"].dataset))
        draws = by_image("posterior", site)
        with numpyro.validation_enabled(False):
            log_population = jnp.where(prior.support(draws), prior.log_prob(draws), -jnp.inf)
        log_weights += log_population - by_image("log_prior", site)
    log_total = logsumexp(log_weights, axis=0)
    numpyro.factor("images", jnp.sum(log_total - np.log(len(log_weights))))
    numpyro.deterministic("ess", jnp.exp(2 * log_total - logsumexp(2 * log_weights, axis=0)))

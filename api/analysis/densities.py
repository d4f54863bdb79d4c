"""Each site's prior density at a result's draws."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array

from bodyprior.analysis.frames import refuse_whole_body_track
from bodyprior.analysis.programs import USUAL_SIZE, ModelChoice, bind
from bodyprior.errors import InputError
from bodyprior.inference.compiling import light_jit, use_jax_settings
from bodyprior.models.priors import Priors
from bodyprior.models.shape.geometry import POSE_SITES
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.models.site_groups import SiteGroups
from bodyprior.models.sites import Model
from bodyprior.prior_errors import as_input_errors
from bodyprior.result import Result

_BLOCK = 256  # draws at a time, so that one compilation serves any number of them
_TOLERANCE = 0.01  # of a whole body's log density, in single precision
_BY_PICTURE = ("head_x", "head_y", "head_radius")


@use_jax_settings()
def site_log_priors(
    result: Result,
    priors: Priors | None = None,
    *,
    parameters: ShapeParameters | None = None,
    model: ModelChoice | None = None,
) -> xr.Dataset:
    """Each site's log density given the earlier sites. For a track, that of each frame on its own.

    A result does not keep its priors, so pass the `priors`, `parameters` and `model` that it was made with.
    """
    refuse_whole_body_track(result)
    tree = result.datatree
    if "posterior" not in tree.children:
        raise InputError("nobody was found, so there are no draws")
    edited = json.loads(tree.attrs["settings"])["priors"]
    if edited != sorted(priors or {}):
        raise InputError(f"pass the result's own priors=, which replaced {', '.join(edited) or 'no site'}")
    estimate, posterior = tree["estimate"].dataset, tree["posterior"].to_dataset()
    size = estimate["image_size"].values.tolist() if "image_size" in estimate else USUAL_SIZE
    program = bind(model or tree.attrs["model"], size, priors, parameters)
    if "head_turn" in posterior:  # it is stored unwrapped
        posterior["head_turn"] = (posterior["head_turn"] + 180) % 360 - 180

    like = posterior["keypoints"].isel(keypoint=0, space=0, drop=True)
    rows = {str(name): own.values.reshape(like.size, -1) for name, own in posterior.items()}
    blocks = (np.arange(start, start + _BLOCK) % like.size for start in range(0, like.size, _BLOCK))
    with as_input_errors():
        pieces = [_evaluate(program, {name: own[block] for name, own in rows.items()}) for block in blocks]
    sites, total = jax.tree.map(lambda *own: np.concatenate(own)[: like.size].reshape(like.shape), *pieces)
    stored = tree["log_prior"].dataset.get("body") if "log_prior" in tree.children else None
    # Not all will agree: a draw may have an angle that was unwrapped after sampling.
    if stored is not None and np.mean(np.abs(total - stored.values) < _TOLERANCE) < 0.05:
        raise InputError("the result was made under another prior: pass its priors, parameters and model")
    if "image_size" not in estimate:  # nothing says how large the picture was, and these depend on it
        sites = {name: own for name, own in sites.items() if name in edited or name not in _BY_PICTURE}
    return xr.Dataset({name: like.copy(data=own).where(like.notnull()) for name, own in sites.items()})


@light_jit
def _evaluate(program: Model, rows: dict[str, Array]) -> tuple[dict[str, Array], Array]:
    """The sites' log densities, and their sum with the model's factors."""
    discrete = [name for name in ("viewpoint",) if name in rows]
    groups = SiteGroups(program, dict.fromkeys(discrete, jnp.zeros((), int)), POSE_SITES if discrete else ())
    if missing := [site.name for site in groups.sites if site.name not in rows]:
        raise InputError(f"the result has no site {missing[0]!r}: it is of another model, or kept only some")

    def one(row: dict[str, Array]) -> tuple[dict[str, Array], Array]:
        values = jnp.concatenate([row[site.name] for site in groups.sites])
        run = groups.run(values, {name: row[name][0].astype(int) for name in discrete})
        each = dict(zip((site.name for site in groups.sites), groups.log_densities(run, values), strict=True))
        each |= {name: run.log_density(name) for name in discrete}
        return each, sum(each.values(), run.log_factor)

    return jax.vmap(one)(rows)

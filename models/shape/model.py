"""The shape prior (eq. 7) as a NumPyro program."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array

from bodyprior.models.deferred import Deferred
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.priors import PriorError, Priors, SiteSampler
from bodyprior.models.shape.geometry import Body, part_sites, place_body
from bodyprior.models.shape.parameters import Numbers, ShapeParameters, shipped_parameters
from bodyprior.models.shape.topology import MOST_PREDICTORS, PARTS, RESIDUALS, children


def shape_model(
    image_size: Sequence[float] | Numbers = (320.0, 240.0),
    priors: Priors | None = None,
    parameters: ShapeParameters | None = None,
) -> Body:
    """A body somewhere in an image of this width and height.

    `size` is the person's standing height in pixels, and every length is a fraction of it: it is the
    paper's l₁. Each part's width and offset are conditioned on γ, its parent's width over `size`, its
    length on its parent's length, and its outline on its own length and width.
    """
    parameters = parameters or shipped_parameters()
    sample = SiteSampler(priors)
    count = parameters.viewpoints
    viewpoint = sample("viewpoint", dist.Categorical(jnp.full(count, 1 / count)))
    given = sample.distributions["viewpoint"]
    if not isinstance(given, dist.CategoricalProbs | dist.CategoricalLogits) or given.probs.shape != (count,):
        raise PriorError(f"the prior for 'viewpoint' must be a Categorical over {count} viewpoints")
    tables = parameters.at(viewpoint)

    width, height = image_size
    reach = jnp.maximum(width, height)  # a picture of legs has its neck far outside
    sample("position_x", dist.Uniform(-reach, width + reach))
    sample("position_y", dist.Uniform(-reach, height + reach))
    sample("size", dist.LogUniform(10.0, 10.0 + 8 * reach))

    for index, part in enumerate(PARTS):
        names, known = part_sites(index), sample.values
        # A missing predictor has slope 0, and `size` stands in for it.
        linked = [known[f"{joint}_angle"] for joint in part.follows] + [known["size"]] * MOST_PREDICTORS
        length, width = (known.get(f"{part.parent}_{field}", known["size"]) for field in ("length", "width"))
        sample(names["angle"], Deferred(_angle, tables.angle, index, *linked[:MOST_PREDICTORS]))
        sample(names["length"], Deferred(_extent, tables.length, index, length))
        gamma = sample(names["width"], Deferred(_extent, tables.width, index, width))
        sample(names["shape"], Deferred(_residuals, event_shape=(RESIDUALS,)))
        # A part comes with the places where its children attach, so growing it fixes those joints.
        for child in children(index):
            attached = part_sites(child)
            sample(attached["offset"], Deferred(_offset, tables.offset, child, gamma, event_shape=(2,)))
            if "shift" in attached:
                sample(attached["shift"], Deferred(_shift, tables.shift, child, event_shape=(2,)))
    sample.refuse_unused()

    body = place_body(tables, viewpoint, sample.values)
    numpyro.deterministic("keypoints", body.points.T[: len(KEYPOINTS)])
    numpyro.deterministic("feet", body.points.T[len(KEYPOINTS) :])
    numpyro.deterministic("contours", jnp.moveaxis(body.outline, 0, -1))
    return body


def _angle(table: Numbers, part: int, *linked: Array) -> dist.Distribution:
    return _regression(dist.Normal, table[part], linked)


def _extent(table: Numbers, part: int, parents: Array) -> dist.Distribution:
    return _regression(dist.LogNormal, table[part], [jnp.log(parents)])


def _residuals() -> dist.Distribution:
    return dist.Normal(jnp.zeros(RESIDUALS), 1.0).to_event(1)


def _offset(table: Numbers, part: int, gamma: Array) -> dist.Distribution:
    """With heavy tails, for a shrug or a twist that no viewpoint describes."""
    spread, intercept, slope = table[part].T
    return dist.SoftLaplace(intercept + slope * jnp.log(gamma), spread * 2 / jnp.pi).to_event(1)


def _shift(table: Numbers, part: int) -> dist.Distribution:
    """People mark a joint by what they know of anatomy, which an outline of clothes follows only loosely."""
    return dist.SoftLaplace(jnp.zeros(2), table[part] * 2 / jnp.pi).to_event(1)


def _regression(family: type, table: Numbers, predictors: Sequence[Array]) -> dist.Distribution:
    """A mixture whose components' centres are linear in the predictors."""
    share, spread, centre, *slopes = table.T
    for slope, predictor in zip(slopes, predictors, strict=True):
        centre = centre + slope * predictor
    if len(table) == 1:
        return family(centre[0], spread[0])
    return dist.MixtureSameFamily(dist.Categorical(share), family(centre, spread))

"""The default prior: a chain of regressions, each site on a few earlier ones, and how it is estimated.

A site is Gaussian after a link: a logarithm for sizes, a logit between the joint's limits for the arms, and
for the rest an inverse sinh, whose heavy tails let someone bow or lie down.
Its mean and log spread are polynomials in its parents.
"""

from collections.abc import Mapping
from functools import cache
from itertools import combinations_with_replacement
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jaxtyping import Float
from numpyro.distributions import Distribution, constraints, transforms
from scipy.optimize import minimize
from scipy.special import logit

from bodyprior.models.stored import load_arrays
from bodyprior.models.upper_body.arm import ArmAngles
from bodyprior.models.upper_body.body import ARM_ANGLES, GIRDLE, HEAD_ANGLES, NECK_ANGLES, SIZES, Pose
from bodyprior.models.upper_body.rotations import sine_and_cosine

Coefficients = Mapping[str, Float[np.ndarray, "2 term"]]
"""Per site, without its side: the coefficients of the mean, and of the log spread."""

PARAMETER_FILE = Path(__file__).with_name("prior.npz")
LIMITS = dict(zip(ArmAngles._fields, [(0, 170), (-80, 185), (-80, 185), (-130, 170)], strict=True))
"""Wider than clinical ranges, because the model's spine does not bend or twist."""
_TAIL = 0.8

_PARENTS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("head_nod", "head_tilt", *GIRDLE), ()),
    **{name: SIZES[:index] for index, name in enumerate(SIZES)},
    **{neck: (head,) for neck, head in zip(NECK_ANGLES, HEAD_ANGLES, strict=True)},
    **{name: names[:index] for names in ARM_ANGLES.values() for index, name in enumerate(names)},
}


class _Sinh(transforms.ParameterFreeTransform):
    def __call__(self, x: Array) -> Array:
        return jnp.sinh(x)

    def _inverse(self, y: Array) -> Array:
        return jnp.arcsinh(y)

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: object = None) -> Array:
        return 0.5 * jnp.log1p(y**2)


@cache
def shipped_coefficients() -> Coefficients:
    return load_arrays(PARAMETER_FILE)


def conditional(name: str, earlier: Pose, coefficients: Coefficients) -> Distribution:
    """The distribution of a site given the earlier ones."""
    terms = _terms(name, earlier)
    mean, log_spread = (
        sum(row[index] * term for index, term in enumerate(terms)) for row in coefficients[_sideless(name)]
    )
    if name in SIZES:
        return dist.LogNormal(mean, jnp.exp(log_spread))
    if _sideless(name) not in LIMITS:
        placed = transforms.AffineTransform(mean, jnp.exp(log_spread) / _TAIL)
        return dist.TransformedDistribution(dist.Normal(0.0, _TAIL), [_Sinh(), placed])
    gaussian = dist.Normal(mean, jnp.exp(log_spread))
    low, high = LIMITS[_sideless(name)]
    stretch = transforms.AffineTransform(low, high - low, domain=constraints.unit_interval)
    return dist.TransformedDistribution(gaussian, [transforms.SigmoidTransform(), stretch])


def estimate(name: str, examples: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """One site's maximum-likelihood coefficients, from examples of it and of its parents."""
    target = np.log(examples[name]) if name in SIZES else examples[name]
    if is_arm := _sideless(name) in LIMITS:
        low, high = LIMITS[_sideless(name)]
        target = logit(np.clip((target - low) / (high - low), 0.02, 0.98))
    parents = {parent: jnp.asarray(examples[parent]) for parent in _PARENTS[name]}
    design = np.stack([np.broadcast_to(term, target.shape) for term in _terms(name, parents)], 1, dtype=float)
    mean = np.linalg.lstsq(design, target)[0]
    start = np.stack([mean, np.eye(len(mean))[0] * np.log(np.std(target - design @ mean))])

    def cost(flat: np.ndarray) -> float:
        centre, log_spread = flat.reshape(2, -1) @ design.T
        misfit = np.mean(log_spread + 0.5 * ((target - centre) / np.exp(log_spread)) ** 2)
        return misfit + 0.002 * np.sum(flat.reshape(2, -1)[:, 1:] ** 2)  # tame where there are no examples

    def heavy_cost(log_spread: np.ndarray) -> float:
        scaled = _TAIL * (target - design @ mean) / np.exp(log_spread[0])
        return np.mean(log_spread[0] + 0.5 * (np.arcsinh(scaled) / _TAIL) ** 2 + 0.5 * np.log1p(scaled**2))

    if is_arm:
        return {_sideless(name): minimize(cost, start.ravel()).x.reshape(2, -1)}
    if name not in SIZES:
        start[1, 0] = minimize(heavy_cost, start[1, :1]).x[0]
    return {_sideless(name): start}


def _sideless(name: str) -> str:
    return name.removeprefix("left_").removeprefix("right_")


def _terms(name: str, earlier: Pose) -> list[Array | float]:
    parents = [earlier[parent] for parent in _PARENTS[name]]
    if name in SIZES:
        return [1.0, *map(jnp.log, parents)]
    if name == "neck_turn":  # someone who looks aside turns their neck; someone seen from behind need not
        sine, cosine = sine_and_cosine(jnp.radians(parents[0]))
        return [1.0, jnp.degrees(sine * (1 + cosine) ** 2 / 4)]
    if _sideless(name) not in LIMITS:
        return [1.0, *parents]
    scaled = [jnp.clip((angle - 45) / 60, -2, 2) for angle in parents]
    return [1.0, *scaled, *(a * b for a, b in combinations_with_replacement(scaled, 2))]

"""The upper body of the tracking paper's section 3, as a NumPyro program."""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike
from numpyro.distributions import Distribution

from bodyprior.models.priors import Prior, Priors, SiteSampler
from bodyprior.models.upper_body import body
from bodyprior.models.upper_body.learned_prior import Coefficients, conditional, shipped_coefficients

TURN_SPREAD = 70.0
"""Degrees from facing the camera: wide enough for a person seen from behind."""


def upper_body(
    width: ArrayLike = 640,
    height: ArrayLike = 480,
    priors: Priors | None = None,
    coefficients: Coefficients | None = None,
) -> dict[str, Array]:
    """One person in one frame of `width` by `height` pixels. Returns the parameters by name.

    They are the paper's 16 for pose and 7 for size, and 4 for the shoulder girdle.
    Angles are in degrees, `head_x`, `head_y` and `head_radius` in pixels, and other lengths in head radii.
    The arms come last: the sampler replaces them without disturbing anything else.
    """
    site, learned = SiteSampler(priors), coefficients or shipped_coefficients()
    width, height = jnp.asarray(width, float), jnp.asarray(height, float)
    for name in ("head_nod", "head_tilt"):
        site(name, conditional(name, site.values, learned))
    site("head_turn", dist.Normal(0.0, TURN_SPREAD))
    site("head_radius", dist.LogNormal(jnp.log(0.06 * jnp.sqrt(width * height)), 0.7))
    site("head_x", dist.Normal(0.5 * width, 0.3 * width))
    site("head_y", dist.Normal(0.35 * height, 0.3 * height))
    arms = (*body.ARM_ANGLES["left"], *body.ARM_ANGLES["right"])
    for name in (*body.SIZES, *body.NECK_ANGLES, *body.GIRDLE, *arms):
        site(name, conditional(name, site.values, learned))
    site.refuse_unused()
    posed = body.build_body(site.values)
    numpyro.deterministic("joints", body.joint_positions(posed))
    numpyro.deterministic("keypoints", body.keypoints(posed))
    return site.values


def paper_priors() -> dict[str, Prior]:
    """The paper's section 6, for `priors=`: uniform in the AAOS limits, a broad neck, a rigid torso."""
    priors: dict[str, Prior] = {name: dist.Normal(0.0, 20.0) for name in body.NECK_ANGLES}
    priors |= dict.fromkeys(body.GIRDLE, dist.Delta(0.0))
    for side, abduction in (("left", _left_abduction), ("right", _right_abduction)):
        priors[f"{side}_elbow_angle"] = dist.Uniform(0.0, 150.0)
        priors[f"{side}_shoulder_flexion"] = dist.Uniform(-60.0, 180.0)
        priors[f"{side}_shoulder_abduction"] = abduction
        priors[f"{side}_shoulder_rotation"] = dist.Uniform(-90.0, 70.0)
    return priors


def _abduction(flexion: Array) -> Distribution:
    """Flexion and abduction together raise the arm by at most 180 degrees."""
    most = jnp.sqrt(jnp.maximum(180.0**2 - flexion**2, 1.0))
    return dist.Uniform(-jnp.minimum(most, 45.0), most)


def _left_abduction(earlier: body.Pose) -> Distribution:
    return _abduction(earlier["left_shoulder_flexion"])


def _right_abduction(earlier: body.Pose) -> Distribution:
    return _abduction(earlier["right_shoulder_flexion"])

"""Where the cues take the joints to be: off the true ones by errors that last from frame to frame.

A detector that puts a wrist too low does so for as long as the picture stays much the same. These errors
are sites, so that many frames can sharpen the apparent joint and still leave the true one in doubt.
"""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.lax import optimization_barrier
from jaxtyping import Float

from bodyprior.models.keypoints import SIDES
from bodyprior.models.sites import Model
from bodyprior.models.upper_body.body import Body, Pose

ERRING = ("head", *(f"{side}_{joint}" for joint in ("shoulder", "elbow", "wrist") for side in SIDES))
Spreads = Float[Array | np.ndarray, "2 erring"]
"""The errors' standard deviations along an image axis: a part in head radii, plus a part in pixels."""
ERRORS = tuple(f"{joint}_cue_error" for joint in ERRING)
TRUNK_ERRORS, ARM_ERRORS = ERRORS[:3], dict(zip(SIDES, (ERRORS[3::2], ERRORS[4::2]), strict=True))


def sample_errors() -> dict[str, Array]:
    """Each error's x and y, in standard deviations."""
    return {
        name: jnp.asarray(numpyro.sample(name, dist.Normal(jnp.zeros(2), 1.0).to_event())) for name in ERRORS
    }


def with_cue_errors(model: Model) -> None:
    """What the tracker samples: `model`, and then the errors."""
    model()
    sample_errors()


def apparent(body: Body, pose: Pose, spreads: Spreads) -> Body:
    """For many bodies, along the last axis."""
    errors = jnp.stack([pose[name] for name in ERRORS], axis=1)
    in_image = errors * (spreads[0, :, None] * body.trunk.radius + spreads[1, :, None])
    shifts = optimization_barrier(jnp.concatenate([in_image, jnp.zeros_like(in_image[:1])]))
    trunk = body.trunk._replace(
        head=body.trunk.head + shifts[:, 0], shoulders=body.trunk.shoulders + shifts[:, 1:3]
    )
    return Body(trunk, body.elbows + shifts[:, 3:5], body.wrists + shifts[:, 5:], body.hands + shifts[:, 5:])

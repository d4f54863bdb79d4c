"""Drawing one bone from a mixture of the guide's aims and the prior."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool

from bodyprior.inference.grower.noise import Noise
from bodyprior.inference.grower.target import Particle, Target, Values
from bodyprior.models.shape.geometry import TYPICAL_ANGLES, measure_bones, place_bones
from bodyprior.models.shape.topology import PARTS


def redraw_aiming(
    target: Target, noise: Noise, viewpoint: Array, values: Values, kept: Bool[Array, " site"], part: Array
) -> Values:
    """Redraw the sites that are not kept. `part`'s bone is aimed if its sites are among them.

    The root's noise aims it, so the root must be kept whenever there is a guide.
    """
    if guide := target.scene.guide:
        hands, (pose, others) = target.handedness(viewpoint), target.split(values)
        end, aimed = guide.draw_end(noise.uniform[1], noise.normal[:2], part)
        aimed &= ~jnp.any(kept & _bone_sites(target, part))
        chosen, bones = aimed & (jnp.arange(len(PARTS)) == part), place_bones(hands, pose)
        bones = bones._replace(end=jnp.where(chosen, end[:, None], bones.end))
        angle, _, length = measure_bones(hands, pose.size, bones, TYPICAL_ANGLES)
        pose = pose._replace(
            angle=jnp.where(chosen, angle, pose.angle), length=jnp.where(chosen, length, pose.length)
        )
        values, kept = target.join(pose, others), kept | (aimed & _bone_sites(target, part))
    return target.redraw(noise.normal, viewpoint, values, kept)


def log_prior_over_proposal(
    target: Target, particle: Particle, kept: Bool[Array, " site"], part: Array
) -> Array:
    """For a particle that `redraw_aiming` drew, or might have: the whole mixture is its proposal."""
    if not (guide := target.scene.guide):
        return jnp.zeros(())
    pose, _ = target.split(particle.values)
    angle, length = pose.angle[part], pose.length[part]
    end = place_bones(target.handedness(particle.viewpoint), pose).end[:, part]
    log_aims, log_prior_share = guide.end_log_density(end, part)
    log_aims += jnp.log(pose.size**2 * jnp.abs(length) * np.pi / 180)
    reachable = (jnp.abs(angle - jnp.asarray(TYPICAL_ANGLES)[part]) <= 180) & (length > 0)
    log_bone = jnp.sum(jnp.where(_bone_sites(target, part), particle.log_sites, 0))
    log_mixture = jnp.logaddexp(log_prior_share + log_bone, jnp.where(reachable, log_aims, -jnp.inf))
    return jnp.where(jnp.any(kept & _bone_sites(target, part)), 0, log_bone - log_mixture)


def _bone_sites(target: Target, part: Array) -> Bool[Array, " site"]:
    return jnp.asarray(target.site_mask("angle") | target.site_mask("length"))[part]

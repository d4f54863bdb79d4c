"""Growing one more part on a particle."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from bodyprior.inference.grower.aiming import log_prior_over_proposal, redraw_aiming
from bodyprior.inference.grower.noise import Noise
from bodyprior.inference.grower.schedule import Stage
from bodyprior.inference.grower.target import ROOT, Particle, Target

NARROWING = 0.45  # the first target holds the root more tightly than the guide's own spread


def extend(
    target: Target, noise: Noise, particle: Particle, dealt: Array, stage: Stage
) -> tuple[Particle, Array]:
    """The particle with every site not yet grown drawn afresh, and log(prior / proposal).

    The first stage takes the viewpoint that was `dealt`, evenly, to this particle.
    """
    viewpoint = jnp.where(stage.first, dealt, particle.viewpoint)
    # Sites are grown in the model's order, so all that a kept site depends on is kept too.
    turn, part = target.groups.turn, jnp.asarray(stage.part)
    placed = (
        jnp.asarray(stage.grown_before).at[0].set(~stage.first)
    )  # the head is grown first, but hangs on the chest
    kept = ~stage.first & (turn < jnp.min(jnp.where(placed, len(turn), target.site_mask("angle") @ turn)))
    values, log_start = particle.values, np.log(target.viewpoints)
    if guide := target.scene.guide:
        hands, narrowed = target.handedness(viewpoint), guide._replace(spread=guide.spread * NARROWING)
        values = jnp.where(stage.first, values.at[ROOT].set(narrowed.draw_root(noise.uniform, hands)), values)
        kept |= np.arange(len(turn)) < ROOT.stop
    # The first stage's part is the head, which has no aims, so the root and the aims may share their noise.
    values = redraw_aiming(target, noise, viewpoint, values, kept, part)
    grown = target.evaluate(viewpoint, values, stage.grown, stage.outlined)
    if guide:
        log_start += jnp.sum(grown.log_sites[ROOT]) - narrowed.root_log_density(values[ROOT], hands)
    log_aiming = log_prior_over_proposal(target, grown, kept, part)
    return grown, jnp.where(stage.first, log_start + grown.log_viewpoint, log_aiming)

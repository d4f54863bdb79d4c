"""What a statistician would otherwise run on our model: BlackJAX's tempered SMC, and NumPyro's NUTS.

Both get our compiled density, our compiler options and our starting proposal. Neither can change a viewpoint.
"""

from functools import partial
from typing import Any

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.smc import extend_params, resampling
from jax import Array
from numpyro.infer.hmc import hmc

from bodyprior.inference.compiling import sampler_jit
from bodyprior.inference.grower.aiming import log_prior_over_proposal
from bodyprior.inference.grower.extension import NARROWING, extend
from bodyprior.inference.grower.noise import Noise
from bodyprior.inference.grower.schedule import Schedule
from bodyprior.inference.grower.target import ROOT, Particle, Scene, Target
from bodyprior.models.shape.model import shape_model
from bodyprior.models.shape.topology import PARTS

KEPT_SHARE, MOVES, ACCEPTANCE, TREE_DEPTH = 0.7, 2, 0.6, 7
PARTICLES, MOST_STAGES = 128, 1000
_WHOLE, _POSTERIOR = np.ones(len(PARTS), bool), Schedule().posterior(pointed=True)


class Flat:
    """A position is the sites' values, with the logarithms of the positive ones, and then the viewpoint."""

    def __init__(self, scene: Scene) -> None:
        guide = scene.guide._replace(aim_share=scene.guide.aim_share + 1e-9)  # or its gradient is NaN
        self.target = Target(shape_model, scene._replace(guide=guide))
        self.positive = np.char.endswith(self.target.names, "_length")[self.target.site_of]
        self.positive |= np.char.endswith(self.target.names, "_width")[self.target.site_of]
        self.positive[self.target.names.index("size")] = True

    def at(self, position: Array) -> tuple[Particle, Array]:
        """The body, and the log Jacobian."""
        logarithms = jnp.where(self.positive, position[:-1], 0)
        values = jnp.where(self.positive, jnp.exp(logarithms), position[:-1])
        return self.target.evaluate(
            jnp.round(position[-1]).astype(int), values, _WHOLE, True
        ), logarithms.sum()

    def log_density(self, position: Array) -> Array:
        particle, log_volume = self.at(position)
        return self.target.log_density(particle, _POSTERIOR) + log_volume

    def log_proposal(self, position: Array) -> Array:
        (particle, log_volume), guide = self.at(position), self.target.scene.guide
        log_root = guide._replace(spread=guide.spread * NARROWING).root_log_density(
            particle.values[ROOT], self.target.handedness(particle.viewpoint)
        )
        aim = partial(log_prior_over_proposal, self.target, particle, np.zeros(len(self.target.names), bool))
        return (
            log_root
            + particle.log_sites[ROOT.stop :].sum()
            - jax.vmap(aim)(np.arange(2, len(PARTS))).sum()
            + log_volume
        )

    def keypoints(self, position: Array) -> Array:
        particle = self.at(position)[0]
        return self.target.groups.run(particle.values, {"viewpoint": particle.viewpoint}).deterministic[
            "keypoints"
        ]


@sampler_jit
def propose(key: Array, scene: Scene) -> Array:
    """Whole bodies as our sampler proposes them, never resampled, in a block for each viewpoint."""
    flat, stages = Flat(scene), jax.tree.map(lambda *own: np.stack(own), *Schedule().growth(pointed=True))
    views, size = np.arange(PARTICLES) * flat.target.viewpoints // PARTICLES, len(flat.positive)

    def grow(values: Array, step: tuple[Array, Any]) -> tuple[Array, None]:
        def one(noise: Noise, viewpoint: Array, values: Array) -> Array:
            particle = Particle(viewpoint, values, *[None] * 5)
            return extend(flat.target, noise, particle, viewpoint, step[1])[0].values

        return jax.vmap(one)(Noise.draw(step[0], PARTICLES, size), views, values), None

    values = jax.lax.scan(grow, jnp.ones((PARTICLES, size)), (jax.random.split(key, len(PARTS)), stages))[0]
    return jnp.c_[jnp.where(flat.positive, jnp.log(values), values), views]


def _variances(positions: Array) -> Array:
    return (positions.var(axis=0) + 1e-8).at[-1].set(1e-20)  # so that the viewpoint stays put


@sampler_jit
def tempered_smc(key: Array, scene: Scene, start: Array, leapfrog_steps: int) -> Array:
    """Draws of the keypoints. The mass follows the particles' spread, and the step their acceptance."""
    flat = Flat(scene)

    def log_ratio(position: Array) -> Array:
        return jnp.nan_to_num(flat.log_density(position) - flat.log_proposal(position), nan=-1e6, neginf=-1e6)

    def stage(carried: tuple) -> tuple:
        number, step_size, state = carried
        settings = {"step_size": step_size, "inverse_mass_matrix": _variances(state.particles)}
        settings = extend_params(settings | {"num_integration_steps": leapfrog_steps})
        kernel = blackjax.hmc.build_kernel(), blackjax.hmc.init, settings
        algorithm = blackjax.adaptive_tempered_smc(
            flat.log_proposal, log_ratio, *kernel, resampling.systematic, KEPT_SHARE, num_mcmc_steps=MOVES
        )
        state, info = algorithm.step(jax.random.fold_in(key, number), state)
        return (
            number + 1,
            step_size * jnp.exp(1.5 * (info.update_info.is_accepted.mean() - ACCEPTANCE)),
            state,
        )

    first = blackjax.smc.tempered.init(start)._replace(tempering_param=jnp.zeros(()))
    state = jax.lax.while_loop(
        lambda carried: (carried[2].tempering_param < 1) & (carried[0] < MOST_STAGES),
        stage,
        (0, jnp.float32(0.03), first),
    )[2]
    draws = jax.vmap(flat.keypoints)(state.particles[resampling.systematic(key, state.weights, len(start))])
    return jnp.where(state.tempering_param >= 1, draws, jnp.nan)


@partial(sampler_jit, static_argnames="iterations")
def nuts(key: Array, scene: Scene, start: Array, iterations: int) -> tuple[Array, Array]:
    """A run for each viewpoint. Half is warm-up. By run and iteration: keypoints, gradients."""
    flat = Flat(scene)

    def run(key: Array, starts: Array) -> tuple[Array, Array]:
        viewpoint = starts[0, -1:]
        begin, move = hmc(potential_fn=lambda own: -flat.log_density(jnp.r_[own, viewpoint]))
        best = starts[jnp.nanargmax(jax.vmap(flat.log_density)(starts)), :-1]
        settings = {
            "inverse_mass_matrix": _variances(start)[:-1],
            "max_tree_depth": TREE_DEPTH,
            "rng_key": key,
        }

        def iterate(state: Any, _: None) -> tuple[Any, tuple[Array, Array]]:
            state = move(state)
            return state, (flat.keypoints(jnp.r_[state.z, viewpoint]), state.num_steps)

        return jax.lax.scan(
            iterate, begin(best, iterations // 2, step_size=0.03, **settings), length=iterations
        )[1]

    views = flat.target.viewpoints
    return jax.vmap(run)(jax.random.split(key, views), start.reshape(views, -1, start.shape[1]))

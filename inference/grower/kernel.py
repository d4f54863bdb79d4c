"""One stage of the grower, compiled once per model and set of cues."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool

from bodyprior.inference import smc
from bodyprior.inference.compiling import sampler_jit
from bodyprior.inference.grower import moves
from bodyprior.inference.grower.aiming import log_prior_over_proposal
from bodyprior.inference.grower.extension import extend
from bodyprior.inference.grower.noise import Noise
from bodyprior.inference.grower.relabelling import relabel
from bodyprior.inference.grower.schedule import Move, Stage
from bodyprior.inference.grower.target import Particle, Scene, ShapeModel, Target
from bodyprior.inference.hamiltonian import StepSizes
from bodyprior.inference.sequence import Population, StageInfo, advance, approach
from bodyprior.inference.stored_traces import may_be_returned, stored_trace
from bodyprior.models.shape.topology import PARTS
from bodyprior.models.sites import Site

TRIES = 4


@jax.tree_util.register_static
@dataclass(frozen=True)
class Layout:
    """Where each site lies in a particle's values, in the model's order."""

    sites: tuple[Site, ...]


class Bodies(NamedTuple):
    """What is kept of particles, which lie along the first axes."""

    viewpoint: Any
    values: Any
    layout: Layout
    deterministic: dict[str, Any]
    log_prior: Any
    log_likelihood: dict[str, Any]

    def variables(self) -> dict[str, np.ndarray]:
        sites = {site.name: site.of(self.values) for site in self.layout.sites}
        return {"viewpoint": self.viewpoint, **sites, **self.deterministic}


class Step(NamedTuple):
    population: Population
    stage: Stage
    arrived: Bool[Array, ""]
    info: StageInfo
    bodies: Bodies


may_be_returned(Step, Population, Particle, StepSizes, Stage, StageInfo, Bodies)
jax.export.register_pytree_node_serialization(
    Layout,
    serialized_name="bodyprior.Layout",
    serialize_auxdata=lambda layout: json.dumps(layout.sites).encode(),
    deserialize_auxdata=lambda text: Layout(
        tuple(Site(name, tuple(shape), start) for name, shape, start in json.loads(text))
    ),
    from_children=lambda layout, _: layout,
)


class Grower:
    """A body's posterior as a `sequence.Problem`."""

    def __init__(self, target: Target) -> None:
        self.target, self.components = target, target.viewpoints

    def component(self, particles: Particle) -> Array:
        return particles.viewpoint

    def extend(self, key: Array, particles: Particle, stage: Stage) -> tuple[Particle, Array]:
        count = len(particles.viewpoint)

        def grow_all() -> tuple[Particle, Array]:
            noise = Noise.draw(key, *particles.values.shape)
            # In blocks, since systematic resampling would skip whole viewpoints of a deal in turn.
            # The random start keeps it even on average when the viewpoints do not divide the count.
            start = (jax.random.key_data(key)[-1] % self.components).astype(int)
            dealt = (jnp.arange(count) * self.components + start) // count
            return jax.vmap(partial(extend, self.target), (0, 0, 0, None))(noise, particles, dealt, stage)

        return jax.lax.cond(jnp.all(stage.grown_before), lambda: (particles, jnp.zeros(count)), grow_all)

    def log_potential(self, particles: Particle, stage: Stage) -> Array:
        return jax.vmap(self.target.log_potential, in_axes=(0, None))(particles, stage)

    def move(
        self, key: Array, particles: Particle, sizes: StepSizes, stage: Stage
    ) -> tuple[Particle, Any, Any]:
        def sweep(
            number: Array, carried: tuple[Particle, StepSizes, Array]
        ) -> tuple[Particle, StepSizes, Array]:
            particles, sizes, counts = carried
            kind = stage.cycle[number % len(stage.cycle)]
            particles, sizes, rate = self.sweep(
                jax.random.fold_in(key, number), kind, particles, sizes, stage
            )
            return particles, sizes, counts + (jnp.arange(len(Move)) == kind) * jnp.stack([rate, 1])[:, None]

        return jax.lax.fori_loop(0, stage.sweeps, sweep, (particles, sizes, jnp.zeros((2, len(Move)))))

    def sweep(
        self, key: Array, kind: Array, particles: Particle, sizes: StepSizes, stage: Stage
    ) -> tuple[Particle, StepSizes, Array]:
        """One Metropolis step for every particle. Also returns the share accepted."""
        target = self.target
        propose_key, relabel_key, accept_key = jax.random.split(key, 3)
        noise, unused = Noise.draw(propose_key, *particles.values.shape), jnp.zeros_like(particles.values)

        def each(propose: Any, *shared: Any) -> Any:
            return jax.vmap(lambda noise, particle: propose(target, noise, particle, *shared))(
                noise, particles
            )

        branches = {
            Move.WALK: lambda: (each(moves.walk, stage, particles.values.std(axis=0)), unused),
            Move.REDRAW: lambda: (each(moves.redraw, stage), unused),
            Move.RELABEL: lambda: (relabel(target, relabel_key, particles, stage), unused),
            Move.GLIDE: lambda: each(moves.glide, stage, sizes),
        }
        proposal, gradients = jax.lax.switch(kind, [branches[move] for move in Move])
        proposed = jax.vmap(target.evaluate, (0, 0, None, None))(
            proposal.viewpoint, proposal.values, stage.grown, stage.outlined
        )

        def log_density(particle: Particle, proposal: moves.Proposal) -> Array:
            """Over that of the proposal, where that was made independently of the current value."""
            others = particle._replace(log_sites=jnp.where(proposal.redrawn, 0, particle.log_sites))
            log_aiming = log_prior_over_proposal(target, particle, ~proposal.redrawn, proposal.aimed)
            return target.log_density(others, stage) + log_aiming

        new, old = (jax.vmap(log_density)(which, proposal) for which in (proposed, particles))
        changed = (proposal.viewpoint != particles.viewpoint) | (proposal.values != particles.values).any(
            axis=1
        )
        particles, accepted = smc.metropolis(
            accept_key, new - old + proposal.log_correction, proposed, particles
        )
        rate = jnp.mean(accepted & changed)
        adapted = jax.tree.map(partial(jnp.where, kind == Move.GLIDE), sizes.adapted(gradients, rate), sizes)
        return particles, adapted, rate


@partial(jax.jit, static_argnames=("model", "particles"))
@stored_trace
def begin(scene: Scene, *, model: ShapeModel, particles: int) -> Population:
    """Placeholders, for a first stage."""
    target = Target(model, scene)
    like = target.evaluate.eval_shape(
        jnp.zeros((), int), jnp.ones(len(target.site_of)), jnp.ones(len(PARTS), bool)
    )
    blank = jax.tree.map(lambda leaf: jnp.ones((particles, *leaf.shape), leaf.dtype), like)
    return Population.start(blank, particles, moves.first_step_sizes(target))


@partial(sampler_jit, static_argnames="model")
@stored_trace
def step(
    key: Array,
    number: int,
    scene: Scene,
    population: Population,
    way: tuple[Stage, Stage, Any],
    *,
    model: ShapeModel,
) -> Step:
    """`way` is the current stage, the goal, and the least fraction of the way that this step must go."""
    target = Target(model, scene)
    grower = Grower(target)
    stage, arrived = approach(grower, population, *way)
    population, info = advance(
        grower, jax.random.fold_in(key, number), population, stage, stage.floor / target.viewpoints, TRIES
    )
    layout = Layout(tuple(target.groups.sites[number] for number in np.argsort(target.groups.turn)))

    def describe(particle: Particle) -> Bodies:
        run = target.groups.run(particle.values, {"viewpoint": particle.viewpoint})
        log_prior = particle.log_viewpoint + jnp.sum(particle.log_sites) + particle.log_factor
        log_ratios = target.log_ratios(particle, jnp.ones(()))
        return Bodies(particle.viewpoint, particle.values, layout, run.deterministic, log_prior, log_ratios)

    return Step(population, stage, arrived, info, jax.vmap(describe)(population.particles))

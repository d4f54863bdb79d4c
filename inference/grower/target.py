"""The posterior of eq. 13 at one stage of growth, read from the NumPyro model and the cues."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from bodyprior.cues.canvas import Canvas
from bodyprior.cues.sight import Cue, Sight, Steady
from bodyprior.inference.grower.guide import Guide
from bodyprior.inference.grower.schedule import Stage
from bodyprior.models.priors import PriorError
from bodyprior.models.shape.geometry import POSE_SITES, POSE_SIZE, ROOT_SITES, Body, Pose, part_sites
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.models.shape.topology import PARTS
from bodyprior.models.site_groups import SiteGroups

ShapeModel = Callable[..., Body]
"""Called as `model(image_size, priors, parameters)`."""
Values = Float[Array, " coordinate"]
"""The pose's sites, then any that a prior or the model has added."""
ROOT = slice(len(ROOT_SITES) + 1)
"""Position, size and the trunk's angle, which the guide proposes."""


class Scene(NamedTuple):
    """Everything that may change from call to call without a new compilation."""

    image_size: Float[np.ndarray, " 2"]
    priors: Mapping[str, Any]
    parameters: ShapeParameters
    canvas: Canvas
    cues: Mapping[str, Cue]
    guide: Guide | None

    @property
    def pointed(self) -> bool:
        """Whether some cue says where the joints are."""
        return any(isinstance(cue, Steady) for cue in self.cues.values())


class Particle(NamedTuple):
    viewpoint: Int[Array, ""]
    values: Values
    log_sites: Float[Array, " site"]
    """Each continuous site's log prior density given the earlier ones."""
    log_viewpoint: Float[Array, ""]
    log_factor: Float[Array, ""]
    log_guide: Float[Array, ""]
    measured: dict[str, Any]


class Target:
    """Its methods take one particle."""

    def __init__(self, model: ShapeModel, scene: Scene) -> None:
        self.scene, self.viewpoints = scene, scene.parameters.viewpoints
        bound = partial(model, scene.image_size, scene.priors, scene.parameters)
        self.groups = SiteGroups(bound, {"viewpoint": jnp.zeros((), int)}, POSE_SITES)
        self.names, self.site_of = [site.name for site in self.groups.sites], self.groups.site_of
        for name in POSE_SITES:
            if name not in self.names:
                raise PriorError(f"site {name!r} is fixed or missing: give it a narrow prior instead")
        # Nested jits are traced once, however often the sampler calls them.
        self.evaluate, self.redraw = jax.jit(self._evaluate), jax.jit(self._redraw)

    def site_mask(self, field: str) -> Bool[np.ndarray, "part site"]:
        """For each part, its site for one of `Pose`'s fields."""
        return np.array([part_sites(part)[field] for part in range(len(PARTS))])[:, None] == self.names

    def handedness(self, viewpoint: Array) -> Array:
        return jnp.asarray(self.scene.parameters.handedness)[viewpoint]

    @staticmethod
    def split(values: Values) -> tuple[Pose, Array]:
        own, others = jnp.split(values, [POSE_SIZE])
        return Pose.from_vector(own), others

    @staticmethod
    def join(pose: Pose, others: Array) -> Values:
        return jnp.concatenate([pose.vector(), others])

    def _redraw(self, noise: Values, viewpoint: Array, values: Values, kept: Bool[Array, " site"]) -> Values:
        return self.groups.redraw(values, kept, noise, {"viewpoint": viewpoint})

    def _evaluate(
        self, viewpoint: Array, values: Values, grown: Bool[Array, " part"], outlined: Array | None = None
    ) -> Particle:
        """Unless `outlined` is True, the annealed cues, which cost the most, measure zeros."""
        scene, run = self.scene, self.groups.run(values, {"viewpoint": viewpoint})
        if not isinstance(run.output, Body):
            raise PriorError("the model must return the body that shape_model returns")

        def measure(steady: bool) -> dict[str, Any]:
            sight = Sight(run.output, grown, scene.canvas, self.viewpoints)
            cues = {name: cue for name, cue in scene.cues.items() if isinstance(cue, Steady) == steady}
            return {name: cue.measure(sight) for name, cue in cues.items()}

        annealed = jax.jit(partial(measure, False))
        if outlined is None or scene.pointed:
            zeros = jax.tree.map(jnp.zeros_like, annealed.eval_shape())
            measured = zeros if outlined is None else jax.lax.cond(outlined, annealed, lambda: zeros)
        else:
            measured = annealed()
        return Particle(
            viewpoint,
            values,
            self.groups.log_densities(run, values),
            run.log_density("viewpoint"),
            run.log_factor,
            scene.guide.root_log_density(values[ROOT], self.handedness(viewpoint))
            if scene.guide
            else jnp.zeros(()),
            measured | measure(True),
        )

    def log_ratios(self, particle: Particle, sharpness: Array) -> dict[str, Array]:
        cues = self.scene.cues
        return {name: cue.log_ratio(particle.measured[name], sharpness) for name, cue in cues.items()}

    def log_potential(self, particle: Particle, stage: Stage) -> Float[Array, ""]:
        """The cues, the factors, and the guide, which holds a partial body in place until it is whole."""
        factor = jnp.where(stage.settled > 0, stage.settled * particle.log_factor, 0)  # 0 times -inf is NaN
        guide = stage.hold * particle.log_guide
        return sum(self.log_ratios(particle, jnp.asarray(stage.sharpness)).values(), factor + guide)

    def log_density(self, particle: Particle, stage: Stage) -> Float[Array, ""]:
        return particle.log_viewpoint + jnp.sum(particle.log_sites) + self.log_potential(particle, stage)

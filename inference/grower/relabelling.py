"""Jumps between sides and between viewpoints, with the joints held where they are in the image."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bodyprior.inference import smc
from bodyprior.inference.grower.moves import Proposal
from bodyprior.inference.grower.schedule import Stage
from bodyprior.inference.grower.target import Particle, Target, Values
from bodyprior.models.keypoints import SIDES
from bodyprior.models.shape.chart import Placement, log_jacobian, to_placement, to_pose
from bodyprior.models.shape.geometry import TYPICAL_ANGLES, Bones
from bodyprior.models.shape.topology import MIRRORED_PARTS, PART_NAMES, TRUNK_PARTS

_NEARLY = 60  # degrees
_LEG, _ARM = ("thigh", "shank", "foot"), ("upper_arm", "forearm", "hand")


class Relabelling(NamedTuple):
    starts: np.ndarray
    """Whose place each part's joint takes."""
    parts: np.ndarray
    """The same for its far end and its outline."""
    sign: int = 1
    half_turns: int = 0
    steps: int = 0
    """The new viewpoint is `sign` times the old, plus `half_turns` and `steps`."""
    rewound: np.ndarray = np.zeros(len(PART_NAMES), bool)
    """Joints that, if they are folded nearly shut, get their angle counted the other way round."""


def _swapping(*names: str) -> np.ndarray:
    return np.where([name.endswith(names) for name in PART_NAMES], MIRRORED_PARTS, np.arange(len(PART_NAMES)))


_SAME = _swapping()
# Each entry's inverse is listed as often as the entry, so the proposal is symmetric.
RELABELLINGS = [
    *[Relabelling(_swapping(*limb), _swapping(*limb)) for limb in (_LEG, _LEG, _ARM, _ARM)],
    *[Relabelling(_swapping(*limb[1:]), _swapping(*limb)) for limb in (_LEG, _ARM)],
    Relabelling(_swapping("foot"), _swapping("shank", "foot")),
    Relabelling(MIRRORED_PARTS, MIRRORED_PARTS),
    *[Relabelling(MIRRORED_PARTS, MIRRORED_PARTS, sign=-1, half_turns=1)] * 2,
    Relabelling(_SAME, _SAME, sign=-1),
    *[Relabelling(_SAME, _SAME, rewound=np.char.startswith(PART_NAMES, side)) for side in SIDES],
    *[Relabelling(_SAME, _SAME, steps=steps) for steps in (1, -1) * 3],
]


def relabelled(
    target: Target, choice: Array, viewpoint: Array, values: Values
) -> tuple[Array, Values, Array]:
    """The new viewpoint and values, and the log Jacobian of the map."""
    starts, parts, sign, half_turns, steps, rewound = (
        jnp.asarray(np.array(column))[choice] for column in zip(*RELABELLINGS, strict=True)
    )
    turned = (sign * viewpoint + half_turns * (target.viewpoints // 2) + steps) % target.viewpoints
    pose, others = target.split(values)
    (start, end), size, width, shift, shape = to_placement(target.handedness(viewpoint), pose)
    bones, shift = Bones(start[:, starts], end[:, parts]), shift[starts[TRUNK_PARTS:] - TRUNK_PARTS]
    # Whole turns are kept, or the map would not be one to one.
    bend = pose.angle - TYPICAL_ANGLES
    near = 360 * jnp.round(bend / 360) + TYPICAL_ANGLES
    near = jnp.where(
        rewound & (jnp.abs(jnp.abs(bend) - 180) < _NEARLY), pose.angle - 360 * jnp.sign(bend), near
    )
    moved = to_pose(
        target.handedness(turned), Placement(bones, size, width[parts], shift, shape[parts]), near
    )
    return turned, target.join(moved, others), log_jacobian(moved) - log_jacobian(pose)


def relabel(target: Target, key: Array, particles: Particle, stage: Stage) -> Proposal:
    """Several Metropolis steps on the posterior without its costly cues, as one proposal for the whole.

    The steps are reversible for that cheap posterior, so its ratio stands in for the proposal's.
    """
    count = len(particles.viewpoint)

    def log_density(particle: Particle) -> Array:
        return target.log_density(particle, stage._replace(sharpness=np.zeros((), np.float32)))

    def step(number: Array, current: Particle) -> Particle:
        choice_key, accept_key = jax.random.split(jax.random.fold_in(key, number))
        choices = (jax.random.uniform(choice_key, (count,)) * len(RELABELLINGS)).astype(int)
        viewpoint, values, log_volume = jax.vmap(relabelled, (None, 0, 0, 0))(
            target, choices, current.viewpoint, current.values
        )
        proposed = jax.vmap(target.evaluate, (0, 0, None))(viewpoint, values, stage.grown)
        log_ratio = jax.vmap(log_density)(proposed) - jax.vmap(log_density)(current) + log_volume
        return smc.metropolis(accept_key, log_ratio, proposed, current)[0]

    end = jax.lax.fori_loop(0, stage.relabellings, step, particles)
    correction = jax.vmap(log_density)(particles) - jax.vmap(log_density)(end)
    return jax.vmap(Proposal.of)(end)._replace(log_correction=correction)

"""One arm's forward and inverse kinematics (the tracking paper's figure 3).

Vectors are in the arm's own frame, (outward, down, back) from the shoulder, so that both sides share
every formula and every sign. The shoulder is a swing from hanging down, whose two components are flexion
and abduction, then a twist about the upper arm. Its only singular pose is straight up.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.lax import optimization_barrier

from bodyprior.models.upper_body.rotations import Vector, cross, dot, length, sine_and_cosine, swing


class ArmAngles(NamedTuple):
    """Degrees. The elbow is 0 when straight; positive rotation turns a bent forearm toward the belly."""

    elbow_angle: Array
    shoulder_flexion: Array
    shoulder_abduction: Array
    shoulder_rotation: Array


def arm_directions(angles: ArmAngles) -> tuple[Vector, Vector]:
    """Unit vectors along the upper arm and the forearm."""
    elbow, flexion, abduction, twist = map(jnp.radians, angles)
    raised = _raised(angles)
    (out, down), (inward, forward), (bent, straight) = map(sine_and_cosine, (raised, twist, elbow))
    upper = optimization_barrier(jnp.stack([abduction * out / raised, down, -flexion * out / raised]))
    return upper, optimization_barrier(upper * straight + swing(upper, -inward, -forward) * bent)


def arm_angles(upper: Vector, lower: Vector) -> ArmAngles:
    """The inverse of `arm_directions`."""
    level = jnp.sqrt(upper[0] ** 2 + upper[2] ** 2 + 1e-12)
    stretch = jnp.arctan2(level, upper[1]) / level
    zero = jnp.zeros_like(level)
    inward, forward = dot(lower, swing(upper, zero - 1, zero)), dot(lower, swing(upper, zero, zero - 1))
    elbow = jnp.arctan2(jnp.hypot(inward, forward), dot(upper, lower))
    radians = elbow, -upper[2] * stretch, upper[0] * stretch, jnp.arctan2(inward, forward)
    return optimization_barrier(ArmAngles(*map(jnp.degrees, radians)))


def reach(hand: Vector, swivel: Array, upper_length: Array, lower_length: Array) -> ArmAngles:
    """The paper's g(z_C, ψ, ...): the angles that put the hand at a point within reach.

    `swivel` turns the elbow about the line from the shoulder to the hand, in radians.
    """
    distance = length(hand)
    axis = hand / distance
    along = (distance**2 + upper_length**2 - lower_length**2) / (2 * distance)
    aside = jnp.sqrt(jnp.maximum(upper_length**2 - along**2, 0))
    first, second = _swivel_axes(axis)
    sine, cosine = sine_and_cosine(swivel)
    elbow = along * axis + aside * (cosine * first + sine * second)
    return arm_angles(*optimization_barrier((elbow / upper_length, (hand - elbow) / lower_length)))


def swivel_of(hand: Vector, elbow: Vector) -> Array:
    first, second = _swivel_axes(hand / length(hand))
    return jnp.arctan2(dot(elbow, second), dot(elbow, first))


def log_direction_volume(angles: ArmAngles) -> Array:
    """log |∂(both bones' directions) / ∂angles|, with directions measured on the unit sphere.

    It is -inf for angles that `arm_angles` never returns, which keeps densities exact under any prior.
    """
    elbow, raised = jnp.radians(angles.elbow_angle), _raised(angles)
    volume = sine_and_cosine(elbow)[0] * sine_and_cosine(raised)[0] / raised * jnp.radians(1.0) ** 4
    returned = (elbow > 0) & (elbow < jnp.pi) & (raised < jnp.pi) & (jnp.abs(angles.shoulder_rotation) <= 180)
    return jnp.where(returned, jnp.log(volume), -jnp.inf)


def log_reach_volume(angles: ArmAngles, upper_length: Array, lower_length: Array) -> Array:
    """log |∂(hand x, y, z, swivel) / ∂angles|, which eqs. 16 and 17 leave out."""
    product = upper_length * lower_length
    cosine = sine_and_cosine(jnp.radians(angles.elbow_angle))[1]
    squared = upper_length**2 + lower_length**2 + 2 * product * cosine
    return jnp.log(jnp.sqrt(squared) * product) + log_direction_volume(angles)


def _raised(angles: ArmAngles) -> Array:
    return jnp.radians(jnp.sqrt(angles.shoulder_flexion**2 + angles.shoulder_abduction**2 + 1e-6))


def _swivel_axes(axis: Vector) -> tuple[Vector, Vector]:
    """Swivel 0 points the elbow outward, down and back, where people mostly hold it."""
    usual = (0.6, 0.5, 0.62)
    towards = usual[0] * axis[0] + usual[1] * axis[1] + usual[2] * axis[2]
    first = jnp.stack([usual[i] - towards * axis[i] for i in range(3)])
    first = optimization_barrier(first / length(first))
    return first, cross(axis, first)

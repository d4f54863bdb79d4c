"""Rotations of vectors whose three components come first, so that particles lie along the last axis.

Angles are in radians here. A frame is an array (component, axis, ...) whose columns are its axes.
Here and in the geometry built on this, a barrier keeps XLA from working an array out again for each user.
"""

from functools import reduce
from math import factorial

import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import optimization_barrier
from jaxtyping import Float

Vector = Float[Array, "3 *batch"]
Frame = Float[Array, "3 3 *batch"]


@jax.custom_jvp
@jax.jit
def sine_and_cosine(angle: Array) -> tuple[Array, Array]:
    """To single precision, by the half angle's series. XLA's own are not vectorised on a CPU."""
    half = angle / 2 - jnp.pi * jnp.round(angle / (2 * jnp.pi))
    sine, cosine = (
        reduce(lambda total, power: 1 / factorial(power) - total * half**2, range(last, -1, -2), 0 * half)
        for last in (11, 12)
    )
    return optimization_barrier((2 * half * sine * cosine, 1 - 2 * (half * sine) ** 2))


@sine_and_cosine.defjvp
def _slopes(angles: tuple[Array], changes: tuple[Array]) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    sine, cosine = sine_and_cosine(*angles)
    return (sine, cosine), (cosine * changes[0], -sine * changes[0])


def dot(first: Array, second: Array) -> Array:
    # Written out, since XLA fuses this with its neighbours and does not fuse a reduction.
    return sum((first[i] * second[i] for i in range(1, len(first))), start=first[0] * second[0])


def length(vector: Array) -> Array:
    return jnp.sqrt(dot(vector, vector) + 1e-12)


def cross(first: Vector, second: Vector) -> Vector:
    return jnp.stack([first[i] * second[j] - first[j] * second[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def out_of(frame: Frame, local: Vector | tuple) -> Vector:
    """The world vector with these coordinates in `frame`."""
    return frame[:, 0] * local[0] + frame[:, 1] * local[1] + frame[:, 2] * local[2]


def into(frame: Frame, vector: Vector) -> Vector:
    """A world vector's coordinates in `frame`."""
    return frame[0] * vector[0] + frame[1] * vector[1] + frame[2] * vector[2]


def turned_frame(turn: Array, nod: Array, tilt: Array) -> Frame:
    """Axes (left, down, back) after turning to the left, nodding forward, then tilting to the left."""
    (sy, cy), (sx, cx), (sz, cz) = map(sine_and_cosine, (-turn, nod, tilt))
    frame = jnp.array(
        [
            [cy * cz + sy * sx * sz, sy * sx * cz - cy * sz, sy * cx],
            [cx * sz, cx * cz, -sx],
            [cy * sx * sz - sy * cz, cy * sx * cz + sy * sz, cy * cx],
        ]
    )
    return optimization_barrier(frame)


def swing(down_to: Vector, outward: Array, back: Array) -> Vector:
    """The level vector (outward, 0, back) after the shortest rotation from (0, 1, 0) to `down_to`."""
    x, y, z = down_to
    along = x * outward + z * back
    lean = along / jnp.maximum(1 + y, 1e-6)
    return jnp.stack([outward - x * lean, -along, back - z * lean])

"""The network in plain JAX: one standardised crop in, logits out."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from bodyprior.cues.network.pretrained import BLOCKS
from bodyprior.cues.network.squares import GRID, PATCH, SIZE

Weights = dict[str, Array]
TAPS = (3, 7, 9, 11)
"""The backbone's blocks that the heads read."""
_HEAD_WIDTH = 64


class Logits(NamedTuple):
    joints: Float[Array, "21 72 72"]
    inside: Float[Array, " 21"]
    mask: Float[Array, "252 252"]
    viewpoint: Float[Array, " 8"]
    presence: Float[Array, ""]
    finder: Float[Array, "patch 5"]
    """Whether each patch is on anybody, and that person's box as `finding` decodes it."""


@jax.jit
def forward(weights: Weights, pixels: Float[Array, "252 252 3"], seen: Bool[Array, " patch"]) -> Logits:
    gathered, class_token, mean_token = _features(weights, pixels, seen)
    context = _dense(weights, "context", jnp.concatenate([class_token, mean_token]))
    maps = jnp.where(seen[:, None], gathered, 0) + weights["places"] + context
    maps = _near(weights, "near0", maps.reshape(GRID, GRID, -1))
    maps = _block(weights, "far", maps.reshape(GRID**2, -1), jnp.ones_like(seen)).reshape(maps.shape)
    maps = _norm(_near(weights, "near1", maps))
    fine = _to_space(_dense(weights, "enlarge", maps))
    fine += jax.nn.relu(_convolve(weights, "smooth", jax.nn.relu(fine)))
    coarse = _dense(weights, "coarse.out", fine)
    focus = jax.nn.sigmoid(_to_depth(coarse[..., :1], 2)).mean(-1, keepdims=True)
    on_person = (maps * focus).sum((0, 1)) / (focus.sum() + 1)
    summary = _perceptron(weights, "summary", jnp.concatenate([on_person, maps.mean((0, 1)), class_token]))
    return Logits(
        joints=_to_space(_dense(weights, "joints.out", fine)).transpose(2, 0, 1),
        inside=summary[:-9],
        mask=_refine(weights, pixels, coarse),
        viewpoint=summary[-9:-1],
        presence=summary[-1],
        finder=_perceptron(weights, "finder", maps).reshape(GRID**2, -1),
    )


def _features(weights: Weights, pixels: Array, seen: Array) -> tuple[Array, Array, Array]:
    """The patches' gathered features, the class token, and the mean last token."""
    patches = _dense(weights, "patches", _to_depth(pixels, PATCH).reshape(GRID**2, -1))
    tokens = jnp.concatenate([weights["class_token"], patches + weights["positions"]])
    seen = jnp.pad(seen, (1, 0), constant_values=True)
    taps = []
    for block in range(BLOCKS):
        tokens = _block(weights, f"block{block}", tokens, seen)
        if block in TAPS:
            taps.append(_norm(tokens))
    gathered = _dense(weights, "gather", jnp.concatenate(taps, axis=1))
    return gathered[1:], taps[-1][0], taps[-1].mean(0, where=seen[:, None])


def _block(weights: Weights, name: str, tokens: Array, seen: Array) -> Array:
    projected = _dense(weights, f"{name}.attend", _norm(tokens))
    query, key, value = projected.reshape(len(tokens), 3, -1, _HEAD_WIDTH).transpose(1, 2, 0, 3)
    attention = jax.nn.softmax(query / _HEAD_WIDTH**0.5 @ key.mT + jnp.where(seen, 0, -1e9))
    tokens += _dense(weights, f"{name}.mix", (attention @ value).transpose(1, 0, 2).reshape(tokens.shape))
    hidden = jax.nn.gelu(_dense(weights, f"{name}.expand", _norm(tokens)), approximate=False)
    return tokens + _dense(weights, f"{name}.contract", hidden)


def _near(weights: Weights, name: str, maps: Array) -> Array:
    hidden = jax.nn.relu(_convolve(weights, f"{name}.first", _norm(maps)))
    return maps + _convolve(weights, f"{name}.second", hidden)


def _refine(weights: Weights, pixels: Array, coarse: Array) -> Array:
    """The coarse mask, corrected at full resolution from the crop's colours."""
    guide = _dense(weights, "edge.guide", _resize(coarse, SIZE // 2))
    edges = jax.nn.relu(_dense(weights, "edge.colours", _to_depth(pixels, 2)) + guide)
    for name in ("edge.first", "edge.second"):
        edges = jax.nn.relu(_convolve(weights, name, edges))
    return (_resize(coarse[..., :1], SIZE) + _to_space(_dense(weights, "edge.out", edges)))[..., 0]


def _perceptron(weights: Weights, name: str, inputs: Array) -> Array:
    return _dense(weights, f"{name}.out", jax.nn.relu(_dense(weights, f"{name}.hidden", inputs)))


def _dense(weights: Weights, name: str, inputs: Array) -> Array:
    return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def _convolve(weights: Weights, name: str, maps: Array) -> Array:
    kernel = weights[f"{name}.weight"].T.reshape(3, 3, maps.shape[-1], -1)
    layout = ("NHWC", "HWIO", "NHWC")
    convolved = jax.lax.conv_general_dilated(maps[None], kernel, (1, 1), "SAME", dimension_numbers=layout)
    return convolved[0] + weights[f"{name}.bias"]


def _norm(tokens: Array) -> Array:
    return jax.nn.standardize(tokens, epsilon=1e-6)


def _resize(maps: Array, size: int) -> Array:
    return jax.image.resize(maps, (size, size, maps.shape[-1]), "linear")


def _to_depth(maps: Array, step: int) -> Array:
    count = len(maps) // step
    return maps.reshape(count, step, count, step, -1).swapaxes(1, 2).reshape(count, count, -1)


def _to_space(maps: Array) -> Array:
    count = len(maps)
    return maps.reshape(count, count, 2, 2, -1).swapaxes(1, 2).reshape(2 * count, 2 * count, -1)

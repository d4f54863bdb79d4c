"""The network in PyTorch, for training: `bodyprior.cues.network.layers` is its twin at run time.

Patches of padding are dropped rather than masked, and a batch's tokens are packed into one matrix.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bodyprior.cues.network.layers import TAPS
from bodyprior.cues.network.pretrained import BLOCKS, WIDTH
from bodyprior.cues.network.squares import GRID, PATCH, SIZE
from bodyprior.models.shape.topology import POINTS

Weights = dict[str, Tensor]
FIRST_ADAPTED = 6
RANK = 16
_HEAD, _FINE, _EDGE = 192, 64, 16
_LAYERS = {  # outputs, inputs, initial gain
    "gather": (_HEAD, len(TAPS) * WIDTH, 1),
    "context": (_HEAD, 2 * WIDTH, 0.3),
    "near0.first": (96, 9 * _HEAD, 1),
    "near0.second": (_HEAD, 9 * 96, 0.3),
    "far.attend": (3 * _HEAD, _HEAD, 1),
    "far.mix": (_HEAD, _HEAD, 0.3),
    "far.expand": (2 * _HEAD, _HEAD, 1),
    "far.contract": (_HEAD, 2 * _HEAD, 0.3),
    "near1.first": (96, 9 * _HEAD, 1),
    "near1.second": (_HEAD, 9 * 96, 0.3),
    "enlarge": (4 * _FINE, _HEAD, 1),
    "smooth": (_FINE, 9 * _FINE, 1),
    "joints.out": (4 * len(POINTS), _FINE, 0.1),
    "coarse.out": (8, _FINE, 0.3),
    "edge.colours": (_EDGE, 12, 1),
    "edge.guide": (_EDGE, 8, 1),
    "edge.first": (_EDGE, 9 * _EDGE, 1),
    "edge.second": (_EDGE, 9 * _EDGE, 1),
    "edge.out": (4, _EDGE, 0.1),
    "finder.hidden": (_HEAD, _HEAD, 1),
    "finder.out": (5, _HEAD, 0.1),
    "summary.hidden": (_HEAD, 2 * _HEAD + WIDTH, 1),
    "summary.out": (len(POINTS) + 8 + 1, _HEAD, 0.1),
}


def initial_weights(backbone: Weights) -> Weights:
    weights = {"places": 0.1 * torch.randn(GRID**2, _HEAD)}
    for name, (outputs, inputs, gain) in _LAYERS.items():
        weights[f"{name}.weight"] = torch.randn(outputs, inputs) * gain / inputs**0.5
        weights[f"{name}.bias"] = torch.zeros(outputs)
    for block in range(FIRST_ADAPTED, BLOCKS):
        for layer in ("attend", "mix", "expand", "contract"):
            outputs, inputs = backbone[f"block{block}.{layer}.weight"].shape
            weights[f"block{block}.{layer}.down"] = torch.randn(RANK, inputs) / inputs**0.5
            weights[f"block{block}.{layer}.up"] = torch.zeros(outputs, RANK)
    return weights


def rescale_adapters(weights: Weights, backbone: Weights, power: int = 1) -> Weights:
    """Adapters are learned relative to each row's length, which the folded layer scales make uneven.

    A `power` of -1 undoes it.
    """
    return weights | {
        name: up * (0.5 * backbone[name.removesuffix("up") + "weight"].norm(dim=1, keepdim=True)) ** power
        for name, up in weights.items()
        if name.endswith(".up")
    }


def _multiply(left: Tensor, right: Tensor) -> Tensor:
    """Through NumPy, whose OpenBLAS is nearly twice as fast as PyTorch's MKL on AMD processors."""
    return torch.from_numpy(left.detach().numpy() @ right.detach().numpy())


class _Linear(torch.autograd.Function):
    """A layer with weight + up @ down, if it has an adapter: then the full gradient is never formed."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor, *adapter: Tensor) -> Tensor:
        merged = _multiply(*adapter).add_(weight) if adapter else weight
        context.save_for_backward(inputs, merged, *adapter)
        return _multiply(inputs, merged.T).add_(bias)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        inputs, merged, *adapter = context.saved_tensors
        onward = _multiply(slope, merged) if context.needs_input_grad[0] else None
        if not adapter:
            return onward, _multiply(slope.T, inputs), slope.sum(0)
        up, down = adapter
        up_slope = _multiply(_multiply(inputs, down.T).T, slope).T
        return onward, None, None, up_slope, _multiply(_multiply(slope, up).T, inputs)


def _dense(weights: Weights, name: str, inputs: Tensor) -> Tensor:
    parts = [
        weights[key] for kind in ("weight", "bias", "up", "down") if (key := f"{name}.{kind}") in weights
    ]
    return _Linear.apply(inputs.flatten(0, -2), *parts).unflatten(0, inputs.shape[:-1])


def _convolve(weights: Weights, name: str, maps: Tensor) -> Tensor:
    kernel = weights[f"{name}.weight"].unflatten(1, (3, 3, -1)).permute(0, 3, 1, 2)
    return functional.conv2d(maps.permute(0, 3, 1, 2), kernel, weights[f"{name}.bias"], padding=1).permute(
        0, 2, 3, 1
    )


def _norm(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, tokens.shape[-1:], eps=1e-6)


def _block(weights: Weights, name: str, tokens: Tensor, counts: list[int]) -> Tensor:
    attended = []
    for own in _dense(weights, f"{name}.attend", _norm(tokens)).unflatten(1, (3, -1, 64)).split(counts):
        query, key, value = own.permute(1, 2, 0, 3)[:, None]
        attended.append(functional.scaled_dot_product_attention(query, key, value)[0].transpose(0, 1))
    tokens = tokens + _dense(weights, f"{name}.mix", torch.cat(attended).flatten(1))
    hidden = functional.gelu(_dense(weights, f"{name}.expand", _norm(tokens)))
    return tokens + _dense(weights, f"{name}.contract", hidden)


def _near(weights: Weights, name: str, maps: Tensor) -> Tensor:
    return maps + _convolve(
        weights, f"{name}.second", _convolve(weights, f"{name}.first", _norm(maps)).relu()
    )


def _to_depth(maps: Tensor, step: int) -> Tensor:
    return maps.unflatten(2, (-1, step)).unflatten(1, (-1, step)).transpose(2, 3).flatten(3)


def _to_space(maps: Tensor) -> Tensor:
    return maps.unflatten(3, (2, 2, -1)).transpose(2, 3).flatten(3, 4).flatten(1, 2)


def _resize(maps: Tensor, size: int) -> Tensor:
    """Bilinear, of (..., rows, columns), as two matrix products: far quicker to differentiate."""
    matrix = functional.interpolate(torch.eye(maps.shape[-1])[None], size, mode="linear")[0]
    return matrix.T @ (maps @ matrix)


def _features(weights: Weights, pixels: Tensor, seen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The seen patches' gathered features, each crop's class token, and its mean last token."""
    sizes = seen.sum(1).tolist()
    patches = _dense(weights, "patches", _to_depth(pixels, PATCH).flatten(1, 2)[seen])
    patches = patches + weights["positions"][seen.nonzero()[:, 1]]
    counts = [size + 1 for size in sizes]
    starts = torch.tensor(np.cumsum([0, *counts[:-1]]))
    tokens = torch.cat([part for own in patches.split(sizes) for part in (weights["class_token"], own)])
    is_patch = torch.ones(len(tokens), dtype=torch.bool).index_fill(0, starts, False)
    taps = []
    for block in range(BLOCKS):
        tokens = _block(weights, f"block{block}", tokens, counts)
        if block in TAPS:
            taps.append(_norm(tokens))
    means = torch.stack([own.mean(0) for own in taps[-1].split(counts)])
    return _dense(weights, "gather", torch.cat(taps, 1))[is_patch], taps[-1][starts], means


def forward(weights: Weights, pixels: Tensor, seen: Tensor, refined: Tensor) -> dict[str, Tensor]:
    """Logits for standardised crops. The fine mask is made only where `refined` is set."""
    gathered, class_tokens, means = _features(weights, pixels, seen)
    context = _dense(weights, "context", torch.cat([class_tokens, means], 1))
    maps = gathered.new_zeros(len(pixels), GRID**2, _HEAD).index_put((seen,), gathered)
    maps = _near(weights, "near0", (maps + weights["places"] + context[:, None]).unflatten(1, (GRID, GRID)))
    maps = _block(weights, "far", maps.flatten(0, 2), [GRID**2] * len(pixels)).view(maps.shape)
    maps = _norm(_near(weights, "near1", maps))
    fine = _to_space(_dense(weights, "enlarge", maps))
    fine = fine + _convolve(weights, "smooth", fine.relu()).relu()
    coarse = _dense(weights, "coarse.out", fine).permute(0, 3, 1, 2)
    focus = (
        coarse[:, 0].detach().unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).sigmoid().mean((2, 4))[..., None]
    )
    on_person = (maps * focus).sum((1, 2)) / (focus.sum((1, 2)) + 1)
    summary = torch.cat([on_person, maps.mean((1, 2)), class_tokens], 1)
    outputs = {
        "joints": _to_space(_dense(weights, "joints.out", fine)).permute(0, 3, 1, 2),
        "coarse": coarse[:, 0],
        "finder": _dense(weights, "finder.out", _dense(weights, "finder.hidden", maps).relu()).flatten(1, 2),
        "summary": _dense(weights, "summary.out", _dense(weights, "summary.hidden", summary).relu()),
    }
    if refined.any():
        outputs["mask"] = _refine(weights, pixels[refined], coarse[refined])
    return outputs


def _refine(weights: Weights, pixels: Tensor, coarse: Tensor) -> Tensor:
    guide = _resize(coarse, SIZE // 2).permute(0, 2, 3, 1).contiguous()
    edges = (
        _dense(weights, "edge.colours", _to_depth(pixels, 2)) + _dense(weights, "edge.guide", guide)
    ).relu()
    edges = _convolve(weights, "edge.second", _convolve(weights, "edge.first", edges).relu()).relu()
    return _resize(coarse[:, 0], SIZE) + _to_space(_dense(weights, "edge.out", edges))[..., 0]

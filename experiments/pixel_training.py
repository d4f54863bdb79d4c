"""Training `bodyprior.cues.pixel_network` on feature maps, and what its two training scripts share."""

import argparse
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import optax

from bodyprior.cues.pixel_network import Operations, logits
from experiments.arguments import parser_with_data
from experiments.labelled import Example, kept_back, read_split

CROP = 256
PATCH = 96
BATCH = 4


def read_arguments(description: str, steps: int) -> argparse.Namespace:
    parser = parser_with_data(description)
    parser.add_argument("rendered", type=Path, help="the folder of rendered stills, holding train.json")
    parser.add_argument("--steps", type=int, default=steps, help="0 only measures the shipped weights")
    return parser.parse_args()


def divide(folder: Path) -> tuple[list[Example], list[Example]]:
    """A train split's examples to train on, and those kept back."""
    examples = read_split(folder / "train.json")
    return [each for each in examples if not kept_back(each)], [each for each in examples if kept_back(each)]


def crop_around(
    mask: np.ndarray, pictures: Sequence[np.ndarray], length: float = 200, angle: float = 0
) -> list[np.ndarray]:
    """Square crops centred on the mask, which spans `length` pixels in them. Black outside the photo."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    centre, zoom = np.array([x + width / 2, y + height / 2]), length / max(width, height)
    motion = cv2.getRotationMatrix2D(centre, angle, zoom)
    motion[:, 2] += CROP / 2 - centre
    blur = max(0.4 * np.sqrt(max(zoom**-2 - 1, 0)), 0.01)
    floats = (each.astype(np.float32) if each.dtype == bool else each for each in pictures)
    return [cv2.warpAffine(cv2.GaussianBlur(each, (0, 0), blur), motion, (CROP, CROP)) for each in floats]


def training_sample(features: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Channels last, the target after the features, at least a patch in size."""
    planes = np.concatenate([features, target[None]]).transpose(1, 2, 0).astype(np.float16, order="C")
    return np.pad(planes, [(0, max(PATCH - side, 0)) for side in target.shape] + [(0, 0)], "reflect")


def train(
    samples: Sequence[np.ndarray], widths: Sequence[int], steps: int, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """Minimise cross-entropy on random patches.

    They start near positive pixels, which teach the most, and end anywhere, which keeps the odds honest.
    """
    weights = _initial_weights(samples[0].shape[2] - 1, widths, random)
    schedule = optax.warmup_cosine_decay_schedule(0, 4e-3, steps // 20, steps)
    optimiser = optax.chain(optax.clip_by_global_norm(0.5), optax.adamw(schedule, weight_decay=0.01))

    def loss(weights: dict, batch: jax.Array) -> jax.Array:
        scores = logits(weights, batch[..., :-1], JAX_OPERATIONS)[..., 0]
        return optax.sigmoid_binary_cross_entropy(scores, batch[..., -1]).mean()

    @jax.jit
    def step(weights: dict, state: optax.OptState, batch: jax.Array) -> tuple[dict, optax.OptState]:
        updates, state = optimiser.update(jax.grad(loss)(weights, batch.astype(jnp.float32)), state, weights)
        return optax.apply_updates(weights, updates), state

    positives = [2 * np.argwhere(sample[::2, ::2, -1] > 0.5) for sample in samples]
    state = optimiser.init(weights)
    for focus in np.linspace(1, 0, steps):
        chosen = random.integers(len(samples), size=BATCH)
        batch = np.stack([_patch(samples[index], positives[index], focus, random) for index in chosen])
        weights, state = step(weights, state, batch)
    return {name: np.asarray(array) for name, array in weights.items()}


def calibration_error(probabilities: Sequence[np.ndarray], truths: Sequence[np.ndarray]) -> float:
    """Mean gap between claimed and true frequency in ten bins, over pixels given more than 0.02."""
    claimed, true = (np.concatenate([each.ravel() for each in maps]) for maps in (probabilities, truths))
    claimed, true = claimed[claimed > 0.02], true[claimed > 0.02]
    return float(np.abs(np.bincount((claimed * 10).astype(int), claimed - true)).sum() / len(claimed))


def _patch(
    sample: np.ndarray, positives: np.ndarray, focus: float, random: np.random.Generator
) -> np.ndarray:
    size = np.array(sample.shape[:2])
    if len(positives) and random.random() < focus:
        centre = positives[random.integers(len(positives))] + random.integers(-32, 33, 2)
    else:
        centre = random.integers(size)
    top, left = np.clip(centre - PATCH // 2, 0, size - PATCH)
    return sample[top : top + PATCH, left : left + PATCH]


def _initial_weights(features: int, widths: Sequence[int], random: np.random.Generator) -> dict:
    shapes = {"down0": (1, 1, features, widths[0]), "up0": (1, 1, widths[0], 8), "out": (1, 1, 8, 1)}
    for level, (finer, coarser) in enumerate(pairwise(widths), 1):
        shapes |= {f"down{level}": (3, 3, finer, coarser), f"up{level}": (3, 3, coarser, finer)}
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}_kernel"] = random.normal(0, np.prod(shape[:3]) ** -0.5, shape).astype(np.float32)
        weights[f"{name}_bias"] = np.full(shape[3], -2 if name == "out" else 0.05, np.float32)
    return weights


def _convolve(planes: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
    if len(kernel) == 1:
        return planes @ kernel[0, 0] + bias
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(planes, kernel, (1, 1), "SAME", dimension_numbers=layout) + bias


def _halve(planes: jax.Array) -> jax.Array:
    count, height, width, channels = planes.shape
    return planes.reshape(count, height // 2, 2, width // 2, 2, channels).mean((2, 4))


JAX_OPERATIONS = Operations(_convolve, jax.nn.relu, _halve, lambda planes: planes.repeat(2, 1).repeat(2, 2))

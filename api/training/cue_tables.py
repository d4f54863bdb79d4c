"""Learning the cues' likelihood ratios from bodies whose contours are known.

A reading off the body has one distribution per state. On the body it has that distribution tilted
by a polynomial, which is then the log ratio. Each place's polynomial is shrunk toward its part's,
and each viewpoint's toward the place's.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import logsumexp, softmax

from bodyprior.cues.canvas import Canvas
from bodyprior.cues.sight import SIDE_OWNERS, Sight
from bodyprior.cues.tables import Readings, Table
from bodyprior.evidence import APPEARANCE_CUES, appearance
from bodyprior.inference.compiling import sampler_jit
from bodyprior.models.shape.estimation import Contours
from bodyprior.models.shape.geometry import Body, Bones
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.models.shape.topology import LANDMARKS, PARTS

DEGREE, BINS = 3, 32
MISPLACED, NEAREST, FARTHEST = 8, 6.0, 30.0
"""How many displaced copies of a body stand for "off the body", and how far, in canvas pixels."""
_POWERS = np.arange(1, DEGREE + 1)
_SHRINKAGE = (0.1, 3.0, 3.0)  # precisions of the steps to a part, a place and a viewpoint


class Outlined(NamedTuple):
    """A picture, the probability that each pixel is the person, and one body's contours in it."""

    image: np.ndarray
    foreground: np.ndarray
    body: Contours

    def mirrored(self) -> "Outlined":
        body, shift = self.body.mirrored(), np.array([self.image.shape[1] - 1, 0])
        image, foreground = (
            np.ascontiguousarray(pixels[:, ::-1]) for pixels in (self.image, self.foreground)
        )
        return Outlined(image, foreground, body._replace(outline=body.outline + shift[:, None, None]))


def learn_tables(examples: Iterable[Outlined], parameters: ShapeParameters) -> dict[str, Table]:
    """A table for each cue that reads the picture. Each example is also used mirrored."""
    random, views, readings = np.random.default_rng(0), [], []
    for example in (either for own in examples for either in (own, own.mirrored())):
        outline = example.body.outline[0]
        views.append(round(example.body.azimuth[0] * parameters.viewpoints / 360) % parameters.viewpoints)
        corner, extent = outline.min(axis=(1, 2)), np.ptp(outline, axis=(1, 2))
        canvas = Canvas.around((*corner, *extent), example.image.shape[1::-1])
        foreground = canvas.crop(np.asarray(example.foreground, np.float32))
        cues = appearance(
            canvas, example.image, foreground, APPEARANCE_CUES, dict.fromkeys(APPEARANCE_CUES, np.zeros(0))
        )
        turn = random.uniform(0, 2 * np.pi, MISPLACED + 1)
        reach = np.r_[0, random.uniform(NEAREST, FARTHEST, MISPLACED)] / canvas.zoom
        shifts = np.asarray(reach * [np.cos(turn), np.sin(turn)], np.float32).T
        rank = parameters.depth_rank[views[-1]]
        readings.append(jax.device_get(_read(cues, canvas, np.asarray(outline, np.float32), rank, shifts)))
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *readings)
    return {name: fit_table(own, np.array(views), parameters.viewpoints) for name, own in stacked.items()}


@sampler_jit
def _read(
    cues: dict[str, Any], canvas: Canvas, outline: jax.Array, rank: jax.Array, shifts: jax.Array
) -> Any:
    """Moving the canvas's origin displaces the body, and moving the grid back keeps the body on it."""

    def shifted(shift: jax.Array) -> dict[str, Readings]:
        moved = canvas._replace(origin=canvas.origin - shift, corner=canvas.corner + shift * canvas.zoom)
        body = Body(jnp.zeros((), int), {}, Bones(outline, outline), outline, outline, rank)
        return {
            name: cue.read(Sight(body, jnp.ones(len(PARTS), bool), moved, 1)) for name, cue in cues.items()
        }

    return jax.vmap(shifted)(shifts)


def fit_table(readings: Readings, views: np.ndarray, viewpoints: int) -> Table:
    """From readings of shape (example, copy, place), where copy 0 is on the body and the rest are off it."""
    value, counted, state = map(np.asarray, readings)
    kinds = value.shape[-1] // len(SIDE_OWNERS)  # a cue may read each side in several ways
    table = np.zeros((viewpoints, 2, DEGREE + 1, value.shape[-1]))
    for kind, own_state in np.ndindex(kinds, 2):
        places = slice(kind * len(SIDE_OWNERS), (kind + 1) * len(SIDE_OWNERS))
        own, used = value[..., places], (counted & (state == own_state))[..., places]
        counts, edges = np.histogram(own[:, 1:][used[:, 1:]], BINS, (-1, 1))
        sums = np.histogram(own[:, 1:][used[:, 1:]], edges, weights=own[:, 1:][used[:, 1:]])[0]
        centres = (sums + (edges[1:] + edges[:-1]) / 2) / (counts + 1)
        log_off, features = np.log((counts + 1) / (counts + 1).sum()), centres[:, None] ** _POWERS
        moments = used[:, 0, :, None] * own[:, 0, :, None] ** np.arange(DEGREE + 1)
        by_view = np.einsum("ev,epm->vpm", np.eye(viewpoints)[views], moments)
        by_place = by_view.sum(axis=0)
        by_part = np.repeat(by_place.reshape(len(PARTS), LANDMARKS, -1).sum(axis=1), LANDMARKS, axis=0)
        tilt = np.zeros(DEGREE)
        for level, precision in zip((by_part, by_place, by_view), _SHRINKAGE, strict=True):
            tilt = _tilt(level, tilt, precision, log_off, features)
        constant = -logsumexp(log_off + tilt @ features.T, axis=-1)
        table[:, own_state, :, places] = np.concatenate([constant[..., None], tilt], axis=-1).swapaxes(1, 2)
    return np.asarray(table, np.float32)


def _tilt(
    moments: np.ndarray, centre: np.ndarray, precision: float, log_off: np.ndarray, features: np.ndarray
) -> Any:
    """The most probable coefficients under a Gaussian prior, by Newton's method with a bounded step."""
    count, sums = moments[..., :1], moments[..., 1:]
    tilt = centre + np.zeros_like(sums)
    for _ in range(40):
        chances = softmax(log_off + tilt @ features.T, axis=-1)
        mean = chances @ features
        covariance = (
            np.einsum("...b,bi,bj->...ij", chances, features, features) - mean[..., None] * mean[..., None, :]
        )
        gradient = sums - count * mean - precision * (tilt - centre)
        step = np.linalg.solve(
            count[..., None] * covariance + precision * np.eye(DEGREE), gradient[..., None]
        )[..., 0]
        tilt = tilt + step / np.maximum(np.linalg.norm(step, axis=-1, keepdims=True), 1)
    return tilt

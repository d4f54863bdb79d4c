"""The learned cue for the tracker: the network's maps as likelihood ratios, and as places to propose from."""

from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Bool, Float
from scipy.special import expit, ndtri

from bodyprior.cues.maps import interpolate
from bodyprior.cues.network import Look
from bodyprior.cues.upper_body.detected import ARMS, ELBOWS, ERRING_POINTS, MODELLED, WRISTS, hands_past
from bodyprior.cues.upper_body.skin_blobs import BLOB_COUNT, Blobs, pad_blobs
from bodyprior.models.upper_body.body import Body, keypoints_in_space
from bodyprior.models.upper_body.cue_errors import Spreads

_TRUST = np.repeat([0.1, 1, 0.06], [5, 6, 2])  # five points share one head, and hips are seldom in view
_NEAR_BLUR, _WIDE_BLUR = 0.6, 5.0  # in cells
_WIDE_SHARE, _FLOOR = 0.01, 0.001
_SHARPENING, _SHARP_SHARE, _PEAK = 2.0, 0.9, np.ones((7, 7), np.uint8)
_WIDEST = 3.5  # cells


class JointMaps(NamedTuple):
    corners: Float[np.ndarray, "2 point"]
    """Where each map's first cell lies in the picture."""
    step: Float[np.ndarray, ""]
    log_ratios: Float[np.ndarray, "point size size"]
    """With a border that holds the value for a point outside the square or the picture."""
    viewpoint: Float[np.ndarray, " 8"]


class Reading(NamedTuple):
    """All that the tracker takes from a look."""

    maps: JointMaps
    peaks: Float[np.ndarray, "point 2"]
    inside: Bool[np.ndarray, " point"]
    vagueness: Spreads
    wrists: Float[np.ndarray, "side place 2"]
    """Each wrist's few likeliest places."""
    wrist_weights: Float[np.ndarray, "side place"]

    def shifted(self, shifts: Float[np.ndarray, "point 2"]) -> "Reading":
        """With each point moved, and vaguer by how far."""
        travel = np.outer([0, 1], np.linalg.norm(shifts[ERRING_POINTS], axis=1))
        return self._replace(
            maps=self.maps._replace(corners=self.maps.corners + shifts.T.astype(np.float32)),
            peaks=self.peaks + shifts,
            vagueness=np.hypot(self.vagueness, travel).astype(np.float32),
            wrists=self.wrists + shifts[WRISTS, None],
        )

    def hand_blobs(self, half_face: float) -> Blobs:
        centres = np.concatenate(hands_past(self.wrists, self.peaks[ELBOWS, None]))
        weights = np.hstack([*map(np.outer, np.eye(2), self.wrist_weights, strict=True)])
        return pad_blobs(centres.T, np.full(BLOB_COUNT, 0.4 * half_face), weights)


def read(seen: Look) -> Reading:
    (peaks, masses), inside = seen.peaks(), seen.inside[:MODELLED] > 0
    return Reading(_maps(seen), peaks[:MODELLED], inside, _vagueness(seen, masses), *_wrist_places(seen))


def _maps(seen: Look) -> JointMaps:
    count = seen.joints.shape[-1]
    chances = np.ascontiguousarray(np.moveaxis(np.exp(seen.joints[:MODELLED], dtype=np.float32), 0, -1))
    near, wide = (cv2.GaussianBlur(chances, (0, 0), blur) for blur in (_NEAR_BLUR, _WIDE_BLUR))
    near[..., ARMS] += _SHARP_SHARE * (_sharpened(near[..., ARMS]) - near[..., ARMS])
    shown = cv2.resize(seen.in_picture.astype(np.float32), (count, count), interpolation=cv2.INTER_AREA)
    inside = expit(seen.inside[:MODELLED])
    within = inside * (near + _WIDE_SHARE * (wide - near)) * count**2
    # A point that is out of sight is taken to lie in an area the size of the square.
    ratios = (
        np.pad(within, [(1, 1), (1, 1), (0, 0)])
        + (1 - inside) * np.pad(1 - shown, 1, constant_values=1)[..., None]
    )
    log_ratios = np.moveaxis(np.log(ratios + _FLOOR) * _TRUST, -1, 0)
    corners = seen.square.to_pixels(np.full((MODELLED, 2), -1), count).T
    viewpoint = np.log(8 * np.exp(seen.viewpoint) + _FLOOR)
    fields = corners, seen.square.side / count, log_ratios, viewpoint
    return JointMaps(*(np.asarray(field, np.float32, order="C") for field in fields))


def _sharpened(chances: Float[np.ndarray, "size size point"]) -> Float[np.ndarray, "size size point"]:
    """Each peak narrowed, with its share kept. Most of a peak's width is error that persists."""
    sharp = chances * (chances / cv2.dilate(chances + 1e-12, _PEAK)) ** _SHARPENING
    return sharp / sharp.sum(axis=(0, 1))


def _vagueness(seen: Look, masses: Float[np.ndarray, " point"]) -> Spreads:
    """From `Look.peaks`' masses. A peak's error grows about as the square of its width in cells."""
    widths = 2.5 / ndtri((1 + np.sqrt(np.minimum(masses[ERRING_POINTS], 0.999))) / 2)
    cell = seen.square.side / seen.joints.shape[-1]
    return np.outer([0, cell], np.minimum(widths, _WIDEST) ** 2).astype(np.float32)


@jax.jit
def log_ratios(maps: JointMaps, body: Body) -> dict[str, Float[Array, " particle"]]:
    cells = (keypoints_in_space(body)[:2] - maps.corners[..., None]) / maps.step
    back = body.trunk.torso_frame[:, 2]
    facing = jnp.arctan2(-back[0], back[2]) * len(maps.viewpoint) / (2 * jnp.pi)
    return {
        "joints": interpolate(maps.log_ratios, np.arange(MODELLED)[:, None], *cells).sum(axis=0),
        "viewpoint": map_coordinates(maps.viewpoint, [facing], order=1, mode="wrap"),
    }


def _wrist_places(seen: Look) -> tuple[np.ndarray, np.ndarray]:
    places, weights = [], []
    for wrist in WRISTS:
        smooth = cv2.GaussianBlur(np.exp(seen.joints[wrist]), (0, 0), 1.5)
        heights = (smooth * (smooth == cv2.dilate(smooth, np.ones((5, 5))))).ravel()
        best = np.argsort(-heights)[: BLOB_COUNT // 2]
        places.append(
            seen.square.to_pixels(np.stack(np.divmod(best, len(smooth))[::-1], axis=1), len(smooth))
        )
        weights.append(heights[best] ** 0.7 * (seen.inside[wrist] > -1))
    return np.array(places), np.array(weights)

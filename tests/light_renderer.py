"""People drawn from the shape prior and painted part by part, so that tests need no data."""

from functools import cache
from typing import NamedTuple

import cv2
import jax
import numpy as np

from bodyprior.models.shape.geometry import POSE_SITES, POSE_SIZE
from bodyprior.models.shape.model import shape_model
from bodyprior.models.shape.parameters import shipped_parameters
from bodyprior.models.shape.topology import PART_NAMES
from bodyprior.models.site_groups import SiteGroups
from tests.drawn_people import LIGHT_SKIN, SIZE, scene

WALKING = {"left_hip_angle": 25.0, "right_hip_angle": -18.0, "left_knee_angle": 8.0, "right_knee_angle": 30.0}


class Rendered(NamedTuple):
    image: np.ndarray
    background: np.ndarray
    mask: np.ndarray
    keypoints: np.ndarray


GROUPS = SiteGroups(shape_model, {"viewpoint": 0}, POSE_SITES)


@jax.jit
def draw(viewpoint, noise, values, kept):
    values = GROUPS.redraw(values, kept, noise, {"viewpoint": viewpoint})
    return values, GROUPS.run(values, {"viewpoint": viewpoint}).output


def body_with(viewpoint, **chosen):
    """Every site that is not chosen takes a middling value, given the earlier ones."""
    chosen = {"position_x": 128.0, "position_y": 62.0, "size": 200.0} | chosen
    values = np.concatenate([np.full(site.shape, chosen.get(site.name, 1)).ravel() for site in GROUPS.sites])
    return draw(viewpoint, np.zeros(POSE_SIZE), values, np.isin(POSE_SITES, list(chosen)))[1]


def fill_exactly(outlines, image_size):
    """The pixels whose centres lie in any outline."""
    mask = np.zeros(image_size[::-1], bool)
    for outline in outlines:
        left, top = np.clip(np.ceil(outline.min(axis=0)), 0, image_size).astype(int)
        right, bottom = np.clip(np.ceil(outline.max(axis=0)), 0, image_size).astype(int)
        rows, columns = np.arange(top, bottom)[:, None], np.arange(left, right)
        inside = np.zeros((len(rows), len(columns)), bool)
        for (x, y), (next_x, next_y) in zip(outline, np.roll(outline, -1, axis=0), strict=True):
            if y != next_y:
                crossed = (rows >= min(y, next_y)) & (rows < max(y, next_y))
                inside ^= crossed & (columns >= x + (rows - y) * (next_x - x) / (next_y - y))
        mask[top:bottom, left:right] |= inside
    return mask


@cache
def render(viewpoint):
    """Somebody mid-stride from the side, or standing from any other viewpoint."""
    body = body_with(viewpoint, **(WALKING if viewpoint in (2, 6) else {}))
    outlines = np.moveaxis(np.asarray(body.outline), 0, -1)
    background = scene(viewpoint)
    image = background.copy()
    for part in np.argsort(-shipped_parameters().depth_rank[viewpoint]):
        name = PART_NAMES[part]
        bare, leg = (
            name.endswith(("head", "hand", "forearm")),
            name.endswith(("thigh", "shank", "foot", "pelvis")),
        )
        colour = LIGHT_SKIN if bare else (30, 40, 90) if leg else (170, 30, 40)
        image[fill_exactly(outlines[[part]], (SIZE, SIZE))] = np.multiply(
            colour, 0.8 if "left" in name else 1
        )
    pictures = (
        np.uint8(np.clip(cv2.GaussianBlur(pixels, (0, 0), 0.5), 0, 255)) for pixels in (image, background)
    )
    return Rendered(*pictures, fill_exactly(outlines, (SIZE, SIZE)), np.asarray(body.points.T[:17]))

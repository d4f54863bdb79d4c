"""A whole body's draws in one picture, summarised and labelled: what a still and a frame of a track share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bodyprior.inference.grower.summary import Mode
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.shape.covering import covered
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.models.shape.topology import FEET, LANDMARKS, PART_NAMES, viewpoint_degrees
from bodyprior.posterior import Variable
from bodyprior.visibility import in_frame_and_visible

AXES = {
    "keypoints": ["keypoint", "space"],
    "feet": ["foot_point", "space"],
    "contours": ["part", "landmark", "space"],
}
SHAPES = {
    "keypoints": (len(KEYPOINTS), 2),
    "feet": (len(FEET), 2),
    "contours": (len(PART_NAMES), LANDMARKS, 2),
}
_COVERERS = 64  # draws


def labels(viewpoints: int) -> dict[str, Any]:
    return {"view": viewpoint_degrees(viewpoints), "part": list(PART_NAMES), "foot_point": list(FEET)}


def nobody(viewpoints: int) -> dict[str, Variable]:
    return {
        **{name: ([], np.array(False)) for name in ("found", "converged")},
        **{name: (axes, np.full(SHAPES[name], np.nan)) for name, axes in AXES.items()},
        **{name: (["keypoint"], np.full(len(KEYPOINTS), np.nan)) for name in ("in_frame", "visible")},
        "viewpoint": (["view"], np.full(viewpoints, np.nan)),
    }


def somebody(
    bodies: Mapping[str, np.ndarray],
    modes: Sequence[Mode],
    converged: bool,
    image_size: tuple[int, int],
    parameters: ShapeParameters,
) -> dict[str, Variable]:
    """`bodies` are the model's variables, by chain and draw."""
    views, keypoints, contours = (
        np.concatenate(bodies[name]) for name in ("viewpoint", "keypoints", "contours")
    )
    hidden = covered(parameters, *(some(own, _COVERERS) for own in (views, keypoints, contours)))
    in_frame, visible = in_frame_and_visible(keypoints, hidden, image_size)
    values = {name: getattr(modes[0], name) for name in AXES} | {
        "found": np.array(True),
        "converged": np.array(converged),
        "viewpoint": np.sum([mode.probability * mode.viewpoint for mode in modes], axis=0),
        "in_frame": in_frame,
        "visible": visible,
    }
    return {name: (axes, values[name]) for name, (axes, _) in nobody(parameters.viewpoints).items()}


def per_draw(variables: Mapping[str, Any]) -> dict[str, Variable]:
    def axes(name: str, count: int) -> list[str]:
        known = AXES.get(name, [])  # the cue called "keypoints" is one number per draw
        return known if len(known) == count else [f"{name}_axis_{number}" for number in range(count)]

    return {name: (["chain", "draw", *axes(name, data.ndim - 2)], data) for name, data in variables.items()}


def some(draws: np.ndarray, most: int) -> np.ndarray:
    return draws[np.unique(np.linspace(0, len(draws) - 1, most).astype(int))]

"""The labels of one view of a person: bones, part outlines, depths and keypoints.

An outline is four cross-sections, perpendicular to the projected bone and in order along it. With
d the bone's direction and n = (d_y, -d_x), side 0 of a section lies toward -n, side 1 toward +n.
"""

from functools import cache

import numba
import numpy as np

from experiments.rendering.camera import Camera
from experiments.rendering.skeleton import SIDES, Body, Posed, unit

LIMB_ENDS = {
    "thigh": ("hip", "knee"),
    "shank": ("knee", "ankle"),
    "foot": ("ankle", "toe"),
    "upper_arm": ("shoulder", "elbow"),
    "forearm": ("elbow", "wrist"),
    "hand": ("wrist", "finger_tip"),
}
PART_ENDS = {
    "chest": ("mid_shoulders", "waist"),
    "head": ("neck_base", "crown"),
    "pelvis": ("waist", "mid_hips"),
} | {
    f"{side}_{limb}": (f"{side}_{start}", f"{side}_{end}")
    for limb, (start, end) in LIMB_ENDS.items()
    for side in SIDES
}
PAIRED_KEYPOINTS = ["eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"]
KEYPOINTS = ["nose"] + [f"{side}_{name}" for name in PAIRED_KEYPOINTS for side in SIDES]
FEET = ["left_heel", "right_heel", "left_toe", "right_toe"]

# Where the sections lie, as fractions of the part's extent along its bone.
FRACTIONS = {
    "chest": (0.0, 0.18, 0.59, 0.97),
    "head": (0.02, 0.39, 0.82, 1.0),
    "pelvis": (0.03, 0.39, 0.78, 0.96),
    "thigh": (0.05, 0.25, 0.61, 0.96),
    "shank": (0.03, 0.31, 0.74, 0.97),
    "foot": (0.03, 0.22, 0.65, 0.99),
    "upper_arm": (0.03, 0.24, 0.65, 0.97),
    "forearm": (0.03, 0.3, 0.78, 0.98),
    "hand": (0.03, 0.4, 0.68, 0.95),
}
STATIONS = 24
OVERLAP_METRES = 0.025
OVERLAP_SHARE = 0.2


def part_edges(body: Body) -> list[np.ndarray]:
    """Each part's mesh edges. Neighbouring parts share those around their joint."""
    height = body.vertices[:, 1]
    waist, neck, hips = (body.mark(name)[1] for name in ("waist", "neck_base", "mid_hips"))
    trunk = body.share("upper_arm", "forearm", "hand", "thigh", "shank", "foot") < 0.75
    head = body.share("neck", "head")
    members = {
        "chest": trunk & (height > waist - OVERLAP_METRES) & (head < 0.5),
        "head": (head > OVERLAP_SHARE) & (height > neck - OVERLAP_METRES),
        "pelvis": trunk & (height < waist + OVERLAP_METRES) & (height > hips - 0.12),
    }
    edges = np.stack([body.faces.ravel(), np.roll(body.faces, 1, axis=1).ravel()], axis=1)
    edges = edges[edges[:, 0] < edges[:, 1]]
    masks = (members[p] if p in members else body.share(p) > OVERLAP_SHARE for p in PART_ENDS)
    return [edges[mask[edges[:, 0]] & mask[edges[:, 1]]] for mask in masks]


def label_view(
    body: Body, edges: list[np.ndarray], posed: Posed, camera: Camera, azimuth: float
) -> dict[str, np.ndarray]:
    """All labels of one view, in the camera's image units."""
    marks = dict(zip(posed.marks, camera.project(np.array([*posed.marks.values()])), strict=True))
    marks["mid_shoulders"] = (marks["left_shoulder"] + marks["right_shoulder"]) / 2
    bones = np.array([[marks[end][:2] for end in ends] for ends in PART_ENDS.values()])
    points = camera.project(posed.vertices)
    landmarks, depths = [], []
    for part, own_edges, (start, end) in zip(PART_ENDS, edges, bones, strict=True):
        direction = unit(end - start)
        normal = np.array([direction[1], -direction[0]])
        low, high, sides, depth = _profile(points, own_edges, direction, normal)
        fractions = FRACTIONS[part.removeprefix("left_").removeprefix("right_")]
        along = low + (high - low) * np.array(fractions)
        across = np.sort(_line_fit(fractions) @ sides, axis=1)
        landmarks.append(along[:, None, None] * direction + across[..., None] * normal)
        depths.append(depth + camera.distance * camera.scale)
    return {
        "azimuth": np.array(azimuth),
        "size": np.array(body.stature * camera.scale),
        "bones": bones,
        "landmarks": np.array(landmarks),
        "depth": np.array(depths),
        "keypoints": np.array([marks[name][:2] for name in KEYPOINTS]),
        "feet": np.array([marks[name][:2] for name in FEET]),
    }


@cache
def _line_fit(fractions: tuple[float, ...]) -> np.ndarray:
    """The least-squares map from offsets at the stations to a polyline's at `fractions`."""
    stations = (np.arange(STATIONS) + 0.5) / STATIONS
    basis = [np.interp(stations, fractions, row, left=0, right=0) for row in np.eye(len(fractions))]
    return np.linalg.pinv(np.transpose(basis))


@numba.njit(cache=True)
def _profile(
    points: np.ndarray, edges: np.ndarray, direction: np.ndarray, normal: np.ndarray
) -> tuple[float, float, np.ndarray, float]:
    """A part's extent along `direction`, its two sides at even stations, and its mean depth."""
    along, across = np.empty(edges.shape), np.empty(edges.shape)
    for edge in range(len(edges)):
        for end in range(2):
            x, y = points[edges[edge, end], 0], points[edges[edge, end], 1]
            along[edge, end] = x * direction[0] + y * direction[1]
            across[edge, end] = x * normal[0] + y * normal[1]
    low, high = along.min(), along.max()
    sides = np.full((STATIONS, 2), np.inf)
    sides[:, 1] = -np.inf
    depth, crossings = 0.0, 0
    for edge in range(len(edges)):
        first = (along[edge, 0] - low) / (high - low) * STATIONS - 0.5
        last = (along[edge, 1] - low) / (high - low) * STATIONS - 0.5
        for station in range(int(np.ceil(min(first, last))), int(np.ceil(max(first, last)))):
            share = (station - first) / (last - first)
            offset = (1 - share) * across[edge, 0] + share * across[edge, 1]
            sides[station, 0] = min(sides[station, 0], offset)
            sides[station, 1] = max(sides[station, 1], offset)
            depth += points[edges[edge, 0], 2]
            crossings += 1
    # A stray edge can leave a station uncrossed, whose infinities would spread through the fit.
    for station in range(1, STATIONS):
        if np.isinf(sides[station, 0]):
            sides[station] = sides[station - 1]
    return low, high, sides, depth / crossings

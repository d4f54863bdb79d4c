"""Candidate joints from a silhouette alone, to aim proposals at.

Distance from the neck, measured within the silhouette, is about the same for a joint in any pose.
Each separate piece of the silhouette at that distance is a candidate.
"""

import cv2
import numpy as np
from jaxtyping import Float
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from bodyprior.cues.canvas import SIDE, Canvas
from bodyprior.inference.grower.guide import AIMS, Guide
from bodyprior.models.shape.topology import POINTS

_STEP = 3  # canvas pixels to a node
_GAP_COST = 4  # of crossing background, which joins what subtraction has cut off
# For each joint its distance from the neck, and the widest that its limb can be, as fractions of the size.
_JOINTS = {"elbow": (0.22, 0.09), "wrist": (0.35, 0.08), "knee": (0.54, 0.25), "ankle": (0.78, 0.2)}
_TIP_REACH = 0.05


def candidates(probability: Float[np.ndarray, "side side"], canvas: Canvas, guide: Guide) -> np.ndarray:
    """(point, candidate, 3): x, y and a weight."""
    inside = probability[::_STEP, ::_STEP] > 0.5
    scale = canvas.zoom / _STEP
    size, neck = np.exp(guide.centre[2]) * scale, (guide.centre[:2] - canvas.origin) * scale
    distance = _distances(inside, *np.clip(np.rint(neck), 0, (SIDE - 1) // _STEP).astype(int)) / size
    found = {}
    for joint, (reach, widest) in _JOINTS.items():
        ring = np.asarray(inside & (np.abs(distance - reach) < 1.1 / size), np.uint8)
        _, _, boxes, centres = cv2.connectedComponentsWithStats(ring)
        found[joint] = centres[1:][np.hypot(*boxes[1:, 2:4].T) < widest * size]
    distance = np.asarray(np.where(inside, distance, 0), np.float32)
    tips = (distance > 0.7) & (
        distance >= cv2.dilate(distance, np.ones((2 * int(_TIP_REACH * size) + 1,) * 2))
    )
    found["toe"] = np.argwhere(tips)[:, ::-1]
    aims = np.zeros((len(POINTS), AIMS, 3))
    for point, name in enumerate(POINTS):
        places = found.get(name.rpartition("_")[2], np.zeros((0, 2)))[:AIMS]
        aims[point, : len(places)] = np.c_[places / scale + canvas.origin, np.full(len(places), 0.3)]
    return aims


def _distances(inside: np.ndarray, column: int, row: int) -> np.ndarray:
    nodes, cost = np.arange(inside.size).reshape(inside.shape), np.where(inside, 1.0, _GAP_COST).ravel()
    steps = [
        (nodes[:, :-1], nodes[:, 1:]),
        (nodes[:-1], nodes[1:]),
        (nodes[:-1, :-1], nodes[1:, 1:]),
        (nodes[:-1, 1:], nodes[1:, :-1]),
    ]
    one, other = (np.concatenate([pair[end].ravel() for pair in steps]) for end in (0, 1))
    lengths = np.repeat([1, 1, 2**0.5, 2**0.5], [pair[0].size for pair in steps])
    graph = coo_array((lengths * (cost[one] + cost[other]) / 2, (one, other)), shape=(inside.size,) * 2)
    return dijkstra(graph.tocsr(), directed=False, indices=nodes[row, column]).reshape(inside.shape)

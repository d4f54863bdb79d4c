"""A track drawn over its video: twenty draws, and beside them the best pose."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np
from jaxtyping import Float

from bodyprior.body_estimates import some
from bodyprior.files.video import TimedFrame
from bodyprior.models.keypoints import SIDES
from bodyprior.models.shape.topology import PART_NAMES, POINTS
from bodyprior.models.upper_body.body import JOINTS
from bodyprior.plots.colours import COLOURS
from bodyprior.track_result import TrackResult

_CHAINS = {
    "trunk": ["head", "neck", "left_shoulder", "left_hip", "right_hip", "right_shoulder", "neck"],
    **{side: [f"{side}_{joint}" for joint in ("shoulder", "elbow", "wrist", "hand")] for side in SIDES},
}
_LIMBS = (("shoulder", "elbow", "wrist"), ("shoulder", "hip", "knee", "ankle", "heel", "toe"))
Painter = Callable[[int, np.ndarray, float, np.ndarray], str]
"""Draws a frame's bodies on its zoomed picture and on the panel beside it, and returns a caption."""
_DRAWS_SHOWN = 20
_MIN_HEIGHT, _MAX_HEIGHT = 360, 720
_MAX_IMAGE_WIDTH = 2560  # with the panel, within the 4096 pixels that H.264 players decode
_TURN, _TIP = np.radians([40, 15])  # of the 3D view, from the camera's
_VIEW = np.array(
    [
        [np.cos(_TURN), 0, np.sin(_TURN)],
        [np.sin(_TIP) * np.sin(_TURN), np.cos(_TIP), -np.sin(_TIP) * np.cos(_TURN)],
    ]
)


def overlay_frames(
    result: TrackResult, frames: Iterable[TimedFrame], on_frame: Callable[[], object] = lambda: None
) -> Iterator[TimedFrame]:
    """The same twenty draws on every frame, so that after smoothing each is one trajectory."""
    draw = _whole_body(result) if result.model == "whole" else _upper_body(result)
    # Times come first in the zip, so that a damaged video is not read past the last tracked frame.
    for index, (time, frame) in enumerate(zip(result.time, frames, strict=False)):
        picture, zoom = _resize_for_overlay(frame.pixels)
        panel, caption = np.full((len(picture), len(picture) * 3 // 4, 3), 28, np.uint8), "nobody seen"
        if result.found[index]:
            faint = picture.copy()
            caption = draw(index, faint, zoom, panel)
            picture = cv2.addWeighted(picture, 0.35, faint, 0.65, 0)
        cv2.putText(panel, caption, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (200, 200, 200), 1, cv2.LINE_AA)
        on_frame()
        yield TimedFrame(time, cv2.hconcat([picture, panel]))


def _resize_for_overlay(pixels: np.ndarray) -> tuple[np.ndarray, float]:
    """The resized image and its scale. A very wide image is padded below to `_MIN_HEIGHT`."""
    height, width = pixels.shape[:2]
    scale = min(min(max(height, _MIN_HEIGHT), _MAX_HEIGHT) / height, _MAX_IMAGE_WIDTH / width)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    resized = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(resized, 0, max(_MIN_HEIGHT - size[1], 0), 0, 0, cv2.BORDER_CONSTANT), scale


def _upper_body(result: TrackResult) -> Painter:
    joints, radii, best = (
        _shown(result, "joints"),
        np.median(result.draws("head_radius"), axis=0),
        result.joints,
    )

    def draw(index: int, picture: np.ndarray, zoom: float, panel: np.ndarray) -> str:
        _draw_bodies(picture, (joints[:, index, :, :2] + 0.5) * zoom - 0.5, radii[index] * zoom, 1)
        _draw_in_space(panel, (best[index] - best[index, JOINTS.index("neck")]) / radii[index])
        return "best pose, seen from 40 degrees aside"

    return draw


def _whole_body(result: TrackResult) -> Painter:
    points = np.concatenate([_shown(result, name) for name in ("keypoints", "feet")], axis=2)
    contours, views = result.contours, result.viewpoint

    def draw(index: int, picture: np.ndarray, zoom: float, panel: np.ndarray) -> str:
        zoomed = (points[:, index] + 0.5) * zoom - 0.5
        for side, names in itertools.product(SIDES, _LIMBS):
            _draw_line(
                picture, zoomed[:, [POINTS.index(f"{side}_{name}") for name in names]], COLOURS[side], 1
            )
        low, high = contours[index].min(axis=(0, 1)), contours[index].max(axis=(0, 1))
        size = np.array(panel.shape[1::-1])
        placed = (contours[index] - (low + high) / 2) * 0.85 * np.min(size / (high - low)) + size / 2
        for name, outline in zip(PART_NAMES, placed, strict=True):
            _draw_line(
                panel, np.r_[outline, outline[:1]], COLOURS.get(name.partition("_")[0], COLOURS["trunk"]), 1
            )
        view = views[index].argmax()
        return f"best outline, facing {360 * view // views.shape[1]} degrees ({views[index, view]:.0%})"

    return draw


def _shown(result: TrackResult, name: str) -> np.ndarray:
    return some(result.draws(name), _DRAWS_SHOWN)


def _draw_in_space(panel: np.ndarray, joints: Float[np.ndarray, "joint 3"]) -> None:
    """`joints` are in head radii from the neck. A grid and a shadow below them show depth."""
    unit, floor = len(panel) / 21, 8.0

    def project(points: np.ndarray) -> np.ndarray:
        return points @ _VIEW.T * unit + np.array([0.5 * panel.shape[1], 0.42 * len(panel)])

    grid = np.array([[[level, floor, -5], [level, floor, 5]] for level in range(-5, 6, 2)])
    _draw_line(panel, project(np.r_[grid, grid[..., ::-1]]), (70, 70, 70), 1)
    shadow = project(joints * (1, 0, 1) + (0, floor, 0))
    for chain in _CHAINS.values():
        _draw_line(panel, shadow[[JOINTS.index(name) for name in chain]], (110, 110, 110), 2)
    _draw_bodies(panel, project(joints)[None], unit, round(unit / 4))


def _draw_bodies(
    picture: np.ndarray, joints: Float[np.ndarray, "body joint 2"], radius: float, width: int
) -> None:
    around = np.linspace(0, 2 * np.pi, 25)
    head = joints[:, JOINTS.index("head"), None] + radius * np.c_[np.cos(around), np.sin(around)]
    _draw_line(picture, head, COLOURS["trunk"], width)
    for part, chain in _CHAINS.items():
        _draw_line(picture, joints[:, [JOINTS.index(name) for name in chain]], COLOURS[part], width)


def _draw_line(picture: np.ndarray, points: np.ndarray, colour: tuple[int, int, int], width: int) -> None:
    """Or several, along a first axis."""
    lines = np.rint(points * 16).astype(np.int32, order="C").reshape(-1, *points.shape[-2:])
    cv2.polylines(picture, list(lines), False, colour, width, cv2.LINE_AA, shift=4)

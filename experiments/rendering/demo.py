"""Make person.jpg, walk.mp4 and empty.jpg: somebody mid-stride in a park, walking across it, and the park.

walk.json simulates a detector: it has the true keypoints and feet, with noise, as COCO results.
The poses and the scene are written here, so the pictures show none of the data sets.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

from experiments.rendering.bodies import BodyMaker
from experiments.rendering.camera import Camera, orbit
from experiments.rendering.clothing import Outfit, dress
from experiments.rendering.files import save_jpeg, save_video
from experiments.rendering.labels import FEET, KEYPOINTS
from experiments.rendering.paint import Palette
from experiments.rendering.picture import Light, floor_shadow, record, render
from experiments.rendering.skeleton import ACROSS, BONES, FORWARD, UP, Body, Posed, pose_body, turn, unit

SIZE = WIDTH, HEIGHT = 320, 240
AZIMUTH = 50
# World angles in degrees: pitch (positive swings a limb back), yaw and roll (positive to the left).
STRIDE = {
    "pelvis": (2, 5, 0),
    "lower_back": (2, 2, 0),
    "upper_back": (2, -1, 0),
    "thorax": (1, -4, 0),
    "head": (0, -14, 0),
    "left_upper_arm": (-10, 0, 6),
    "left_forearm": (-40, 0, 4),
    "left_hand": (-42, -15, 0),
    "right_upper_arm": (20, 0, -8),
    "right_forearm": (2, 0, -7),
    "right_hand": (0, 15, -4),
    "left_thigh": (13, 0, -3),
    "left_shank": (34, 0, -3),
    "left_foot": (28, 4, 0),
    "right_thigh": (-25, 0, 3),
    "right_shank": (-15, 0, 3),
    "right_foot": (-12, -4, 0),
}
# Degrees at each tenth of a stride, from the heel's strike. The foot's is its pitch in the world.
GAIT = {
    "thigh": (24, 21, 12, 2, -7, -14, -8, 10, 23, 26),
    "knee": (4, 17, 15, 8, 5, 12, 38, 60, 48, 15),
    "foot": (-18, 0, 0, 0, 3, 15, 48, 50, 18, -8),
}
RATE, FRAMES, STRIDE_SECONDS, STRIDE_METRES, FIRST_PHASE = 15, 28, 1.1, 1.35, -0.3
DETECTOR_ERROR = 1.5  # pixels
OUTFIT = Outfit(
    sleeve_cover=0.65,
    trouser_cover=1.98,
    top_looseness=0.45,
    trouser_looseness=0.5,
    hem_above_hips=0.02,
    hair_thickness=0.014,
    hair_below_ears=0,
)
PALETTE = Palette(
    skin=np.array([0.8, 0.58, 0.45]),
    hair=np.array([0.17, 0.12, 0.09]),
    top=np.array([0.74, 0.19, 0.2]),
    accent=np.zeros(3),
    trousers=np.array([0.2, 0.28, 0.44]),
    shoes=np.array([0.16, 0.14, 0.14]),
    pattern="plain",
    period=1,
)
LIGHT = Light(unit(np.array([0.5, -0.6, -0.7])), ambient=0.62, strength=0.48, tint=np.ones(3))


def rotations(angles: dict[str, tuple[float, float, float]]) -> np.ndarray:
    """The rig's, from world angles such as `STRIDE`."""
    rows = (angles.get(bone, (0, 0, 0)) for bone in BONES)
    return np.array([turn(FORWARD, roll) @ turn(ACROSS, pitch) @ turn(UP, yaw) for pitch, yaw, roll in rows])


def walking(body: Body, seconds: float) -> Posed:
    """The body at this time of the clip, on the floor, going along +Z."""
    rows = np.transpose(list(GAIT.values()))
    cycle = CubicSpline(np.linspace(0, 1, len(rows) + 1), [*rows, rows[0]], bc_type="periodic")
    phase, angles = FIRST_PHASE + seconds / STRIDE_SECONDS, {}
    for side, sign, lag in (("left", 1, 0), ("right", -1, 0.5)):
        thigh, knee, foot = cycle(phase + lag)
        swing = np.cos(2 * np.pi * (phase + lag))
        pitches = {"thigh": -thigh, "shank": knee - thigh, "foot": foot}
        angles |= {f"{side}_{bone}": (pitch, 0, -3 * sign) for bone, pitch in pitches.items()}
        pitches = {"upper_arm": 4 + 18 * swing, "forearm": 26 * swing - 22, "hand": 26 * swing - 24}
        angles |= {f"{side}_{bone}": (pitch, 0, 5 * sign) for bone, pitch in pitches.items()}
    posed = pose_body(body, rotations(angles))
    ahead = STRIDE_METRES * (seconds - (FRAMES - 1) / RATE / 2) / STRIDE_SECONDS
    shift = np.array([0, -0.9 - posed.vertices[:, 1].min(), ahead])
    return Posed(posed.vertices + shift, {name: mark + shift for name, mark in posed.marks.items()})


def draw_park(random: np.random.Generator) -> np.ndarray:
    """Sky, trees, a hedge, a lawn and a paved path, drawn large and then reduced."""
    zoom = 3
    width, height = WIDTH * zoom, HEIGHT * zoom
    fall = np.linspace(0, 1, height)[:, None, None]
    scene = np.repeat([0.56, 0.73, 0.92] + fall * [0.7, 0.4, 0.08], width, axis=1).astype(np.float32)

    def line(
        start: tuple[float, float], end: tuple[float, float], colour: tuple[float, ...], thickness: int
    ) -> None:
        cv2.line(
            scene, np.int32(np.multiply(start, zoom)), np.int32(np.multiply(end, zoom)), colour, thickness
        )

    def foliage(centre: tuple[int, int], spread: tuple[int, int], colour: tuple[float, ...]) -> None:
        for offset in random.normal(0, 0.5, (2500, 2)).clip(-1.2, 1.2):
            if np.hypot(*offset) < 1:
                shade = random.uniform(0.8, 1.2) + 0.18 * (offset[0] - offset[1])
                spot = np.int32((centre + offset * spread) * zoom)
                cv2.circle(scene, spot, int(random.integers(3, 9)), np.multiply(colour, shade).tolist(), -1)

    scene[118 * zoom :] = (0.45, 0.6, 0.3)
    for column in range(0, WIDTH + 40, 40):
        foliage((column, 112), (34, 14), (0.3, 0.45, 0.3))
    for column, row, radius in ((42, 58, 44), (232, 76, 26), (296, 52, 42)):
        line((column, row), (column, 118 + radius / 2), (0.33, 0.26, 0.2), radius // 2)
        foliage((column, row), (radius, radius), (0.3, 0.48, 0.22))
    scene[172 * zoom :] = (0.73, 0.71, 0.67)
    for row in (172, 184, 201, 224):
        line((0, row), (WIDTH, row), (0.6, 0.58, 0.55), 2)
    for offset in range(-200, 201, 32):
        line((150 + offset, 172), (150 + 1.8 * offset, HEIGHT), (0.6, 0.58, 0.55), 2)
    grain = cv2.GaussianBlur(random.normal(0, 0.2, (height, width)), (0, 0), 2.5, sigmaY=1.2)
    scene[125 * zoom :] *= 1 + grain[125 * zoom :, :, None]
    return cv2.resize(scene, SIZE, interpolation=cv2.INTER_AREA)


def detection(posed: Posed, camera: Camera, random: np.random.Generator) -> list[float]:
    points = camera.project(np.array([posed.marks[name] for name in KEYPOINTS + FEET]))[:, :2]
    return np.c_[random.normal(points, DETECTOR_ERROR), np.ones(len(points))].round(1).ravel().tolist()


def main() -> None:
    """Write all four files."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder to write to")
    output = parser.parse_args().output
    output.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    person = dress(BodyMaker().make(female=False, stature=1.76, body_mass_index=23, random=random), OUTFIT)
    posed = pose_body(person.body, rotations(STRIDE))
    camera = replace(orbit(AZIMUTH - posed.heading(), 5, 0, 7), scale=113, centre=np.array([150, 119]))
    park = draw_park(random)

    def picture(posed: Posed, camera: Camera) -> np.ndarray:
        layer = render(person, PALETTE, posed, camera, LIGHT, SIZE)
        return record(layer.over(park * floor_shadow(posed, camera, LIGHT, SIZE)), 1.5, random)

    save_jpeg(output / "person.jpg", picture(posed, camera), quality=94)
    save_jpeg(output / "empty.jpg", record(park, 1.5, random), quality=94)
    beside = replace(orbit(90, 5, 0, 12), scale=98, centre=np.array([158, 129]))
    motion = [walking(person.body, number / RATE) for number in range(FRAMES)]
    save_video(output / "walk.mp4", (picture(posed, beside) for posed in motion), RATE)
    rows = [
        json.dumps({"image_id": number, "keypoints": detection(posed, beside, random)})
        for number, posed in enumerate(motion)
    ]
    (output / "walk.json").write_text("[\n" + ",\n".join(rows) + "\n]\n")


if __name__ == "__main__":
    main()

"""Make gestures/train.mp4 and gestures/test.mp4: a person gesturing, whom a passing board hides.

Beside each is an .npz of `keypoints` (T, 17, 2), `joints3d` (T, 17, 3; the keypoints, with depth
beyond the mean hip position in pixels), `hidden` (T,; the share of the person behind the board)
and `face_box` (T, 4; x, y, width, height). Prints how often a Haar cascade finds the face.

Also short clips at 120 frames a second, gestures/train-00.mp4 and so on, with `keypoints` and `elbows`
(T, 2; the left and right angles in space).
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from experiments.mocap import FRAMES_PER_SECOND, Split, list_clips, load_motion
from experiments.rendering.bodies import BodyMaker
from experiments.rendering.camera import Camera, orbit
from experiments.rendering.clothing import Outfit, draw_outfit, dress
from experiments.rendering.files import read_arguments, save_rows, save_video
from experiments.rendering.labels import KEYPOINTS
from experiments.rendering.paint import draw_palette
from experiments.rendering.picture import Layer, crop_scene, draw_light, list_scenes, record, render
from experiments.rendering.poses import clip_poses
from experiments.rendering.skeleton import BONE, SIDES, Body, Posed, pose_body, unit

SIZE = WIDTH, HEIGHT = 640, 480
FRAMES, RATE, CAPTURE_STEP = 350, 30, 4
SPLITS: dict[str, tuple[Split, int]] = {"test": ("held_out", 4), "train": ("train", 5)}
STATURE_PIXELS, HIP_ROW, CAMERA_METRES = 640, 445, 4
MOST_TURN_DEGREES, MOST_TRAVEL_METRES = 40, 0.45
FULLY_HIDDEN = slice(190, 210)
BOARD_PIXELS_PER_FRAME = 24
CLIPS, CLIP_FRAMES, CLIP_ZOOM, CLIP_TURN_DEGREES = 20, 80, 0.6, 25


class Stretch(NamedTuple):
    """Some gesturing in which the person stays put, facing one way."""

    speed: float
    poses: np.ndarray
    root: np.ndarray


class Stage(NamedTuple):
    """One person's motion before a fixed camera."""

    motion: list[Posed]
    camera: Camera
    scene: np.ndarray
    draw: Callable[[Posed], Layer]

    def joints(self, posed: Posed) -> np.ndarray:
        return self.camera.project(np.array([posed.marks[keypoint] for keypoint in KEYPOINTS]))


def stretches(split: Split, data: Path, frames: int, step: int) -> Iterator[Stretch]:
    """All that are this many frames long, at every `step`-th frame of the capture."""
    for clip in list_clips(split, data):
        if clip.activity != "gesture" or clip.frames < frames * step:
            continue
        poses, ends = clip_poses(clip, step), load_motion(clip, step).positions
        wrists = np.stack([ends["lradius"], ends["rradius"]]) - ends["root"]
        speed = np.linalg.norm(np.gradient(wrists, axis=1), axis=2).sum(axis=0)
        facing = sliding_window_view(poses[:, BONE["thorax"], :, 2], frames, axis=0)
        alignment = np.einsum("wit,wi->wt", facing, unit(facing.mean(axis=2))).min(axis=1)
        travel = np.ptp(sliding_window_view(ends["root"], frames, axis=0), axis=2).max(axis=1)
        steady = (alignment > np.cos(np.radians(MOST_TURN_DEGREES))) & (travel < MOST_TRAVEL_METRES)
        for start in np.flatnonzero(steady):
            window = slice(start, start + frames)
            yield Stretch(speed[window].mean(), poses[window], ends["root"][window])


def set_stage(
    nude: Body,
    outfit: Outfit,
    stretch: Stretch,
    scenes: list[Path],
    zoom: float,
    turn: float,
    random: Generator,
) -> Stage:
    """`turn` is how far the person faces away from the camera, in degrees."""
    size = round(zoom * WIDTH), round(zoom * HEIGHT)
    person, palette, light = dress(nude, outfit), draw_palette(random), draw_light(random)
    scene = crop_scene(scenes[random.integers(len(scenes))], size, random)
    motion = []
    for pose, shift in zip(stretch.poses, stretch.root - stretch.root.mean(axis=0), strict=True):
        posed = pose_body(person.body, pose)
        motion.append(Posed(posed.vertices + shift, {key: mark + shift for key, mark in posed.marks.items()}))
    heading = np.degrees(np.unwrap(np.radians([posed.heading() for posed in motion])).mean())
    camera = replace(
        orbit(turn - heading, 0, 0, CAMERA_METRES),
        scale=zoom * STATURE_PIXELS / nude.stature,
        centre=zoom * np.array([WIDTH / 2, HIP_ROW]),
    )
    return Stage(motion, camera, scene, lambda posed: render(person, palette, posed, camera, light, size))


def write_film(path: Path, rate: int, pictures: Iterable[np.ndarray], random: Generator) -> None:
    save_video(path, (record(picture, 2, random) for picture in pictures), rate)


def draw_board(width: int) -> np.ndarray:
    """A grey-green panelled board as tall as the image."""
    rows, columns = np.mgrid[:HEIGHT, :width]
    groove = (columns % 130 < 4) | (rows % 210 > 205)
    shade = (1 - 0.25 * rows / HEIGHT + 0.03 * np.sin(columns / 7)) * np.where(groove, 0.6, 1)
    return shade[..., None] * [0.42, 0.52, 0.52]


def face_box(joints: np.ndarray) -> np.ndarray:
    """A square from about the brow to the chin, as frontal-face detectors draw it."""
    side = 2.5 * np.linalg.norm(joints[1] - joints[2])
    centre = joints[1:3, :2].mean(axis=0) + np.array([0, 0.11 * side])
    return np.array([*(centre - side / 2), side, side])


def make_video(name: str, maker: BodyMaker, folder: Path, data: Path) -> None:
    """Render one long video and its labels."""
    split, seed = SPLITS[name]
    random = np.random.default_rng(seed)
    nude = maker.draw(data, random)
    outfit = replace(draw_outfit(nude.female, random), sleeve_cover=1.95, trouser_cover=1.98)
    liveliest = max(stretches(split, data, FRAMES, CAPTURE_STEP), key=lambda stretch: stretch.speed)
    stage = set_stage(nude, outfit, liveliest, list_scenes(split, data), 1, 0, random)

    # The person's columns as seen from the moving board, which must span them all.
    slide = BOARD_PIXELS_PER_FRAME * np.arange(FRAMES)
    spanned = np.array([stage.camera.project(posed.vertices)[:, 0] for posed in stage.motion[FULLY_HIDDEN]])
    spanned -= slide[FULLY_HIDDEN, None]
    board = draw_board(int(np.ptp(spanned)) + 4)
    board_columns = np.arange(WIDTH) - slide[:, None] - (int(spanned.min()) - 2)

    rows = []

    def shoot(posed: Posed, columns: np.ndarray) -> np.ndarray:
        layer, joints = stage.draw(posed), stage.joints(posed)
        picture = layer.over(stage.scene)
        behind = (columns >= 0) & (columns < board.shape[1])
        picture[:, behind] = board[:, columns[behind]]
        hidden = 1 - layer.cover[:, ~behind].sum() / layer.cover.sum()
        rows.append(
            {"keypoints": joints[:, :2], "joints3d": joints, "hidden": hidden, "face_box": face_box(joints)}
        )
        return picture

    write_film(folder / f"{name}.mp4", RATE, map(shoot, stage.motion, board_columns, strict=False), random)
    save_rows(folder / f"{name}.npz", rows)


def make_clips(name: str, maker: BodyMaker, folder: Path, data: Path) -> None:
    """Render short clips, each of another person, evenly spread over the split's gestures."""
    split, seed = SPLITS[name]
    every, scenes = list(stretches(split, data, CLIP_FRAMES, 1)), list_scenes(split, data)
    for number in range(CLIPS):
        random, stretch = (
            np.random.default_rng([seed, number]),
            every[len(every) * (2 * number + 1) // (2 * CLIPS)],
        )
        nude = maker.draw(data, random)
        outfit, turn = draw_outfit(nude.female, random), random.normal(0, CLIP_TURN_DEGREES)
        stage = set_stage(nude, outfit, stretch, scenes, CLIP_ZOOM, turn, random)
        path = folder / f"{name}-{number:02}.mp4"
        write_film(
            path, FRAMES_PER_SECOND, (stage.draw(each).over(stage.scene) for each in stage.motion), random
        )
        rows = [
            {"keypoints": stage.joints(each)[:, :2], "elbows": elbow_angles(each)} for each in stage.motion
        ]
        save_rows(path.with_suffix(".npz"), rows)


def elbow_angles(posed: Posed) -> np.ndarray:
    """Left and right, in degrees from straight."""
    joints = [[posed.marks[f"{side}_{joint}"] for side in SIDES] for joint in ("shoulder", "elbow", "wrist")]
    upper, lower = unit(np.diff(joints, axis=0))
    return np.degrees(np.arccos(np.sum(upper * lower, axis=1)))


def report_faces(video: Path) -> None:
    """Print the share of unhidden frames, of every third, in which the cascade finds the face."""
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
    labels, found = dict(np.load(video.with_suffix(".npz"))), []
    with av.open(video) as container:
        for number, picture in enumerate(container.decode(video=0)):
            if number % 3 or labels["hidden"][number] > 0:
                continue
            boxes = cascade.detectMultiScale(picture.to_ndarray(format="gray"), 1.1, 3, minSize=(40, 40))
            truth = labels["face_box"][number]
            found.append(any(np.abs(box - truth).max() < 0.35 * truth[2] for box in boxes))
    print(f"{video.name}: face found in {np.mean(found):.0%} of {len(found)} frames")


def main() -> None:
    """Write both splits."""
    output, data = read_arguments(__doc__)
    folder, maker = output / "gestures", BodyMaker()
    folder.mkdir(exist_ok=True)
    for name in SPLITS:
        make_video(name, maker, folder, data)
        report_faces(folder / f"{name}.mp4")
        make_clips(name, maker, folder, data)


if __name__ == "__main__":
    main()

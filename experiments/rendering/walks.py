"""Make walks/NAME.mp4: people walking and running past a static camera, at 30 frames a second.

circle          174 frames of one turn, seen from 15 degrees above the training cameras' mean
side-N          about 1.5 seconds, seen side-on
off15-N, off30-N  the same people and motions as side-N, turned that far toward or from the camera
tune-*          training motions and scenes; all of the others are held out

Beside each are NAME-empty.jpg, the scene alone, and an .npz of `keypoints` (T, 17, 2), `feet` (T, 4, 2),
`azimuth` (T,; the trunk's, to the line of sight), `size` (T,; stature in pixels), `stature` (T,; metres)
and `knee_flexion` (T, 2; left and right, in 3D).
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from experiments.mocap import FRAMES_PER_SECOND, Clip, list_clips, load_motion
from experiments.rendering.bodies import BodyMaker
from experiments.rendering.camera import Camera, orbit
from experiments.rendering.clothing import draw_outfit, dress
from experiments.rendering.files import read_arguments, save_jpeg, save_rows, save_video
from experiments.rendering.labels import FEET, KEYPOINTS
from experiments.rendering.paint import draw_palette
from experiments.rendering.picture import crop_scene, draw_light, floor_shadow, list_scenes, record, render
from experiments.rendering.poses import clip_poses
from experiments.rendering.skeleton import ACROSS, BONE, SIDES, UP, Body, Posed, pose_body, turn, unit

RATE, NOISE, MARGIN, MOST_STATURE_PIXELS = 30, 2, 8, 240


class Walk(NamedTuple):
    clip: str
    start: int
    frames: int
    seed: int
    azimuth: float
    """Of the direction of travel at the start."""
    turning: float = 0
    size: tuple[int, int] = (640, 360)
    elevation: float = 3
    distance: float = 10


CIRCLE = {"turning": 360, "size": (320, 240), "elevation": 20, "distance": 8}
SIDE_ON = [
    Walk("39_01", 20, 50, 101, 90),
    Walk("05_01", 40, 55, 102, 270),
    Walk("02_03", 0, 44, 103, 90),
    Walk("39_12", 30, 50, 104, 270),
    Walk("29_01", 45, 60, 105, 90),
    Walk("141_03", 10, 45, 106, 270),
    Walk("09_12", 5, 50, 107, 90),
    Walk("02_03", 0, 44, 108, 270),
]
WALKS = {
    "circle": Walk("09_12", 0, 174, 100, 90, **CIRCLE),
    **{f"side-{number}": walk for number, walk in enumerate(SIDE_ON, 1)},
    **{
        f"off{degrees}-{number}": walk._replace(azimuth=walk.azimuth - degrees)
        for degrees in (15, 30)
        for number, walk in enumerate(SIDE_ON[:3], 1)
    },
    "tune-circle": Walk("49_01", 10, 150, 110, 270, **CIRCLE | {"turning": -360}),
    "tune-walk": Walk("35_01", 20, 50, 111, 270),
    "tune-run": Walk("16_55", 0, 45, 112, 90),
}


def steer(walk: Walk, clip: Clip, body: Body) -> list[Posed]:
    """The clip on this body, with its own turns replaced by an even one, centred on the origin."""
    step, window = FRAMES_PER_SECOND // RATE, slice(walk.start, walk.start + walk.frames)
    poses, ends = clip_poses(clip, step), load_motion(clip, step).positions
    forward = gaussian_filter1d(poses[:, BONE["pelvis"], :, 2], RATE / 2, axis=0)[window]
    own = np.degrees(np.arctan2(forward[:, 0], forward[:, 2]))
    wanted = walk.azimuth + walk.turning * np.arange(walk.frames) / walk.frames
    turns = np.array([turn(UP, degrees) for degrees in wanted - own])
    # Strides scale with the thigh, or the feet would slide.
    thighs = body.mark("left_hip") - body.mark("left_knee"), ends["lhipjoint"][0] - ends["lfemur"][0]
    steps = np.gradient(ends["root"], axis=0)[window] * np.divide(*np.linalg.norm(thighs, axis=1))
    path = np.einsum("tij,tj->ti", turns, steps).cumsum(axis=0)
    motion = []
    for pose, rotation, shift in zip(poses[window], turns, path - path.mean(axis=0), strict=True):
        posed = pose_body(body, rotation @ pose)
        motion.append(Posed(posed.vertices + shift, {key: mark + shift for key, mark in posed.marks.items()}))
    return motion


def aim(walk: Walk, motion: list[Posed], stature: float) -> Camera:
    """A camera that keeps the whole person in view throughout."""
    camera = orbit(0, walk.elevation, 0, walk.distance)
    points = camera.project(np.concatenate([posed.vertices[::10] for posed in motion]))[:, :2]
    low, high = points.min(axis=0), points.max(axis=0)
    scale = min(MOST_STATURE_PIXELS / stature, *((np.array(walk.size) - 2 * MARGIN) / (high - low)))
    return replace(camera, scale=scale, centre=(np.array(walk.size) - 1 - scale * (low + high)) / 2)


def knee_flexion(posed: Posed, side: str) -> float:
    """The angle between thigh and shank in space; negative if the knee bends backward."""
    thigh, shank = unit(np.diff([posed.marks[f"{side}_{name}"] for name in ("hip", "knee", "ankle")], axis=0))
    axis = np.cross(thigh, shank)
    sign = np.sign(axis @ turn(UP, posed.heading()) @ ACROSS)
    return float(np.degrees(np.arctan2(sign * np.linalg.norm(axis), thigh @ shank)))


def label(posed: Posed, camera: Camera, stature: float) -> dict[str, np.ndarray]:
    """One frame's labels."""
    hips = posed.marks["mid_hips"]
    to_camera = -camera.distance * camera.rotation[2] - hips
    return {
        "keypoints": camera.project(np.array([posed.marks[name] for name in KEYPOINTS]))[:, :2],
        "feet": camera.project(np.array([posed.marks[name] for name in FEET]))[:, :2],
        "azimuth": (posed.heading() - np.degrees(np.arctan2(to_camera[0], to_camera[2]))) % 360,
        "size": stature * camera.scale * camera.distance / (camera.distance + camera.rotation[2] @ hips),
        "stature": np.array(stature),
        "knee_flexion": np.array([knee_flexion(posed, side) for side in SIDES]),
    }


def make_walk(name: str, maker: BodyMaker, folder: Path, data: Path) -> None:
    """Render one video and its labels."""
    walk = WALKS[name]
    (clip,) = (clip for clip in list_clips(None, data) if clip.name == walk.clip)
    if (clip.split == "train") != name.startswith("tune"):
        raise ValueError(f"{name} uses clip {clip.name}, which is in the {clip.split} split.")
    random = np.random.default_rng(walk.seed)
    nude = maker.draw(data, random)
    person = dress(nude, draw_outfit(nude.female, random))
    palette, light, scenes = draw_palette(random), draw_light(random), list_scenes(clip.split, data)
    scene = crop_scene(scenes[walk.seed % len(scenes)], walk.size, random)
    motion = steer(walk, clip, person.body)
    camera = aim(walk, motion, nude.stature)

    def picture(posed: Posed) -> np.ndarray:
        layer = render(person, palette, posed, camera, light, walk.size)
        return record(layer.over(scene * floor_shadow(posed, camera, light, walk.size)), NOISE, random)

    save_jpeg(folder / f"{name}-empty.jpg", record(scene, NOISE, random), 95)
    save_video(folder / f"{name}.mp4", map(picture, motion), RATE)
    save_rows(folder / f"{name}.npz", [label(posed, camera, nude.stature) for posed in motion])


def main() -> None:
    """Write every video."""
    output, data = read_arguments(__doc__)
    folder, maker = output / "walks", BodyMaker()
    folder.mkdir(exist_ok=True)
    for name in WALKS:
        make_walk(name, maker, folder, data)
        print(name, flush=True)


if __name__ == "__main__":
    main()

"""Make stills/train.json and stills/test.json: labelled people over photographs, in COCO format.

The splits share no clip, body or photograph. Beside each is an .npz of the arrays that `labels.py`
defines, in pixels and in image order.
"""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as run_lengths

from bodyprior.files.atomic import write_atomically
from experiments.mocap import Split
from experiments.rendering.bodies import BodyMaker
from experiments.rendering.camera import Camera, draw_camera
from experiments.rendering.clothing import draw_outfit, dress
from experiments.rendering.files import read_arguments, save_jpeg, save_rows
from experiments.rendering.labels import KEYPOINTS, label_view, part_edges
from experiments.rendering.paint import draw_palette
from experiments.rendering.picture import (
    Layer,
    crop_scene,
    draw_light,
    floor_shadow,
    list_scenes,
    record,
    render,
)
from experiments.rendering.poses import PoseSampler
from experiments.rendering.skeleton import Posed, pose_body

SIZE = WIDTH, HEIGHT = 320, 240
STATURE_PIXELS = (150, 215)
MARGIN = 4
SPLITS: dict[str, tuple[Split, int, int]] = {"train": ("train", 500, 2), "test": ("held_out", 300, 3)}
# A keypoint is hidden when it lies more than this many metres behind the visible surface.
FLESH = {
    "nose": 0.03,
    "eye": 0.025,
    "ear": 0.045,
    "shoulder": 0.13,
    "elbow": 0.09,
    "wrist": 0.08,
    "hip": 0.2,
    "knee": 0.11,
    "ankle": 0.11,
}


def place(posed: Posed, stature: float, camera: Camera, random: np.random.Generator) -> Camera:
    """Zoom and shift so that the whole person is somewhere in the frame."""
    points = camera.project(posed.vertices)[:, :2]
    low, high = points.min(axis=0), points.max(axis=0)
    room = np.array(SIZE) - 1 - 2 * MARGIN
    scale = min(random.uniform(*STATURE_PIXELS) / stature, *(room / (high - low)))
    centre = MARGIN - low * scale + random.random(2) * (room - (high - low) * scale)
    return replace(camera, scale=scale, centre=centre)


def annotate(posed: Posed, camera: Camera, layer: Layer, azimuth: float) -> dict[str, object]:
    """The COCO fields that describe one rendered person."""
    keypoints = []
    for name in KEYPOINTS:
        x, y, depth = camera.project(posed.marks[name]).tolist()
        behind = (depth - layer.depth[round(y), round(x)]) / camera.scale
        keypoints += [round(x, 2), round(y, 2), 1 if behind > FLESH[name.split("_")[-1]] else 2]
    mask = layer.cover >= 0.5
    torso = np.linalg.norm(posed.marks["left_shoulder"] - posed.marks["right_hip"])
    return {
        "category_id": 1,
        "iscrowd": 0,
        "viewpoint": round(azimuth / 45) % 8 * 45,
        "scale": round(float(torso * camera.scale), 2),
        "keypoints": keypoints,
        "num_keypoints": len(KEYPOINTS),
        "segmentation": _encode(mask),
        "skin": _encode(mask & (layer.skin >= layer.cover / 2)),
        "area": int(mask.sum()),
        "bbox": cv2.boundingRect(mask.astype(np.uint8)),
    }


def disturb(scene: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The scene at another moment: up to a pixel out of line, and a little brighter or darker."""
    angle = random.uniform(0, 2 * np.pi)
    shift = np.column_stack([np.eye(2), random.random() * np.array([np.cos(angle), np.sin(angle)])])
    moved = cv2.warpAffine(scene, shift, SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return moved * random.uniform(0.96, 1.04)


def make_split(name: str, maker: BodyMaker, folder: Path, data: Path) -> None:
    """Render one split, with a new person in every image."""
    split, count, seed = SPLITS[name]
    random = np.random.default_rng(seed)
    sampler, scenes = PoseSampler(split, data), list_scenes(split, data)
    images, annotations, rows = [], [], []
    for number in range(1, count + 1):
        nude = maker.draw(data, random)
        person = dress(nude, draw_outfit(nude.female, random))
        clip, pose = sampler.draw(random)
        posed = pose_body(person.body, pose)
        azimuth, camera = draw_camera(posed, random)
        camera, light = place(posed, nude.stature, camera, random), draw_light(random)
        layer = render(person, draw_palette(random), posed, camera, light, SIZE)
        scene = crop_scene(scenes[number % len(scenes)], SIZE, random)
        picture = layer.over(scene * floor_shadow(posed, camera, light, SIZE))
        noise, quality = random.uniform(1, 4), int(random.integers(78, 95))
        full, empty = (f"images/{name}-{number:04}{ending}.jpg" for ending in ("", "-empty"))
        save_jpeg(folder / full, record(picture, noise, random), quality)
        save_jpeg(folder / empty, record(disturb(scene, random), noise, random), quality)
        images.append(
            {"id": number, "file_name": full, "width": WIDTH, "height": HEIGHT, "background": empty}
        )
        annotations.append(
            {"id": number, "image_id": number, "group": clip} | annotate(posed, camera, layer, azimuth)
        )
        rows.append(label_view(person.body, part_edges(person.body), posed, camera, azimuth))
    save_rows(folder / f"{name}.npz", rows)
    categories = [{"id": 1, "name": "person", "keypoints": KEYPOINTS}]
    with write_atomically(folder / f"{name}.json") as partial:
        partial.write_text(
            json.dumps({"images": images, "annotations": annotations, "categories": categories})
        )


def _encode(mask: np.ndarray) -> dict[str, object]:
    encoded = run_lengths.encode(np.asfortranarray(mask, np.uint8))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def main() -> None:
    """Write both splits."""
    output, data = read_arguments(__doc__)
    (output / "stills" / "images").mkdir(parents=True, exist_ok=True)
    maker = BodyMaker()
    for name in SPLITS:
        make_split(name, maker, output / "stills", data)


if __name__ == "__main__":
    main()

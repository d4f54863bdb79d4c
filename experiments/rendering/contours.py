"""Make contours.npz: part outlines of clothed bodies in training poses, seen from all sides.

Coordinates are metres at the person's distance, x right and y down, with mid-hips at the origin.
Each body fills 16 consecutive rows. `labels.py` defines the arrays.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from experiments.mocap import Split
from experiments.rendering.bodies import BodyMaker
from experiments.rendering.camera import Camera, draw_camera
from experiments.rendering.clothing import draw_outfit, dress
from experiments.rendering.files import read_arguments, save_rows
from experiments.rendering.labels import label_view, part_edges
from experiments.rendering.poses import PoseSampler
from experiments.rendering.skeleton import Body, Posed, pose_body

BODIES, POSES_PER_BODY = 1000, 16


def draw_views(
    split: Split, data: Path, bodies: int, poses_per_body: int, seed: int
) -> Iterator[tuple[Body, Posed, Camera, dict[str, np.ndarray]]]:
    """Random clothed bodies in random poses, each with a camera and the labels of its view."""
    random = np.random.default_rng(seed)
    maker, sampler = BodyMaker(), PoseSampler(split, data)
    for _ in range(bodies):
        nude = maker.draw(data, random)
        body = dress(nude, draw_outfit(nude.female, random)).body
        edges = part_edges(body)
        for _ in range(poses_per_body):
            posed = pose_body(body, sampler.draw(random)[1])
            azimuth, camera = draw_camera(posed, random)
            yield body, posed, camera, label_view(body, edges, posed, camera, azimuth)


def main() -> None:
    """Write the file."""
    output, data = read_arguments(__doc__)
    views = draw_views("train", data, BODIES, POSES_PER_BODY, seed=0)
    save_rows(output / "contours.npz", [labels for *_, labels in views])


if __name__ == "__main__":
    main()

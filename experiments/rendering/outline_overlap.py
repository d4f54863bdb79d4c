"""Print how well the part polygons cover true silhouettes, and draw outlines.png to show it.

The sheet is sorted by azimuth; left parts are red, right parts blue.
"""

from dataclasses import replace

import cv2
import numpy as np

from experiments.rendering.contours import draw_views
from experiments.rendering.files import read_arguments
from experiments.rendering.labels import PART_ENDS
from experiments.rendering.raster import rasterise

SIDE, PIXELS_PER_METRE = 480, 190
BODIES, SHEET_ROWS, SHEET_COLUMNS = 200, 3, 8
COLOURS = {"left": (0, 0, 220), "right": (220, 80, 0)}


def polygons(landmarks: np.ndarray) -> np.ndarray:
    """Each part's corners: down side 0 and back up side 1."""
    return np.concatenate([landmarks[:, :, 0], landmarks[:, ::-1, 1]], axis=1)


def fill(landmarks: np.ndarray) -> np.ndarray:
    """The pixels whose centres lie in any part; `cv2.fillPoly` would add a rim to each."""
    points = np.pad(landmarks.reshape(-1, 2), ((0, 0), (0, 1)))
    first = np.arange(len(points)).reshape(-1, 8)[:, :6].reshape(-1, 1)
    return rasterise(points, first + np.arange(3), SIDE, SIDE)[0] >= 0


def draw_tile(silhouette: np.ndarray, landmarks: np.ndarray, azimuth: float) -> np.ndarray:
    """Polygons over a grey silhouette."""
    tile = np.where(silhouette[..., None], 190, [255, 255, 255]).astype(np.uint8)
    for part, corners in zip(PART_ENDS, polygons(landmarks), strict=True):
        colour = COLOURS.get(part.partition("_")[0], (0, 110, 0))
        cv2.polylines(tile, [np.int32(corners * 16)], True, colour, 1, cv2.LINE_AA, shift=4)
    tile = tile[:, SIDE // 4 : -SIDE // 4].copy()
    return cv2.putText(tile, f"{azimuth:.0f}", (5, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 0, 0))


def main() -> None:
    """Measure on held-out poses and fresh bodies."""
    output, data = read_arguments(__doc__)
    overlaps, tiles = [], {}
    for body, posed, camera, labels in draw_views("held_out", data, BODIES, 1, seed=1):
        camera = replace(camera, scale=PIXELS_PER_METRE, centre=np.full(2, SIDE / 2))
        silhouette = rasterise(camera.project(posed.vertices), body.faces, SIDE, SIDE)[0] >= 0
        landmarks = labels["landmarks"] * camera.scale + camera.centre
        union = fill(landmarks)
        overlaps.append((union & silhouette).sum() / (union | silhouette).sum())
        if len(tiles) < SHEET_ROWS * SHEET_COLUMNS:
            azimuth = float(labels["azimuth"])
            tiles[azimuth] = draw_tile(silhouette, landmarks, azimuth)
    rows = np.split(np.array([tiles[azimuth] for azimuth in sorted(tiles)]), SHEET_ROWS)
    cv2.imwrite(str(output / "outlines.png"), np.vstack([np.hstack(row) for row in rows]))
    print(f"IoU over {BODIES} people: mean {np.mean(overlaps):.3f}, least {min(overlaps):.3f}")


if __name__ == "__main__":
    main()

"""How often a person is found in `video/room.mp4`, in the frames that have one and in those that don't.

By default it runs the whole-body tracker. `--subtraction` tests the estimated background on its own.
"""

import csv
import json
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import bodyprior
from bodyprior.cues.background import estimate_background
from bodyprior.cues.blobs import find_person
from bodyprior.cues.subtraction import foreground_probability
from bodyprior.files.video import read_frames
from bodyprior.locating import SEARCH_SIDE
from experiments.arguments import parser_with_data

RATE, COLUMNS, ROWS, TILE = 10, 6, 6, (320, 180)
Outlines = np.ndarray | None
"""(outline, corner, 2) in pixels, or None for nobody."""


def by_tracking(pictures: list[np.ndarray], rate: float, cues: str | None) -> list[Outlines]:
    result = bodyprior.track(pictures, model="whole", fps=rate, cues=cues)
    contours = result.datatree["estimate"].dataset["contours"].values
    return [own if found else None for own, found in zip(contours, result.found, strict=True)]


def by_subtraction(pictures: list[np.ndarray]) -> list[Outlines]:
    background = estimate_background(pictures)
    if not background.usable:
        raise SystemExit("These frames do not show the whole of the empty room.")
    zoom = SEARCH_SIDE / max(background.picture.shape)

    def shrink(picture: np.ndarray) -> np.ndarray:
        return cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)

    empty = shrink(background.picture)
    boxes = (find_person(foreground_probability(shrink(picture), empty)) for picture in pictures)
    return [box and np.take(box, [[(0, 1), (2, 1), (2, 3), (0, 3)]]) / zoom for box in boxes]


def presence(found: dict[int, bool], labels: Path) -> dict[str, object]:
    """Frames that the labels leave out, as unclear, are not scored."""
    with labels.open(newline="") as file:
        occupied = {int(row["frame"]): row["person"] == "1" for row in csv.DictReader(file)}
    figures: dict[str, object] = {}
    for name, state in (("occupied", True), ("empty", False)):
        frames = [frame for frame in found if occupied.get(frame) is state]
        wrong = [frame for frame in frames if found[frame] != state]
        share = round(float(np.mean([found[frame] for frame in frames])), 3) if frames else None
        figures[name] = {"frames": len(frames), "found": share, "wrong": wrong}
    return figures


def draw_sheet(numbers: range, pictures: list[np.ndarray], outlines: list[Outlines], path: Path) -> None:
    tiles = []
    for index in np.linspace(0, len(numbers) - 1, COLUMNS * ROWS).astype(int):
        picture = pictures[index].copy()
        if outlines[index] is not None:
            cv2.polylines(picture, np.rint(outlines[index]).astype(np.int32), True, (0, 255, 0), 2)
        tile = cv2.resize(picture, TILE, interpolation=cv2.INTER_AREA)
        tiles.append(cv2.putText(tile, str(numbers[index]), (4, 172), 0, 0.5, (255, 255, 255)))
    Image.fromarray(np.vstack([np.hstack(row) for row in np.split(np.array(tiles), ROWS)])).save(path)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--subtraction", action="store_true")
    parser.add_argument("--cues")
    parser.add_argument("--frames", type=int, nargs=2, metavar=("START", "STOP"), default=(0, None))
    parser.add_argument("--every", type=int, default=1, help="use one frame in this many")
    parser.add_argument("--sheet", type=Path, help="draw what was found in some of the frames to this file")
    arguments = parser.parse_args()
    start, every = arguments.frames[0], arguments.every
    frames = islice(read_frames(arguments.data / "video" / "room.mp4"), *arguments.frames, every)
    pictures = [frame.pixels for frame in frames]
    numbers = range(start, start + every * len(pictures), every)
    if arguments.subtraction:
        outlines = by_subtraction(pictures)
    else:
        outlines = by_tracking(pictures, RATE / every, arguments.cues)
    found = {number: own is not None for number, own in zip(numbers, outlines, strict=True)}
    print(json.dumps(presence(found, arguments.data / "video" / "room-occupied.csv")))
    if arguments.sheet:
        draw_sheet(numbers, pictures, outlines, arguments.sheet)


if __name__ == "__main__":
    main()

"""Score the network's bare peaks: `python -m experiments.network.peaks lsp/val.json`.

Of a train split, only the fifth that was kept back is scored.
"""

import json
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from bodyprior.cues.network import Look, find_people
from bodyprior.cues.network.looks import with_mirror
from bodyprior.cues.network.squares import SIZE, Image
from bodyprior.files.images import read_image
from experiments.arguments import parser_with_data
from experiments.labelled import Example, kept_back, read_split
from experiments.network.people import split_scenes
from experiments.scoring import Prediction, figures, measure
from experiments.shape.people import spread_over

_WIDE = np.array([1280, 720])


def paste_small(image: Image, scene: Image, random: np.random.Generator) -> tuple[Image, float, np.ndarray]:
    """The picture 140 pixels high in a 1280 x 720 scene, with its scale and the offset of its points."""
    scale = 140 / len(image)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    x, y = random.integers(_WIDE - small.shape[1::-1])
    wide = cv2.resize(scene, _WIDE.tolist())
    wide[y : y + small.shape[0], x : x + small.shape[1]] = small
    return wide, scale, np.array([x, y]) + (scale - 1) / 2


def as_prediction(seen: Look, image: Image, scale: float, offset: np.ndarray) -> Prediction:
    """In the labels' pixels, of a picture that was shown `scale` times as large, at `offset`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    mask = cv2.warpAffine(seen.mask, seen.square.to_cells(SIZE), image.shape[1::-1], flags=flags) > 0
    points = (seen.peaks()[0][:17] - offset) / scale
    return Prediction(points, None, None if offset.any() else mask, np.exp(seen.viewpoint))


def score(examples: list[Example], scenes: list[Path]) -> dict[str, dict[str, float]]:
    """The figures without and with `mirror`. Pictures are pasted small into any `scenes`."""
    terms = defaultdict(list)
    random = np.random.default_rng(0)
    for index, example in enumerate(examples):
        image, scale, offset = read_image(example.image), 1.0, np.zeros(2)
        if scenes:
            image, scale, offset = paste_small(image, read_image(scenes[index % len(scenes)]), random)
        people = find_people(image)
        seen = people[0].look if people else None
        for name, look in (("one pass", seen), ("mirror", seen and with_mirror(seen, image, None))):
            terms[name].append(measure(example, look and as_prediction(look, image, scale, offset)))
    return {name: figures(own) for name, own in terms.items()}


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("splits", nargs="+", help="such as lsp/val.json; or `scenes`, to count false finds")
    parser.add_argument("--most", type=int, default=10**6, help="use this many images, evenly spread")
    parser.add_argument("--small", action="store_true", help="paste each picture small into an unseen scene")
    arguments = parser.parse_args()
    unseen = split_scenes(arguments.data)[1]
    for split in arguments.splits:
        if split == "scenes":
            found = sum(bool(find_people(read_image(path))) for path in unseen)
            print(f"somebody is found in {found} of {len(unseen)} scenes")
        else:
            examples = [e for e in read_split(arguments.data / split) if kept_back(e) or "train" not in split]
            print(split, json.dumps(score(spread_over(examples, arguments.most), unseen * arguments.small)))


if __name__ == "__main__":
    main()

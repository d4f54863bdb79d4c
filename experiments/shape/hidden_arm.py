"""What a grey box over one forearm and hand does: `python -m experiments.shape.hidden_arm lsp/val.json`."""

import json

import numpy as np

import bodyprior
from bodyprior.files.images import read_image
from bodyprior.models.keypoints import KEYPOINTS, SIDES
from experiments.arguments import parser_with_data
from experiments.labelled import Example
from experiments.shape.scenes import scored_examples

HAND, MARGIN = 0.45, 0.12  # of the forearm's length, and of the torso's diagonal


def painted(example: Example) -> tuple[np.ndarray, int]:
    """The picture with a box from the elbow to beyond the hand, and which keypoint that arm's wrist is."""
    wrist = KEYPOINTS.index(f"{SIDES[example.id % 2]}_wrist")
    start, end = example.keypoints[[wrist - 2, wrist], :2]
    reach, margin = np.array([start, end + HAND * (end - start)]), MARGIN * example.scale
    (left, top), (right, bottom) = np.maximum(
        [reach.min(axis=0) - margin, reach.max(axis=0) + margin], 0
    ).astype(int)
    image = read_image(example.image).copy()
    image[top : bottom + 1, left : right + 1] = 128
    return image, wrist


def region(result: bodyprior.FitResult, example: Example, wrist: int) -> list[float]:
    """The radius that holds 90% of the draws, whether it holds the label, and the chance of being visible."""
    draws = result.draws("keypoints")[:, wrist]
    centre = np.median(draws, axis=0)
    radius = np.quantile(np.linalg.norm(draws - centre, axis=1), 0.9)
    return [radius, np.linalg.norm(example.keypoints[wrist, :2] - centre) <= radius, result.visible[wrist]]


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("split")
    parser.add_argument("--most", type=int, default=100)
    parser.add_argument("--options", type=json.loads, default={}, help="more keyword arguments, as JSON")
    arguments = parser.parse_args()
    rows = []
    for example in scored_examples(arguments.data / arguments.split, False, arguments.most):
        image, wrist = painted(example)
        results = [bodyprior.fit(own, seed=example.id, **arguments.options) for own in (example.image, image)]
        if all(result.found for result in results):
            rows.append([region(result, example, wrist) for result in results])
    radius, covered, visible = np.transpose(rows, (2, 1, 0))
    print(f"{len(rows)} people. The region is {np.median(radius[1] / radius[0]):.2f} times as wide (median).")
    print(f"Clear, painted: cover90 {covered.mean(axis=1).round(3)}, visible {visible.mean(axis=1).round(2)}")


if __name__ == "__main__":
    main()

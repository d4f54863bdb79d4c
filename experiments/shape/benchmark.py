"""Score `fit` on a labelled split: `python -m experiments.shape.benchmark lsp/val.json`.

Of a train split, only the fifth that was kept back is scored.
"""

import json
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from pycocotools import mask as run_lengths

import bodyprior
from bodyprior.files.images import read_image
from bodyprior.inference.agreement import MOST_R_HAT
from bodyprior.plots.fit_overlay import draw_body
from experiments.arguments import add_output_options, parser_with_data
from experiments.labelled import Example
from experiments.network.peaks import paste_small
from experiments.scoring import Prediction, figures, measure
from experiments.shape.people import spread_over
from experiments.shape.scenes import as_prediction, diagnostics, scored_examples

WORST = 24


def agreement(result: bodyprior.FitResult) -> dict[str, list]:
    if not result.found:
        return {}
    statistics = result.datatree["smc_stats"]
    return {
        "r_hat_ok": [bool(statistics["r_hat"].max() <= MOST_R_HAT)],
        "converged": [result.converged],
        "rounds": [int(statistics["rounds"])],
    }


def read_predictions(path: Path) -> dict[int, Prediction]:
    """A point estimator's COCO results, by image."""
    return {
        own["image_id"]: Prediction(
            np.reshape(own["keypoints"], (17, 3))[:, :2],
            mask=run_lengths.decode(own["segmentation"]) > 0 if "segmentation" in own else None,
            viewpoint=np.array(own["viewpoint"]) if "viewpoint" in own else None,
        )
        for own in json.loads(path.read_text())
    }


def shrunk(example: Example, scene: Path) -> tuple[Example, np.ndarray]:
    """The picture 140 pixels high in a wide scene, and its labels there."""
    image, scale, offset = paste_small(
        read_image(example.image), read_image(scene), np.random.default_rng(example.id)
    )
    keypoints = example.keypoints * (scale, scale, 1) + (*offset, 0)
    return replace(example, keypoints=keypoints, scale=example.scale * scale, encoded_mask=None), image


def skin_lightness(example: Example) -> float:
    """The median CIE L* of the labelled skin."""
    lightness = cv2.cvtColor(read_image(example.image), cv2.COLOR_RGB2LAB)[..., 0] / 2.55
    return float(np.median(lightness[example.skin()])) if example.skin().any() else np.nan


def draw_worst(rows: list[tuple[dict, bodyprior.FitResult, np.ndarray]], path: Path) -> None:
    def merit(terms: dict) -> float:
        return sum(np.mean(terms[name]) for name in ("iou", "pck", "view45") if name in terms)

    figure = Figure(figsize=(16, 10), layout="constrained")
    for number, (terms, result, image) in enumerate(sorted(rows, key=lambda row: merit(row[0]))[:WORST]):
        axes = figure.add_subplot(3, WORST // 3, number + 1)
        draw_body(axes, result, image)
        if result.found:
            low, high = result.contours.min(axis=(0, 1)) - 20, result.contours.max(axis=(0, 1)) + 20
            axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]))
        axes.set_title(f"{merit(terms):.2f}, {45 * result.viewpoint.argmax()}°", fontsize=9)
    figure.savefig(path)


def main(given: list[str] | None = None) -> None:
    parser = add_output_options(parser_with_data(__doc__))
    parser.add_argument("split", help="within the data folder, or an absolute path")
    parser.add_argument("--cues")
    parser.add_argument("--background", action="store_true", help="pass each image's empty scene")
    parser.add_argument("--keypoints", action="store_true", help="pass MediaPipe's output")
    parser.add_argument("--small", action="store_true", help="paste each picture small into a scene")
    parser.add_argument(
        "--by-skin", action="store_true", help="also by quarter of the labelled skin's lightness"
    )
    parser.add_argument("--most", type=int, default=10**6, help="use this many images, evenly spread")
    parser.add_argument("--worst", action="store_true", help="draw the worst fits")
    parser.add_argument("--name", help="of the files: each label's rank, for coverage_plot, and that drawing")
    parser.add_argument("--twice", type=int, default=0, help="fit about this many with a second seed too")
    parser.add_argument("--options", type=json.loads, default={}, help="more keyword arguments, as JSON")
    arguments = parser.parse_args(given)
    split = arguments.data / arguments.split
    examples = scored_examples(split, arguments.background, 2 if arguments.tiny else arguments.most)
    scenes, rows, seconds = sorted((arguments.data / "scenes").rglob("*.jpg")), [], []
    twice = spread_over(examples, arguments.twice)
    for example in examples:
        again, options = example in twice, {"cues": arguments.cues, **arguments.options}
        if arguments.background:
            options["background"] = example.background
        if arguments.keypoints:
            options["keypoints"] = np.zeros((17, 3)) if example.detections is None else example.detections
        source = example.image
        if arguments.small:
            example, source = shrunk(example, scenes[example.id % len(scenes)])
        start = time.perf_counter()
        result = bodyprior.fit(source, seed=example.id, **options)
        seconds.append(time.perf_counter() - start)
        terms = measure(example, as_prediction(result)) | agreement(result) | diagnostics(result)
        if again and result.found:
            gap = np.abs(
                bodyprior.fit(source, seed=example.id + 10**6, **options).viewpoint - result.viewpoint
            )
            terms["same_view"] = [gap.sum() / 2 <= 0.15]
        rows.append((terms, result if arguments.worst else None, source))
    print(json.dumps(figures(row[0] for row in rows) | {"ms": round(1e3 * np.median(seconds))}))
    if (peer := split.with_name(f"{split.stem}-mediapipe.json")).exists() and not arguments.small:
        predictions = read_predictions(peer)
        print("MediaPipe", json.dumps(figures(measure(own, predictions.get(own.id)) for own in examples)))
    arguments.out.mkdir(parents=True, exist_ok=True)
    stem = arguments.out / (arguments.name or split.parent.name)
    np.save(f"{stem}.npy", np.concatenate([terms.get("rank", []) for terms, *_ in rows]))
    if arguments.by_skin:
        lightness = np.array([skin_lightness(example) for example in examples])
        for quarter in np.array_split(np.argsort(lightness)[: np.isfinite(lightness).sum()], 4):
            print(
                f"L* {lightness[quarter[0]]:.0f} to {lightness[quarter[-1]]:.0f}",
                figures(rows[i][0] for i in quarter),
            )
    if arguments.worst:
        draw_worst(
            [(terms, result, read_image(source)) for terms, result, source in rows], Path(f"{stem}.png")
        )


if __name__ == "__main__":
    main()

"""Choose cue weights on the kept-back fifths: `python -m experiments.shape.train_weights paper tud`.

Starting from the shipped weights, each in turn is raised or lowered for as long as that lowers the loss.
"""

import json
from importlib.resources import files
from pathlib import Path

from bodyprior.evidence import LEARNED_CUES, PAPER_CUES, Weights, kind_of, shipped_weights
from bodyprior.inference.grower.schedule import Schedule
from bodyprior.inference.grower.target import Scene
from experiments.arguments import parser_with_data
from experiments.labelled import Example
from experiments.scoring import figures, measure
from experiments.shape.scenes import as_prediction, fit_scene, prepare, scored_examples, weighted

LOSS = {"energy": 1.0, "view_log": 0.02, "iou": -0.3}
"""Proper scores of the joints and the viewpoint, and the overlap, which neither of them sees."""
STEP, CHAINS = 1.5, 2
_NAMED = {"learned": LEARNED_CUES, "paper": PAPER_CUES}


def loss(scenes: dict[Example, Scene], weights: Weights) -> float:
    terms = [
        measure(
            example, as_prediction(fit_scene(weighted(scene, weights), example.id, Schedule(0.6, 1), CHAINS))
        )
        for example, scene in scenes.items()
    ]
    measured = figures(terms, digits=4)
    total = sum(factor * measured.get(name, 0) for name, factor in LOSS.items())
    print(weights, measured, f"loss {total:.4f}", flush=True)
    return total


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("cues", help="with commas: 'learned', 'paper', or the cues' own names")
    parser.add_argument("sets", nargs="+", help="folders that hold a train.json")
    parser.add_argument("--most", type=int, default=48, help="images from each set")
    parser.add_argument("--only", nargs="+", help="the cues whose weights may change")
    arguments = parser.parse_args()
    names = [name for given in arguments.cues.split(",") for name in _NAMED.get(given, [given])]
    kind = kind_of(names)
    background = kind == "paper" and "silhouette" in names
    scenes = {
        example: scene
        for folder in arguments.sets
        for example in scored_examples(arguments.data / folder / "train.json", background, arguments.most)
        if (scene := prepare(example, names))
    }
    weights = shipped_weights()[kind]
    best = loss(scenes, weights)
    for name in arguments.only or names:
        start = weights[name]
        for factor in (STEP, 1 / STEP):
            while (
                own := loss(scenes, tried := weights | {name: float(f"{weights[name] * factor:.2g}")})
            ) < best:
                weights, best = tried, own
            if weights[name] != start:
                break
    text = json.dumps(shipped_weights() | {kind: weights}, indent=2) + "\n"
    Path(str(files("bodyprior.cues").joinpath("weights.json"))).write_text(text)


if __name__ == "__main__":
    main()

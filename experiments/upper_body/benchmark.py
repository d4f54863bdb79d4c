"""Score `track` on labelled stills. Of a train split, only the fifth that was kept back is scored.

python -m experiments.upper_body.benchmark youtube/val.json --cues paper
"""

import json
import time
from pathlib import Path

import numpy as np

import bodyprior
from bodyprior.models.upper_body.model import paper_priors
from experiments.arguments import parser_with_data
from experiments.scoring import NEAR, Prediction, figures, measure
from experiments.shape.scenes import scored_examples
from experiments.upper_body.plot_coverage import save_levels


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("split", help="within the data folder")
    parser.add_argument("--cues")
    parser.add_argument("--keypoints", action="store_true", help="pass MediaPipe's, as --cues keypoints does")
    parser.add_argument("--levels", type=Path, help="a folder for plot_coverage")
    parser.add_argument("--paper-priors", action="store_true")
    parser.add_argument("--most", type=int, default=10**6, help="use this many images, evenly spread")
    arguments = parser.parse_args()
    options = {"cues": arguments.cues, "priors": paper_priors() if arguments.paper_priors else None}
    people, seconds = [], []
    for example in scored_examples(arguments.data / arguments.split, False, arguments.most):
        if arguments.keypoints or arguments.cues == "keypoints":
            options["keypoints"] = np.zeros((17, 3)) if example.detections is None else example.detections
        start = time.perf_counter()
        result = bodyprior.track(example.image, model="upper", seed=example.id, **options)
        seconds.append(time.perf_counter() - start)
        draws = np.concatenate(result.datatree["posterior"]["keypoints"].values[:, :, 0])
        terms = measure(example, Prediction(result.keypoints[0], draws) if result.found[0] else None)
        near = np.linalg.norm(result.keypoints[0] - example.keypoints[:, :2], axis=1) <= NEAR * example.scale
        people.append(
            terms
            | {
                "converged": result.datatree["estimate"]["converged"].values[result.found].tolist(),
                "wrists": list(near[9:11][example.keypoints[9:11, 2] > 0]),
            }
        )
    print(json.dumps(figures(people) | {"ms": round(1e3 * np.median(seconds))}))
    if arguments.levels:
        name = (arguments.cues or "learned") + " and keypoints" * arguments.keypoints
        levels = [rank for terms in people for rank in terms.get("rank", [])]
        save_levels(arguments.levels, f"Stills of {arguments.split.partition('/')[0]}", name, levels)


if __name__ == "__main__":
    main()

"""The shape paper's claim that the cost does not depend on the number of viewpoints.

Priors with 8, 16 and 32 of them are learned from the same rendered contours, and fitted with the paper's cues
to rendered photos. The time is the processor's, for the sampler alone.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from bodyprior.evidence import PAPER_CUES
from bodyprior.inference.grower.schedule import Schedule
from bodyprior.models.shape.estimation import Contours, estimate_prior
from experiments.arguments import add_output_options
from experiments.scoring import figures, measure
from experiments.shape.rendered import read_contours
from experiments.shape.scenes import as_prediction, diagnostics, fit_scene, prepare, scored_examples

MOST_CONTOURS = 2000


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("rendered", type=Path)
    parser.add_argument("--most", type=int, default=16)
    given = parser.parse_args(arguments)
    contours = read_contours(given.rendered / "contours.npz")
    contours = Contours(*(field[:: max(1, len(field) // MOST_CONTOURS)] for field in contours))
    examples = scored_examples(given.rendered / "stills" / "test.json", True, 2 if given.tiny else given.most)
    scenes = {example: scene for example in examples if (scene := prepare(example, list(PAPER_CUES)))}
    for count in (8,) if given.tiny else (8, 16, 32):
        parameters, rows, seconds = estimate_prior(contours, count), [], []
        for example, scene in scenes.items():
            start = time.process_time()
            result = fit_scene(scene._replace(parameters=parameters), example.id, Schedule(budget=1))
            seconds.append(time.process_time() - start)
            turn = (360 / count * result.viewpoint.argmax() - example.viewpoint + 180) % 360 - 180
            terms = measure(example, as_prediction(result)._replace(viewpoint=None))
            rows.append(terms | diagnostics(result) | {"view45": [abs(turn) <= 45]})
        print(count, json.dumps(figures(rows) | {"seconds": round(np.median(seconds), 2)}), flush=True)


if __name__ == "__main__":
    main()

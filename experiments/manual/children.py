"""Train a prior on rendered children, and fit unseen ones: `python -m experiments.manual.children RENDERED`.

RENDERED holds what `experiments.rendering.children` wrote.
"""

import argparse
from pathlib import Path

import numpy as np

import bodyprior
from bodyprior.analysis import compare
from experiments.arguments import add_output_options
from experiments.labelled import read_split
from experiments.scoring import measure
from experiments.shape.scenes import as_prediction


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("rendered", type=Path)
    parser.add_argument("--most", type=int, help="fit only so many")
    given = parser.parse_args(arguments)
    stills, out = given.rendered / "stills", given.out / "children-prior"
    rounds = 1 if given.tiny else 3
    trained = bodyprior.train(
        stills / "children-train.json", out, rounds=rounds, overwrite=True, report=print
    )
    examples = read_split(stills / "children-test.json")[: 2 if given.tiny else given.most]
    results, scores = {}, {}
    for name, parameters in (("trained", trained), ("shipped", None)):
        results[name] = [
            bodyprior.fit(own.image, background=own.background, seed=own.id, parameters=parameters)
            for own in examples
        ]
        terms = list(map(measure, examples, map(as_prediction, results[name]), strict=True))
        scores[name] = {key: np.array([np.mean(own[key]) for own in terms]) for key in ("iou", "pck")}
    found = [pair for pair in zip(*results.values(), strict=True) if pair[0].found]
    print(compare(*zip(*found, strict=True)))
    for key, figures in scores["trained"].items():
        gain = figures - scores["shipped"][key]
        error = gain.std(ddof=1) / np.sqrt(len(gain))
        print(f"{key} {figures.mean():.3f}, which is {gain.mean():+.4f} ± {error:.4f} on the shipped prior's")


if __name__ == "__main__":
    main()

"""Accuracy against the number of samples, which the tracking paper fixes at 1,000: single frames, its cues.

Its importance sampler is given more and more samples, and set beside ours, which tempers and moves 256.

python -m experiments.upper_body.sample_counts --split DATA/youtube/val.json
"""

import argparse
from collections import defaultdict
from pathlib import Path

from bodyprior.observing import Observer
from experiments.arguments import add_output_options
from experiments.upper_body.people import stills
from experiments.upper_body.sampling import BATCH, moved, propose, sampler_for, summarise, weighted
from experiments.upper_body.tables import score, write_table

OURS = "tempered and moved"


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("--split", type=Path, help="labelled stills; without it, people drawn from the prior")
    parser.add_argument("--count", type=int, default=40)
    given = parser.parse_args(arguments)
    counts, rows = [BATCH * 4**power for power in range(1 if given.tiny else 5)], defaultdict(list)
    for labels, image, box in stills(given.split, 2 if given.tiny else given.count):
        if (seen := Observer("paper", box)(image, 0, None)) is None:
            continue
        sampler = sampler_for(image.shape[1::-1], "paper")
        every = propose(sampler, seen.observation, counts[-1], labels.id)
        clouds = {
            f"{count} samples": weighted(every.scores[:, :count], every.log_weights[:count])
            for count in counts
        }
        for name, cloud in (clouds | {OURS: moved(sampler, seen.observation, labels.id)}).items():
            frame = summarise(sampler, cloud)
            rows[name].append(score(labels, frame.keypoints, frame.draws["keypoints"]))
    write_table(given.out / "sample-counts.csv", rows, {name: OURS for name in rows if name != OURS})


if __name__ == "__main__":
    main()

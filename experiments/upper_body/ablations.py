"""What the tracking paper did not measure: the worth of each cue, of the moves, and of our eqs. 17 and 21.

Each row changes one thing, and is paired by image with the row that it changes. Stills in which the cues find
nobody are left out. The learned cue is tried on labelled stills only: it has never seen our drawn people.

python -m experiments.upper_body.ablations --split DATA/youtube/val.json
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from bodyprior.inference.filter import Cloud
from bodyprior.inference.tracker.frames import Observation
from bodyprior.inference.tracker.sampler import Sampler
from bodyprior.observing import Observer
from experiments.arguments import add_output_options
from experiments.upper_body.as_printed import printed_log_weights, with_printed_edges
from experiments.upper_body.people import stills
from experiments.upper_body.sampling import BATCH, moved, propose, sampler_for, summarise, weighted
from experiments.upper_body.tables import score, write_table

SAMPLES = 16 * BATCH  # about as many as the tempering starts from
DROPPED = {"paper": ("skin", "edges"), "learned": ("viewpoint",)}


def without(observation: Observation, cue: str) -> Observation:
    """It stays in the proposal, which exact weights divide out."""
    calibration = observation.calibration
    return observation._replace(calibration=calibration._replace(powers=calibration.powers | {cue: 0.0}))


def variants(
    cues: str, sampler: Sampler, observation: Observation, area: int, seed: int
) -> Iterator[tuple[str, str | None, Cloud]]:
    """Each one's name, the name of the one that it changes, and its posterior."""
    yield cues, None, moved(sampler, observation, seed)
    for cue in DROPPED[cues]:
        yield f"{cues}, no {cue}", cues, moved(sampler, without(observation, cue), seed)
    if cues == "paper":
        yield "paper, eq. 21 as printed", cues, moved(sampler, with_printed_edges(observation), seed)
    proposed, unmoved = propose(sampler, observation, SAMPLES, seed), f"{cues}, no moves"
    yield unmoved, cues, weighted(proposed.scores, proposed.log_weights)
    printed = printed_log_weights(sampler, observation, proposed, area)
    yield f"{unmoved}, eq. 17 as printed", unmoved, weighted(proposed.scores, printed)


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("--split", type=Path, help="labelled stills; without it, people drawn from the prior")
    parser.add_argument("--count", type=int, default=40)
    given = parser.parse_args(arguments)
    rows, against = defaultdict(list), {}
    for cues in DROPPED if given.split else ["paper"]:
        option = cues if cues == "paper" else None
        for labels, image, box in stills(given.split, 2 if given.tiny else given.count):
            if (seen := Observer(option, box)(image, 0, None)) is None:
                continue
            sampler, area = sampler_for(image.shape[1::-1], option), image[..., 0].size
            for name, changed, cloud in variants(cues, sampler, seen.observation, area, labels.id):
                frame = summarise(sampler, cloud)
                rows[name].append(score(labels, frame.keypoints, frame.draws["keypoints"]))
                against |= {name: changed} if changed else {}
    write_table(given.out / "ablations.csv", rows, against)


if __name__ == "__main__":
    main()

"""The tracking paper's figure 5: posteriors from single frames, of people drawn from the prior.

Writes single-frames.jpg, with twenty draws over each picture and the best pose in 3D, and a table.

python -m experiments.upper_body.single_frames
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import bodyprior
from bodyprior.files.video import TimedFrame
from bodyprior.plots.track_overlay import overlay_frames
from experiments.arguments import add_output_options
from experiments.upper_body.people import Pictured, simulated
from experiments.upper_body.tables import Scores, score, write_table


def tracked(person: Pictured) -> tuple[Scores, np.ndarray]:
    """By the paper's cues: the scores, and the overlay."""
    result = bodyprior.track(person.image, model="upper", cues="paper", box=person.box, seed=person.labels.id)
    draws = result.datatree["posterior"]["keypoints"].values[:, :, 0]
    (overlay,) = overlay_frames(result, [TimedFrame(0, person.image)])
    return score(person.labels, result.keypoints[0], draws), overlay.pixels


def write_sheet(path: Path, overlays: Sequence[np.ndarray]) -> None:
    """Two in a row."""
    rows = [np.hstack(pair) for pair in zip(overlays[::2], overlays[1::2], strict=True)]
    Image.fromarray(np.vstack(rows)).reduce(2).save(path, quality=88)


def main(arguments: list[str] | None = None) -> None:
    given = add_output_options(argparse.ArgumentParser(description=__doc__)).parse_args(arguments)
    scores, overlays = zip(*map(tracked, simulated(2 if given.tiny else 4, clutter=15)), strict=True)
    write_table(given.out / "single-frames.csv", {"simulated people": scores}, {})
    write_sheet(given.out / "single-frames.jpg", overlays)


if __name__ == "__main__":
    main()

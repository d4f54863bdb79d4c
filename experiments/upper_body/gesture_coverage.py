"""How often a smoothed track's 90% intervals hold the truth, on rendered gestures at two frame rates.

Writes the levels that `plot_coverage` draws.

python -m experiments.rendering.gestures RENDERED
python -m experiments.upper_body.gesture_coverage RENDERED [--split train] [--out FOLDER]
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

import bodyprior
from bodyprior.files.video import read_frames
from bodyprior.models.keypoints import SIDES
from experiments.arguments import add_output_options
from experiments.mocap import FRAMES_PER_SECOND
from experiments.upper_body.plot_coverage import save_levels

WRISTS = slice(9, 11)


def levels(clip: Path, rate: int, cues: str | None) -> dict[str, np.ndarray]:
    """For each quantity, the level of the smallest central region that holds the truth."""
    step = FRAMES_PER_SECOND // rate
    result = bodyprior.track(
        [frame.pixels for frame in read_frames(clip)][::step], model="upper", fps=rate, cues=cues
    )
    if not (found := result.found).any():
        return {}
    with np.load(clip.with_suffix(".npz")) as labels:
        wrists, elbows = labels["keypoints"][::step][found, WRISTS], labels["elbows"][::step][found]
    places = result.draws("keypoints")[:, found, WRISTS]
    angles = np.stack([result.draws(f"{side}_elbow_angle")[:, found] for side in SIDES], axis=-1)
    centres = np.median(places, axis=0)
    nearer = np.linalg.norm(places - centres, axis=-1) < np.linalg.norm(wrists - centres, axis=-1)
    return {"wrist position": nearer.mean(axis=0).ravel()} | {
        name: np.abs(2 * np.mean(summary(angles, axis=1) < summary(elbows, axis=0), axis=0) - 1)
        for name, summary in {"mean elbow angle": np.mean, "elbow range": np.ptp}.items()
    }


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("rendered", type=Path)
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument("--cues")
    parser.add_argument("--rates", type=int, nargs="+", choices=[15, 30, 60, 120], default=[30, 120])
    parser.add_argument("--clips", type=int, nargs="+", default=range(100), help="by number; else all")
    given = parser.parse_args(arguments)
    for rate in given.rates[: 1 if given.tiny else None]:
        pooled = defaultdict(list)
        clips = (
            given.rendered / f"gestures/{given.split}-{number:02}.mp4"
            for number in given.clips[: 1 if given.tiny else None]
        )
        for clip in filter(Path.exists, clips):
            for name, values in levels(clip, rate, given.cues).items():
                pooled[name] += values.tolist()
        covered = {name: round(float(np.mean(np.less_equal(own, 0.9))), 3) for name, own in pooled.items()}
        print(json.dumps({"rate": rate, "arms": len(pooled["elbow range"])} | covered), flush=True)
        for name, values in pooled.items():
            save_levels(given.out, f"Rendered gestures, {rate} frames a second", name, values)


if __name__ == "__main__":
    main()

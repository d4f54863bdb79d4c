"""Score whole-body tracking, and `fit` frame by frame, on what `experiments.rendering.walks` wrote.

view, view45  frames whose likeliest viewpoint is the true one; is that or its neighbour
wrong_legs    frames whose knees and ankles are nearer to the truth with left and right exchanged
knee_error    mean absolute degrees from the true 3D flexion, over both knees; knee_bias is the signed mean
knee_cover90  how often that flexion lies in its 90% interval
range_*       the same for each knee's range of motion over a clip

A frame in which nobody is found is wrong in view45, wrong_legs and knee_cover90.
"""

import argparse
import json
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

import bodyprior
from bodyprior.angles import MODES_APART
from bodyprior.files.video import read_frames
from bodyprior.intervals import intervals
from bodyprior.models.keypoints import MIRRORED_KEYPOINTS, SIDES
from bodyprior.time_blocks import AnyResult, frame_estimates
from experiments.arguments import add_output_options
from experiments.scoring import figures

PARTS = ("circle", "side", "off15", "off30")
KNEES = [f"{side}_knee_flexion_in_image" for side in SIDES]
LEGS = np.arange(13, 17)
RATE = 30


class Clip(NamedTuple):
    pictures: list[np.ndarray]
    truth: dict[str, np.ndarray]
    empty: Path


def read_clip(video: Path, frames: slice) -> Clip:
    pictures = [frame.pixels for frame in islice(read_frames(video), frames.start, frames.stop, frames.step)]
    with np.load(video.with_suffix(".npz")) as file:
        truth = {name: values[frames] for name, values in file.items()}
    return Clip(pictures, truth, video.with_name(f"{video.stem}-empty.jpg"))


def measure(results: list[AnyResult], truth: dict[str, np.ndarray]) -> dict[str, list]:
    """One clip's terms of each figure, from one track or from a still for each frame."""
    estimate = xr.concat([frame_estimates(result) for result in results], "time")
    found, keypoints = estimate["found"].values, estimate["keypoints"].values
    steps = (estimate["viewpoint"].values.argmax(axis=1) - np.round(truth["azimuth"] / 45)) % 8
    direct, exchanged = (
        np.linalg.norm(keypoints[:, order] - truth["keypoints"][:, LEGS], axis=2).sum(axis=1)
        for order in (LEGS, MIRRORED_KEYPOINTS[LEGS])
    )
    terms = {
        "found": found,
        "view45": found & np.isin(steps, (7, 0, 1)),
        "wrong_legs": ~(direct <= exchanged),
        "view": found & (steps == 0),
    }

    angles = [bodyprior.joint_angles(result)[KNEES].to_dataarray("side") for result in results]
    knees = xr.concat([own.reset_coords(drop=True) for own in angles], "time", join="outer")
    flexion = truth["knee_flexion"].T
    for name, draws, true in (
        ("knee", knees, flexion),
        ("range", knees.max("time") - knees.min("time"), np.ptp(flexion, axis=1)),
    ):
        summary = intervals(draws.transpose("side", ...), apart=MODES_APART)
        errors = summary["estimate"].values - true
        errors = errors[np.isfinite(errors)]
        covered = (summary["lower"].values <= true) & (true <= summary["upper"].values)
        terms |= {f"{name}_error": abs(errors), f"{name}_bias": errors, f"{name}_cover90": covered}
    return {name: list(values.ravel()) for name, values in terms.items()}


def estimate_clip(method: str, clip: Clip, arguments: argparse.Namespace) -> list[AnyResult]:
    options = {"cues": arguments.cues, **arguments.options}
    if method == "track":
        rate = RATE / arguments.every
        return [bodyprior.track(clip.pictures, model="whole", fps=rate, seed=arguments.seed, **options)]
    return [
        bodyprior.fit(picture, background=clip.empty, seed=arguments.seed + number, **options)
        for number, picture in enumerate(clip.pictures)
    ]


def main(given: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rendered", type=Path, help="the folder that holds walks/")
    parser.add_argument(
        "parts", nargs="*", default=PARTS, help=f"how clips' names start: {PARTS}, tune, side-3"
    )
    parser.add_argument("--methods", nargs="+", choices=("track", "fit"), default=("track", "fit"))
    parser.add_argument("--most", type=int, help="clips per part")
    parser.add_argument("--frames", type=int, nargs=2, metavar=("START", "STOP"), default=(0, None))
    parser.add_argument("--every", type=int, default=1, help="use one frame in this many")
    parser.add_argument("--cues")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--options", type=json.loads, default={}, help="more keyword arguments, as JSON")
    parser.add_argument("--by-clip", action="store_true", help="also print each clip's figures")
    arguments = add_output_options(parser).parse_args(given)
    if arguments.tiny:
        arguments.most, arguments.frames = 1, (0, 2 * arguments.every)
    for part in arguments.parts:
        if not (videos := sorted((arguments.rendered / "walks").glob(f"{part}*.mp4"))[: arguments.most]):
            parser.error(f"{arguments.rendered / 'walks'} has no clip whose name starts with {part}")
        rows = defaultdict(list)
        for video in videos:
            clip = read_clip(video, slice(*arguments.frames, arguments.every))
            for method in arguments.methods:
                start = time.perf_counter()
                results = estimate_clip(method, clip, arguments)
                pace = 1e3 * (time.perf_counter() - start) / len(clip.pictures)
                rows[method].append(measure(results, clip.truth) | {"ms": [pace]})
                if arguments.by_clip:
                    print(video.stem, method, json.dumps(figures(rows[method][-1:])), flush=True)
        for method, own in rows.items():
            print(part, method, json.dumps(figures(own)), flush=True)


if __name__ == "__main__":
    main()

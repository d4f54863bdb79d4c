"""Each feature's time, compile time and peak memory, through the API and the command, beside MediaPipe.

Each row has a process of its own. They share a cache, empty at first. Run it with nothing else running.
"""

import json
import os
import re
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from typer.testing import CliRunner

import bodyprior
from bodyprior.cli import app
from bodyprior.files.images import read_image
from bodyprior.files.netcdf import write_netcdf
from bodyprior.files.video import read_frames
from experiments.arguments import add_output_options, parser_with_data
from experiments.labelled import Example
from experiments.scoring import figures, measure
from experiments.shape.scenes import as_prediction, scored_examples
from experiments.upper_body.videos import compare, read_reference

STILLS, CLIP, ROOM = "tud/val.json", "video/sign-thanks.mkv", "video/room.mp4"
ROOM_FRAMES, ENLARGED, BATCH = (150, 170), 10, 4
Row = dict[str, float]


def seconds_of(work: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    made = work()
    return time.perf_counter() - start, made


def fit_row(
    data: Path, cues: str | None = None, most: int = 9, enlarged: bool = False, **options: int
) -> Row:
    def fit(example: Example) -> Callable[[], object]:
        given = {"paper": {"background": example.background}, "keypoints": {"keypoints": example.detections}}
        image = (
            cv2.resize(read_image(example.image), None, fx=ENLARGED, fy=ENLARGED)
            if enlarged
            else example.image
        )
        return partial(bodyprior.fit, image, cues=cues, seed=example.id, **given.get(cues, {}), **options)

    examples = scored_examples(data / STILLS, True, most)
    first = seconds_of(fit(examples[0]))[0]
    seconds, results = zip(*(seconds_of(fit(example)) for example in examples), strict=True)
    row = {"ms": 1e3 * np.median(seconds), "compile_s": first - seconds[0]}
    if enlarged:
        return row
    scored = figures(map(measure, examples, map(as_prediction, results), strict=True))
    with tempfile.TemporaryDirectory() as folder:
        afterwards = {
            "save_ms": partial(write_netcdf, results[0].datatree, Path(folder, "posterior.nc")),
            "load_ms": partial(bodyprior.load, Path(folder, "posterior.nc")),
            "export_ms": partial(bodyprior.export, results[0], "csv", folder),
            "report_ms": partial(
                bodyprior.write_report, results[0], Path(folder, "report.html"), examples[0].image
            ),
        }
        row |= {
            name: 1e3 * seconds_of(work)[0] for name, work in afterwards.items() if not cues and not options
        }
    return row | {name: scored[name] for name in ("pck", "energy")}


def track_row(data: Path, cues: str | None = None, **options: int) -> Row:
    reference = read_reference(data / CLIP, sum(1 for _ in read_frames(data / CLIP)))
    given = {"keypoints": reference} if cues == "keypoints" else {}
    track = partial(bodyprior.track, data / CLIP, model="upper", cues=cues, **given, **options)
    (first, _), (seconds, result) = seconds_of(track), seconds_of(track)
    agree = compare(result.keypoints, reference)["agree"].mean()
    return {"ms": 1e3 * seconds / len(reference), "compile_s": first - seconds, "agree": agree}


def whole_row(data: Path) -> Row:
    pictures = [frame.pixels for frame in islice(read_frames(data / ROOM), *ROOM_FRAMES)]
    first = seconds_of(partial(bodyprior.track, pictures[:2], model="whole", fps=10))[0]
    seconds, result = seconds_of(partial(bodyprior.track, pictures, model="whole", fps=10))
    return {"ms": 1e3 * seconds / len(pictures), "compile_s": first, "found": result.found.mean()}


ROWS: dict[str, Callable[[Path], Row]] = {
    "fit": fit_row,
    "fit, 100 times the pixels": partial(fit_row, most=3, enlarged=True),
    "fit, paper": partial(fit_row, cues="paper"),
    "fit, keypoints": partial(fit_row, cues="keypoints"),
    "fit, keypoints, budget 1": partial(fit_row, cues="keypoints", most=3, budget=1),
    "fit, keypoints, budget 1, 1280 samples": partial(
        fit_row, cues="keypoints", most=3, budget=1, samples=1280
    ),
    "track": track_row,
    "track, paper": partial(track_row, cues="paper", samples=1000),
    "track, keypoints": partial(track_row, cues="keypoints", samples=1000),
    "track, paper, 10000 samples": partial(track_row, cues="paper", samples=10_000),
    "track, whole": whole_row,
}


def print_row(name: str, data: str) -> None:
    row = ROWS[name](Path(data)) | {"megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}
    print(name, json.dumps({key: round(float(value), 3) for key, value in row.items()}), flush=True)


def print_overhead(clip: str, folder: str) -> None:
    """The command against the API, both in a process that has done it once."""

    def command(out: str) -> None:
        CliRunner().invoke(
            app, ["track", clip, "--model", "upper", "--out", f"{folder}/{out}"], catch_exceptions=False
        )

    first, again = (seconds_of(partial(command, out))[0] for out in ("one", "two"))
    alone = seconds_of(partial(bodyprior.track, clip, model="upper"))[0]
    print(
        f"track, again: {first:.2f} s. Once loaded, the command takes {again:.2f} s and the API {alone:.2f}"
    )


def python(cache: Path, code: str, *arguments: object, **options: object) -> None:
    own = {
        name: value for name, value in os.environ.items() if "CACHE" not in name or not name.startswith("JAX")
    }
    command = [sys.executable, "-c", code, *map(str, arguments)]
    subprocess.run(command, env=own | {"BODYPRIOR_CACHE": str(cache)}, check=True, **options)


def command_rows(data: Path, folder: Path) -> Iterator[tuple[str, float]]:
    """Whole commands, in seconds. They share a cache, which is empty at first."""

    def command(*arguments: object) -> float:
        code = "from bodyprior.cli import app; app()"
        return seconds_of(partial(python, folder, code, *arguments, stdout=subprocess.DEVNULL))[0]

    yield "--help", min(command("--help") for _ in range(3))
    images = [example.image for example in scored_examples(data / STILLS, False, BATCH)]
    for name in ("fit, first", "fit, again"):  # each to a new folder, or it would be skipped as done
        yield name, command("fit", images[0], "--out", folder / name)
    (folder / "photos").mkdir()
    for image in images:
        Image.open(image).save(folder / "photos" / image.name)
    yield f"fit, a folder of {BATCH}", command("fit", folder / "photos", "--out", folder / "many")
    yield "track, first", command("track", data / CLIP, "--model", "upper", "--out", folder / "tracked")
    code = "import sys, experiments.speed.features as own; own.print_overhead(*sys.argv[1:])"
    python(folder, code, data / CLIP, folder)


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(parser_with_data(__doc__))
    parser.add_argument("rows", nargs="*", help=f"among: {'; '.join(ROWS)}; commands")
    parser.add_argument(
        "--peer", help="a command that runs MediaPipe on a split or a video, and prints 'N ms'"
    )
    given = parser.parse_args(arguments)
    if given.tiny:
        return print(json.dumps(fit_row(given.data, "paper", most=1)))
    for source in (STILLS, CLIP, ROOM) if given.peer else ():
        printed = subprocess.run(
            [*shlex.split(given.peer), given.data / source], capture_output=True, text=True
        )
        print("MediaPipe", source, re.findall(r"[\d.]+ ms", printed.stdout)[-1], flush=True)
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as folder:
        code = "import sys, experiments.speed.features as own; own.print_row(*sys.argv[1:])"
        for name in (name for name in given.rows or ROWS if name != "commands"):
            python(Path(cache), code, name, given.data)
        if not given.rows or "commands" in given.rows:
            for label, seconds in command_rows(given.data, Path(folder)):
                print(f"bodyprior {label}: {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    main()

"""Real kinds and sizes of file through the commands: the figures of docs/files.md and docs/batches.md.

It needs Linux and the `heic` extra, and makes its inputs from the demo's photo in a temporary folder.

python -m experiments.files.checks variants photo video4k length disk batch devices
"""

import argparse
import csv
import json
import os
import tempfile
import time
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import bodyprior
from bodyprior import stored_recording
from bodyprior.files.images import read_image
from bodyprior.files.video import TimedFrame, write_video
from experiments.files.commands import measured, start
from experiments.files.still_variants import VARIANTS

DEMO = Path(__file__).parents[2] / "demo"
FACE = [(320, 128), (331, 115), (309, 115), (345, 120), (295, 120)]
ARMS_AND_HIPS = [
    (378, 190),
    (262, 190),
    (398, 285),
    (242, 285),
    (402, 370),
    (238, 370),
    (355, 350),
    (285, 350),
]
CHEAP_FIT = ("--background", DEMO / "empty.jpg", "--cues", "paper", "--effort", 0.05)
CHEAP_TRACK = ("--cues", "keypoints", "--moves", 1)


def scene() -> list[np.ndarray]:
    return [read_image(DEMO / name) for name in ("person.jpg", "empty.jpg")]


def variants(folder: Path) -> None:
    """The photo and its background are both saved in each way. Gaps are the joints' mean distance."""

    def joints(image: object, background: object, seed: int = 0) -> np.ndarray:
        return bodyprior.fit(image, background=background, cues="paper", seed=seed).keypoints[5:]

    def gap(one: np.ndarray, other: np.ndarray) -> float:
        return float(np.linalg.norm(one - other, axis=1).mean())

    by_seed = [joints(*scene(), seed) for seed in range(5)]
    print("between seeds:", np.sort([gap(*pair) for pair in combinations(by_seed, 2)]).round(1), "px")
    for name, save in VARIANTS.items():
        paths = [folder / f"{role} {name}" for role in ("person", "empty")]
        shown = [*map(save, scene(), paths, strict=False)]
        if np.array_equal([*map(read_image, paths)], shown):
            print(f"{name}: the same pixels")
        else:
            clean = by_seed[0] if np.array_equal(shown, scene()) else joints(*shown)
            print(f"{name}: {gap(joints(*paths), clean):.1f} px")


def photo(folder: Path) -> None:
    """The first run fills the compilation cache."""
    noise = np.random.default_rng(0).integers(-3, 4, (6000, 8000, 1), np.int16)
    large = np.clip(cv2.resize(scene()[0], (8000, 6000), interpolation=cv2.INTER_CUBIC) + noise, 0, 255)
    VARIANTS["turned6.jpg"](large.astype(np.uint8), folder / "large.jpg")
    del noise, large
    for run, path in enumerate([DEMO / "person.jpg", *[DEMO / "person.jpg", folder / "large.jpg"] * 2]):
        print(f"{path.name}: {measured('fit', path, '--out', folder / str(run))}")


def waving(folder: Path, frames: int, fps: int, size: tuple[int, int]) -> tuple[object, ...]:
    """The arguments for a video of a drifting picture, with a detector's file in which a forearm swings."""
    name, picture = folder / f"{frames}", cv2.resize(scene()[1], size)
    points = np.zeros((frames, 17, 3))
    points[:, :13] = np.c_[[*FACE, *ARMS_AND_HIPS], np.ones(13)]
    angles = 1.2 + 1.2 * np.sin(2 * np.arange(frames) / fps)
    points[:, 10, :2] = points[0, 8, :2] + 85 * np.c_[-np.sin(angles), np.cos(angles)]
    points[..., :2] = (
        (points[..., :2] + np.random.default_rng(0).normal(size=(frames, 17, 2))) * size[1] / 480
    )
    results = [
        {"image_id": number, "keypoints": each.ravel().round(2).tolist()}
        for number, each in enumerate(points)
    ]
    name.with_suffix(".json").write_text(json.dumps(results))
    drifting = (TimedFrame(number / fps, np.roll(picture, number, axis=1)) for number in range(frames))
    write_video(name.with_suffix(".mp4"), drifting)
    return name.with_suffix(".mp4"), "--keypoints", name.with_suffix(".json"), "--out", name


def video4k(folder: Path) -> None:
    arguments = waving(folder, 30, 30, (3840, 2160))
    print(f"30 frames of 3840 x 2160: {measured('track', *arguments, '--cues', 'paper')}")


def length(folder: Path) -> None:
    """The first run fills the compilation cache."""
    for seconds in (2, 120, 1200):
        arguments = waving(folder, 3 * seconds, 3, (320, 240))
        print(f"{seconds} s at 3 frames a second: {measured('track', *arguments, *CHEAP_TRACK)}")


def disk(folder: Path) -> None:
    """Part of an hour at 30 frames a second, with the same part of an hour's room."""
    frames, hour = 256, 108_000
    video, _, keypoints, *_ = waving(folder, frames, 30, (1280, 720))
    stored_recording.BYTES_AN_HOUR *= frames / hour
    result = bodyprior.track(video, keypoints=keypoints, cues="keypoints", out=folder / "posterior.nc")
    gigabytes = (folder / "posterior.nc").stat().st_size * hour / frames / 1e9
    print(f"an hour's posterior.nc: {len(result.draws('head_x'))} draws, {gigabytes:.2f} GB")


def content(path: Path) -> bytes:
    """A netCDF file's header holds the time of writing, so it is written again without."""
    if path.suffix == ".nc":
        return bytes(bodyprior.load(path).datatree.to_netcdf(engine="h5netcdf"))
    return path.read_bytes()


def batch(folder: Path) -> None:
    """One photo in 16 has a person in it: the others take little time."""
    random, (person, empty) = np.random.default_rng(0), scene()
    (photos := folder / "photos").mkdir()
    for number in range(200):
        shown = empty if number % 16 else person
        Image.fromarray(shown).save(photos / f"{number}.jpg", quality=int(random.integers(80, 100)))
    whole = (photos / "0.jpg").read_bytes()
    for number, content in {7: b"", 50: b"text", 99: whole[: len(whole) // 2], 150: whole[:30]}.items():
        (photos / f"{number}.jpg").write_bytes(content)
    Image.fromarray(empty[:99]).save(photos / "199.jpg")
    command = ("fit", photos, *CHEAP_FIT, "--out")
    print(f"unbroken: {measured(*command, folder / 'unbroken')}")
    for done in np.sort(random.integers(1, 190, 3)):
        process = start(*command, folder / "killed")
        while len(list(folder.glob("killed/*/run.json"))) < done and process.poll() is None:
            time.sleep(0.2)
        time.sleep(random.uniform(0, 2))
        process.kill()
        print(f"killed after {done} results: exit status {process.wait()}")
    print(f"resumed: {measured(*command, folder / 'killed')}")
    unbroken, killed = (
        {path.relative_to(out): content(path) for path in out.rglob("*") if path.is_file()}
        for out in (folder / "unbroken", folder / "killed")
    )
    differing = [str(name) for name in {*unbroken, *killed} if unbroken.get(name) != killed.get(name)]
    print(f"{sum(name.name == 'posterior.nc' for name in killed)} results; files that differ: {differing}")
    with (folder / "killed/outcomes.csv").open(encoding="utf-8-sig") as file:
        print(*(row["note"] for row in csv.DictReader(file) if row["outcome"] == "failed"), sep="\n")


def devices(folder: Path) -> None:
    for count in (1, 2):
        os.environ["JAX_NUM_CPU_DEVICES"] = str(count)
        cost = measured("fit", DEMO / "person.jpg", *CHEAP_FIT, "--out", folder / str(count))
        print(f"{count} CPU devices: {cost}")
    del os.environ["JAX_NUM_CPU_DEVICES"]
    one, two = (bodyprior.load(folder / name).datatree for name in "12")
    print("the same posterior:", one.identical(two))


def main() -> None:
    checks = {check.__name__: check for check in (variants, photo, video4k, length, disk, batch, devices)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checks", nargs="+", choices=checks)
    for name in parser.parse_args().checks:
        with tempfile.TemporaryDirectory() as folder:
            checks[name](Path(folder))


if __name__ == "__main__":
    main()

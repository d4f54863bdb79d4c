"""Track the sign-language clips and compare with MediaPipe's output: the video figures of docs/tracking.md.

The reference is model-labelled, so these figures are agreement and not accuracy.

python -m experiments.upper_body.videos --cues paper
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

import bodyprior
from bodyprior.files.video import read_frames
from bodyprior.models.keypoints import MIRRORED_KEYPOINTS
from experiments.mocap import data_folder

SHOULDERS, ARMS, WRISTS = slice(5, 7), slice(5, 11), slice(9, 11)
SHIFT = 60


def read_reference(clip: Path, count: int) -> np.ndarray:
    reference = np.zeros((count, 17, 3))
    for result in json.loads(clip.with_name(f"{clip.stem}-mediapipe.json").read_text()):
        reference[result["image_id"]] = np.reshape(result["keypoints"], (17, 3))
    return reference


def shot(clip: Path, mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """The middle third. A mirrored one is also moved, so that the last shot's pose is no guide."""
    frames = np.stack([frame.pixels for frame in read_frames(clip)])
    middle = slice(len(frames) // 3, 2 * len(frames) // 3)
    frames, reference = frames[middle], read_reference(clip, len(frames))[middle]
    if mirrored:
        frames, reference = np.roll(frames[:, :, ::-1], SHIFT, axis=2), reference[:, MIRRORED_KEYPOINTS]
        reference[..., 0] = frames.shape[2] - 1 - reference[..., 0] + SHIFT
    return frames, reference


def compare(points: np.ndarray, reference: np.ndarray) -> dict[str, np.ndarray]:
    """Each figure's terms, to be pooled over clips."""
    sure = reference[..., 2] > 0.5
    torso = np.median(
        np.linalg.norm(reference[:, 5, :2] - reference[:, 12, :2], axis=1)[reference[:, 5, 2] > 0]
    )
    truth, points = reference[..., :2] / torso, points / torso
    near = np.linalg.norm(points - truth, axis=2) <= 0.2
    away = sure & (np.linalg.norm(truth[0] - truth, axis=2) > 0.2)
    own, peer = (
        np.linalg.norm(np.diff(each[:, SHOULDERS], 2, axis=0), axis=2).ravel() for each in (points, truth)
    )
    return {
        "agree": near[:, ARMS][sure[:, ARMS]],
        "moving": near[:, WRISTS][away[:, WRISTS]],
        "after_cut": near[3:8, ARMS][sure[3:8, ARMS]],
        "shake": own,
        "peer_shake": peer,
    }


def pooled(comparisons: list[dict[str, np.ndarray]], name: str) -> np.ndarray:
    return np.concatenate([each[name] for each in comparisons])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cues")
    parser.add_argument("--clips", nargs="+", default=["*"], help="such as: again bird")
    parser.add_argument("--options", type=json.loads, default={}, help="more of track's arguments, as JSON")
    arguments = parser.parse_args()
    clips = sorted(clip for name in arguments.clips for clip in data_folder().glob(f"video/sign-{name}.mkv"))
    options = {"cues": arguments.cues, **arguments.options}

    shots, references = zip(*(shot(clip, number % 2 == 1) for number, clip in enumerate(clips)), strict=True)
    spliced = bodyprior.track(
        (frame for frames in shots for frame in frames), model="upper", **options
    ).keypoints
    pieces = np.split(spliced, np.cumsum([len(frames) for frames in shots])[:-1])
    cut = [*map(compare, pieces[1:], references[1:], strict=True)]
    start = time.perf_counter()
    tracks = [bodyprior.track(clip, model="upper", **options).keypoints for clip in clips]
    seconds = time.perf_counter() - start
    whole = [
        compare(points, read_reference(clip, len(points))) for points, clip in zip(tracks, clips, strict=True)
    ]
    figures = {
        "agree": pooled(whole, "agree").mean(),
        "moving": pooled(whole, "moving").mean(),
        "after_cut": pooled(cut, "after_cut").mean(),
        "jitter": np.nanmedian(pooled(whole, "shake")) / np.median(pooled(whole, "peer_shake")),
        "ms": 1e3 * seconds / sum(map(len, tracks)),
    }
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()

"""The labelled stills that train the tracker, each with the face candidates seen in it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bodyprior.cues.upper_body.face_detector import THOROUGH, candidates
from bodyprior.cues.upper_body.paper import PARAMETER_FILE
from bodyprior.files.images import read_image
from bodyprior.models.stored import load_arrays
from experiments.labelled import Example, kept_back, read_split
from experiments.mocap import data_folder

CACHE = Path("out/upper_body")
EVERY = {"youtube": 2, "ccp": 3, "lsp": 3}


@dataclass(frozen=True)
class Still:
    """`keypoints` is (17, 3), with 0 in the last column where there is no label."""

    name: str
    path: Path
    keypoints: np.ndarray
    face_centre: np.ndarray
    scale: float
    kept_back: bool


def list_stills(every: dict[Path, int]) -> list[Still]:
    """Every so many of each folder's train split: people's labels, and MediaPipe's where there are none."""
    stills = []
    for folder, step in every.items():
        for example in read_split(folder / "train.json")[::step]:
            keypoints = example.keypoints
            if (peer := example.detections) is not None and _agrees(example, peer):
                keypoints = np.where(keypoints[:, 2:] > 0, keypoints, np.c_[peer[:, :2], peer[:, 2] > 0.5])
            if (keypoints[[0, 5, 6], 2] > 0).all():
                stills.append(
                    Still(
                        name=f"{folder.name}-{example.id}",
                        path=example.image,
                        keypoints=keypoints,
                        face_centre=example.extra_points.get("face_centre", keypoints[:3, :2].mean(axis=0)),
                        scale=example.scale or float(np.linalg.norm(keypoints[5, :2] - keypoints[12, :2])),
                        kept_back=kept_back(example),
                    )
                )
    return stills


def real_folders(*names: str) -> dict[Path, int]:
    return {data_folder() / name: EVERY[name] for name in names}


def _agrees(example: Example, peer: np.ndarray) -> bool:
    gaps = np.linalg.norm(peer[5:7, :2] - example.keypoints[5:7, :2], axis=1) * (
        example.keypoints[5:7, 2] > 0
    )
    return not example.scale or gaps.max() < 0.25 * example.scale


def face_candidates(name: str, image: Path | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squares and features of one picture's candidates. The search is slow, so it is kept on disk."""
    path = CACHE / "faces" / f"{name}.npz"
    if not path.exists():
        found = candidates(read_image(image), THOROUGH)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, squares=[each.square for each in found], features=[each.features for each in found])
    with np.load(path) as stored:
        return stored["squares"].reshape(-1, 3), stored["features"]


def is_their_face(still: Still, squares: np.ndarray) -> np.ndarray:
    """Lenient about size, since `scale` is one number per video and cameras zoom."""
    near = np.linalg.norm(squares[:, :2] - still.face_centre, axis=1) < 0.9 * squares[:, 2]
    return near & (np.abs(np.log(squares[:, 2] / still.scale / 0.19)) < 0.95)


def their_face(still: Still) -> np.ndarray | None:
    """The likeliest square that the detector puts on the labelled face."""
    squares, features = face_candidates(still.name, still.path)
    if not (right := is_their_face(still, squares)).any():
        return None
    scores = features[right] @ load_arrays(PARAMETER_FILE)["face_weights"]
    return squares[right][scores.argmax()] if scores.max() > 0 else None

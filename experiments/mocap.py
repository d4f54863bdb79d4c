"""CMU motion capture: the clip list, its train/held-out split, and forward kinematics.

World axes: Y is up; the zero pose faces +Z with the person's left at +X. Lengths are metres.
"""

import csv
import gzip
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from experiments.arguments import data_folder

METRES_PER_UNIT = 0.056444
FRAMES_PER_SECOND = 120
HELD_OUT_SUBJECTS = {3, 5, 29, 39, 141}
HELD_OUT_CLIPS = {"02_03", "09_12", "13_30"}

Split = Literal["train", "held_out"]


@dataclass(frozen=True)
class Clip:
    """One row of `mocap/index.csv`. Without `own_skeleton`, bone lengths are someone else's."""

    name: str
    subject: int
    activity: str
    description: str
    frames: int
    own_skeleton: bool
    motion_path: Path
    skeleton_path: Path

    @property
    def split(self) -> Split:
        """The side of the fixed split that this clip is on."""
        held_out = self.subject in HELD_OUT_SUBJECTS or self.name in HELD_OUT_CLIPS
        return "held_out" if held_out else "train"


@dataclass(frozen=True)
class Bone:
    """An ASF bone: its zero-pose vector, and the axes that its channels turn about."""

    parent: str
    offset: np.ndarray
    axes: np.ndarray
    channels: list[int]


@dataclass(frozen=True)
class Motion:
    """Per ASF bone name: world rotations from the zero pose (T, 3, 3) and far ends (T, 3).

    A position is where the bone *ends*: `lclavicle` is the left shoulder, `lhumerus` the elbow,
    `lradius` the wrist, `lhipjoint` the hip, `lfemur` the knee and `ltibia` the ankle.
    """

    rotations: dict[str, np.ndarray]
    positions: dict[str, np.ndarray]
    skeleton: dict[str, Bone]


def list_clips(split: Split | None = None, data: Path | None = None) -> list[Clip]:
    """List the clips of one split, or all of them."""
    folder = (data or data_folder()) / "mocap"
    with (folder / "index.csv").open(newline="") as file:
        clips = [
            Clip(
                name=Path(row["file"]).name.split(".")[0],
                subject=int(row["subject"]),
                activity=row["activity"],
                description=row["description"],
                frames=int(row["frames"]),
                own_skeleton=row["own_skeleton"] == "1",
                motion_path=folder / row["file"],
                skeleton_path=folder / row["skeleton"],
            )
            for row in csv.DictReader(file)
        ]
    return [clip for clip in clips if split in (None, clip.split)]


def read_skeleton(path: Path) -> dict[str, Bone]:
    """Read an ASF file's bones, parents before children, leaving out the root."""
    bone_text, hierarchy_text = path.read_text().split(":bonedata")[1].split(":hierarchy")
    fields = {}
    for block in bone_text.split("begin")[1:]:
        entry = {words[0]: words[1:] for words in map(str.split, block.splitlines()) if words}
        fields[entry["name"][0]] = entry
    skeleton = {}
    for words in map(str.split, hierarchy_text.splitlines()):
        for name in words[1:]:
            entry = fields[name]
            length = float(entry["length"][0]) * METRES_PER_UNIT
            skeleton[name] = Bone(
                parent=words[0],
                offset=length * np.array(entry["direction"], float),
                axes=_euler(np.array(entry["axis"][:3], float)),
                channels=["xyz".index(channel[1]) for channel in entry.get("dof", [])],
            )
    return skeleton


def read_channels(path: Path) -> dict[str, np.ndarray]:
    """Read a gzipped AMC file as a (T, channels) array per bone."""
    rows: dict[str, list[list[str]]] = {}
    with gzip.open(path, "rt") as file:
        for words in map(str.split, file):
            if len(words) > 1 and words[0][0].isalpha():
                rows.setdefault(words[0], []).append(words[1:])
    return {name: np.array(values, float) for name, values in rows.items()}


def load_motion(clip: Clip, step: int = 1) -> Motion:
    """Run forward kinematics on every `step`-th frame of a clip (4 gives 30 frames a second)."""
    skeleton = read_skeleton(clip.skeleton_path)
    channels = {name: values[::step] for name, values in read_channels(clip.motion_path).items()}
    rotations = {"root": _euler(channels["root"][:, 3:])}
    positions = {"root": channels["root"][:, :3] * METRES_PER_UNIT}
    for name, bone in skeleton.items():
        angles = np.zeros_like(positions["root"])
        if bone.channels:
            angles[:, bone.channels] = channels[name]
        rotations[name] = rotations[bone.parent] @ bone.axes @ _euler(angles) @ bone.axes.T
        positions[name] = positions[bone.parent] + rotations[name] @ bone.offset
    return Motion(rotations, positions, skeleton)


def _euler(degrees: np.ndarray) -> np.ndarray:
    return Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()

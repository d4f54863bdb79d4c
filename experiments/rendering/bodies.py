"""Nude adult bodies from the `anny` mesh, sized after people in ANSUR II."""

import csv
from functools import cache
from pathlib import Path

import anny
import numpy as np
import torch

from experiments.rendering.skeleton import BONE, BONES, LEG, SIDES, UP, Body, unit

FACE_MARKS = ["nose", "left_eye", "right_eye", "left_ear", "right_ear"]
JOINT_BONES = {
    "shoulder": "upper_arm",
    "elbow": "forearm",
    "wrist": "hand",
    "hip": "thigh",
    "knee": "shank",
    "ankle": "foot",
}
# Each of our bones merges these of anny's, and starts where the first of them does.
ANNY_BONES = {
    "pelvis": ["Hips", "LHipJoint", "RHipJoint"],
    "lower_back": ["LowerBack"],
    "upper_back": ["Spine"],
    "thorax": ["Spine1"],
    "neck": ["Neck", "Neck1"],
    "head": ["Head"],
} | {
    f"{side.lower()}_{bone}": names
    for side in ("Left", "Right")
    for bone, names in {
        "collar": [f"{side}Shoulder"],
        "upper_arm": [f"{side}Arm"],
        "forearm": [f"{side}ForeArm"],
        "hand": [f"{side}Hand", f"{side[0]}Thumb", f"{side}FingerBase", f"{side}HandFinger1"],
        "thigh": [f"{side}UpLeg"],
        "shank": [f"{side}Leg"],
        "foot": [f"{side}Foot", f"{side}ToeBase"],
    }.items()
}
ANNY_TO_WORLD = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32)
TRIAL_WEIGHTS = np.array([-0.3, 0.5, 1.0, 2.2])
# Factors that bring anny's limbs to about ANSUR's mean proportions, with each limb's last bone.
LIMB_STRETCH = {
    "upper_arm": (1.09, "hand"),
    "forearm": (1.08, "hand"),
    "thigh": (1.02, "foot"),
    "shank": (0.94, "foot"),
}
# Soldiers are heavier than most people in photographs.
SLIMMING = (0.8, 1.0)


class BodyMaker:
    """Loads the mesh once and shapes it on request."""

    def __init__(self) -> None:
        torch.set_num_threads(1)
        self.model = anny.Anny(
            rig="cmu_mb", phenotypes="all", skinning_method="lbs", extrapolate_phenotypes=True
        ).float()
        self.measure = anny.Anthropometry(self.model)
        self.face_marks = anny.KeypointsRegressor.coco(self.model, FACE_MARKS)
        labels = self.model.bone_labels
        owner = {name: BONE[bone] for bone, names in ANNY_BONES.items() for name in names}
        columns = np.array([owner[name] for name in labels])[self.model.vertex_bone_indices.numpy()]
        self.weights = np.zeros((len(columns), len(BONES)), np.float32)
        rows = np.arange(len(columns))[:, None]
        np.add.at(self.weights, (rows, columns), self.model.vertex_bone_weights.numpy())
        self.starts = [labels.index(ANNY_BONES[bone][0]) for bone in BONES]

    def draw(self, data: Path, random: np.random.Generator) -> Body:
        """A body with the sex and stature of someone in ANSUR, and up to their weight."""
        people = _ansur_people(data)
        female, stature, mass = people[random.integers(len(people))]
        return self.make(female, stature, mass / stature**2 * random.uniform(*SLIMMING), random)

    def make(self, female: bool, stature: float, body_mass_index: float, random: np.random.Generator) -> Body:
        """A body of this size, random in age, muscle, ancestry and proportions."""
        ancestry = random.dirichlet([0.5, 0.5, 1.0]).tolist()
        traits = dict(zip(("african", "asian", "caucasian"), ancestry, strict=True)) | {
            "gender": abs(female - random.uniform(0, 0.12)),
            "age": random.uniform(0.68, 0.92),
            "muscle": random.uniform(0.3, 0.65),
            "height": 0.37 + 0.9 * (stature - (1.63 if female else 1.755)),
            "proportions": random.uniform(0.2, 0.8),
            "cupsize": random.uniform(0.35, 0.7),
        }
        trials = self._shape(traits, TRIAL_WEIGHTS)["rest_vertices"]
        indices = (self.measure.bmi(trials) * stature / self.measure.height(trials)).numpy()
        shape = self._shape(traits, np.interp([body_mass_index], indices, TRIAL_WEIGHTS))
        face = self.face_marks({"vertices": shape["rest_vertices"]})
        vertices, joints, face = (
            points[0].numpy() @ ANNY_TO_WORLD
            for points in (shape["rest_vertices"], shape["rest_bone_heads"][:, self.starts], face)
        )
        self._stretch_limbs(vertices, joints, random)
        floor, scale = vertices[:, 1].min() * UP, stature / np.ptp(vertices[:, 1])
        vertices, joints, face = ((points - floor) * scale for points in (vertices, joints, face))
        for side in SIDES:
            hand = BONE[f"{side}_hand"]
            on_hand = self.weights[:, hand] > 0.5
            vertices[on_hand] = _close_fingers(vertices[on_hand], joints[hand])
        return Body(
            vertices=vertices.astype(np.float32),
            faces=self.model.faces.numpy(),
            weights=self.weights,
            joints=joints,
            marks=self._marks(vertices, joints, face),
            stature=stature,
            body_mass_index=body_mass_index,
            female=female,
        )

    def _shape(self, traits: dict[str, float], weights: np.ndarray) -> dict[str, torch.Tensor]:
        batch = {name: torch.full((len(weights),), float(value)) for name, value in traits.items()}
        with torch.no_grad():
            return self.model(phenotype_kwargs=batch | {"weight": torch.tensor(weights).float()})

    def _stretch_limbs(self, vertices: np.ndarray, joints: np.ndarray, random: np.random.Generator) -> None:
        """Change the limb bones' lengths in place, carrying along what hangs from them."""
        for name, (stretch, last) in LIMB_STRETCH.items():
            growth = random.normal(stretch, 0.015) - 1
            for side in SIDES:
                bone, stop = BONE[f"{side}_{name}"], BONE[f"{side}_{last}"] + 1
                span = joints[bone + 1] - joints[bone]
                along = np.clip((vertices - joints[bone]) @ span / (span @ span), 0, 1)
                on_limb = self.weights[:, stop - len(LEG) : stop].sum(axis=1)
                vertices += np.outer(along * on_limb, growth * span)
                joints[bone + 1 : stop] += growth * span

    def _marks(
        self, vertices: np.ndarray, joints: np.ndarray, face: np.ndarray
    ) -> dict[str, tuple[np.ndarray, str]]:
        marks = {name: (point, "head") for name, point in zip(FACE_MARKS, face, strict=True)}
        for side in SIDES:
            for joint, bone in JOINT_BONES.items():
                marks[f"{side}_{joint}"] = joints[BONE[f"{side}_{bone}"]], f"{side}_{bone}"
            hand, foot = (
                vertices[self.weights[:, BONE[f"{side}_{bone}"]] > 0.5] for bone in ("hand", "foot")
            )
            reach = np.linalg.norm(hand - marks[f"{side}_wrist"][0], axis=1)
            marks[f"{side}_finger_tip"] = hand[reach.argmax()], f"{side}_hand"
            marks[f"{side}_heel"] = foot[foot[:, 2].argmin()] * [1, 0.5, 1], f"{side}_foot"
            marks[f"{side}_toe"] = foot[foot[:, 2].argmax()], f"{side}_foot"
        hips, shoulders, ears = (marks[f"left_{name}"][0] * [0, 1, 1] for name in ("hip", "shoulder", "ear"))
        return marks | {
            "mid_hips": (hips, "pelvis"),
            "waist": ((hips + shoulders) / 2, "lower_back"),
            "neck_base": (0.75 * joints[BONE["neck"]] + 0.25 * shoulders, "thorax"),
            "crown": (np.array([0, vertices[:, 1].max(), ears[2] + 0.01]), "head"),
        }


def _close_fingers(hand: np.ndarray, wrist: np.ndarray) -> np.ndarray:
    """Narrow anny's splayed hand toward its tip."""
    length = unit(hand.mean(axis=0) - wrist)
    along = (hand - wrist) @ length
    spokes = hand - wrist - along[:, None] * length
    width = np.linalg.eigh(spokes.T @ spokes).eigenvectors[:, -1]
    narrowing = np.interp(along / along.max(), [0.1, 0.6, 1], [0, 0.3, 0.45])
    return hand - (narrowing * (spokes @ width))[:, None] * width


@cache
def _ansur_people(data: Path) -> list[tuple[bool, float, float]]:
    """Sex, metres and kilograms; women are listed twice, as the survey has half as many."""
    with (data / "ansur" / "ansur2.csv").open(newline="") as file:
        people = [
            (row["sex"] == "female", float(row["stature"]) / 1000, float(row["weightkg"]) / 10)
            for row in csv.DictReader(file)
        ]
    return people + [person for person in people if person[0]]

"""The rig's bones, and linear blend skinning.

A pose is a (bones, 3, 3) array of world rotations away from the *stance*: upright, legs straight,
arms hanging, elbows bending forward.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

SIDES = {"left": 1, "right": -1}
TRUNK = ["pelvis", "lower_back", "upper_back", "thorax", "neck", "head"]
ARM = ["collar", "upper_arm", "forearm", "hand"]
LEG = ["thigh", "shank", "foot"]
BONES = TRUNK + [f"{side}_{name}" for side in SIDES for name in ARM + LEG]
BONE = {name: index for index, name in enumerate(BONES)}
ATTACHMENTS = {"collar": BONE["thorax"], "thigh": BONE["pelvis"]}
PARENTS = [ATTACHMENTS.get(name.partition("_")[2], BONE[name] - 1) for name in BONES]

ACROSS, UP, FORWARD = np.eye(3)
LEVEL_COLLAR_ARM_DEGREES = 65
COLLAR_SHARE_OF_ARM_LIFT = 0.18


@dataclass(frozen=True)
class Body:
    """A mesh in its resting A-pose, soles at height zero.

    `joints` are where the bones start. `marks` are named points, each with the bone it rides on.
    """

    vertices: np.ndarray
    faces: np.ndarray
    weights: np.ndarray
    joints: np.ndarray
    marks: dict[str, tuple[np.ndarray, str]]
    stature: float
    body_mass_index: float
    female: bool

    def joint(self, bone: str) -> np.ndarray:
        """Where a bone starts."""
        return self.joints[BONE[bone]]

    def mark(self, name: str) -> np.ndarray:
        """Where a named point rests."""
        return self.marks[name][0]

    def share(self, *bones: str) -> np.ndarray:
        """How much each vertex follows these bones; a name without a side means both sides."""
        columns = [BONE[name] for name in BONES if name in bones or name.partition("_")[2] in bones]
        return self.weights[:, columns].sum(axis=1)


@dataclass(frozen=True)
class Posed:
    """A posed body's vertices and named points, with mid-hips at the origin."""

    vertices: np.ndarray
    marks: dict[str, np.ndarray]

    def heading(self) -> float:
        """Degrees from +Z toward +X that the trunk faces: the mean of hips and shoulders."""
        lines = [self.marks[f"left_{n}"] - self.marks[f"right_{n}"] for n in ("hip", "shoulder")]
        across = sum(unit(line * [1, 0, 1]) for line in lines)
        return float(np.degrees(np.arctan2(-across[2], across[0])))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale vectors along the last axis to length one."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def turn(axis: np.ndarray, degrees: float) -> np.ndarray:
    """The rotation matrix about a unit axis."""
    return Rotation.from_rotvec(axis * degrees, degrees=True).as_matrix()


def frame(up: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The rotation that takes +Y to `up`, and +X as near as it can to `across`."""
    up, across = np.broadcast_arrays(unit(up), across)
    forward = unit(np.cross(across, up))
    return np.stack([np.cross(up, forward), up, forward], axis=-1)


def pose_body(body: Body, pose: np.ndarray) -> Posed:
    """Skin a body. The pose's collar rotations are ignored: collars follow the arms."""
    rotations = _fit_arms(body, pose) @ _rest_to_stance(body)
    joints = body.joints.copy()
    for bone, parent in list(enumerate(PARENTS))[1:]:
        joints[bone] = joints[parent] + rotations[parent] @ (body.joints[bone] - body.joints[parent])
    shifts = joints - np.einsum("bij,bj->bi", rotations, body.joints)
    shifts -= rotations[0] @ body.mark("mid_hips") + shifts[0]
    transforms = np.concatenate([rotations, shifts[..., None]], axis=2).astype(np.float32)
    blended = (body.weights @ transforms.reshape(-1, 12)).reshape(-1, 3, 4)
    vertices = np.einsum("vij,vj->vi", blended[..., :3], body.vertices) + blended[..., 3]
    marks = {
        name: rotations[BONE[bone]] @ point + shifts[BONE[bone]] for name, (point, bone) in body.marks.items()
    }
    return Posed(vertices, marks)


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Area-weighted unit normals."""
    first, second, third = vertices[faces.T]
    normals = np.repeat(np.cross(second - first, third - first), 3, axis=0)
    sums = [np.bincount(faces.ravel(), column, len(vertices)) for column in normals.T]
    return unit(np.stack(sums, axis=1))


def _fit_arms(body: Body, pose: np.ndarray) -> np.ndarray:
    """Lift each collar with its arm, and swing the arms clear of a heavy trunk."""
    pose = pose.copy()
    thorax = pose[BONE["thorax"]]
    clearance = np.clip(0.6 * (body.body_mass_index - 18), 2, 10)
    for side, sign in SIDES.items():
        collar = BONE[f"{side}_collar"]
        lift = np.degrees(np.arccos(np.clip(pose[collar + 1, :, 1] @ thorax[:, 1], -1, 1)))
        shrug = COLLAR_SHARE_OF_ARM_LIFT * (lift - LEVEL_COLLAR_ARM_DEGREES)
        pose[collar] = thorax @ turn(FORWARD, sign * shrug)
        arm = slice(collar + 1, collar + len(ARM))
        pose[arm] = turn(thorax[:, 2], sign * clearance) @ pose[arm]
    return pose


def _rest_to_stance(body: Body) -> np.ndarray:
    rotations = np.tile(np.eye(3), (len(BONES), 1, 1))
    for side in SIDES:
        arm, leg = BONE[f"{side}_upper_arm"], BONE[f"{side}_thigh"]
        arm_bones = np.diff(body.joints[arm : arm + 3], axis=0)[[0, 1, 1]]
        leg_bones = np.diff(body.joints[leg : leg + 3], axis=0)
        elbow_axis = np.cross(arm_bones[1], arm_bones[0])
        rotations[arm : arm + 3] = frame(-arm_bones, elbow_axis).swapaxes(1, 2)
        rotations[leg : leg + 2] = frame(-leg_bones, ACROSS).swapaxes(1, 2)
    return rotations

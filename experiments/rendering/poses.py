"""Turn motion capture into poses of the rig, and sample them by activity."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from experiments.mocap import Clip, Motion, Split, list_clips, load_motion
from experiments.rendering.skeleton import ACROSS, BONE, BONES, FORWARD, SIDES, TRUNK, UP, frame, turn, unit

CMU_TRUNK = ["root", "lowerback", "upperback", "thorax", "upperneck", "head"]
ACTIVITY_SHARES = {
    "walk": 0.30,
    "walk_turn": 0.10,
    "stand": 0.10,
    "run": 0.10,
    "stairs_uneven": 0.08,
    "exercise": 0.12,
    "gesture": 0.13,
    "reach": 0.07,
}
ACTIVITY_ALIASES = {
    "walk_slow": "walk",
    "walk_fast": "walk",
    "walk_style": "walk",
    "mixed": "exercise",
    "other": "exercise",
}
MIRRORED_BONES = TRUNK + BONES[BONE["right_collar"] :] + BONES[len(TRUNK) : BONE["right_collar"]]
# CMU's shoulders sit behind its hips when people stand straight.
SPINE_LEAN_DEGREES = 3
# Copied as they are, CMU's wrists leave anny's palms facing forward.
PALM_TURN_DEGREES = 25
# Degrees of random pitch, yaw and roll, for bones that the capture hardly moves.
JITTER = {"head": (6, 12, 3), "left_hand": (8, 20, 10), "right_hand": (8, 20, 10)}


def clip_poses(clip: Clip, step: int) -> np.ndarray:
    """Every `step`-th frame of a clip as (frames, bones, 3, 3)."""
    motion = load_motion(clip, step)
    poses = np.tile(np.eye(3), (len(motion.positions["root"]), len(BONES), 1, 1))
    poses[:, : len(TRUNK)] = _trunk(motion)
    for side in SIDES:
        # CMU's hinges bend by positive angles: about -X at our elbow and about +X at our knee.
        for hinge, sign, bones in (
            ("radius", -1, {"upper_arm": "humerus", "forearm": "radius", "hand": "wrist"}),
            ("tibia", 1, {"thigh": "femur", "shank": "tibia"}),
        ):
            zero = motion.skeleton[side[0] + hinge]
            stance_to_zero = frame(-zero.offset, sign * zero.axes[:, 0])
            for bone, source in bones.items():
                rotations = motion.rotations[side[0] + source]
                poses[:, BONE[f"{side}_{bone}"]] = rotations @ stance_to_zero
        poses[:, BONE[f"{side}_hand"]] @= turn(UP, -SIDES[side] * PALM_TURN_DEGREES)
        poses[:, BONE[f"{side}_foot"]] = _foot(motion, side[0])
    return poses


class PoseSampler:
    """Draws poses of one split: an activity, then a clip, then a frame, mirrored half the time."""

    def __init__(self, split: Split, data: Path) -> None:
        self.pools: dict[str, list[tuple[str, np.ndarray]]] = {name: [] for name in ACTIVITY_SHARES}
        for clip in list_clips(split, data):
            poses = clip_poses(clip, step=4)
            activity = ACTIVITY_ALIASES.get(clip.activity, clip.activity)
            self.pools[activity].append((clip.name, poses))
            standing = poses[_is_standing(poses)]
            if not activity.startswith(("walk", "run")) and len(standing) >= 10:
                self.pools["stand"].append((clip.name, standing))
        # No reaching clip is held out.
        self.pools["reach"] = self.pools["reach"] or self.pools["gesture"]

    def draw(self, random: np.random.Generator) -> tuple[str, np.ndarray]:
        """A clip's name and one pose from it."""
        pool = self.pools[random.choice(list(ACTIVITY_SHARES), p=list(ACTIVITY_SHARES.values()))]
        odds = np.sqrt([len(poses) for _, poses in pool])
        name, poses = pool[random.choice(len(pool), p=odds / odds.sum())]
        pose = poses[random.integers(len(poses))].copy()
        if random.random() < 0.5:
            mirror = np.diag([-1.0, 1, 1])
            pose = mirror @ pose[[BONE[bone] for bone in MIRRORED_BONES]] @ mirror
        for bone, spread in JITTER.items():
            pose[BONE[bone]] @= Rotation.from_rotvec(random.normal(0, spread), True).as_matrix()
        return name, pose


def _is_standing(poses: np.ndarray) -> np.ndarray:
    limits = {"thigh": 18, "shank": 20, "upper_arm": 28}
    limits = {f"{side}_{bone}": limit for side in SIDES for bone, limit in limits.items()}
    limits["thorax"] = 15
    uprightness = poses[:, [BONE[bone] for bone in limits], 1, 1]
    return (uprightness > np.cos(np.radians(list(limits.values())))).all(axis=1)


def _trunk(motion: Motion) -> np.ndarray:
    """Spine and head rotations, less the constant offsets that marker placement gives a clip.

    Over the clip's most upright frames, the spine is straight on average and the head level.
    """
    ends = motion.positions
    up = unit(ends["lclavicle"] + ends["rclavicle"] - ends["lhipjoint"] - ends["rhipjoint"])
    across = ends["lclavicle"] - ends["rclavicle"] + ends["lhipjoint"] - ends["rhipjoint"]
    upright = up[:, 1] >= np.median(up[:, 1])
    spine = frame(up, across) @ turn(ACROSS, SPINE_LEAN_DEGREES)
    rotations = []
    for bone, source in zip(TRUNK, CMU_TRUNK, strict=True):
        neutral = frame(UP, across) if bone in ("neck", "head") else spine
        offsets = (motion.rotations[source].swapaxes(1, 2) @ neutral)[upright]
        rotations.append(motion.rotations[source] @ Rotation.from_matrix(offsets).mean().as_matrix())
    return np.stack(rotations, axis=1)


def _foot(motion: Motion, prefix: str) -> np.ndarray:
    """Foot rotations, offset so that the sole is level while the ankle moves least."""
    rotations = motion.rotations[prefix + "foot"]
    speed = np.linalg.norm(np.gradient(motion.positions[prefix + "tibia"], axis=0), axis=1)
    planted = speed <= np.quantile(speed, 0.15)
    sole_normal = np.median(rotations[planted, 1], axis=0)
    return rotations @ frame(sole_normal, np.cross(sole_normal, FORWARD))

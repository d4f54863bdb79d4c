"""Results built from known motion, with no sampler."""

import jax
import numpy as np

from bodyprior import FitResult, TrackResult
from bodyprior.models.keypoints import KEYPOINTS, SIDES
from bodyprior.models.shape.topology import FEET, MIRRORED_POINTS, PART_NAMES, POINTS, viewpoint_degrees
from bodyprior.models.upper_body import body
from bodyprior.posterior import labelled_tree

SIZE, FLOOR, RATE, STRIDE_SECONDS, STRIKE = 200.0, 300.0, 30, 1.1, 0.4
"""The left heel strikes at `STRIKE` seconds and every stride after that."""
LENGTHS = dict.fromkeys(PART_NAMES, 0.15) | {
    f"{side}_{leg}": 0.245 for side in SIDES for leg in ("thigh", "shank")
}


def knee_curve(phase):
    return 5 + 60 * np.sin(np.pi * phase) ** 4


def gait(frames):
    """Each joint's flexion over time."""
    angles = {"trunk": np.full(frames, 8.0)}
    for side, lag in zip(SIDES, (0, 0.5), strict=True):
        phase = (np.arange(frames) / RATE - STRIKE) / STRIDE_SECONDS - lag
        swing = np.cos(2 * np.pi * phase)
        own = {"hip": 15 + 25 * swing, "knee": knee_curve(phase), "ankle": 10 * swing}
        own |= {"shoulder": -20 * swing, "elbow": 30 - 10 * swing}
        angles |= {f"{side}_{joint}": values for joint, values in own.items()}
    return angles


def side_view(angles):
    """(..., time, point, 2), facing image-right and moving that way, with the hips level."""

    def toward(degrees, length):
        return SIZE * length * np.stack([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))], axis=-1)

    down, frames = -angles["trunk"], angles["trunk"].shape[-1]
    hips = np.c_[100 + 4.0 * np.arange(frames), np.full(frames, FLOOR - 0.53 * SIZE)] + toward(down, 0)
    points = dict.fromkeys(KEYPOINTS[:5], hips - toward(down, 0.4))
    for side in SIDES:
        thigh, arm = down + angles[f"{side}_hip"], down + angles[f"{side}_shoulder"]
        shank = thigh - angles[f"{side}_knee"]
        own = {"hip": hips, "shoulder": hips - toward(down, 0.3), "knee": hips + toward(thigh, 0.245)}
        own["ankle"] = own["knee"] + toward(shank, 0.245)
        own["heel"] = own["ankle"] + toward(shank + angles[f"{side}_ankle"], 0.04)
        own["toe"] = own["heel"] + toward(shank + angles[f"{side}_ankle"] + 90, 0.15)
        own["elbow"] = own["shoulder"] + toward(arm, 0.15)
        own["wrist"] = own["elbow"] + toward(arm + angles[f"{side}_elbow"], 0.15)
        points |= {f"{side}_{name}": place for name, place in own.items()}
    return np.stack([points[name] for name in POINTS], axis=-2)


def walker(angles, *, noise=0.0, mirrored=False, viewpoint=2, absent=(), draws=10):
    """A whole-body track of 4 chains, whose angles are each off by `noise` degrees in every frame."""
    random, shape = np.random.default_rng(0), (4, draws, len(angles["trunk"]))
    points = side_view({name: own + noise * random.standard_normal(shape) for name, own in angles.items()})
    best = side_view(angles)
    if mirrored:
        points, best = (own[..., MIRRORED_POINTS, :] * (-1, 1) + (639, 0) for own in (points, best))
    return whole_body_track(points, best, -np.asarray(viewpoint) if mirrored else viewpoint, absent)


def whole_body_track(points, best, viewpoint, absent=()):
    """From (chain, draw, time, point, 2) draws and a (time, point, 2) estimate."""
    found = ~np.isin(np.arange(len(best)), absent)
    present, viewpoint = np.where(found, 1, np.nan), np.broadcast_to(viewpoint, found.shape) % 8

    def placed(axes, values):
        values = (values * present[:, None, None]).astype(np.float32)
        return {
            "keypoints": ([*axes, "keypoint", "space"], values[..., :17, :]),
            "feet": ([*axes, "foot_point", "space"], values[..., 17:, :]),
        }

    axes = ["chain", "draw", "time"]
    sites = {"viewpoint": viewpoint, "size": SIZE} | {f"{part}_length": own for part, own in LENGTHS.items()}
    groups = {
        "posterior": {name: (axes, own * present * np.ones(points.shape[:3])) for name, own in sites.items()}
        | placed(axes, points),
        "estimate": {
            "found": (["time"], found),
            "viewpoint": (["time", "view"], np.eye(8)[viewpoint] * present[:, None]),
        }
        | placed(["time"], best),
    }
    labels = {"time": np.arange(len(best)) / RATE, "view": viewpoint_degrees(8), "foot_point": list(FEET)}
    return TrackResult(labelled_tree(groups, labels, model="shape", seed=0, settings={}))


def still(track, frame):
    """One frame, laid out as `fit` does it."""
    tree = track.datatree.isel(time=frame, drop=True)
    return FitResult(tree if track.found[frame] else tree.drop_nodes("posterior"))


@jax.jit
def _place_upper_body(sites):
    posed = body.build_body(sites)
    return body.joint_positions(posed), body.keypoints(posed)


def upper_body_track(frames, absent=(), **changes):
    """Somebody 400 pixels tall, with every angle 0 but for `changes`."""
    sizes = {"upper_arm_length": 3.2, "forearm_length": 2.96, "shoulder_width": 4.0, "torso_length": 5.8}
    sites = (
        dict.fromkeys((*body.ANGLES, *body.GIRDLE), 0.0) | sizes | {"torso_depth": 2.7, "neck_length": 2.5}
    )
    sites |= {"head_x": 320.0, "head_y": 100.0, "head_radius": 20.0} | changes
    sites = {name: own * np.ones((4, 2, frames), np.float32) for name, own in sites.items()}
    (joints, keypoints), found = map(np.array, _place_upper_body(sites)), ~np.isin(np.arange(frames), absent)
    posterior = {name: (["chain", "draw", "time"], own) for name, own in sites.items()}
    posterior["joints"] = ["chain", "draw", "time", "joint", "space3d"], joints
    posterior["keypoints"] = ["chain", "draw", "time", "keypoint", "space"], keypoints
    for _, values in posterior.values():
        values[:, :, ~found] = np.nan
    estimate = {name: (posterior[name][0][2:], posterior[name][1][0, 0]) for name in ("joints", "keypoints")}
    groups = {"posterior": posterior, "estimate": estimate | {"found": (["time"], found)}}
    labels = {"time": np.arange(frames) / RATE, "joint": list(body.JOINTS), "space3d": ["x", "y", "z"]}
    return TrackResult(labelled_tree(groups, labels, model="upper_body", seed=0, settings={}))

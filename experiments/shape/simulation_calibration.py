"""Simulation-based calibration of `fit`'s sampler: `python -m experiments.shape.simulation_calibration`.

Bodies are drawn from the prior, and detections from the keypoint cue's error model. If the sampler is right,
each true value's rank among the posterior's draws is uniform. `--drop-jacobian` shows that this can fail.
"""

import argparse
from functools import partial
from unittest.mock import patch

import jax
import numpy as np
import numpyro.distributions as dist
from numpyro.infer import Predictive
from scipy import stats

from bodyprior.cues import keypoints
from bodyprior.cues.points import TORSO
from bodyprior.evidence import gather
from bodyprior.inference.grower import moves
from bodyprior.inference.grower.sampler import grow_chains
from bodyprior.inference.grower.schedule import Schedule
from bodyprior.inference.grower.target import Scene
from bodyprior.inference.smc import CHAINS
from bodyprior.locating import Inputs, locate
from bodyprior.models.priors import as_argument
from bodyprior.models.shape.model import shape_model
from bodyprior.models.shape.parameters import shipped_parameters
from experiments.train_keypoint_errors import simulate

SIDE = 1000  # so that no detection falls outside, where it would be dropped
PRIORS = {
    "position_x": dist.Normal(500, 20),
    "position_y": dist.Normal(450, 20),
    "size": dist.Normal(200, 20),
}
CHECKED = (
    *(
        "viewpoint",
        "position_x",
        "size",
        "trunk_angle",
        "left_hip_angle",
        "right_knee_angle",
        "left_elbow_angle",
    ),
    *("chest_length", "left_thigh_length", "right_forearm_length", "left_hand_length", "chest_width"),
)


def detect(points: np.ndarray, size: float, random: np.random.Generator) -> keypoints.Detections:
    def prepared(places: np.ndarray) -> keypoints.Detections:
        return keypoints.prepare(np.c_[places, np.ones(len(places))], (SIDE, SIDE))

    found = simulate(prepared(points), points.T, TORSO * size, random)[:, 0].T
    return prepared(np.where(np.isfinite(found), found, random.uniform(0, SIDE - 1, found.shape)))


def ranks(count: int, chains: int, particles: int) -> dict[str, np.ndarray]:
    """From 0 to 1, with ties broken at random."""
    model = partial(shape_model, (SIDE, SIDE), PRIORS)
    truths, random, rows = (
        jax.device_get(Predictive(model, num_samples=count, parallel=True)(jax.random.key(0))),
        np.random.default_rng(0),
        [],
    )
    for number in range(count):
        truth = {name: values[number] for name, values in truths.items()}
        detections = detect(np.r_[truth["keypoints"], truth["feet"]], truth["size"], random)
        inputs = Inputs(np.zeros((SIDE, SIDE, 3), np.uint8), detections=detections)
        evidence = gather(inputs, locate(inputs), ["keypoints"], {"keypoints": 1.0})
        scene = Scene(np.float32(inputs.size), as_argument(PRIORS), shipped_parameters(), *evidence)
        draws = grow_chains(number, chains, scene, Schedule(), shape_model, particles).bodies.variables()
        rows.append(
            [
                np.mean(draws[name] < truth[name]) + random.random() * np.mean(draws[name] == truth[name])
                for name in CHECKED
            ]
        )
    return dict(zip(CHECKED, np.transpose(rows), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", type=int, default=150)
    parser.add_argument("--drop-jacobian", action="store_true")
    arguments = parser.parse_args()
    wrong = (lambda pose: 0 * pose.size) if arguments.drop_jacobian else moves.log_jacobian
    with patch.object(moves, "log_jacobian", wrong):
        found = ranks(arguments.bodies, CHAINS, 32)
    levels = {name: stats.kstest(own, "uniform").pvalue for name, own in found.items()}
    for name, own in found.items():
        inside = np.mean(abs(own - 0.5) < 0.45)
        print(f"{name:22} p {levels[name]:.2g}, mean {own.mean():.2f}, within the central 90%: {inside:.2f}")
    print(f"Smallest p, times the number of tests: {min(1, len(levels) * min(levels.values())):.2g}")


if __name__ == "__main__":
    main()

"""Simulation-based calibration: draw a body and its detected keypoints from the model, track, rank the truth.

An exact sampler gives uniform ranks. `--drop-jacobian` shows that a wrong one does not. The cue's power is
set to 1, since only then is it the density that the keypoints are drawn from.

python -m experiments.upper_body.simulated_ranks [--drop-jacobian]
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from unittest.mock import patch

import jax
import numpy as np
from scipy.stats import kstest

import bodyprior
from bodyprior.cues import keypoints as cue
from bodyprior.cues.upper_body import detected
from bodyprior.cues.upper_body.calibration import shipped_calibrations
from bodyprior.inference.filter import by_chain
from bodyprior.inference.smc import CHAINS
from bodyprior.inference.tracker.frames import describe, pose_body
from bodyprior.models.shape.topology import POINTS
from bodyprior.models.upper_body import arm, body
from experiments.arguments import add_output_options
from experiments.train_keypoint_errors import simulate
from experiments.upper_body.sampling import BATCH, sampler_for

SIZE = 640, 480
DRAWS = 200
RANKED = {
    **{
        name: (name,)
        for name in ("head_radius", "upper_arm_length", "forearm_length", "neck_turn", "neck_nod")
    },
    **dict(zip(arm.ArmAngles._fields, zip(*body.ARM_ANGLES.values(), strict=True), strict=True)),
    "wrist_cue_error": ("left_wrist_cue_error", "right_wrist_cue_error"),
}
FALSE_ALARMS = 0.01


def simulations(random: np.random.Generator) -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
    """True sites, and detections that all lie in the picture. Choosing by the data alone biases no rank."""
    model = sampler_for(SIZE).model
    modelled = np.arange(len(POINTS)) < detected.MODELLED
    errors, vagueness = detected.split_errors(cue.prepare(np.outer(modelled, [1, 1, 1]), SIZE))
    while True:
        scores = random.normal(size=(model.size, BATCH)).astype(np.float32)
        apparent = pose_body(model, shipped_calibrations()["keypoints"].spreads(vagueness), scores).apparent
        truths = jax.device_get(describe(model, by_chain(scores[:, :DRAWS], CHAINS)))
        points, torsos = jax.device_get(jax.jit(detected.cue_points)(apparent))
        for index in range(DRAWS):
            places = simulate(errors, points[index], torsos[index], random)[:, 0, modelled].T
            outliers = np.isinf(places).any(axis=1)
            places[outliers] = random.uniform(0, SIZE, (outliers.sum(), 2)) - 0.5
            if ((places >= -0.5) & (places <= np.subtract(SIZE, 0.5))).all():
                truth = {name: np.concatenate(values)[index] for name, values in truths.items()}
                yield truth, np.pad(np.c_[places, np.ones(len(places))], [(0, 17 - len(places)), (0, 0)])


def ranks(count: int, seed: int = 0) -> dict[str, list[float]]:
    """From 0 to 1, with the two sides pooled."""
    random, blank = np.random.default_rng(seed), np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
    found: dict[str, list[float]] = {title: [] for title in RANKED}
    for number, (truth, points) in enumerate(islice(simulations(random), count)):
        with patch.dict(shipped_calibrations()["keypoints"].powers, keypoints=1.0):
            result = bodyprior.track(
                [blank], model="upper", keypoints=points[None], cues="keypoints", seed=number
            )
        for title, names in RANKED.items() if result.found[0] else ():
            for name in names:
                below = np.ravel(np.sum(result.draws(name)[:, 0] < truth[name], axis=0))
                found[title] += list((below + random.random(len(below))) / (DRAWS + 1))
    return found


def uniformity(found: dict[str, list[float]]) -> dict[str, float]:
    """Kolmogorov-Smirnov p-values, for a shift or a wrong width, corrected for the number of tests."""
    return {
        title: min(
            1.0,
            2
            * len(found)
            * min(kstest(each, "uniform").pvalue for each in (own, np.abs(2 * np.array(own) - 1))),
        )
        for title, own in found.items()
    }


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--drop-jacobian", action="store_true", help="of the arm's angles, in every proposal")
    given = parser.parse_args(arguments)
    dropped = patch.object(arm, "log_direction_volume", lambda angles: 0 * angles.elbow_angle)
    with dropped if given.drop_jacobian else nullcontext():
        found = ranks(2 if given.tiny else given.count)
    chances = uniformity(found)
    given.out.mkdir(parents=True, exist_ok=True)
    (given.out / "ranks.json").write_text(json.dumps(found))
    for title, chance in chances.items():
        print(f"{title:20} mean rank {np.mean(found[title]):.3f}  p {chance:.2g}")
    print("uniform" if min(chances.values()) > FALSE_ALARMS else "not uniform")


if __name__ == "__main__":
    main()

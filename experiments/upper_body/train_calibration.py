"""Learn how far to trust one set of the tracker's cues. Updates cues/upper_body/calibration.json.

The cues' powers and their persistent errors' spreads minimise a proper score on the kept-back fifth of
youtube/train: the scaled energy score, E|X - y| / E|X - X'| + log(E|X - X'|) / 2. The plain one is ruled by a
few vague joints, and hardly minds false confidence in the rest. Each round samples other stills' posteriors
and reweights their draws to find a better calibration nearby, so a run starts from the shipped one.

python -m experiments.upper_body.train_calibration learned+keypoints
"""

import json
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from bodyprior.cues.upper_body.calibration import CALIBRATION_FILE, Calibration, shipped_calibrations
from bodyprior.files.images import read_image
from bodyprior.files.keypoints import as_points
from bodyprior.inference.filter import side_by_side
from bodyprior.inference.tracker.frames import pose_body
from bodyprior.models.keypoints import SIDES
from bodyprior.observing import Observer
from experiments.arguments import parser_with_data
from experiments.labelled import Example
from experiments.shape.scenes import scored_examples
from experiments.upper_body.sampling import moved, sampler_for

JOINTS = ("shoulder", "elbow", "wrist")
LONGEST_STEP = 0.25  # of a logarithm: further away, the reweighted draws are too few
RIDGE = 0.03  # keeps what the score hardly tells where it is


class Posterior(NamedTuple):
    """One still's draws. Distances are in torso diagonals, with a row for each labelled joint."""

    misses: np.ndarray
    gaps: np.ndarray
    """Between pairs of draws."""
    terms: np.ndarray
    """(cue, draw), with the powers applied."""
    squares: np.ndarray
    """(joint, draw): the sums of the squared errors, in standard deviations."""


def sample(example: Example, name: str, calibration: Calibration) -> Posterior | None:
    image, cues = read_image(example.image), None if name.startswith("learned") else name.partition("+")[0]
    size, labelled = (image.shape[1], image.shape[0]), example.keypoints[5:11, 2] > 0
    if "keypoints" in name and example.detections is None:
        return None
    seen = Observer(cues)(image, 0, as_points(example.detections, size) if "keypoints" in name else None)
    if seen is None or not labelled.any():
        return None
    observation = seen.observation._replace(calibration=calibration)
    sampler = sampler_for(size, cues)
    scores = np.asarray(side_by_side(moved(sampler, observation, example.id).scores))
    body, apparent, _ = pose_body(sampler.model, observation.spreads, scores)
    terms = observation.cues(apparent)
    points = np.concatenate([body.trunk.shoulders, body.elbows, body.wrists], axis=1)[:2, labelled]
    points = (points - example.keypoints[5:11, :2][labelled].T[..., None]) / example.scale
    errors = [sampler.model.mask(tuple(f"{side}_{joint}_cue_error" for side in SIDES)) for joint in JOINTS]
    return Posterior(
        np.hypot(*points),
        np.hypot(*(points[..., None] - points[:, :, None])),
        np.array(
            [power * np.asarray(terms.get(cue, 0 * scores[0])) for cue, power in calibration.powers.items()]
        ),
        np.array([np.sum(scores[mask] ** 2, axis=0) for mask in errors]),
    )


def score(step: np.ndarray, posteriors: list[Posterior]) -> float:
    """With the powers, and then the spreads, multiplied by exp(`step`)."""
    powers, spreads, scores = step[: -len(JOINTS)], step[-len(JOINTS) :], []
    for each in posteriors:
        weights = softmax(np.expm1(powers) @ each.terms - np.expm1(-2 * spreads) @ each.squares / 2)
        spread = weights @ each.gaps @ weights / (1 - weights @ weights)
        scores += list(each.misses @ weights / spread + np.log(spread) / 2)
    return float(np.mean(scores))


def improved(calibration: Calibration, posteriors: list[Posterior], share: float) -> Calibration:
    start = np.zeros(len(calibration.powers) + len(JOINTS))
    before = score(start, posteriors)
    step = minimize(
        lambda step: score(step, posteriors) + RIDGE * step @ step,
        start,
        bounds=[(-LONGEST_STEP, LONGEST_STEP)] * len(start),
    ).x
    print(f"{len(posteriors)} stills: score {before:.4f}, and {score(step, posteriors):.4f} after the step")
    factors = dict(zip([*calibration.powers, *JOINTS], np.exp(share * step).tolist(), strict=True))
    factors["head"] = factors["shoulder"]  # nobody labelled its points
    return Calibration(
        *({name: round(value * factors[name], 3) for name, value in own.items()} for own in calibration)
    )


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("cues", choices=list(shipped_calibrations()))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--stills", type=int, default=50, help="in each round")
    arguments = parser.parse_args()
    rounds, calibrations = arguments.rounds, shipped_calibrations()
    examples = scored_examples(arguments.data / "youtube/train.json", False, rounds * arguments.stills)
    for number in range(rounds):
        calibration = calibrations[arguments.cues]
        posteriors = (sample(example, arguments.cues, calibration) for example in examples[number::rounds])
        calibrations[arguments.cues] = improved(
            calibration, [*filter(None, posteriors)], (number + 1) ** -0.5
        )
        print(calibrations[arguments.cues])
    CALIBRATION_FILE.write_text(
        json.dumps({name: own._asdict() for name, own in calibrations.items()}, indent=2) + "\n"
    )


if __name__ == "__main__":
    main()

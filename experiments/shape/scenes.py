"""`fit` in two halves, for experiments that change the cues or the sampler in between."""

from pathlib import Path

import arviz_stats
import numpy as np

from bodyprior.cues import keypoints
from bodyprior.evidence import Weights, gather
from bodyprior.files.images import read_image
from bodyprior.fit_result import FitResult
from bodyprior.inference.grower.sampler import grow_chains
from bodyprior.inference.grower.schedule import Schedule
from bodyprior.inference.grower.target import Scene
from bodyprior.inference.smc import CHAINS
from bodyprior.locating import Inputs, locate
from bodyprior.models.shape.model import shape_model
from bodyprior.models.shape.parameters import shipped_parameters
from experiments.labelled import Example, kept_back, read_split
from experiments.scoring import Prediction
from experiments.shape.people import spread_over

PARTICLES = 32


def scored_examples(split: Path, background: bool, most: int) -> list[Example]:
    """Of a train split, only the fifth that was kept back."""
    examples = [example for example in read_split(split) if split.stem != "train" or kept_back(example)]
    return spread_over([example for example in examples if example.background or not background], most)


def prepare(example: Example, names: list[str]) -> Scene | None:
    learned, inputs = "joints" in names, Inputs(read_image(example.image))
    if "silhouette" in names and not learned:
        inputs = inputs._replace(background=read_image(example.background))
    if "keypoints" in names:
        if example.detections is None:
            return None
        points = np.pad(example.detections, ((0, 4), (0, 0)))
        inputs = inputs._replace(detections=keypoints.prepare(points, inputs.size))
    person = locate(inputs, learned)
    return person and Scene(np.float32(inputs.size), {}, shipped_parameters(), *gather(inputs, person, names))


def weighted(scene: Scene, weights: Weights) -> Scene:
    """With other weights for some of the cues."""
    cues = {
        name: cue._replace(weight=np.float32(weights.get(name, cue.weight)))
        for name, cue in scene.cues.items()
    }
    return scene._replace(cues=cues)


def fit_scene(scene: Scene, seed: int, schedule: Schedule, chains: int = CHAINS) -> FitResult:
    runs = grow_chains(seed, chains, scene, schedule, shape_model, PARTICLES)
    size = tuple(scene.image_size.astype(int))
    return FitResult.from_runs(runs, (), size, scene.parameters, seed, {"priors": []})


def as_prediction(result: FitResult) -> Prediction | None:
    if not result.found:
        return None
    return Prediction(result.keypoints, result.draws("keypoints"), result.mask, result.viewpoint)


def diagnostics(result: FitResult) -> dict[str, list]:
    """ArviZ's R-hat of the median limb joint, and the runs' spread in log evidence."""
    if not result.found:
        return {}
    joints = result.datatree["posterior"]["keypoints"][:, :, 5:]
    return {
        "r_hat": [float(arviz_stats.rhat(joints).median())],
        "evidence_spread": [float(result.datatree["smc_stats"]["log_evidence"].std(ddof=1))],
    }

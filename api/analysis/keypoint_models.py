"""A model and the keypoint cue as one plain NumPyro program, for NUTS and the like."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro

from bodyprior.analysis.programs import ModelChoice, bind, is_upper
from bodyprior.analysis.track_cues import weighted_terms
from bodyprior.cues import keypoints as keypoint_cue
from bodyprior.cues.sight import Sight
from bodyprior.errors import InputError
from bodyprior.evidence import Evidence, gather
from bodyprior.files.keypoints import KeypointSource, read_still_keypoints
from bodyprior.inference.tracker.frames import Observation
from bodyprior.locating import Inputs, locate
from bodyprior.models.priors import Priors
from bodyprior.models.shape.parameters import ShapeParameters, shipped_parameters
from bodyprior.models.shape.topology import PARTS
from bodyprior.models.sites import Model
from bodyprior.models.upper_body.cue_errors import sample_errors
from bodyprior.observing import Observer


def keypoint_model(
    keypoints: KeypointSource,
    image_size: Sequence[int],
    model: ModelChoice = "whole",
    priors: Priors | None = None,
    *,
    parameters: ShapeParameters | None = None,
) -> Model:
    """What `fit`, or `track` on one frame, samples with `cues="keypoints"`. It takes no arguments.

    The cue is the factor `keypoint_cue`. NUTS needs the whole body's `viewpoint` fixed, by `condition`.
    """
    size = int(image_size[0]), int(image_size[1])
    program = bind(model, size, priors, parameters)
    points, blank = read_still_keypoints(keypoints, image_size=size), np.zeros((*size[::-1], 3), np.uint8)
    if is_upper(model):
        if (seen := Observer("keypoints")(blank, 0, points)) is None:
            raise InputError("too few of the keypoints are in the picture to place an upper body")
        return partial(_upper_body, program, seen.observation)
    inputs = Inputs(blank, detections=keypoint_cue.prepare(points, size))
    if (person := locate(inputs)) is None:
        raise InputError("none of the keypoints is detected and in the picture")
    views = (parameters or shipped_parameters()).viewpoints
    return partial(_whole_body, program, gather(inputs, person, ["keypoints"]), views)


def _whole_body(program: Model, evidence: Evidence, viewpoints: int) -> None:
    cue, sight = (
        evidence.cues["keypoints"],
        Sight(program(), jnp.ones(len(PARTS), bool), evidence.canvas, viewpoints),
    )
    numpyro.factor("keypoint_cue", cue.log_ratio(cue.measure(sight), jnp.ones(())))


def _upper_body(program: Model, observation: Observation) -> None:
    pose = jax.tree.map(lambda value: value[..., None], program() | sample_errors())
    numpyro.factor("keypoint_cue", weighted_terms(observation, pose)["keypoints"][0])

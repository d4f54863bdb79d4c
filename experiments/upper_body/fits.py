"""Fitting the upper body to many stills' labels at once, for training its prior and its cues."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from bodyprior.cues.upper_body.detected import MODELLED, rough_faces
from bodyprior.inference import smc
from bodyprior.inference.tracker.posed_model import PosedModel
from bodyprior.models.sites import list_sites
from bodyprior.models.upper_body import body
from bodyprior.models.upper_body.learned_prior import Coefficients
from bodyprior.models.upper_body.model import TURN_SPREAD, upper_body
from experiments.upper_body.stills import Still

HALF_FACE = 33.0  # every still is scaled and moved so that its face is about this size, at FACE_CENTRE
FACE_CENTRE = np.array([320.0, 168.0])
LABEL_SPREAD = HALF_FACE * np.repeat([0.12, 0.1, 0.6], [5, 6, 2])  # face, arms, hips
STEPS = 6000


def fit_stills(stills: list[Still], coefficients: Coefficients, seed: int) -> tuple[dict, np.ndarray]:
    """One posterior draw per still, in its own pixels, and whether that draw's arms fit the labels."""
    labels = np.stack([still.keypoints[:MODELLED] for still in stills]).astype(np.float32)
    faces = [rough_faces(each[:, :2], each[:, 2] > 0)[0] for each in labels]
    squares = np.array([face.square for face in faces])
    centres, zooms = squares[:, :2], HALF_FACE / squares[:, 2]
    labels[..., :2] = FACE_CENTRE + (labels[..., :2] - centres[:, None]) * zooms[:, None, None]
    nose_side = np.sign(labels[:, 0, 0] - labels[:, 3:5, 0].mean(axis=1))
    turns = np.float32([face.turn[0] for face in faces]) * nose_side
    pose, worst = jax.device_get(_anneal(jax.random.key(seed), coefficients, labels, turns))
    place = centres + (np.c_[pose["head_x"], pose["head_y"]] - FACE_CENTRE) / zooms[:, None]
    pose |= {"head_x": place[:, 0], "head_y": place[:, 1], "head_radius": pose["head_radius"] / zooms}
    return pose, worst < 8


@jax.jit
def _anneal(
    key: jax.Array, coefficients: dict, labels: jax.Array, turns: jax.Array
) -> tuple[dict, jax.Array]:
    """Annealed Metropolis, with a still in place of each particle."""
    program = partial(upper_body, coefficients=coefficients)
    model = PosedModel(program, list_sites(program))
    arms = [model.mask(names) for names in body.ARM_ANGLES.values()]
    head = [model.mask(pair) for pair in zip(body.HEAD_ANGLES, body.NECK_ANGLES, strict=True)]
    blocks = jnp.array([model.mask((name,)) for name in model.sites] + arms * 6 + head)
    scales = np.where(
        model.mask(("head_x", "head_y", "head_radius")), 0.1, 1 - 0.6 * model.mask(("head_turn",))
    )

    def misfits(scores: jax.Array) -> jax.Array:
        points = body.keypoints(body.build_body(model.pose(scores)[0]))[:, :MODELLED]
        return (((points - labels[..., :2]) / LABEL_SPREAD[:, None]) ** 2).sum(-1) * (labels[..., 2] > 0)

    def move(step: int, state: tuple) -> tuple:
        scores, old = state
        step_key, accept_key = jax.random.split(jax.random.fold_in(key, step))
        noise = jax.random.uniform(step_key, (len(scores) + 1, len(labels)), minval=-1)
        size = (blocks[step % len(blocks)] * scales)[:, None] * jnp.exp(1.7 * noise[-1] - 0.9)
        proposed = scores + size * noise[:-1]
        new = 16 * jnp.log1p(misfits(proposed) / 30).sum(-1)
        heat = jnp.minimum(0.01 * 100 ** (step / (0.6 * STEPS)), 1)
        gain = heat * (old - new) + (scores**2 - proposed**2).sum(0) / 2
        cost, accepted = smc.metropolis(accept_key, gain, new, old)
        return jnp.where(accepted, proposed, scores), cost

    start = model.mask(("head_turn",))[:, None] * turns / TURN_SPREAD
    scores, _ = jax.lax.fori_loop(0, STEPS, move, (start, jnp.full(len(labels), jnp.inf)))
    return model.pose(scores)[0], jnp.sqrt(misfits(scores)[:, 5:11].max(axis=1))

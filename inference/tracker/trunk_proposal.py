"""Proposing the head from a face, then a neck from which the hands are in reach (eqs. 9 and 20).

Densities are exact, as log ratios to the prior. The neck's includes its normaliser, which eq. 16 drops.
"""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.cues.upper_body import face
from bodyprior.cues.upper_body.skin_blobs import Blobs
from bodyprior.inference.compiling import sampler_jit
from bodyprior.inference.diffusion import Scores, log_add, sum_leading
from bodyprior.inference.filter import pick
from bodyprior.inference.tracker.arm_proposal import reachable_weights
from bodyprior.inference.tracker.posed_model import PosedModel
from bodyprior.models.upper_body.body import NECK_ANGLES, build_trunk, face_centre

HEAD = ("head_radius", "head_x", "head_y")
_WITHOUT_FACE = 0.05
_WITHOUT_HANDS = 0.2
_OCTANTS = np.array(list(product((-1, 1), repeat=3)), np.float32)
_OCTANT_CENTRE = 0.8  # the mean of a half normal


@sampler_jit
def propose(
    key: Array, model: PosedModel, faces: face.Faces, blobs: Blobs, scores: Scores
) -> tuple[Scores, Bool[Array, " particle"]]:
    """From draws of the prior. Those that a bounded prior on the head rules out are flagged."""
    choice_key, head_key, neck_key = jax.random.split(key, 3)
    count = scores.shape[1]
    valid = jnp.ones(count, bool)
    if steered := _steered(model):
        chosen = pick(choice_key, jnp.tile(jnp.log(_shares(faces)), (count, 1)))
        from_face = chosen < face.FACE_COUNT
        noise = jax.random.normal(head_key, (4, count))
        centre, radius, turn = face.draw(faces, jnp.minimum(chosen, face.FACE_COUNT - 1), noise)
        pose = model.pose(scores)[0] | {"head_radius": radius}
        if "head_turn" in steered:
            pose["head_turn"] = turn
        trunk = build_trunk(pose)
        pose["head_x"], pose["head_y"] = centre - face_centre(trunk) + trunk.head[:2]
        placed, log_densities = model.scores(pose, steered)
        valid = ~from_face | jnp.isfinite(log_densities.sum(axis=0))
        scores = jnp.where(model.mask(steered)[:, None] & from_face & valid, placed, scores)
    if model.are_free(NECK_ANGLES):
        signs = jnp.asarray(_OCTANTS)[
            pick(neck_key, jnp.tile(_log_feasibility(model, faces, blobs), (count, 1)))
        ].T
        neck = np.flatnonzero(model.mask(NECK_ANGLES))
        scores = scores.at[neck].set(jnp.abs(scores[neck]) * signs)
    return scores, valid


@sampler_jit
def log_ratio(
    model: PosedModel, faces: face.Faces, blobs: Blobs, scores: Scores
) -> Float[Array, " particle"]:
    total = jnp.zeros(scores.shape[1])
    if steered := _steered(model):
        (pose, log_densities), shares = model.pose_and_densities(scores, steered), _shares(faces)
        each = face.densities(faces, build_trunk(pose)) / pose["head_radius"]
        if "head_turn" in steered:
            each *= face.turn_densities(faces, pose["head_turn"])
        total += log_add(jnp.log(shares[:-1] @ each) - sum_leading(log_densities), jnp.log(shares[-1]))
    if model.are_free(NECK_ANGLES):
        inside = ((scores[model.mask(NECK_ANGLES)] > 0) == (_OCTANTS[..., None] > 0)).all(axis=1)
        total += jnp.where(inside, _log_feasibility(model, faces, blobs)[:, None], 0).sum(axis=0)
    return total


def _steered(model: PosedModel) -> tuple[str, ...]:
    """The sites that a face proposes. A head whose place or size is fixed cannot be steered to one."""
    turn = ("head_turn",) if model.are_free(("head_turn",)) else ()
    return (*turn, *HEAD) if model.are_free(HEAD) else ()


def _shares(faces: face.Faces) -> Float[Array, " component"]:
    """Of each detection, and last of the prior."""
    weights = jnp.append(faces.odds / (1 + faces.odds), _WITHOUT_FACE)
    return weights / weights.sum()


def _log_feasibility(model: PosedModel, faces: face.Faces, blobs: Blobs) -> Float[Array, " octant"]:
    """The neck's scores are cut into eight cells of equal prior mass, as the paper discretises them.

    Each cell is favoured by the share of the blobs that each arm reaches from its centre, on a body of
    usual size under the likeliest face.
    """
    centres = np.zeros((model.size, len(_OCTANTS)), np.float32)
    centres[model.mask(NECK_ANGLES)] = _OCTANT_CENTRE * _OCTANTS.T
    head = faces.radii[0], *faces.centres[:, 0], faces.turns[0, 0]
    placed = {
        name: jnp.full(len(_OCTANTS), value) for name, value in zip((*HEAD, "head_turn"), head, strict=True)
    }
    trunk = build_trunk(model.pose(jnp.asarray(centres))[0] | placed)
    left, right = _WITHOUT_HANDS + reachable_weights(blobs, trunk).sum(axis=0)
    return jnp.log(left * right / (left * right).mean())

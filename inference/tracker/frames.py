"""The filter's `Frame` for an upper body."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.cues.upper_body.calibration import ONE_HEAD_RADIUS, UNCALIBRATED, Calibration
from bodyprior.cues.upper_body.face import Faces
from bodyprior.cues.upper_body.skin_blobs import Blobs
from bodyprior.inference.compiling import sampler_jit
from bodyprior.inference.diffusion import Scores
from bodyprior.inference.filter import by_chain, side_by_side
from bodyprior.inference.tracker import arm_proposal, reflections, trunk_proposal
from bodyprior.inference.tracker.posed_model import PosedModel
from bodyprior.models.upper_body.body import ANGLES, Body, build_body, joint_positions, keypoints
from bodyprior.models.upper_body.cue_errors import Spreads, apparent
from bodyprior.models.upper_body.support import covered_keypoints

Cues = Callable[[Body], dict[str, Array]]
"""Each cue's log-likelihood ratio. A `jax.tree_util.Partial`, so that a new frame does not recompile."""
_ALL_NEWS = np.float32(1)


class Observation(NamedTuple):
    """One frame as the sampler sees it: where to propose the head and the hands, and the likelihood."""

    faces: Faces
    blobs: Blobs
    cues: Cues
    """They are shown the apparent body, which their persistent errors displace."""
    smooth: bool = False
    """Whether the cues have useful gradients."""
    calibration: Calibration = UNCALIBRATED
    vagueness: Spreads = ONE_HEAD_RADIUS
    extra: Cues | None = None
    """The user's own, which are shown the true body."""

    @property
    def spreads(self) -> Spreads:
        return self.calibration.spreads(self.vagueness)


class _Likelihood(NamedTuple):
    cues: Cues
    extra: Cues | None
    powers: dict[str, float]
    spreads: Spreads
    news: np.float32


@dataclass
class BodyFrame:
    model: PosedModel
    cells: arm_proposal.Cells
    observation: Observation
    news: np.float32 = _ALL_NEWS
    """The power to which the cues are raised: less than 1 when they repeat the last frame's errors."""

    def log_likelihood(self, scores: Scores) -> Float[Array, " particle"]:
        return _log_likelihood(self.model, self._likelihood, scores)

    def gradient(self, scores: Scores) -> Scores:
        return _gradient(self.model, self._likelihood, scores)

    @cached_property
    def _likelihood(self) -> _Likelihood:
        seen = self.observation
        return _on_device(
            _Likelihood(seen.cues, seen.extra, seen.calibration.powers, seen.spreads, self.news)
        )

    def reflect(self, key: Array, scores: Scores) -> tuple[Scores, Array]:
        return reflections.propose(key, self.model, scores)

    def watched(self, scores: Scores) -> np.ndarray:
        """The arms' places in the image, the way the head faces, and the other angles."""
        body = jax.device_get(pose_body(self.model, self.observation.spreads, scores).body)
        places = np.concatenate([body.trunk.shoulders, body.elbows, body.wrists], axis=1)[:2]
        return np.vstack(
            [*places, body.trunk.head_frame[0, ::2], np.asarray(scores)[self.model.mask(ANGLES[1:])]]
        )

    def propose_root(self, key: Array, scores: Scores) -> tuple[Scores, Array]:
        return trunk_proposal.propose(key, self.model, self.observation.faces, self.observation.blobs, scores)

    def root_log_ratio(self, scores: Scores) -> Array:
        return trunk_proposal.log_ratio(self.model, self.observation.faces, self.observation.blobs, scores)

    def propose_limbs(
        self, key: Array, scores: Scores, chosen: Bool[Array, "side particle"]
    ) -> tuple[Scores, Array]:
        return arm_proposal.propose(key, self.model, self.observation.blobs, self.cells, scores, chosen)

    def limb_log_ratios(self, scores: Scores) -> Array:
        return arm_proposal.log_ratios(self.model, self.observation.blobs, self.cells, scores)


class Posed(NamedTuple):
    body: Body
    apparent: Body
    log_factor: Float[Array, " particle"]
    """The sum of the model's `factor` sites."""


def _posed(model: PosedModel, spreads: Spreads, scores: Scores) -> Posed:
    pose, log_factor = model.pose(scores)
    body = build_body(pose)
    return Posed(body, apparent(body, pose, spreads), log_factor)


pose_body = sampler_jit(_posed)


@sampler_jit
def describe(model: PosedModel, scores: Float[Array, "chain coordinate draw"]) -> dict[str, Array]:
    """Every site, the joints, the keypoints and which of those are covered, as (chain, draw, ...)."""
    pose = model.pose(side_by_side(scores))[0]
    body = build_body(pose)
    sites = {name: jnp.moveaxis(by_chain(values, len(scores)), -1, 1) for name, values in pose.items()}
    points = {"joints": joint_positions(body), "keypoints": keypoints(body)}
    points["covered"] = covered_keypoints(body).astype(float)
    return sites | {name: each.reshape(len(scores), -1, *each.shape[1:]) for name, each in points.items()}


@jax.jit
def _on_device(likelihood: _Likelihood) -> _Likelihood:
    """Once, and not for each use; and far quicker than `device_put`."""
    return jax.tree.map(jnp.copy, likelihood)


def _weighted_sum(model: PosedModel, likelihood: _Likelihood, scores: Scores) -> Array:
    posed = _posed(model, likelihood.spreads, scores)
    terms = [likelihood.powers.get(name, 1) * term for name, term in likelihood.cues(posed.apparent).items()]
    terms += likelihood.extra(posed.body).values() if likelihood.extra else ()
    return posed.log_factor + likelihood.news * sum(terms)


_log_likelihood = sampler_jit(_weighted_sum)


@sampler_jit
def _gradient(model: PosedModel, likelihood: _Likelihood, scores: Scores) -> Scores:
    return jax.grad(lambda scores: _weighted_sum(model, likelihood, scores).sum())(scores)

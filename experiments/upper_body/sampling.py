"""One still's posterior from the library's parts, so that an experiment can change one of them."""

from typing import NamedTuple

import jax
import numpy as np
from jax.tree_util import Partial

from bodyprior.inference import smc
from bodyprior.inference.filter import Cloud, by_chain
from bodyprior.inference.smc import CHAINS
from bodyprior.inference.smoother import draw_from
from bodyprior.inference.tracker.frames import BodyFrame, Observation, describe
from bodyprior.inference.tracker.sampler import Sampler, Seen, build_sampler
from bodyprior.models.upper_body.model import upper_body
from bodyprior.track_options import USUAL_DRAWS, USUAL_SAMPLES, usual_moves
from bodyprior.tracked_frame import TrackedFrame

BATCH = USUAL_SAMPLES["upper"] // CHAINS
"""The tracker's own, whose compiled parts are then shared."""


class Proposed(NamedTuple):
    """Samples of the paper's section 4, along the last axis."""

    scores: np.ndarray
    log_likelihood: np.ndarray
    """-inf for a proposal that failed."""
    log_root_ratio: np.ndarray
    log_arm_ratios: np.ndarray

    @property
    def log_weights(self) -> np.ndarray:
        return self.log_likelihood - self.log_root_ratio - self.log_arm_ratios.sum(axis=0)


def sampler_for(size: tuple[int, int], cues: str | None = None, still: bool = True) -> Sampler:
    return build_sampler(Partial(upper_body, *map(np.float32, size), {}), True, usual_moves(cues, still))


def moved(sampler: Sampler, observation: Observation, seed: int) -> Cloud:
    """What `track` does with a still: tempering and moves."""
    start = sampler.start(USUAL_SAMPLES["upper"])
    return sampler.step(jax.random.key(seed), 0, start, 0, Seen(observation, True))[0].cloud


def propose(sampler: Sampler, observation: Observation, count: int, seed: int) -> Proposed:
    frame, random, batches = (
        BodyFrame(sampler.model, sampler.cells, observation),
        np.random.default_rng(seed),
        [],
    )
    for _ in range(count // BATCH):
        keys = random.integers(2**32, size=(2, 2), dtype=np.uint32)
        scores, root = frame.propose_root(keys[0], random.standard_normal((sampler.model.size, BATCH), "f4"))
        scores, arms = frame.propose_limbs(keys[1], scores, np.ones((2, BATCH), bool))
        log_likelihood = np.where(np.logical_and(root, arms), frame.log_likelihood(scores), -np.inf)
        batches.append((scores, log_likelihood, frame.root_log_ratio(scores), frame.limb_log_ratios(scores)))
    return Proposed(*(np.hstack(each) for each in zip(*batches, strict=True)))


def weighted(scores: np.ndarray, log_weights: np.ndarray) -> Cloud:
    """Each chain is importance sampling on a quarter of the samples."""
    return Cloud(by_chain(scores, CHAINS), jax.vmap(smc.normalise)(by_chain(log_weights, CHAINS))[0])


def summarise(sampler: Sampler, cloud: Cloud) -> TrackedFrame:
    drawn = draw_from(jax.random.key(0), 0, cloud, USUAL_DRAWS // CHAINS)
    return TrackedFrame.from_draws(0, jax.device_get(describe(sampler.model, drawn)))

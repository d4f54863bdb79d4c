"""One step of the tracker: the filter, with the effort that a frame calls for."""

from math import isqrt
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from jax.tree_util import Partial
from jaxtyping import Float

from bodyprior.inference.diffusion import Diffusion, Transition, over
from bodyprior.inference.filter import Cloud, Diagnostics, Effort, filter_step
from bodyprior.inference.smc import CHAINS
from bodyprior.inference.tracker import arm_proposal
from bodyprior.inference.tracker.frames import BodyFrame, Observation
from bodyprior.inference.tracker.motion import Stir, body_diffusion, stirred
from bodyprior.inference.tracker.posed_model import PosedModel, posed_model
from bodyprior.inference.tracker.requirements import check_model
from bodyprior.inference.walks import Moves, Strides, first_strides
from bodyprior.models.sites import Model
from bodyprior.models.upper_body.cue_errors import with_cue_errors
from bodyprior.models.upper_body.model import upper_body

_BATCHES = 4
# So soon after its ancestor a sample's target is nearly Gaussian, and these leaps make a quarter orbit.
_BRIEF_SECONDS, _BRIEF_LEAPS = 0.1, 3
_SUDDEN_CUT = 0.5  # the chance of a new person, where the picture or the person has jumped
_SUDDEN_BATCHES, _SUDDEN_ROUNDS, _SPARE_ROUNDS = 12, 10, 10  # on such a frame
_ERROR_SECONDS = 0.015  # for which a cue's quick errors persist; the slow ones are sites
_LEAST_SECONDS = 1e-3  # for frames that share a timestamp


class Seen(NamedTuple):
    observation: Observation
    sudden: bool
    """Whether this may be another shot or another person than in the last frame."""
    stir: Stir | None = None
    arms: Float[np.ndarray, "joint side 2"] | None = None
    """Where a cue puts the elbows and wrists, or NaN."""


class State(NamedTuple):
    """All that the filter hands from one frame to the next."""

    cloud: Cloud
    strides: Strides
    time: float | None = None
    """When the person was last seen."""


class Sampler(NamedTuple):
    model: PosedModel
    diffusion: Diffusion
    cells: arm_proposal.Cells
    carry: bool
    moves: int

    def start(self, samples: int) -> State:
        """`samples` is per frame, over all batches and chains, and is rounded up to fill them."""
        count = -(-samples // (CHAINS * (_BATCHES if self.carry or self.moves else 1)))
        count += -count % isqrt(count)
        scores = np.zeros((CHAINS, self.model.size, count), np.float32)
        even = np.full((CHAINS, count), -np.log(count), np.float32)
        return State(Cloud(*jax.device_put((scores, even))), jax.device_put(first_strides(CHAINS)))

    def step(
        self, key: Array, index: int, state: State, time: float, seen: Seen
    ) -> tuple[State, Transition, Diagnostics]:
        seconds, cut = (1.0, 1.0) if state.time is None else (time - state.time, _SUDDEN_CUT * seen.sudden)
        transition, observation = self.transition(seconds, seen.stir, cut), seen.observation
        effort = self.effort(state.cloud.scores.shape[2], observation.smooth, cut)
        if not cut and seconds < _BRIEF_SECONDS:
            effort = effort._replace(leaps=_BRIEF_LEAPS)
        frame = BodyFrame(self.model, self.cells, observation, np.float32(1) if cut else news_after(seconds))
        cloud, strides, diagnostics = filter_step(
            key, index, state.cloud, state.strides, frame, transition, effort
        )
        return State(cloud, strides, time), transition, diagnostics

    def effort(self, count: int, smooth: bool, cut: float) -> Effort:
        """For chains of `count` samples. A glide is counted as ten moves, which is about what it costs."""
        if not self.carry and not self.moves:
            return Effort(1, 0)
        carried = (_BATCHES - 1) * self.carry
        # Without gradients it is selection that follows the person, and that takes larger families.
        most = max(min(4 * isqrt(count), count // 2) if smooth else isqrt(count) // 2, 1)
        families = max(number for number in range(1, most + 1) if count % number == 0)

        def share(parts: int) -> int:
            return -(-self.moves // parts)

        if not cut:
            jumps = self.moves // 5
            moves = Moves(jumps=share(10), glides=share(10)) if smooth else Moves(self.moves - jumps, jumps)
            return Effort(_BATCHES - carried, carried, moves, families)
        moves = Moves(0, share(7), share(7), share(20)) if smooth else Moves(self.moves, share(2), share(4))
        fresh, carried = (_SUDDEN_BATCHES, carried) if cut < 1 else (_SUDDEN_BATCHES + carried, 0)
        return Effort(fresh, carried, moves, families, _SUDDEN_ROUNDS, _SPARE_ROUNDS)

    def transition(self, seconds: float, stir: Stir | None, cut: float = 0.0) -> Transition:
        seconds = max(seconds, _LEAST_SECONDS)
        return over(stirred(self.diffusion, self.model, stir, seconds), np.float32(seconds), np.float32(cut))


def news_after(seconds: float) -> np.float32:
    """What one more reading adds to a series whose errors are autoregressive, as a share of a first one."""
    return np.float32(np.tanh(max(seconds, _LEAST_SECONDS) / (2 * _ERROR_SECONDS)))


def build_sampler(model: Model, carry: bool, moves: int) -> Sampler:
    """Without `carry` and `moves`, it is the paper's own algorithm, which keeps all of its samples."""
    posed = posed_model(Partial(with_cue_errors, model))
    if getattr(model, "func", None) is not upper_body:
        check_model(posed)
    return Sampler(posed, body_diffusion(posed), arm_proposal.prior_cells(posed), carry, moves)

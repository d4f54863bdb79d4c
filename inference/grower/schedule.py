"""What is grown, how sharp the cues are and which moves are made at each stage."""

from enum import IntEnum
from math import ceil
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from bodyprior.models.shape.topology import PART_NAMES

GROWTH = ("head", "chest", *PART_NAMES[PART_NAMES.index("pelvis") :])
MOST_TEMPERING = 24
"""Stages after the body is whole, in which the cues sharpen, the guide fades and factors come in."""
_FLOOR = 0.5
_HOLD = 3  # a partial body left to the silhouette sinks into its thickest part
_GROWN_SHARPNESS = 0.8
_PLACING = 4  # stages until points hold the body in place by themselves


class Move(IntEnum):
    WALK = 0
    REDRAW = 1
    RELABEL = 2
    GLIDE = 3


class Stage(NamedTuple):
    first: Bool[np.ndarray, ""]
    part: Int[np.ndarray, ""]
    """The part grown at this stage, or the last one grown."""
    grown_before: Bool[np.ndarray, " part"]
    grown: Bool[np.ndarray, " part"]
    outlined: Bool[np.ndarray, ""]
    """Whether the annealed cues are measured."""
    sharpness: Float[np.ndarray, ""]
    """ξ of section 3.1."""
    settled: Float[np.ndarray, ""]
    """The exponent on the model's factors."""
    hold: Float[np.ndarray, ""]
    """The exponent on the guide's density."""
    floor: Float[np.ndarray, ""]
    """The share of the particles kept for a viewpoint, as a fraction of an even share."""
    cycle: Int[np.ndarray, " move"]
    sweeps: Int[np.ndarray, ""]
    """How many moves are made, going round the cycle."""
    leapfrog_steps: Int[np.ndarray, ""]
    relabellings: Int[np.ndarray, ""]
    """How many are tried, on the cheap cues alone, within one move."""
    focus: Float[np.ndarray, " part"]
    """How often each limb is redrawn from this part outward."""


_CYCLE = np.array([Move.GLIDE, Move.RELABEL, Move.REDRAW, Move.REDRAW, Move.WALK, Move.RELABEL], np.int32)
_JUMPS = np.array([Move.REDRAW, Move.REDRAW, Move.RELABEL, Move.REDRAW, Move.REDRAW, Move.GLIDE], np.int32)

# Arms are what is most often in doubt.
_RATES = {"thigh": 0.7, "shank": 1.5, "foot": 1.0, "upper_arm": 1.5, "forearm": 3.0, "hand": 0.5}
_OFTEN = np.array([_RATES.get(name.partition("_")[2], 0) for name in PART_NAMES], np.float32)


class Schedule(NamedTuple):
    effort: float = 1.0
    """Multiplies the number of moves at each stage. Below 1, it also shortens glides and tempering."""
    budget: int = 4
    """While the runs disagree, the rounds on the posterior are doubled, up to this many times `kept`.

    It is also how often a run may be grown, if its evidence shows that it missed what another found.
    """
    kept: int = 4
    """Each particle gives this many draws, from different rounds of moves on the posterior itself."""

    def growth(self, pointed: bool) -> list[Stage]:
        """A stage for each part. `pointed` says that cheap cues can place the joints by themselves."""
        parts = [PART_NAMES.index(name) for name in GROWTH]
        stages = []
        for number, part in enumerate(parts):
            held = max(0, 1 - number / _PLACING) if pointed else 1
            seen = not PART_NAMES[part].endswith(("foot", "hand"))  # by points, enough to be worth a move
            stage = self.posterior(pointed)._replace(
                first=np.array(number == 0),
                part=np.array(part, np.int32),
                grown_before=np.isin(range(len(parts)), parts[:number]),
                grown=np.isin(range(len(parts)), parts[: number + 1]),
                outlined=np.array(not pointed or part == parts[-1]),
                sharpness=_real(0 if pointed else _GROWN_SHARPNESS * (number + 1) / len(parts)),
                settled=_real(0),
                hold=_real(_HOLD * held),
                floor=_real(_FLOOR * held),
                sweeps=self._sweeps(2 / 3 * seen if pointed else 1),
                leapfrog_steps=self._shortened(4),
                relabellings=np.array(2 if pointed else 1, np.int32),
            )
            stages.append(stage)
        return stages

    def tempered(self, pointed: bool) -> Stage:
        """Where tempering ends."""
        return self.posterior(pointed)._replace(sweeps=self._sweeps(2 / 3))

    def posterior(self, pointed: bool) -> Stage:
        whole = np.ones(len(GROWTH), bool)
        return Stage(
            first=np.array(False),
            part=np.array(PART_NAMES.index(GROWTH[-1]), np.int32),
            grown_before=whole,
            grown=whole,
            outlined=np.array(True),
            sharpness=_real(1),
            settled=_real(1),
            hold=_real(0),
            floor=_real(0),
            cycle=_CYCLE,
            sweeps=self._sweeps(2 if pointed else 4 / 3),
            leapfrog_steps=self._shortened(7),
            relabellings=np.array(4 if pointed else 1, np.int32),
            focus=_OFTEN,
        )

    def focused(self, pointed: bool, doubt: Float[np.ndarray, " part"]) -> Stage:
        """The posterior again, with most moves spent on jumps of the limbs in `doubt`, from 0 to 1."""
        stage = self.posterior(pointed)
        if not (doubt * _OFTEN).any():
            return stage
        focus = _OFTEN**0.5 * (0.05 + doubt)
        return stage._replace(cycle=_JUMPS, sweeps=self._sweeps(3), focus=np.asarray(focus, np.float32))

    @property
    def most_tempering(self) -> int:
        return int(self._shortened(MOST_TEMPERING))

    def _shortened(self, count: int) -> np.ndarray:
        return np.array(ceil(count * min(self.effort, 1)), np.int32)

    def _sweeps(self, cycles: float) -> np.ndarray:
        return np.array(ceil(self.effort * cycles * len(_CYCLE) - 1e-6), np.int32)


def _real(value: float) -> np.ndarray:
    return np.array(value, np.float32)

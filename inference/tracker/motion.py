"""How an upper body moves between frames."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from bodyprior.inference.diffusion import Diffusion
from bodyprior.inference.tracker.posed_model import PosedModel
from bodyprior.models.upper_body.body import ARM_ANGLES, GIRDLE, NECK_ANGLES, SIZES
from bodyprior.models.upper_body.cue_errors import ARM_ERRORS, ERRORS, TRUNK_ERRORS

_PLACE = ("head_x", "head_y")
# Usually and at a stretch, in prior standard deviations per root second; then `Diffusion.reach`.
_TRUNK = {
    _PLACE: (0.04, 0.25, 0.03),
    ("head_radius",): (0.05, 0.1, 0.06),
    ("head_turn",): (0.12, 0.4, 0.12),
    ("head_nod", "head_tilt", *NECK_ANGLES, *GIRDLE): (0.5, 1.2, 0.8),
    SIZES: (0.3, 0.3, 1.0),
    TRUNK_ERRORS: (1.0, 2.0, 1.0),
}
_ARM = (0.6, 3.0, 0.4)
_ARM_ERROR = (1.6, 3.0, 1.0)  # a cue's error changes as the picture does: with its joint's speed
_OTHER = (0.3, 0.3, 0.5)  # of sites that a user's prior adds
_SPEED_SHARES = ((0.85, 0.15), (0.6, 0.4), (0.6, 0.4))
_RESTARTS_PER_SECOND = (0.0, 1.0, 1.0)
_CUTS_PER_SECOND = 0.03
_STILLEST, _LIVELIEST = 0.05, 3.0  # times the trunk's usual speed
_USUAL_PACE = 1.3  # head radii a second
_ARM_LIVELINESS, _USUAL_ARM_PACE, _FLICKER_PACE = (0.1, 5.0), 5.0, 0.5
_SURPRISE = 0.1  # times the usual chance of a dash or a restart, for an arm whose pace was seen


class Stir(NamedTuple):
    """How much the person was seen to move since the last frame. NaN where there is no telling."""

    head_radii: float = np.nan
    """The distance that the head and shoulders went."""
    pictures: float = np.nan
    """The same, as a share of the picture's size."""
    arm_paces: tuple[float, ...] = (np.nan, np.nan)
    """In head radii a second."""


def arm_blocks(model: PosedModel) -> Bool[np.ndarray, "side coordinate"]:
    return np.stack([model.mask(names + ARM_ERRORS[side]) for side, names in ARM_ANGLES.items()])


def body_diffusion(model: PosedModel) -> Diffusion:
    """Its blocks are the trunk and the two arms."""
    table = np.tile(_OTHER, (model.size, 1))
    arms = dict.fromkeys(ARM_ANGLES.values(), _ARM) | dict.fromkeys(ARM_ERRORS.values(), _ARM_ERROR)
    for names, row in (_TRUNK | arms).items():
        table[model.mask(names)] = row
    left, right = arm_blocks(model)
    blocks = np.stack([~(left | right), left, right])
    arrays = blocks, table.T[:-1], _SPEED_SHARES, _RESTARTS_PER_SECOND, _CUTS_PER_SECOND, table[:, -1]
    return Diffusion(*(np.asarray(array, np.float32) for array in arrays))  # type: ignore[arg-type]


def stirred(diffusion: Diffusion, model: PosedModel, stir: Stir | None, seconds: float) -> Diffusion:
    """With each block's usual speed set by what was seen. Any speed leaves the prior invariant."""
    if stir is None:
        return diffusion
    trunk = np.minimum(_STILLEST + (stir.head_radii / seconds / _USUAL_PACE) ** 3, _LIVELIEST)
    arms = np.clip(np.subtract(stir.arm_paces, _FLICKER_PACE) / _USUAL_ARM_PACE, *_ARM_LIVELINESS)
    liveliness, surprise = np.nan_to_num(
        [np.r_[trunk, arms], np.r_[np.minimum(trunk, 1), _SURPRISE * arms]], nan=1
    )
    spreads, shares = np.array(diffusion.spreads), np.array(diffusion.speed_shares)
    spreads[0] *= (liveliness @ diffusion.blocks) ** np.where(model.mask(ERRORS[3:]), 0.5, 1)
    # The head's place has a prior spread of about 0.3 pictures.
    travel = min(liveliness[0], 1) * np.nan_to_num(stir.pictures) / 0.3 / np.sqrt(seconds)
    place = model.mask(_PLACE)
    spreads[0, place] = np.hypot(spreads[0, place], travel)
    shares[:, 1] *= surprise
    shares[:, 0] = 1 - shares[:, 1]
    restarts = diffusion.restarts_per_second * surprise.astype(np.float32)
    return diffusion._replace(spreads=spreads, speed_shares=shares, restarts_per_second=restarts)  # type: ignore[arg-type]

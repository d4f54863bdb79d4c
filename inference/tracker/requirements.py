"""What the tracker's proposals assume of a model. One that breaks an assumption is refused."""

import numpy as np

from bodyprior.inference.tracker.posed_model import PosedModel
from bodyprior.inference.tracker.trunk_proposal import HEAD
from bodyprior.models.priors import PriorError
from bodyprior.models.sites import run_at_scores
from bodyprior.models.upper_body.body import ARM_ANGLES, GIRDLE, HEAD_ANGLES, NECK_ANGLES, SIZES

_TRUNK = (*HEAD_ANGLES, *HEAD, *SIZES, *NECK_ANGLES, *GIRDLE)
# The sites that are proposed together, and those that the proposal takes as given.
_PROPOSED = {
    "the head's place, size and turn": (("head_turn", *HEAD), ("head_nod", "head_tilt")),
    "the neck's angles": (NECK_ANGLES, (*HEAD_ANGLES, *HEAD)),
    **{f"the {side} arm's angles": (names, _TRUNK) for side, names in ARM_ANGLES.items()},
}


def check_model(model: PosedModel) -> None:
    """Dependence is found by changing sites and seeing which others follow."""
    scores, others = np.random.default_rng(0).normal(size=(2, model.size)).astype(np.float32)
    values = run_at_scores(model.model, scores).values
    for name in (*_TRUNK, *ARM_ANGLES["left"], *ARM_ANGLES["right"]):
        if name not in values or np.shape(values[name]) != ():
            raise PriorError(
                f"the body is built from a scalar site {name!r}: sample it, or fix it by a Delta"
            )
    order = list(values)
    for title, (names, given) in _PROPOSED.items():
        changed = run_at_scores(model.model, np.where(model.mask(names), others, scores)).values
        for name in (*given, *order[: max(map(order.index, names))]):
            if name not in names and not np.array_equal(changed[name], values[name], equal_nan=True):
                raise PriorError(
                    f"site {name!r} depends on {title}, which the tracker proposes after it: "
                    "state the dependence the other way round, or as a factor"
                )

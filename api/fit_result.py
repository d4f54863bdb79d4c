"""What `fit` returns."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float

from bodyprior import body_estimates
from bodyprior.body_estimates import AXES, per_draw, some
from bodyprior.cues.canvas import Box
from bodyprior.inference.agreement import unwrapped
from bodyprior.inference.grower.agreement import ANGLES, CHECKED
from bodyprior.inference.grower.sampler import Growth
from bodyprior.inference.grower.schedule import Move
from bodyprior.inference.grower.summary import Mode, body_modes, run_weights
from bodyprior.models.shape.fill import fill_outlines
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.posterior import Variable, labelled_tree
from bodyprior.result import Result

_VOTERS = 48  # draws


class FitResult(Result):
    """If nobody is `found`, the pose is NaN, the mask is empty and the tree has no `posterior`."""

    @property
    def found(self) -> bool:
        return bool(self._estimate("found"))

    @property
    def keypoints(self) -> Float[np.ndarray, "17 2"]:
        """The mean of the best mode: COCO order, the person's own left and right."""
        return self._estimate("keypoints")

    @cached_property
    def mask(self) -> Bool[np.ndarray, "height width"]:
        """That mode's contours, filled: the pixels that most of its draws cover."""
        width, height = map(int, self._estimate("image_size"))
        if not self.found:
            return np.zeros((height, width), bool)
        contours = self.draws("contours")[self.modes[0].members.ravel()]
        return fill_outlines(some(contours, _VOTERS), (width, height))

    @cached_property
    def modes(self) -> list[Mode]:
        """The distinct explanations, likeliest first, such as legs one way round and the other."""
        if not self.found:
            return []
        stored, labels = self.datatree["modes"].dataset, self.datatree["sample_stats"].dataset["mode"].values
        rows = zip(*(stored[name].values for name in Mode._fields[:-1]), strict=True)
        return [Mode._make([*row, labels == number]) for number, row in enumerate(rows)]

    @classmethod
    def from_runs(
        cls,
        runs: Growth | None,
        others: Sequence[Box],
        image_size: tuple[int, int],
        parameters: ShapeParameters,
        seed: int,
        settings: Mapping[str, Any],
    ) -> Self:
        """`runs` is None for nobody."""
        groups, estimate = {}, body_estimates.nobody(parameters.viewpoints)
        if runs:
            bodies = runs.bodies.variables()
            # Not where the user has set a prior, whose bounds must hold.
            bodies |= {name: unwrapped(bodies[name]) for name in set(ANGLES) - set(settings["priors"])}
            modes = body_modes(bodies, parameters.viewpoints, run_weights(runs))
            groups = {"posterior": per_draw(bodies), **_sampled_groups(runs, modes)}
            estimate = body_estimates.somebody(bodies, modes, runs.agreement.reached, image_size, parameters)
        groups["estimate"] = estimate | {
            "others": (["person", "box"], np.reshape(others, (-1, 4)).astype(float)),
            "image_size": (["space"], np.array(image_size)),
        }
        labels = body_estimates.labels(parameters.viewpoints) | {
            "box": ["x", "y", "width", "height"],
            "move": [move.name.lower() for move in Move],
            "checked": CHECKED,
        }
        return cls(labelled_tree(groups, labels, model="shape", seed=seed, settings=settings))


def _sampled_groups(runs: Growth, modes: list[Mode]) -> dict[str, dict[str, Variable]]:
    bodies = runs.bodies
    statistics = {
        "lp": bodies.log_prior + sum(bodies.log_likelihood.values()),
        "mode": np.argmax([mode.members for mode in modes], axis=0),
    }
    return {
        "log_prior": per_draw({"body": bodies.log_prior}),
        **({"log_likelihood": per_draw(bodies.log_likelihood)} if bodies.log_likelihood else {}),
        "sample_stats": per_draw(statistics),
        "modes": {
            name: (["mode", *own], np.array([getattr(mode, name) for mode in modes]))
            for name, own in {"probability": [], **AXES, "viewpoint": ["view"]}.items()
        },
        "smc_stats": {
            "r_hat": (["checked"], runs.agreement.r_hat),
            "viewpoint_gap": ([], np.array(runs.agreement.view_gap)),
            "rounds": ([], np.array(runs.rounds)),
            "run_weight": (["chain"], run_weights(runs)),
            "attempts": (["chain"], runs.attempts),
            "log_evidence": (["chain"], runs.log_evidence),
            "surviving_ancestors": (["chain"], np.array([len(np.unique(own)) for own in runs.founder])),
            "sharpness": (["chain", "stage"], runs.sharpness),
            "effective_size": (["chain", "stage"], runs.effective_size),
            "particle_share": (["chain", "stage", "view"], runs.shares),
            "acceptance": (["chain", "move"], runs.acceptance),
        },
    }

"""The learned numbers of the shape prior. Every array has the viewpoint as its first axis."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bodyprior.models.shape.topology import MIRRORED_PARTS, MIRRORED_POINTS, handedness
from bodyprior.models.stored import load_arrays, save_arrays

SHIPPED = Path(__file__).with_name("prior.npz")
type Numbers = Array | np.ndarray


class ShapeParameters(NamedTuple):
    """Lengths are fractions of the body's size. A part's own axes run along its bone, then across it.

    `angle`, `length` and `width` are mixtures of regressions. Their last axis holds a component's
    share, spread, intercept and slopes; the last two are for logarithms.
    """

    angle: Float[Numbers, "view part component column"]
    length: Float[Numbers, "view part component 4"]
    width: Float[Numbers, "view part 1 4"]
    offset: Float[Numbers, "view part 2 3"]
    """Spread, intercept and slope on γ, along and across the parent."""
    shift: Float[Numbers, "view part"]
    """The spread of a keypoint about its joint."""
    outline: Float[Numbers, "view 3 2 part landmark"]
    """The mean outline's regression on 1, the part's length and its width."""
    residual: Float[Numbers, "view residual 2 part landmark"]
    """A Cholesky factor of the Procrustes residuals' covariance, strip by strip (eq. 6).

    All viewpoints share it.
    """
    points: Float[Numbers, "view 3 2 point"]
    """As `outline`, for keypoints, heels and toes."""
    depth_rank: Int[Numbers, "view part"]
    """0 for the part nearest the camera."""
    handedness: Float[Numbers, "view part"]

    @property
    def viewpoints(self) -> int:
        return len(self.angle)

    def at(self, viewpoint: Numbers | int) -> "ShapeParameters":
        """One viewpoint's numbers, without the first axis."""
        own = jax.tree.map(lambda table: jnp.asarray(table)[viewpoint], self)
        return own._replace(residual=self.residual[0])  # or every particle would copy it


def add_mirrored(basic: dict[str, np.ndarray]) -> ShapeParameters:
    """All viewpoints, from the basic models that run from 0 to 180 degrees."""
    flip = np.array([1, -1], np.float32)
    inner = {name: table[-2:0:-1] for name, table in basic.items()}
    mirrored = {
        name: inner[name][:, MIRRORED_PARTS] for name in ("angle", "length", "width", "offset", "shift")
    }
    mirrored["depth_rank"] = inner["depth_rank"][:, MIRRORED_PARTS]
    mirrored["points"] = inner["points"][..., MIRRORED_POINTS] * flip[:, None]
    mirrored["outline"] = inner["outline"][..., MIRRORED_PARTS, ::-1] * flip[:, None, None]
    mirrored["residual"] = inner["residual"]  # its own mirror image; flipped, a turn would flip the outline
    tables = {name: np.concatenate([basic[name], mirrored[name]]) for name in basic}
    return ShapeParameters(**tables, handedness=handedness(len(tables["angle"])))


def save_parameters(path: Path, parameters: ShapeParameters) -> None:
    """Stores the basic models only."""
    basic = slice(parameters.viewpoints // 2 + 1)
    save_arrays(
        path, {name: table[basic] for name, table in parameters._asdict().items() if name != "handedness"}
    )


def load_parameters(path: Path) -> ShapeParameters:
    return add_mirrored(load_arrays(path))


@cache
def shipped_parameters() -> ShapeParameters:
    return load_parameters(SHIPPED)

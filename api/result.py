"""What the results of `fit` and `track` have in common."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from jaxtyping import Float


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A view of an ArviZ tree, which holds all that there is to it. A track's arrays start with time."""

    datatree: xr.DataTree

    @property
    def model(self) -> str:
        """Either "whole" for the whole body in the image plane, or "upper" for head, torso and arms in 3D."""
        return "whole" if self.datatree.attrs["model"] == "shape" else "upper"

    @property
    def viewpoint(self) -> Float[np.ndarray, "*time view"]:
        """A whole body's probabilities of 0, 45, ... 315 degrees: 0 faces the camera, and 90 image-right."""
        return self._estimate("viewpoint")

    @property
    def feet(self) -> Float[np.ndarray, "*time 4 2"]:
        """A whole body's left and right heel, then left and right toe, in the best mode."""
        return self._estimate("feet")

    @property
    def contours(self) -> Float[np.ndarray, "*time part landmark 2"]:
        """The mean outline of each of a whole body's parts, in the best mode."""
        return self._estimate("contours")

    @property
    def others(self) -> Float[np.ndarray, "person 4"]:
        """x, y, width and height of the other people first seen. Pass one as `box=` to take that person."""
        return self._estimate("others")

    @property
    def in_frame(self) -> Float[np.ndarray, "*time 17"]:
        """The probability that each keypoint lies within the picture."""
        return self._estimate("in_frame")

    @property
    def visible(self) -> Float[np.ndarray, "*time 17"]:
        """The probability that it does and that nothing hides it."""
        return self._estimate("visible")

    @property
    def converged(self) -> bool:
        """Whether the independent runs agree, wherever somebody was found."""
        return bool(np.all(self._estimate("converged")[self._estimate("found")]))

    @property
    def angles(self) -> xr.Dataset:
        """Joint angles in degrees, per draw: see `bodyprior.joint_angles`."""
        from bodyprior.angles import joint_angles

        return joint_angles(self)

    def draws(self, name: str) -> np.ndarray:
        """One variable of the posterior, with the chains end to end along the first axis."""
        return np.concatenate(self.datatree["posterior"].dataset[name].values)

    def _repr_html_(self) -> str:
        from bodyprior.report import notebook_html

        return notebook_html(self)

    def _estimate(self, name: str) -> np.ndarray:
        if name not in self.datatree["estimate"].dataset:
            raise AttributeError(f"a result for the {self.model} body has no {name}")
        return self.datatree["estimate"].dataset[name].values

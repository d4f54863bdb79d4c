"""The skin potential φˢ: skin and other pixels in the visible regions of the head and arms."""

from typing import NamedTuple

import cv2
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, UInt8

from bodyprior.cues.maps import look_up
from bodyprior.cues.sight import SIDE_OWNERS, Sight
from bodyprior.cues.tables import Readings, Table, total_log_ratio
from bodyprior.models.shape.topology import PART_NAMES

BLUR = 1.5
MIDDLING_MARKS = 0.02
_HEAD = np.array(PART_NAMES) == "head"
_BARE = np.array([name.endswith(("head", "arm", "hand")) for name in PART_NAMES])


class Skin(NamedTuple):
    """Each place on the head has its own table per viewpoint, which is what tells a face from hair.

    Brown and fair hair pass for skin, so the head is read a second time, for small dark marks on
    skin: eyes, brows and a mouth.
    """

    maps: Float[np.ndarray, "side side 2"]
    table: Table

    @classmethod
    def prepare(
        cls, crop: UInt8[np.ndarray, "side side 3"], probability: Float[np.ndarray, "side side"], table: Table
    ) -> "Skin":
        lightness = np.log(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) + np.float32(16))
        dark = cv2.morphologyEx(cv2.GaussianBlur(lightness, (0, 0), 0.6), cv2.MORPH_BLACKHAT, np.ones((5, 3)))
        share = cv2.GaussianBlur(probability, (0, 0), BLUR)
        marks = cv2.GaussianBlur(dark * share, (0, 0), BLUR)
        maps = np.dstack([2 * np.sqrt(share) - 1, (marks - MIDDLING_MARKS) / (marks + MIDDLING_MARKS)])
        return cls(maps.astype(np.float32), table)

    def read(self, sight: Sight) -> Readings:
        values, _ = look_up(self.maps, *sight.interior)
        counted = sight.interior_seen & np.stack([_BARE, _HEAD])[:, SIDE_OWNERS]
        return Readings(values.T.ravel(), counted.ravel(), jnp.tile(sight.exposed, 2))

    def score(self, sight: Sight) -> Float[Array, ""]:
        return total_log_ratio(self.table, sight, self.read(sight))

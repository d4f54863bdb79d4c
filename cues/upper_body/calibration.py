"""How far to trust each set of the tracker's cues. `experiments.upper_body.train_calibration` learns it."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bodyprior.models.upper_body.cue_errors import ERRING, Spreads

CALIBRATION_FILE = Path(__file__).with_name("calibration.json")
ONE_HEAD_RADIUS = np.outer([1, 0], np.ones(len(ERRING))).astype("f4")
"""The vagueness of a cue that has no idea of its error."""


class Calibration(NamedTuple):
    powers: dict[str, float]
    """Of the cues' likelihood ratios, by name. One that is left out counts once."""
    errors: dict[str, float]
    """The spreads of the errors that persist, by joint, as shares of the cue's own idea of its error."""

    def spreads(self, vagueness: Spreads) -> Spreads:
        return vagueness * np.array([self.errors.get(name.rpartition("_")[2], 0) for name in ERRING], "f4")


UNCALIBRATED = Calibration({}, {})


@cache
def shipped_calibrations() -> dict[str, Calibration]:
    """For "learned", "paper" and "keypoints", and for either of the first two with "+keypoints"."""
    return {name: Calibration(**each) for name, each in json.loads(CALIBRATION_FILE.read_text()).items()}

"""Reading the exact contours that `experiments.rendering` writes."""

from pathlib import Path

import numpy as np

from bodyprior.models.shape.estimation import Contours


def read_contours(path: Path) -> Contours:
    with np.load(path) as file:
        start, end = file["bones"].transpose(2, 0, 3, 1)
        down, up = file["landmarks"].transpose(3, 0, 4, 1, 2)
        points = np.concatenate([file["keypoints"], file["feet"]], axis=1).transpose(0, 2, 1)
        outline = np.concatenate([down, up[..., ::-1]], axis=-1)
        return Contours(
            file["azimuth"],
            file["size"],
            start,
            end,
            outline,
            points,
            file["depth"],
            np.ones(len(start)),
            np.ones(len(start), bool),
        )

"""The tracking paper's cues together: one frame's evidence, and each cue's log-likelihood ratio."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from jaxtyping import Float

from bodyprior.cues.skin_colour import SkinColour
from bodyprior.cues.upper_body import bare_skin, edge_direction, face
from bodyprior.cues.upper_body.face_detector import Face, Image, Square
from bodyprior.cues.upper_body.learned_ratio import Network
from bodyprior.cues.upper_body.skin_blobs import Blobs, clothes_map, find_blobs, pixel_features, skin_map
from bodyprior.cues.upper_body.window import Window, cut_window
from bodyprior.models.stored import load_arrays
from bodyprior.models.upper_body.body import Body
from bodyprior.models.upper_body.support import Visible, visible_shares

PARAMETER_FILE = Path(__file__).with_name("paper.npz")
Ratios = dict[str, dict[str, Network]]
"""The learned ratios, by cue and then by part."""


class CueParameters(NamedTuple):
    face_weights: Float[np.ndarray, " feature"]
    radius_per_half_face: float
    skin_pixels: Network
    ratios: Ratios


class Sighting(NamedTuple):
    """The person in one frame, as far as their face tells."""

    square: Square
    skin: SkinColour
    faces: list[Face]
    """Empty if the detector missed."""
    sudden: bool
    """Whether this may be another shot or another person than in the last frame."""


class Evidence(NamedTuple):
    faces: face.Faces
    blobs: Blobs
    window: Window
    skin: bare_skin.SkinMaps
    edges: Float[np.ndarray, "3 size size"]


@cache
def shipped_parameters() -> CueParameters:
    arrays = load_arrays(PARAMETER_FILE)

    def network(name: str) -> Network:
        return Network(*(arrays[f"{name}.{field}"] for field in Network._fields))

    ratios: Ratios = {}
    for _, cue, part, _ in (name.split(".") for name in arrays if name.startswith("ratios.")):
        ratios.setdefault(cue, {})[part] = network(f"ratios.{cue}.{part}")
    return CueParameters(
        arrays["face_weights"],
        float(arrays["radius_per_half_face"]),
        network("skin_pixels"),
        jax.device_put(ratios),
    )


def gather_evidence(image: Image, sighting: Sighting, parameters: CueParameters) -> Evidence:
    window, pixels, inside = cut_window(image, sighting.square)
    colours = pixel_features(pixels, inside, sighting.skin)
    skin_maps = bare_skin.skin_maps(skin_map(colours, parameters.skin_pixels), clothes_map(colours), inside)
    return Evidence(
        faces=face.mixture(sighting.faces, parameters.radius_per_half_face),
        blobs=find_blobs(np.maximum(skin_maps.arms, 0), window),
        window=window,
        skin=skin_maps,
        edges=edge_direction.edge_maps(pixels, inside),
    )


def features(evidence: Evidence, body: Body, visible: Visible) -> dict[str, dict[str, Array]]:
    """What each of the learned ratios reads, as (feature, side, particle)."""
    return {
        "skin": bare_skin.features(evidence.window, evidence.skin, body, visible),
        "edges": edge_direction.features(evidence.window, evidence.edges, body, visible),
    }


@jax.jit
def log_ratios(evidence: Evidence, ratios: Ratios, body: Body) -> dict[str, Float[Array, " particle"]]:
    learned: dict = {
        cue: sum(ratios[cue][part](values).sum(axis=0) for part, values in parts.items())
        for cue, parts in features(evidence, body, visible_shares(body)).items()
    }
    return {"face": face.log_ratio(evidence.faces, body.trunk), **learned}

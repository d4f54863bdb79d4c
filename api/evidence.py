"""From what the user gave to the cues and the guide that the grower needs."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from bodyprior.cues import keypoints
from bodyprior.cues.canvas import Canvas
from bodyprior.cues.edges import Edges
from bodyprior.cues.extra import ExtraCue, ExtraCues, WholeBody
from bodyprior.cues.joint_maps import Facing, JointMaps, candidates, vagueness
from bodyprior.cues.outline import Outline
from bodyprior.cues.points import DetectedPoints
from bodyprior.cues.regions import Regions
from bodyprior.cues.sight import Cue, Steady, Tempered
from bodyprior.cues.silhouette import Silhouette
from bodyprior.cues.skin import Skin
from bodyprior.cues.skin_detector import skin_probability
from bodyprior.cues.tables import shipped_tables
from bodyprior.errors import InputError
from bodyprior.inference.grower import extremities, guesses
from bodyprior.inference.grower.guide import Guide
from bodyprior.locating import Inputs, Person, foreground_on
from bodyprior.models.shape.topology import POINTS

APPEARANCE_CUES = ("edges", "skin", "regions")
PAPER_CUES = ("silhouette", *APPEARANCE_CUES)
LEARNED_CUES = ("joints", "facing", "outline")
CUES = (*PAPER_CUES, *LEARNED_CUES, "keypoints")
SURE = 0.25
"""The probability near a peak above which it helps to place the body."""
ANKLES = [POINTS.index("left_ankle"), POINTS.index("right_ankle")]
Weights = Mapping[str, float]


class Evidence(NamedTuple):
    canvas: Canvas
    cues: dict[str, Cue]
    guide: Guide | None


@cache
def shipped_weights() -> dict[str, dict[str, float]]:
    return json.loads(files("bodyprior.cues").joinpath("weights.json").read_text())


def kind_of(names: Sequence[str]) -> str:
    """Which weights these cues get. The network and a detector err alike, so together each counts less."""
    return (
        "paper" if not set(names) & set(LEARNED_CUES) else "combined" if "keypoints" in names else "learned"
    )


def gather(
    inputs: Inputs,
    person: Person,
    names: Sequence[str],
    weights: Weights | None = None,
    hints: Sequence[np.ndarray] = (),
    extra: ExtraCues | None = None,
) -> Evidence:
    """The named cues for this person. `hints` are more candidates for the points, to aim proposals at."""
    weights = {**shipped_weights()[kind_of(names)], **(weights or {})}
    canvas = Canvas.around(person.box, inputs.size)
    aims = [candidates(person.look)] if person.look else []
    if aims and not (aims[0][ANKLES, 0, 2] > SURE).any():
        canvas = canvas.cut_at(person.box[1] + person.box[3])  # the legs may be behind a desk
    foreground = foreground_on(canvas, inputs, person.look)
    scorers = appearance(canvas, inputs.image, foreground, names, shipped_tables())
    if "keypoints" in names:
        assert inputs.detections is not None
        scorers["keypoints"] = DetectedPoints(inputs.detections)
        aims.append(keypoints.as_candidates(inputs.detections))
    if person.look:
        learned = {
            "joints": JointMaps.prepare(person.look),
            "facing": Facing.prepare(person.look),
        }
        scorers |= {name: scorer for name, scorer in learned.items() if name in names}
    cues: dict[str, Cue] = {
        name: (Tempered if name in APPEARANCE_CUES else Steady)(scorer, np.asarray(weights[name], np.float32))
        for name, scorer in scorers.items()
    }
    if "outline" in names:
        assert foreground is not None
        outline = Outline.prepare(foreground, canvas)
        if person.look and inputs.mask is None:
            guessed = (aims[0][:, 0, :2] - canvas.origin) * canvas.zoom
            outline = outline.guessed_at(guessed.T, vagueness(person.look))
        cues["outline"] = Tempered(outline, np.asarray(weights["outline"], np.float32))
    if "silhouette" in names:
        assert foreground is not None
        rates = shipped_tables()["silhouette"]
        cues["silhouette"] = Silhouette.prepare(
            foreground, canvas, rates, np.asarray(weights["silhouette"], np.float32)
        )
    for name, pair in (extra or {}).items():
        if name in CUES:
            raise InputError(f"there is a cue called {name!r} already: give yours another name")
        cues[name] = Tempered(WholeBody(ExtraCue(*pair).of(inputs.image)), np.float32(1))
    return Evidence(canvas, cues, _guide([*aims, *hints], person, canvas, foreground) if names else None)


def appearance(
    canvas: Canvas,
    image: np.ndarray,
    foreground: Float[np.ndarray, "side side"] | None,
    names: Sequence[str],
    tables: Mapping[str, np.ndarray],
) -> dict[str, Any]:
    """The cues that read the picture itself."""
    crop = canvas.crop(image)
    person = canvas.shown().astype(np.float32) if foreground is None else foreground
    makers = {
        "edges": lambda table: Edges.prepare(crop, table),
        "skin": lambda table: Skin.prepare(crop, skin_probability(crop, person), table),
        "regions": lambda table: Regions.prepare(crop, person, table),
    }
    return {name: make(tables[name]) for name, make in makers.items() if name in names}


def _guide(aims: list[np.ndarray], person: Person, canvas: Canvas, foreground: np.ndarray | None) -> Guide:
    every = np.concatenate([*aims, np.zeros((len(POINTS), 1, 3))], axis=1)
    best = every[np.arange(len(every)), every[..., 2].argmax(axis=1)]
    sure = best[:, 2] > SURE
    if sure[guesses.SHOULDERS + guesses.HIPS].any() or (sure.any() and foreground is None):
        guide = guesses.from_points(np.c_[best[:, :2], sure], max(person.box[2:]))
    elif foreground is None:
        guide = guesses.from_box(person.box)
    else:
        guide = guesses.from_silhouette(foreground, canvas, person.box)
        every = np.concatenate([every, extremities.candidates(foreground, canvas, guide)], axis=1)
    return guesses.aimed_at(guide, every)

"""What each part of `fit` is worth: the change when it is left out, with a 90% interval over images.

`paper` takes away the shape paper's cues, annealing, moves, occlusion correction and γ in turn. `learned`
takes away the network's cues, and adds the paper's. Every variant of an image has the same seed.
A cue that is taken away has weight 0, but still aims the proposals.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jax import Array

from bodyprior.analysis import draw_prior
from bodyprior.cues.sight import BESIDE, Sight, per_side
from bodyprior.evidence import APPEARANCE_CUES, LEARNED_CUES, PAPER_CUES
from bodyprior.inference.grower.schedule import Move, Schedule, Stage
from bodyprior.inference.grower.target import Scene
from bodyprior.models.shape.parameters import ShapeParameters, shipped_parameters
from bodyprior.models.shape.topology import PARTS
from experiments.arguments import add_output_options, parser_with_data
from experiments.scoring import measure, paired_change
from experiments.shape.scenes import as_prediction, diagnostics, fit_scene, prepare, scored_examples, weighted

USUAL = Schedule(budget=1)
SHOWN = ("energy", "pck", "iou", "view45", "r_hat")


class Variant(NamedTuple):
    names: tuple[str, ...]
    edit: Callable[[Scene], Scene] = lambda scene: scene
    schedule: Schedule = USUAL


class Unannealed(Schedule):
    def growth(self, pointed: bool) -> list[Stage]:
        return [stage._replace(sharpness=np.ones((), "f4")) for stage in super().growth(pointed)]


class Unmoved(Schedule):
    def _sweeps(self, cycles: float) -> np.ndarray:
        return np.zeros((), np.int32)


class Walking(Schedule):
    """The paper's own move in place of all of ours."""

    def posterior(self, pointed: bool) -> Stage:
        stage = super().posterior(pointed)
        return stage._replace(cycle=np.full_like(stage.cycle, Move.WALK))


class Transparent(Sight):
    def sees(self, points: Array) -> Array:
        return per_side(self.grown) & self.canvas.shows(points, margin=BESIDE + 1)


class Unoccluded(NamedTuple):
    """Scores every part as if nothing lay in front of it, so ψ of eq. 9 is 1."""

    evidence: Any

    def score(self, sight: Sight) -> Array:
        return self.evidence.score(Transparent(sight.body, sight.grown, sight.canvas, sight.viewpoints))


def unoccluded(scene: Scene) -> Scene:
    cues = {
        name: scene.cues[name]._replace(evidence=Unoccluded(scene.cues[name].evidence))
        for name in APPEARANCE_CUES
    }
    return scene._replace(cues={**scene.cues, **cues})


def without_gamma() -> ShapeParameters:
    """Widths and offsets keep their marginal means and spreads, and no longer follow the parent's width."""
    shipped, draws = shipped_parameters(), draw_prior(draws=8000).isel(chain=0)
    width, offset = np.array(shipped.width), np.array(shipped.offset)
    for view, own in draws.groupby("viewpoint"):
        for index, part in enumerate(PARTS[1:], 1):
            gamma = np.log(own[f"{part.parent}_width"].values)
            for table in (width[view, index, :, 1:], offset[view, index]):
                spread, intercept, slope = table.T
                table[:] = np.c_[
                    np.hypot(spread, slope * gamma.std()), intercept + slope * gamma.mean(), 0 * slope
                ]
    return shipped._replace(width=width, offset=offset)


def variants(kind: str) -> dict[str, Variant]:
    """The first is the one that the others are compared with."""
    names = {"paper": PAPER_CUES, "learned": LEARNED_CUES}[kind]
    found = {"all": Variant(names)}
    found |= {f"no {name}": Variant(names, partial(weighted, weights={name: 0})) for name in names}
    if kind == "learned":
        return found | {"with the paper's": Variant((*names, *APPEARANCE_CUES))}
    independent = without_gamma()
    return found | {
        "no annealing": Variant(names, schedule=Unannealed(*USUAL)),
        "no moves": Variant(names, schedule=Unmoved(*USUAL)),
        "random walk only": Variant(names, schedule=Walking(*USUAL)),
        "no γ": Variant(names, lambda scene: scene._replace(parameters=independent)),
        "no occlusion": Variant(names, unoccluded),
    }


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(parser_with_data(__doc__))
    parser.add_argument("cues", choices=("paper", "learned"))
    parser.add_argument("split", help="within the data folder, or an absolute path")
    parser.add_argument("--most", type=int, default=24)
    given = parser.parse_args(arguments)
    examples = scored_examples(
        given.data / given.split, given.cues == "paper", 2 if given.tiny else given.most
    )
    chosen, rows = list(variants(given.cues).items()), {}
    scenes: dict[tuple, Scene | None] = {}
    for label, variant in chosen[:-1] if given.tiny else chosen:  # the last compiles a sampler of its own
        rows[label] = []
        for example in examples:
            if (key := (example, variant.names)) not in scenes:
                scenes[key] = prepare(example, list(variant.names))
            if scene := scenes[key]:
                result = fit_scene(variant.edit(scene), example.id, variant.schedule)
                rows[label].append(measure(example, as_prediction(result)) | diagnostics(result))
    table = pd.DataFrame(
        {
            name: {label: paired_change(own, rows["all"], name) for label, own in rows.items()}
            for name in SHOWN
            if name in rows["all"][0]
        }
    )
    print(f"{len(rows['all'])} images", table.to_string(), sep="\n")
    given.out.mkdir(parents=True, exist_ok=True)
    table.to_csv(given.out / f"{given.cues}.csv")


if __name__ == "__main__":
    main()

"""`energy` against time, for our sampler and the general ones on the same posterior.

Times are the processor's, per image, without the network, the cues' preparation or compiling.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bodyprior.evidence import LEARNED_CUES
from bodyprior.inference.grower.sampler import grow_chains
from bodyprior.inference.grower.schedule import Schedule
from bodyprior.inference.grower.target import Scene
from bodyprior.inference.smc import CHAINS
from bodyprior.models.shape.model import shape_model
from experiments.arguments import add_output_options, parser_with_data
from experiments.labelled import Example
from experiments.scoring import Prediction, measure, paired_change
from experiments.shape.scenes import PARTICLES, prepare, scored_examples
from experiments.speed import general


class Settings(NamedTuple):
    schedules: dict[str, Schedule]
    tempered: list[tuple[int, int]]
    """BlackJAX's batches of particles, and leapfrog steps."""
    iterations: list[int]


_EFFORTS = {f"effort {effort}, budget 1": Schedule(effort, 1) for effort in (0.1, 0.3, 1)}
FULL = Settings(_EFFORTS | {"default": Schedule()}, [(1, 3), (1, 12), (1, 48), (4, 12)], [40, 200])
TINY = Settings({"default": Schedule()}, [(1, 1)], [4])
CUES = {"learned": list(LEARNED_CUES), "keypoints": ["keypoints"]}
DEFAULT = "bodyprior", "default"
CLOSE = 1.03
"""An energy within this factor of the default's has reached it."""
Point = tuple[str, str, float, np.ndarray]
"""The sampler, its setting, seconds, and draws of the keypoints."""


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    made = jax.device_get(work())
    return time.process_time() - start, made


def points(scene: Scene, seed: int, settings: Settings) -> Iterator[Point]:
    for label, schedule in settings.schedules.items():
        seconds, runs = timed(partial(grow_chains, seed, CHAINS, scene, schedule, shape_model, PARTICLES))
        yield "bodyprior", label, seconds, np.concatenate(runs.bodies.deterministic["keypoints"])
    key, *others = jax.random.split(jax.random.key(seed), 5)
    starts = np.concatenate([general.propose(own, scene) for own in others]).reshape(4, general.PARTICLES, -1)
    for batches, steps in settings.tempered:
        work = partial(general.tempered_smc, key, scene, np.concatenate(starts[:batches]), steps)
        yield "BlackJAX", f"{batches * general.PARTICLES} particles, {steps} steps", *timed(work)
    for count in settings.iterations if "keypoints" in scene.cues else ():
        seconds, (draws, gradients) = timed(partial(general.nuts, key, scene, starts[0], count))
        # Its runs wait for each other here, which they need not. It gives no evidence, so it borrows ours.
        busy, random = gradients.mean(axis=0).sum() / gradients.max(axis=0).sum(), np.random.default_rng(seed)
        chosen = draws[
            random.choice(runs.bodies.viewpoint.ravel(), 256), random.integers(count // 2, count, 256)
        ]
        yield "NUTS", f"{count} iterations", seconds * busy, chosen


def compare(examples: list[Example], names: list[str], settings: Settings, axes: Axes) -> None:
    scenes = [(example, scene) for example in examples if (scene := prepare(example, names))]
    shapes = [(batches, 1) for batches in dict(settings.tempered)]
    list(
        points(
            scenes[0][1], 0, settings._replace(schedules={"to compile": Schedule(0.1, 1)}, tempered=shapes)
        )
    )
    rows = defaultdict(list)
    for example, scene in scenes:
        for sampler, setting, seconds, draws in points(scene, example.id, settings):
            terms = measure(example, Prediction(draws.mean(axis=0), draws))
            rows[sampler, setting].append({"seconds": seconds, "energy": np.mean(terms["energy"])})
    table = pd.DataFrame({label: pd.DataFrame(own).mean() for label, own in rows.items()}).T
    table["change"] = [paired_change(own, rows[DEFAULT], "energy") for own in rows.values()]
    goal = CLOSE * table["energy"][DEFAULT]
    table["reached"] = table["energy"] <= goal
    print(f"{', '.join(names)}: {len(scenes)} images", table.round(4).to_string(), sep="\n", flush=True)
    for sampler, own in table.sort_values("seconds").groupby(level=0):
        axes.plot(own["seconds"], own["energy"], "o-", label=sampler)
    axes.axhline(goal, color="grey", lw=0.8, ls="--")
    axes.set(xscale="log", xlabel="processor seconds per image", ylabel="energy", title=", ".join(names))
    axes.legend(frameon=False)


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(parser_with_data(__doc__))
    parser.add_argument("splits", nargs="+", help="within the data folder, or absolute paths")
    parser.add_argument("--cues", nargs="+", choices=list(CUES), default=list(CUES))
    parser.add_argument("--most", type=int, default=3, help="images from each split")
    given = parser.parse_args(arguments)
    most = 1 if given.tiny else given.most
    examples = [own for split in given.splits for own in scored_examples(given.data / split, False, most)]
    figure = Figure(figsize=(4.5 * len(given.cues), 3.6), layout="constrained")
    for cues, axes in zip(given.cues, figure.subplots(1, len(given.cues), squeeze=False)[0], strict=True):
        longer = {"effort 20": Schedule(20, 1)} if cues == "learned" else {}
        settings = TINY if given.tiny else FULL._replace(schedules=longer | FULL.schedules)
        compare(examples, CUES[cues], settings, axes)
    given.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(given.out / "energy-against-time.png")


if __name__ == "__main__":
    main()

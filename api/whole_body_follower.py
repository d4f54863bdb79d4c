"""The `Follower` of a whole body: the grower on each frame, linked over time and then smoothed."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from bodyprior import body_estimates
from bodyprior.cues.extra import ExtraCues
from bodyprior.evidence import gather
from bodyprior.following import Row, Shown
from bodyprior.growing import Grow
from bodyprior.inference.diffusion import Transition, over
from bodyprior.inference.filter import Cloud
from bodyprior.inference.grower.agreement import ANGLES
from bodyprior.inference.grower.kernel import Bodies
from bodyprior.inference.grower.link import Link, body_diffusion, linked
from bodyprior.inference.grower.sampler import Growth
from bodyprior.inference.grower.schedule import Move, Schedule
from bodyprior.inference.grower.summary import body_modes
from bodyprior.inference.grower.target import ShapeModel
from bodyprior.inference.smc import CHAINS
from bodyprior.inference.smoother import Smoother, draw_from
from bodyprior.models.priors import Priors
from bodyprior.models.shape.geometry import POSE_SIZE, ROOT_SITES, Pose, place_bones
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.models.shape.topology import PART_NAMES
from bodyprior.options import per_chain
from bodyprior.posterior import Groups
from bodyprior.saved_state import Arrays, pack, unpack
from bodyprior.threads import one_blas_thread
from bodyprior.track_options import MOST_SAMPLES, Settings
from bodyprior.whole_body_watcher import Sighted, Watcher

_SITES = ("viewpoint", *ROOT_SITES, *ANGLES, *(f"{part}_length" for part in PART_NAMES))
_STORED = (*_SITES, "keypoints", "feet")
_STATISTICS = ("log_evidence", "effective_size", "acceptance_rate", "surviving_ancestors")
_WEIGHTS = {"outline": 0.12}
"""A mask errs in the same way frame after frame, so it counts for less than in a still."""
_KEPT = 2
_WINDOW, _LAG = 45, 15
_LEAST_SECONDS = 1 / 30
"""Cues err alike from frame to frame, so a faster camera's frames are tied no more closely than this."""
_SUDDEN = 0.5  # the chance of a cut, where the picture suggests one


class _Filtered(NamedTuple):
    number: int
    bodies: dict[str, np.ndarray]
    converged: bool
    r_hat: float
    statistics: np.ndarray


class _Past(NamedTuple):
    time: float
    size: float
    scores: np.ndarray
    points: np.ndarray


class WholeBodyFollower:
    model = "shape"

    def __init__(
        self,
        size: tuple[int, int],
        watcher: Watcher,
        priors: Priors | None,
        parameters: ShapeParameters,
        program: ShapeModel,
        settings: Settings,
        extra_cues: ExtraCues | None = None,
    ) -> None:
        self.extra_cues = extra_cues
        self.labels: Mapping[str, Any] = body_estimates.labels(parameters.viewpoints)
        self.size, self.parameters, self.settings = size, parameters, settings
        self.image_size = np.asarray(size, np.float32)
        self.grow_key, self.draw_key = jax.random.split(jax.random.key(settings.seed))
        self.draws, self.particles = (
            settings.draws // CHAINS,
            per_chain(settings.samples, "samples", 32, MOST_SAMPLES),
        )
        self.grow = Grow(program, priors, parameters, size, self.particles)
        # The rest changes from frame to frame.
        self.watcher, self.smoother = watcher, Smoother(self.draw_key, self.draws, _WINDOW, _LAG)
        self.waiting: list[_Filtered] = []
        self.past: _Past | None = None

    def state(self) -> Arrays:
        return pack([self.watcher.state, self.smoother, self.waiting, self.past])

    def restore(self, state: Arrays) -> None:
        self.watcher.state, self.smoother, self.waiting, self.past = unpack(state)

    def blank(self) -> Groups:
        shapes = {name: (CHAINS, self.draws, *body_estimates.SHAPES.get(name, ())) for name in _STORED}
        draws = {name: np.full(shape, np.nan) for name, shape in shapes.items()}
        estimate = body_estimates.nobody(self.parameters.viewpoints)
        return _groups(draws, estimate, np.nan, np.full((len(_STATISTICS), CHAINS), np.nan))

    def overall(self) -> Groups:
        others = np.reshape(self.watcher.others, (-1, 4))
        return {
            "estimate": {
                "others": (["person", "box"], others),
                "image_size": (["space"], np.array(self.size)),
            }
        }

    def add(self, frame: Shown) -> Iterator[Row]:
        with one_blas_thread():
            sighted = self.watcher.see(frame)
        if sighted is None:
            return
        transition = self._transition(frame.time, sighted.sudden)
        runs = self._grow(frame, sighted, transition)
        variables = runs.bodies.variables()
        bodies = {name: np.array(variables[name]) for name in (*_STORED, "contours")}
        scores = np.asarray(_linked(self.parameters, runs.bodies, self.image_size))
        points = np.median(np.concatenate([bodies["keypoints"], bodies["feet"]], axis=2), axis=(0, 1))
        self.past = _Past(frame.time, float(np.median(bodies["size"])), scores, points)
        agreement = runs.agreement
        self.waiting.append(
            _Filtered(frame.number, bodies, agreement.reached, agreement.r_hat.max(), _statistics(runs))
        )
        cloud, transition = _numbered(scores, transition)
        if self.settings.smooth:
            yield from map(self._row, self.smoother.add(cloud, transition))
        else:
            yield self._row(draw_from(self.draw_key, frame.number, cloud, self.draws))

    def finish(self) -> Iterator[Row]:
        return map(self._row, self.smoother.finish())

    def _transition(self, time: float, sudden: bool) -> Transition:
        past = self.past
        size, seconds, cut = (
            (past.size, max(time - past.time, _LEAST_SECONDS), _SUDDEN * sudden) if past else (1.0, 1.0, 1.0)
        )
        return jax.device_get(
            over(body_diffusion(size, self.image_size), np.float32(seconds), np.float32(cut))
        )

    def _grow(self, frame: Shown, sighted: Sighted, transition: Transition) -> Growth:
        shape = CHAINS, transition.blocks.shape[1], _KEPT * self.particles
        ancestors = self.past.scores if self.past else np.zeros(shape, np.float32)
        links = [Link(own, transition, self.image_size) for own in ancestors]
        hints = [np.insert(self.past.points, 2, 0.5, axis=1)[:, None]] if self.past and links[0].holds else []
        with one_blas_thread():
            evidence = gather(
                sighted.inputs, sighted.person, self.watcher.names, _WEIGHTS, hints, self.extra_cues
            )
        # A frame with no past needs a still's effort. So does one with no cue on joints, or limbs get lost.
        quick = bool(hints) and bool({"joints", "keypoints"} & set(self.watcher.names))
        schedule = Schedule(
            self.settings.effort * (0.45 if quick else 1), budget=1 if hints else 2, kept=_KEPT
        )
        return self.grow(jax.random.fold_in(self.grow_key, frame.number), evidence, schedule, links)

    def _row(self, scores: Any) -> Row:
        frame, chosen = self.waiting.pop(0), np.asarray(scores)[:, -1].astype(int)
        bodies = {name: values[np.arange(CHAINS)[:, None], chosen] for name, values in frame.bodies.items()}
        modes = body_modes(bodies, self.parameters.viewpoints)
        estimate = body_estimates.somebody(bodies, modes, frame.converged, self.size, self.parameters)
        draws = {name: bodies[name] for name in _STORED}
        return Row(frame.number, _groups(draws, estimate, frame.r_hat, frame.statistics))


@jax.jit
def _linked(parameters: ShapeParameters, bodies: Bodies, size: np.ndarray) -> jax.Array:
    def one(body: Bodies) -> jax.Array:
        pose = Pose.from_vector(body.values[:POSE_SIZE])
        bones, points = (
            place_bones(parameters.handedness[body.viewpoint], pose),
            body.deterministic["keypoints"].T,
        )
        return linked(bones, points, pose.size, body.viewpoint / parameters.viewpoints, size)

    return jax.vmap(jax.vmap(one, out_axes=1))(bodies)


def _numbered(scores: np.ndarray, transition: Transition) -> tuple[Cloud, Transition]:
    """With each particle's number as a last coordinate in no block, for the smoother to hand back."""
    numbers = np.tile(np.arange(scores.shape[-1], dtype=np.float32), (len(scores), 1, 1))
    wider = {
        name: np.insert(getattr(transition, name), scores.shape[1], value, axis=-1)
        for name, value in {"blocks": 0, "kept": 0, "noise": 1, "reach": 1}.items()
    }
    cloud = Cloud(np.concatenate([scores, numbers], axis=1), np.zeros_like(numbers[:, 0]))  # type: ignore[arg-type]
    return cloud, transition._replace(**wider)  # type: ignore[arg-type]


def _statistics(runs: Growth) -> np.ndarray:
    ancestors = [len(np.unique(own)) for own in runs.founder]
    return np.array(
        [runs.log_evidence, np.nanmin(runs.effective_size, axis=1), runs.acceptance[:, Move.GLIDE], ancestors]
    )


def _groups(draws: Mapping[str, np.ndarray], estimate: Any, r_hat: float, statistics: np.ndarray) -> Groups:
    rows = zip(_STATISTICS, statistics.astype(np.float32), strict=True)
    return {
        "posterior": body_estimates.per_draw(
            {name: values.astype(np.float32) for name, values in draws.items()}
        ),
        "estimate": estimate,
        "filter_stats": {name: (["chain"], row) for name, row in rows}
        | {"r_hat": ([], np.array(r_hat, np.float32))},
    }

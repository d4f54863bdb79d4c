"""Independent runs of the grower: grow, temper, then move on until the runs agree."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jaxtyping import Float, Int
from scipy.special import logsumexp

from bodyprior.cues.sight import Steady
from bodyprior.inference.compiling import use_jax_settings
from bodyprior.inference.grower import kernel
from bodyprior.inference.grower.agreement import Agreement
from bodyprior.inference.grower.kernel import Bodies
from bodyprior.inference.grower.link import LINK, Link
from bodyprior.inference.grower.schedule import GROWTH, MOST_TEMPERING, Schedule, Stage
from bodyprior.inference.grower.target import Scene, ShapeModel
from bodyprior.inference.sequence import Population, StageInfo

MOST_LAG = 6.0
"""In log evidence, behind the best run."""


class Growth(NamedTuple):
    """Evenly weighted draws, and each run's diagnostics. Stages that a run did not need are NaN."""

    bodies: Bodies
    agreement: Agreement
    rounds: int
    attempts: Int[np.ndarray, " run"]
    log_evidence: Float[np.ndarray, " run"]
    """Against an image of nobody. It is of first attempts, since only a low one is followed by another."""
    held_evidence: Float[np.ndarray, " run"]
    """The same over all of a run's attempts; -inf if no particle survived."""
    founder: Int[np.ndarray, "run particle"]
    sharpness: Float[np.ndarray, "run stage"]
    effective_size: Float[np.ndarray, "run stage"]
    shares: Float[np.ndarray, "run stage viewpoint"]
    acceptance: Float[np.ndarray, "run move"]
    """In the rounds on the posterior."""


class Chain:
    """One run, on one device. The loop over stages is here in Python, so that it can stop when it is done."""

    def __init__(
        self, key: Array, scene: Scene, population: Population, model: ShapeModel, device: Any
    ) -> None:
        self.key, self.scene, self.start = jax.device_put((key, scene, population), device)
        self.model, self.population, self.steps = model, self.start, 0
        self.history: list[tuple[Stage, StageInfo]] = []
        self.attempts: list[float] = []

    @property
    def held_evidence(self) -> float:
        return float(logsumexp(self.attempts) - np.log(len(self.attempts)))

    @use_jax_settings()
    def step(self, goal: Stage, least: float = 1.0) -> kernel.Step:
        current = self.history[-1][0] if self.history else goal
        way = current, goal, np.float32(least)
        step = kernel.step(self.key, self.steps, self.scene, self.population, way, model=self.model)
        self.population, self.steps = step.population, self.steps + 1
        self.history.append(jax.device_get((step.stage, step.info)))
        return step

    def grow(self, growth: list[Stage], tempered: Stage, most: int) -> None:
        """Called again, it keeps one of its attempts, each with a chance in proportion to its evidence."""
        earlier = self.population, self.history
        if self.attempts:
            self.population, self.history = self.start, []
        for stage in growth[len(self.history) :]:
            self.step(stage)
        for left in range(most, 0, -1):
            if self.step(tempered, least=left**-2).arrived:
                break
        self.attempts.append(float(logsumexp(np.asarray(self.population.log_weights))))
        random = np.random.default_rng([*np.asarray(jax.random.key_data(self.key)), self.steps])
        if self.attempts[-1] < logsumexp(self.attempts) + np.log(random.random()):
            self.population, self.history = earlier

    def rest(self, stage: Stage, rounds: int) -> list[Bodies]:
        return [self.step(stage).bodies for _ in range(rounds)]


def grow_chains(
    seed: int | Array,
    chains: int,
    scene: Scene,
    schedule: Schedule,
    model: ShapeModel,
    particles: int,
    links: Sequence[Link] = (),
) -> Growth:
    """The runs share out JAX's devices, and the cores. In video, `links` ties each to its own past."""
    scene = jax.device_put(scene)  # once, rather than for each run
    scenes = [scene._replace(cues={**scene.cues, LINK: Steady(link, np.float32(1))}) for link in links]
    scenes = scenes or [scene] * chains
    pointed = scene.pointed or any(link.holds for link in links)
    devices, start = jax.local_devices(), kernel.begin(scenes[0], model=model, particles=particles)
    keys = jax.random.split(seed if isinstance(seed, Array) else jax.random.key(seed), chains)
    runs = [Chain(keys[run], scenes[run], start, model, devices[run % len(devices)]) for run in range(chains)]
    growth, tempered, posterior = (
        schedule.growth(pointed),
        schedule.tempered(pointed),
        schedule.posterior(pointed),
    )
    for run in runs[: len(devices)]:  # or each thread would compile
        run.step(growth[0])

    with ThreadPoolExecutor(min(chains, max(len(devices), os.cpu_count() or 1))) as pool:
        lagging = runs
        for _ in range(schedule.budget):
            list(pool.map(lambda run: run.grow(growth, tempered, schedule.most_tempering), lagging))
            best = max(max(run.attempts) for run in runs)
            lagging = [run for run in runs if max(run.attempts) < best - MOST_LAG]
        first, held = np.transpose([(run.attempts[0], run.held_evidence) for run in runs])
        rounds: list[list[Bodies]] = []
        while True:
            more = len(rounds) or schedule.kept
            made = pool.map(partial(Chain.rest, stage=posterior, rounds=more), runs)
            rounds += map(list, zip(*made, strict=True))
            bodies = _spread_over(rounds, schedule.kept)
            agreement = Agreement.of(bodies, scene.parameters.viewpoints)
            spent = len(rounds) >= schedule.kept * schedule.budget
            if agreement.reached or spent or np.isinf(held).any():
                break
            posterior = schedule.focused(pointed, agreement.doubt)
    founder, attempts = (
        np.array([run.population.founder for run in runs]),
        [len(run.attempts) for run in runs],
    )
    statistics = zip(*(_statistics(run, len(rounds)) for run in runs), strict=True)
    return Growth(
        bodies, agreement, len(rounds), np.array(attempts), first, held, founder, *map(np.stack, statistics)
    )


def _spread_over(rounds: list[list[Bodies]], count: int) -> Bodies:
    """`count` of the rounds, evenly spaced, with runs on the first axis and draws on the second."""
    kept = jax.device_get(rounds[len(rounds) // count - 1 :: len(rounds) // count])
    per_run = [jax.tree.map(lambda *leaves: np.concatenate(leaves), *own) for own in zip(*kept, strict=True)]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *per_run)


def _statistics(run: Chain, rounds: int) -> tuple[np.ndarray, ...]:
    growing = [(stage.sharpness, info.effective_size, info.shares) for stage, info in run.history[:-rounds]]
    columns = [np.array(column) for column in zip(*growing, strict=True)]
    unused = (0, len(GROWTH) + MOST_TEMPERING - len(growing))
    accepted, made = np.sum([info.moves for _, info in run.history[-rounds:]], axis=0)
    padded = (np.pad(own, [unused] + [(0, 0)] * (own.ndim - 1), constant_values=np.nan) for own in columns)
    return *padded, accepted / np.maximum(made, 1)

"""The tracking paper's figure 7: the tracker against CONDENSATION, on a rendered sequence with an occlusion.

CONDENSATION is made from the tracker's own model, diffusion and likelihood. It starts from the true pose, and
gets as many particles as take the tracker's processor time per frame. Errors are over frames in full view.
The tracker's diffusion lets an arm restart from the prior, and the paper's does not, so both are shown.
CONDENSATION is one run, so it has no R-hat.

python -m experiments.rendering.gestures RENDERED
python -m experiments.upper_body.condensation RENDERED/gestures/test.mp4 --cues paper
"""

import argparse
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice, product
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from jax.tree_util import Partial

from bodyprior.cues.keypoints import exact
from bodyprior.cues.network import Box
from bodyprior.cues.upper_body import detected
from bodyprior.cues.upper_body.calibration import UNCALIBRATED
from bodyprior.cues.upper_body.detected import ARMS, WRISTS
from bodyprior.files.keypoints import as_points
from bodyprior.files.video import read_frames
from bodyprior.inference import smc
from bodyprior.inference.diffusion import Scores, Transition, diffuse
from bodyprior.inference.filter import by_chain, side_by_side
from bodyprior.inference.smc import CHAINS
from bodyprior.inference.smoother import Draws, Smoother, draw_from
from bodyprior.inference.tracker.frames import BodyFrame, describe
from bodyprior.inference.tracker.sampler import Sampler, Seen, news_after
from bodyprior.observing import Observer
from bodyprior.tracked_frame import TrackedFrame
from experiments.arguments import add_output_options
from experiments.upper_body.sampling import BATCH, moved, sampler_for
from experiments.upper_body.tables import worst_r_hat

DRAWS = 50
Timed = list[tuple[float, Seen | None]]


def true_start(sampler: Sampler, image: np.ndarray, keypoints: np.ndarray) -> Scores:
    """Poses that fit the first frame's true keypoints."""
    size = image.shape[1], image.shape[0]
    points = as_points(np.c_[keypoints, np.ones(17)], size)
    seen = Observer("keypoints")(image, 0, points)
    assert seen is not None
    cues = Partial(detected.log_ratios, exact(points, size))
    observation = seen.observation._replace(cues=cues, calibration=UNCALIBRATED)
    return side_by_side(moved(sampler, observation, 0).scores)


@jax.jit
def advance(key: jax.Array, transition: Transition, batches: list[Scores]) -> list[Scores]:
    return jax.numpy.split(diffuse(key, transition, jax.numpy.hstack(batches)), len(batches), axis=1)


@jax.jit
def select(key: jax.Array, batches: list[Scores], log_weights: list[jax.Array]) -> list[Scores]:
    order_key, resample_key = jax.random.split(key)
    chosen = smc.resample(resample_key, jax.numpy.hstack(log_weights), BATCH * len(batches))
    shuffled = jax.numpy.hstack(batches)[:, jax.random.permutation(order_key, chosen)]
    return jax.numpy.split(shuffled, len(batches), axis=1)


def condensation(sampler: Sampler, batches: list[Scores], frames: Timed, seed: int) -> Iterator[Draws]:
    """Diffuse, weigh and resample. Gives some of each frame's particles."""
    last = frames[0][0]
    for index, (now, seen) in enumerate(frames):
        step_key, select_key = jax.random.split(jax.random.fold_in(jax.random.key(seed), index))
        news = news_after(now - last)
        batches, last = advance(step_key, sampler.transition(now - last, seen and seen.stir), batches), now
        if seen:
            frame = BodyFrame(sampler.model, sampler.cells, seen.observation, news)
            batches = select(select_key, batches, [frame.log_likelihood(batch) for batch in batches])
        yield by_chain(batches[0][:, : CHAINS * DRAWS], CHAINS)


def tracking(sampler: Sampler, frames: Timed, seed: int, smooth: bool) -> Iterator[Draws]:
    """What `bodyprior.track` does, on evidence made only once. Gives the frames with somebody in them."""
    state, smoother = sampler.start(4 * BATCH), Smoother(jax.random.key(seed + 1000), DRAWS)
    for index, (now, seen) in enumerate(frames):
        if seen:
            state, transition, _ = sampler.step(jax.random.key(seed), index, state, now, seen)
            yield from (
                smoother.add(state.cloud, transition)
                if smooth
                else [draw_from(smoother.key, index, state.cloud, DRAWS)]
            )
    yield from smoother.finish()


def processor_seconds(steps: Iterator[Draws]) -> float:
    start = time.process_time()
    jax.block_until_ready(list(steps))
    return time.process_time() - start


def matched_batches(sampler: Sampler, start: Scores, frames: Timed) -> int:
    """Each is run twice, to leave compilation out."""
    own = min(processor_seconds(tracking(sampler, frames, 0, True)) for _ in range(2))
    eight = min(processor_seconds(condensation(sampler, [start] * 8, frames, 0)) for _ in range(2))
    return int(np.ceil(8 * own / eight))


def errors(points: np.ndarray, truth: np.ndarray, hidden: np.ndarray) -> dict[str, float]:
    """A frame without a pose counts as the last pose given. The delay counts from the return to full view."""
    torso = np.median(np.linalg.norm(truth[:, 5] - truth[:, 12], axis=1))
    found = np.isfinite(points[:, 5, 0])
    gaps = np.linalg.norm(points[np.maximum.accumulate(found * np.arange(len(found)))] - truth, axis=2)
    back = (found & (gaps[:, ARMS].max(axis=1) < 0.2 * torso))[np.flatnonzero(hidden).max(initial=-1) + 1 :]
    return {
        "wrist error": gaps[hidden == 0][:, WRISTS].mean(),
        "delay": back.argmax() if back.any() else np.inf,
    }


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("video", type=Path)
    parser.add_argument("--cues")
    parser.add_argument("--box", type=float, nargs=4, help="around the head, for the paper's cues")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args(arguments)
    seeds, length = (1, 4) if given.tiny else (given.seeds, None)
    with np.load(given.video.with_suffix(".npz")) as labels:
        truth, hidden = labels["keypoints"][:length], labels["hidden"][:length]
    observe = Observer(given.cues, given.box and Box(*given.box))
    frames = [(now, observe(pixels, now, None)) for now, pixels in islice(read_frames(given.video), length)]
    image, found = next(read_frames(given.video)).pixels, np.array([seen is not None for _, seen in frames])
    sampler = sampler_for(image.shape[1::-1], given.cues, still=False)
    start = true_start(sampler._replace(moves=30), image, truth[0])
    batches = [start] * (2 if given.tiny else matched_batches(sampler, start, frames[:60]))
    plain = sampler._replace(diffusion=sampler.diffusion._replace(restarts_per_second=np.zeros(3, "f4")))
    trackers = {
        "tracker": partial(tracking, sampler, frames, smooth=True),
        "not smoothed": partial(tracking, sampler, frames, smooth=False),
    }
    if not given.tiny:  # it has shapes of its own
        papers = sampler._replace(carry=False, moves=0)
        trackers["the paper's algorithm 1"] = partial(tracking, papers, frames, smooth=False)
    rivals = {
        f"CONDENSATION, {len(batches) * BATCH} particles": partial(condensation, sampler, batches, frames),
        "and without restarts": partial(condensation, plain, batches, frames),
    }
    table = {}
    for (name, run), seed in product((trackers | rivals).items(), range(seeds)):
        described = [jax.device_get(describe(sampler.model, scores)) for scores in run(seed)]
        points = np.full(truth.shape, np.nan)
        points[found | (name in rivals)] = [TrackedFrame.from_draws(0, own).keypoints for own in described]
        table[name, seed] = errors(points, truth, hidden)
        if name in trackers:
            table[name, seed]["median r_hat"] = np.median(
                [worst_r_hat(own["keypoints"]) for own in described[::10]]
            )
    given.out.mkdir(parents=True, exist_ok=True)
    shown = pd.DataFrame(table).T.round(2)
    shown.to_csv(given.out / "condensation.csv")
    print(shown.to_string())


if __name__ == "__main__":
    main()

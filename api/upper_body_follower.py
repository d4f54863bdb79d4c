"""The `Follower` of an upper body in 3D."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from bodyprior.cues.extra import ExtraCues
from bodyprior.cues.network import Box
from bodyprior.cues.network.pretrained import Folder
from bodyprior.errors import InputError
from bodyprior.following import Row, Shown
from bodyprior.inference.agreement import unwrapped
from bodyprior.inference.compiling import use_jax_settings
from bodyprior.inference.diffusion import Transition
from bodyprior.inference.filter import Diagnostics
from bodyprior.inference.smc import CHAINS
from bodyprior.inference.smoother import Smoother, draw_from
from bodyprior.inference.tracker.frames import describe
from bodyprior.inference.tracker.sampler import Seen, build_sampler
from bodyprior.models.priors import Priors, as_argument
from bodyprior.models.sites import check_priors
from bodyprior.models.upper_body.body import JOINTS
from bodyprior.models.upper_body.model import upper_body
from bodyprior.observing import Observer
from bodyprior.posterior import Groups
from bodyprior.prior_errors import as_input_errors
from bodyprior.saved_state import Arrays, pack, unpack
from bodyprior.track_options import Settings
from bodyprior.tracked_frame import AXES, Draws, TrackedFrame

_AHEAD = 8  # frames


class UpperBodyFollower:
    """One thread looks at the frames in order, ahead of the sampler. How far ahead changes no result."""

    model = "upper_body"

    def __init__(
        self,
        size: tuple[int, int],
        box: Box | None,
        priors: Priors | None,
        backbone: Folder,
        settings: Settings,
        extra_cues: ExtraCues | None = None,
        program: Callable[..., Any] = upper_body,
    ) -> None:
        self.size, self.extra_cues = size, extra_cues
        self.labels: Mapping[str, Any] = {"joint": list(JOINTS), "space3d": ["x", "y", "z"]}
        self.smooth, self.draws = settings.smooth, settings.draws // CHAINS
        self.filter_key, self.draw_key = jax.random.split(jax.random.key(settings.seed))
        with as_input_errors():
            check_priors(priors or {})
            model = Partial(program, *map(np.float32, size), as_argument(priors))
            self.sampler = build_sampler(model, settings.carry, settings.moves)
        self.looker = ThreadPoolExecutor(1)
        self.ahead: deque[tuple[Shown, Future[Seen | None]]] = deque()
        # The rest changes from frame to frame.
        self.observe = Observer(settings.cues, box, backbone)
        self.filter = self.sampler.start(settings.samples)
        self.smoother = Smoother(self.draw_key, self.draws)
        self.waiting: list[tuple[int, Diagnostics]] = []
        self.ready: list[ArrayLike] = []
        self.turn = 0.0

    def state(self) -> Arrays:
        self._catch_up(0)
        return pack([self.observe, self.filter, self.smoother, self.waiting, self.ready, self.turn])

    def restore(self, state: Arrays) -> None:
        self.observe, self.filter, self.smoother, self.waiting, self.ready, self.turn = unpack(state)

    def blank(self) -> Groups:
        scores = jax.ShapeDtypeStruct((CHAINS, self.sampler.model.size, self.draws), np.float32)
        layout = describe.eval_shape(self.sampler.model, scores)
        draws = {name: np.full(leaf.shape, np.nan, np.float32) for name, leaf in layout.items()}
        return _groups(
            draws, TrackedFrame.from_draws(0, None), np.full((len(Diagnostics._fields), CHAINS), np.nan)
        )

    def overall(self) -> Groups:
        return {"estimate": {"others": (["person", "box"], np.reshape(self.observe.person.others, (-1, 4)))}}

    def add(self, frame: Shown) -> Iterator[Row]:
        frame = frame._replace(pixels=frame.pixels.copy())  # a camera may fill the same array again
        self.ahead.append((frame, self.looker.submit(self._see, frame)))
        self._catch_up(_AHEAD)
        return self._rows()

    def finish(self) -> Iterator[Row]:
        self._catch_up(0)
        self.ready += self.smoother.finish()
        return self._rows()

    @use_jax_settings()
    def filtered(self, frame: Shown) -> TrackedFrame:
        """In place of `add`: this frame given only those so far."""
        if (seen := self._see(frame)) is None:
            return TrackedFrame.from_draws(frame.time, None)
        self._step(frame, seen)
        return TrackedFrame.from_draws(
            frame.time, _fetched(describe(self.sampler.model, self._draw(frame))), self.size
        )

    @use_jax_settings()
    def _see(self, frame: Shown) -> Seen | None:
        if frame.is_corrupt:
            return None
        return self.observe(frame.pixels, frame.time, frame.points, self.extra_cues, frame.people)

    def _catch_up(self, behind: int) -> None:
        while len(self.ahead) > behind:
            frame, looking = self.ahead.popleft()
            if seen := looking.result():
                transition, diagnostics = self._step(frame, seen)
                self.waiting.append((frame.number, diagnostics))
                cloud = self.filter.cloud
                self.ready += self.smoother.add(cloud, transition) if self.smooth else [self._draw(frame)]

    def _step(self, frame: Shown, seen: Seen) -> tuple[Transition, Diagnostics]:
        first = self.filter.time is None
        self.filter.cloud.log_weights.block_until_ready()  # or the queue of frames would grow without bound
        self.filter, transition, diagnostics = self.sampler.step(
            self.filter_key, frame.number, self.filter, frame.time, seen
        )
        if first and not np.isfinite(diagnostics.log_evidence).all():
            raise InputError("the priors rule out every pose that was tried: check their factors and bounds")
        return transition, diagnostics

    def _draw(self, frame: Shown) -> jax.Array:
        return draw_from(self.draw_key, frame.number, self.filter.cloud, self.draws)

    def _rows(self) -> Iterator[Row]:
        described, self.ready = [describe(self.sampler.model, scores) for scores in self.ready], []
        return map(self._row, map(_fetched, described))

    def _row(self, draws: Draws) -> Row:
        number, diagnostics = self.waiting.pop(0)
        # Unwrapped, and then by whole turns brought near to the last frame's.
        turns = unwrapped(draws["head_turn"])
        turns -= 360 * round(float(np.nan_to_num(turns.mean() - self.turn)) / 360)
        self.turn, draws = float(turns.mean()), draws | {"head_turn": turns}
        return Row(number, _groups(draws, TrackedFrame.from_draws(0, draws, self.size), diagnostics))


def _fetched(described: Mapping[str, jax.Array]) -> Draws:
    return {name: np.asarray(values) for name, values in described.items()}


def _groups(draws: Draws, frame: TrackedFrame, diagnostics: Iterable[ArrayLike]) -> Groups:
    def axes(name: str) -> list[str]:
        return AXES.get(name, [f"{name}_axis_{axis}" for axis in range(draws[name].ndim - 2)])

    return {
        "posterior": {name: (["chain", "draw", *axes(name)], values) for name, values in draws.items()},
        "estimate": frame.estimates(),
        "filter_stats": {
            name: (["chain"], np.asarray(values, np.float32))
            for name, values in zip(Diagnostics._fields, diagnostics, strict=True)
        },
    }

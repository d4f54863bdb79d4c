"""Cheap stand-ins for a body model, for tests of what surrounds one."""

import numpy as np

from bodyprior.following import Row
from bodyprior.saved_state import pack, unpack


class Summing:
    """A follower whose draws depend on every frame so far. It skips black ones, and lags by three."""

    model = "summing"

    def __init__(self, *_):
        self.labels, self.total, self.waiting, self.shown = {}, 0.0, [], []

    def blank(self):
        return self._groups(np.nan, False)

    def add(self, frame):
        self.shown.append(frame.number)
        if frame.pixels.any():
            self.total += float(frame.pixels.mean()) + (
                0 if frame.points is None else float(frame.points[0, 0])
            )
            self.waiting.append((frame.number, self.total))
        return self._give(len(self.waiting) - 3)

    def finish(self):
        return self._give(len(self.waiting))

    def overall(self):
        return {"estimate": {"others": (["person", "box"], np.zeros((0, 4)))}}

    def state(self):
        return pack((self.total, self.waiting))

    def restore(self, state):
        self.total, self.waiting = unpack(state)

    def _give(self, count):
        given = [self.waiting.pop(0) for _ in range(count)]
        return [Row(number, self._groups(total, True)) for number, total in given]

    def _groups(self, total, found):
        draws = total + np.linspace(0, 1, 4 * 50 * 2, dtype=np.float32).reshape(4, 50, 2)
        return {
            "posterior": {"place": (["chain", "draw", "space"], draws)},
            "estimate": {"found": ([], np.array(found)), "total": ([], np.array(total))},
        }


def interrupt_after(count):
    frames = iter(range(count - 1))

    def on_frame():
        if next(frames, None) is None:
            raise KeyboardInterrupt

    return on_frame

"""Gathering a follower's rows in memory, and joining rows along time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from bodyprior.following import Follower, Row, Shown
from bodyprior.footage import Footage
from bodyprior.posterior import Variable, labelled_tree
from bodyprior.track_result import TrackResult

Values = dict[str, np.ndarray]
"""A row's arrays by "group/name"."""


class Recording:
    def __init__(self, follower: Follower, first: int, settings: Mapping[str, Any]) -> None:
        """`first` is the first frame's number in the source."""
        self.follower, self.first, self.settings = follower, first, dict(settings)
        self.blank: dict[str, Variable] = {
            f"{group}/{name}": (axes, np.asarray(values))
            for group, variables in follower.blank().items()
            for name, (axes, values) in variables.items()
        }
        self.times: list[float] = []
        self.rows: list[tuple[int, Values]] = []

    def list_pending_frames(self, footage: Footage) -> Iterator[Shown]:
        """The frames that have not been added yet."""
        return footage.frames()

    def add(self, frame: Shown) -> None:
        self.rows += map(self.values, self.follower.add(frame))
        self.times.append(frame.time)

    def finish(self, notes: Mapping[str, str]) -> TrackResult:
        """`notes` become attributes of the tree, such as why the video ended early."""
        self.rows += map(self.values, self.follower.finish())
        return TrackResult(self.joined(range(len(self.times)), self.drained(), notes))

    def drained(self) -> Iterator[tuple[int, Values]]:
        """The rows, each let go as it is given, so that they are not held twice."""
        self.rows.reverse()
        while self.rows:
            yield self.rows.pop()

    def values(self, row: Row) -> tuple[int, Values]:
        """The row's place in the track, and its arrays."""
        return row.number - self.first, {
            f"{group}/{name}": np.asarray(values)
            for group, variables in row.groups.items()
            for name, (_, values) in variables.items()
        }

    def joined(
        self, places: range, rows: Iterable[tuple[int, Values]], notes: Mapping[str, str]
    ) -> xr.DataTree:
        """A stretch of the track, blank except for `rows`."""
        stacks = {
            key: np.repeat(values[None], len(places), axis=0) for key, (_, values) in self.blank.items()
        }
        for place, row in rows:
            for key, values in row.items():
                stacks[key][place - places.start] = values
        groups = {group: dict(variables) for group, variables in self.follower.overall().items()}
        for key, (axes, _) in self.blank.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = _with_time(axes, stacks[key])
        groups["estimate"]["frame"] = ["time"], self.first + np.array(places)
        labels = {
            **self.follower.labels,
            "time": np.array(self.times[places.start : places.stop]),
            "box": ["x", "y", "width", "height"],
        }
        seed = self.settings["seed"]
        tree = labelled_tree(groups, labels, model=self.follower.model, seed=seed, settings=self.settings)
        for name, text in notes.items():  # netCDF cannot store a file name that is not UTF-8
            tree.attrs[name] = text.encode(errors="backslashreplace").decode()
        return tree


def _with_time(axes: Sequence[str], stack: np.ndarray) -> Variable:
    """ArviZ wants chain and draw before all else."""
    place = sum(axis in ("chain", "draw") for axis in axes)
    return [*axes[:place], "time", *axes[place:]], np.moveaxis(stack, 0, place)

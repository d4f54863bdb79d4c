"""A job, which is one command's work on one input, and its outcome."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bodyprior.files.fingerprints import fingerprint_code, fingerprint_path
from bodyprior.files.run_record import Status

type StartStage = Callable[[str, int | None], Callable[[], object]]
"""Takes a stage's name and approximate step count, and returns the callback for each step."""


class Outcome(NamedTuple):
    status: Status
    """A "broken" video has results up to the damage. "refused" means that an output path is in use."""
    note: str
    details: str = ""
    is_from_earlier_run: bool = False

    @property
    def is_success(self) -> bool:
        return self.status in ("done", "nobody")


@dataclass(frozen=True)
class Job:
    command: str
    write_outputs: Callable[[Job, Path, StartStage], Outcome]
    """Writes to the given staging directory, which may hold what it wrote before an interruption."""
    output_names: Sequence[str]
    source: Path
    output_directory: Path
    options: Mapping[str, Any] = field(default_factory=dict)
    """Files among them are `Path`s."""
    overwrite: bool = False
    priors_fingerprint: str | None = None
    is_in_batch: bool = False
    batch_inputs: Sequence[Path] = ()
    """The inputs of the batch's other jobs that lie in `output_directory`."""

    @property
    def input_paths(self) -> dict[str, Path]:
        """The files and directories that the results depend on, by option name."""
        arguments = {"input": self.source, **self.options, "backbone": None}
        return {name: value for name, value in arguments.items() if isinstance(value, Path)}

    def compute_recipe(self) -> dict[str, Any]:
        """All that the results depend on. Files count by their content, so they may be moved."""
        recipe = {"command": self.command, "release": fingerprint_code(), **self.options}
        recipe |= {name: fingerprint_path(path, name) for name, path in self.input_paths.items()}
        recipe |= {"priors": self.priors_fingerprint}
        recipe.pop("backbone", None)  # only the location of fixed weights
        return json.loads(json.dumps(recipe))


def ignore_progress(stage: str, step_count: int | None) -> Callable[[], object]:
    return lambda: None

"""Run the papers' experiments and the comparisons: `python -m experiments --out out/experiments`.

Each writes to a folder of its own. One whose data are absent is skipped, and the rest go on after a failure.
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Experiment(NamedTuple):
    """A module of this package that takes `--out FOLDER` and `--tiny`."""

    module: str
    needs: tuple[str, ...] = ()
    """Paths that must exist. They start with {data} or {rendered}."""
    arguments: str = ""
    """Any others, in which those two are filled in as well."""


_STILLS, _WALKS = "{rendered}/stills/test.json", "{rendered}/walks/circle.mp4"
_GESTURES, _YOUTUBE = "{rendered}/gestures/test.mp4", "{data}/youtube/val.json"
_SETS = {"tud": 51, "lsp": 120, "ccp": 24, "viper": 60, "youtube": 14}
EXPERIMENTS = [
    Experiment("shape.prior_draws"),
    Experiment("shape.virtual_contours"),
    Experiment("shape.benchmark", (_STILLS,), _STILLS + " --cues paper --background --most 50 --worst"),
    Experiment("shape.walks", (_WALKS,), "{rendered} circle --methods fit --cues paper --every 3"),
    Experiment("shape.mixtures", (_STILLS, "{rendered}/contours.npz"), "{rendered} --most 10"),
    Experiment("shape.ablations", ("{data}/tud",), "paper tud/val.json --most 16"),
    Experiment("shape.ablations", ("{data}/lsp",), "learned lsp/val.json --most 12"),
    *(
        Experiment("shape.benchmark", (f"{{data}}/{name}",), f"{name}/val.json --most {most}")
        for name, most in _SETS.items()
    ),
    *(Experiment(f"upper_body.{name}") for name in ("stages", "single_frames", "clutter", "nuts")),
    Experiment("upper_body.condensation", (_GESTURES,), _GESTURES + " --cues paper"),
    Experiment("upper_body.sample_counts", (_YOUTUBE,), "--split " + _YOUTUBE),
    Experiment("upper_body.ablations", (_YOUTUBE,), "--split " + _YOUTUBE),
    Experiment("speed.samplers", ("{data}/tud", "{data}/lsp"), "tud/val.json lsp/val.json"),
    Experiment("speed.features", ("{data}/tud", "{data}/video")),
    Experiment("manual.nuts"),
    Experiment("manual.two_groups"),
    Experiment("manual.children", ("{rendered}/stills/children-test.json",), "{rendered}"),
]


def run(experiment: Experiment, folders: dict[str, Path], out: Path, tiny: bool) -> str:
    """In a process of its own, which gives its compiled samplers' memory back. Returns how it went."""
    needed = (need.format(**folders) for need in experiment.needs)
    if absent := [path for path in needed if not Path(path).exists()]:
        return f"skipped, for want of {', '.join(absent)}"
    own = [each.format(**folders) for each in shlex.split(experiment.arguments)] + ["--tiny"] * tiny
    command = ["-m", f"experiments.{experiment.module}", *own, "--out", str(out / experiment.module)]
    print(f"\npython {shlex.join(command)}", flush=True)
    environment = os.environ | {"BODYPRIOR_DATA": str(folders["data"])}
    return "failed" if subprocess.run([sys.executable, *command], env=environment).returncode else "done"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only those that start so, such as shape")
    parser.add_argument("--out", type=Path, default="out/experiments")
    parser.add_argument("--data", type=Path, default=os.environ.get("BODYPRIOR_DATA", "data"))
    parser.add_argument("--rendered", type=Path, default="out/rendered", help="the rendering scripts' output")
    parser.add_argument("--tiny", action="store_true", help="only see that each runs")
    given = parser.parse_args(arguments)
    chosen = [each for each in EXPERIMENTS if each.module.startswith(tuple(given.names) or "")]
    if not chosen:
        parser.error(f"choose among {', '.join(each.module for each in EXPERIMENTS)}")
    folders = {"data": given.data, "rendered": given.rendered.absolute()}
    outcomes = [(each.module, run(each, folders, given.out, given.tiny)) for each in chosen]
    print("", *(f"{name}: {outcome}" for name, outcome in outcomes), sep="\n")
    if any(outcome == "failed" for _, outcome in outcomes):
        raise SystemExit(1)


if __name__ == "__main__":
    main()

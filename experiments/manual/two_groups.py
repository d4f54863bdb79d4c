"""Run the recipe of docs/studies.md on two simulated groups: `python -m experiments.manual.two_groups`."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from experiments.arguments import add_output_options
from experiments.manual.pages import run_page
from experiments.manual.simulated import KNEE_MEANS, KNEE_SPREAD, write_groups


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("--seed", type=int, default=0, help="each has new subjects")
    given = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as folder:
        controls, patients = write_groups(Path(folder), 2 if given.tiny else 20, given.seed).values()
        draws = run_page("studies", Path(folder))["mcmc"].get_samples()
        given.out.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(folder, "study.png"), given.out)
    print(f"the populations' difference {np.ptp(list(KNEE_MEANS.values()))}, spread {KNEE_SPREAD}")
    spread = np.sqrt((controls.var(ddof=1) + patients.var(ddof=1)) / 2)
    print(f"these subjects' difference {patients.mean() - controls.mean():.1f}, spread {spread:.1f}")
    for name in ("difference", "spread"):
        print(name, "5%, 50%, 95%:", np.quantile(draws[name], [0.05, 0.5, 0.95]).round(1))


if __name__ == "__main__":
    main()

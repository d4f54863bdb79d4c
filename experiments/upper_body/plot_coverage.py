"""Draw the tracker's coverage from what `benchmark --levels` and `gesture_coverage --out` saved.

python -m experiments.upper_body.plot_coverage FOLDER docs/coverage-track.png
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def save_levels(folder: Path, panel: str, curve: str, levels: Sequence[float]) -> None:
    """`levels` are those of the smallest regions that held each truth."""
    (folder / panel).mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / panel / f"{curve}.txt", levels, "%.4f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("levels", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    panels, nominal = sorted(arguments.levels.iterdir(), reverse=True), np.linspace(0, 1, 21)
    figure = Figure(figsize=(3.8 * len(panels), 3.8), layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        axes.plot([0, 1], [0, 1], color="0.6", lw=1)
        for path in sorted(panel.glob("*.txt")):
            axes.plot(nominal, np.mean(np.loadtxt(path)[:, None] <= nominal, axis=0), label=path.stem)
        axes.set(xlabel="stated probability", ylabel="share that held the truth", aspect=1)
        axes.set_title(panel.name, fontsize=10)
        axes.legend(fontsize=9, loc="upper left")
    figure.savefig(arguments.picture, dpi=90)


if __name__ == "__main__":
    main()

"""Plot what `benchmark` saved: `python -m experiments.shape.coverage_plot FOLDER PICTURE`."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="each .npy file in it is one curve, called by its name")
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    figure, levels = Figure(figsize=(6.4, 4.4), layout="constrained"), np.linspace(0, 1, 41)
    axes = figure.add_subplot(xlim=(0, 1), ylim=(0, 1), aspect=1)
    axes.plot(levels, levels, color="black", linewidth=0.8)
    for path in sorted(arguments.folder.glob("*.npy")):
        if len(np.load(path)):  # some sets label no joints
            axes.plot(levels, np.mean(np.load(path)[:, None] <= levels, axis=0), label=path.stem)
    axes.set(xlabel="Share of a joint's draws in the disc", ylabel="Share of labels in the disc")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(arguments.picture, dpi=100)


if __name__ == "__main__":
    main()

"""The tracking paper's figure 6: its cues fail in clutter. Simulated people stand before three walls.

Writes a table, and clutter.jpg: the person whom clutter harmed most, before the plain wall and the worst one.

python -m experiments.upper_body.clutter
"""

import argparse

import numpy as np

from experiments.arguments import add_output_options
from experiments.upper_body.people import simulated
from experiments.upper_body.single_frames import tracked, write_sheet
from experiments.upper_body.tables import write_table

WALLS = {"plain": 0, "40 sticks": 40, "300 sticks": 300}


def main(arguments: list[str] | None = None) -> None:
    parser = add_output_options(argparse.ArgumentParser(description=__doc__))
    parser.add_argument("--count", type=int, default=20)
    given = parser.parse_args(arguments)
    scores, overlays = {}, {}
    for name, sticks in WALLS.items():
        people = simulated(2 if given.tiny else given.count, sticks)
        scores[name], overlays[name] = zip(*map(tracked, people), strict=True)
    plain, *others = WALLS
    write_table(given.out / "clutter.csv", scores, dict.fromkeys(others, plain))
    before, after = ([each["energy"] for each in scores[name]] for name in (plain, others[-1]))
    worst = np.subtract(after, before).argmax()
    write_sheet(given.out / "clutter.jpg", [overlays[name][worst] for name in (plain, others[-1])])


if __name__ == "__main__":
    main()

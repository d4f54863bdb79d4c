"""Make growth.json, which ships as models/growth.json: a child's proportions over an adult's, by age.

Each part's length and width, as fractions of stature, are averaged over clothed bodies that stand upright,
seen from the front and the side.
"""

import json
from pathlib import Path

import numpy as np

from experiments.rendering.bodies import BodyMaker
from experiments.rendering.camera import orbit
from experiments.rendering.children import ChildMaker
from experiments.rendering.clothing import Outfit, dress
from experiments.rendering.files import read_arguments
from experiments.rendering.labels import PART_ENDS, label_view, part_edges
from experiments.rendering.skeleton import BONES, pose_body

AGES, BODIES = (1, 2, 3, 5, 7, 10, 13, 16), 10
OUTFIT = Outfit(1.95, 1.98, 0.4, 0.4, 0.02, 0.012, 0)


def proportions(maker: BodyMaker, data: Path, count: int) -> np.ndarray:
    """The mean length and width of each part."""
    random, rows = np.random.default_rng(0), []
    for _ in range(count):
        body = dress(maker.draw(data, random), OUTFIT).body
        posed, edges = pose_body(body, np.tile(np.eye(3), (len(BONES), 1, 1))), part_edges(body)
        for azimuth in (0, 90):
            labels = label_view(body, edges, posed, orbit(azimuth, 0, 0, 8), azimuth)
            length = np.linalg.norm(np.diff(labels["bones"], axis=1), axis=-1)[:, 0]
            width = np.linalg.norm(np.diff(labels["landmarks"], axis=2), axis=-1).mean(axis=(1, 2))
            rows.append(np.stack([length, width]) / labels["size"])
    return np.mean(rows, axis=0)


def main() -> None:
    """Write the file."""
    output, data = read_arguments(__doc__)
    adult, maker, ratios = proportions(BodyMaker(), data, 3 * BODIES), ChildMaker(0, 0), []
    for age in AGES:
        maker.ages = age, age
        ratios.append(proportions(maker, data, BODIES) / adult)
    table = {
        f"{part.removeprefix('left_')}_{field}": np.array(ratios)[:, row, column]
        .astype(float)
        .round(2)
        .tolist()
        for column, part in enumerate(PART_ENDS)
        for row, field in enumerate(("length", "width"))
        if not part.startswith("right_")
    }
    lines = [f" {json.dumps(name)}: {json.dumps(row)}" for name, row in ({"age": AGES} | table).items()]
    (output / "growth.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()

"""Make stills/children-train.json and stills/children-test.json: 50 children each, aged two to six.

They are rendered as `stills` renders adults, and the two splits share no clip, body or photograph.
"""

from pathlib import Path

import numpy as np
import torch
from anny.shape_distribution import SimpleShapeDistribution

from experiments.rendering.bodies import BodyMaker
from experiments.rendering.files import read_arguments
from experiments.rendering.skeleton import Body
from experiments.rendering.stills import SPLITS, make_split

# A picture has no scale, so children are enlarged to the size that the clothes are cut for.
STATURE, BODY_MASS_INDEX = 1.5, 24.0


class ChildMaker(BodyMaker):
    """Bodies between two ages in years, by anny's calibration to the WHO's growth curves."""

    def __init__(self, youngest: float, oldest: float) -> None:
        super().__init__()
        self.ages, self.growth = (youngest, oldest), SimpleShapeDistribution(self.model)

    def draw(self, data: Path, random: np.random.Generator) -> Body:
        female, years = bool(random.integers(2)), torch.tensor([random.uniform(*self.ages)]).float()
        age = self.growth.morphological_age_mapping.float().morphological_to_anny_age(years)
        self.traits = {"age": age.item(), "cupsize": 0.5}
        for name in ("height", "weight", "muscle"):
            curve = getattr(self.growth, f"{'girls' if female else 'boys'}_conditional_{name}_distribution")
            self.traits[name] = random.beta(*(own.item() for own in curve.get_distribution_params(age)))
        return self.make(female, STATURE, BODY_MASS_INDEX, random)

    def _shape(self, traits: dict[str, float], weights: np.ndarray) -> dict[str, torch.Tensor]:
        return super()._shape(traits | self.traits, np.full_like(weights, self.traits["weight"]))


def main() -> None:
    """Write both splits."""
    output, data = read_arguments(__doc__)
    (output / "stills" / "images").mkdir(parents=True, exist_ok=True)
    splits = {"children-train": ("train", 50, 4), "children-test": ("held_out", 50, 5)}
    SPLITS.update(splits)
    maker = ChildMaker(2, 6)
    for name in splits:
        make_split(name, maker, output / "stills", data)


if __name__ == "__main__":
    main()

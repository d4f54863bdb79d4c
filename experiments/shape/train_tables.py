"""Build the shipped cue tables: `python -m experiments.shape.train_tables RENDERED`, after `train_prior`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bodyprior.cues.subtraction import foreground_probability
from bodyprior.cues.tables import SHIPPED
from bodyprior.files.images import read_image
from bodyprior.models.shape.estimation import Contours
from bodyprior.models.shape.fill import fill_outlines
from bodyprior.models.shape.parameters import shipped_parameters
from bodyprior.models.stored import load_arrays, save_arrays
from bodyprior.training.cue_tables import Outlined, learn_tables
from bodyprior.training.refitting import DRAWS
from experiments.arguments import parser_with_data
from experiments.labelled import Example, kept_back, read_split
from experiments.shape.people import training_examples
from experiments.shape.rendered import read_contours


def outlined_examples(data: Path, rendered: Path) -> Iterator[tuple[Example, Contours]]:
    """Real people with the contours fitted to their masks, then rendered ones with their exact contours."""
    fits = Contours(**load_arrays(rendered / "fits.npz"))
    for index, example in enumerate(training_examples(data, "tud") + training_examples(data, "ccp")):
        yield example, Contours(*(field[[DRAWS * index]] for field in fits))
    exact = read_contours(rendered / "stills" / "train.npz")
    for index, example in enumerate(read_split(rendered / "stills" / "train.json")):
        if not kept_back(example):
            yield example, Contours(*(field[[index]] for field in exact))


def silhouette_rates(examples: list[tuple[Example, Contours]]) -> np.ndarray:
    """How much subtraction calls foreground under a body, and elsewhere in the body's box."""
    rates = []
    for example, body in examples:
        if example.background:
            found = foreground_probability(read_image(example.image), read_image(example.background))
            on = fill_outlines(np.moveaxis(body.outline[0], 0, -1), found.shape[::-1])
            box = on.any(axis=1)[:, None] & on.any(axis=0)
            rates.append([found[on].mean(), found[box & ~on].mean()])
    return np.mean(rates, axis=0)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("rendered", type=Path)
    arguments = parser.parse_args()
    examples = list(outlined_examples(arguments.data, arguments.rendered))
    outlined = (Outlined(read_image(example.image), example.mask(), body) for example, body in examples)
    rates = silhouette_rates(examples[::4])
    save_arrays(SHIPPED, learn_tables(outlined, shipped_parameters()) | {"silhouette": rates})
    print(f"{len(examples)} people; foreground rates on and off the body: {rates.round(3)}")


if __name__ == "__main__":
    main()

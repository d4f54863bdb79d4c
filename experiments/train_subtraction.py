"""Train the background subtraction network, and measure it on kept-back people and scenes."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from bodyprior.cues import subtraction
from bodyprior.cues.blobs import find_person
from bodyprior.files.images import read_image
from bodyprior.models.stored import save_arrays
from experiments import pixel_training
from experiments.composites import Pair, composite
from experiments.labelled import Example

WIDTHS = (12, 12, 24, 32, 32)
COMPOSITES = 1500
RENDERED = 200


def photographed(example: Example, length: float | None) -> Pair:
    """The example's own pair: whole, or cropped with the person `length` pixels long."""
    mask = example.mask()
    pictures = [read_image(example.image), read_image(example.background), mask.astype(np.float32)]
    return Pair(*(pictures if length is None else pixel_training.crop_around(mask, pictures, length)))


def composites(
    people: Sequence[Example | None], scenes: Sequence[Path], count: int, random: np.random.Generator
) -> Iterator[Pair]:
    for _ in range(count):
        yield composite(random.choice(people), read_image(random.choice(scenes)), random)


def training_sample(pair: Pair) -> np.ndarray:
    window = subtraction.photo_window(pair.image, pair.background)
    features = subtraction.difference_features(pair.image[window], pair.background[window])
    return pixel_training.training_sample(features, pair.cover[window])


def report(name: str, pairs: Iterable[Pair]) -> None:
    maps, masks = [], []
    for pair in pairs:
        maps.append(subtraction.foreground_probability(pair.image, pair.background))
        masks.append(pair.cover > 0.5)
    line = f"{name}: somebody found in {sum(find_person(each) is not None for each in maps)} of {len(maps)}"
    if any(mask.any() for mask in masks):
        both = zip(maps, masks, strict=True)
        overlaps = [((found > 0.5) & mask).sum() / ((found > 0.5) | mask).sum() for found, mask in both]
        line += f"; IoU mean {np.mean(overlaps):.3f}, median {np.median(overlaps):.3f}"
        line += f", worst {min(overlaps):.3f}"
        line += f"; calibration error {pixel_training.calibration_error(maps, masks):.3f}"
    print(line)


def main() -> None:
    arguments = pixel_training.read_arguments(__doc__, steps=10000)
    folders = arguments.data / "tud", arguments.data / "ccp", arguments.rendered
    (tud, tud_kept), (ccp, ccp_kept), (rendered, rendered_kept) = map(pixel_training.divide, folders)
    scenes = sorted((arguments.data / "scenes").glob("*.jpg"))
    # The rendered training stills show every even-numbered scene.
    scenes, other_scenes = scenes[: len(scenes) // 2], scenes[len(scenes) // 2 + 1 :: 2]

    if arguments.steps:
        random = np.random.default_rng(0)
        people = [*ccp, *tud, *rendered, *[None] * 200]
        # A bystander in a ccp photo is the same in both shots, so is scenery like any other.
        pairs = list(composites(people, scenes * 30 + [each.image for each in ccp], COMPOSITES, random))
        for example in tud:
            if example.background:
                lengths = None, random.uniform(180, 220), random.uniform(60, 180)
                pairs += [photographed(example, length) for length in lengths]
        pairs += [photographed(each, random.uniform(150, 230)) for each in rendered[:RENDERED]]
        weights = pixel_training.train(list(map(training_sample, pairs)), WIDTHS, arguments.steps, random)
        save_arrays(Path(subtraction.__file__).with_name(subtraction.WEIGHTS_FILE), weights)

    random = np.random.default_rng(1)
    report("tud, whole", (photographed(each, None) for each in tud_kept if each.background))
    report("tud, crop", (photographed(each, 200) for each in tud_kept if each.background))
    report("rendered, crop", (photographed(each, 200) for each in rendered_kept[:60]))
    report("composites on other scenes", composites(ccp_kept + tud_kept, other_scenes, 100, random))
    report("other scenes, nobody", composites([None], other_scenes, 100, random))


if __name__ == "__main__":
    main()

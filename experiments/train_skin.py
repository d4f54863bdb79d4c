"""Train the skin network, and measure it on kept-back people by the lightness of their skin."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from bodyprior.cues import skin_detector
from bodyprior.files.images import read_image
from bodyprior.models.stored import save_arrays
from experiments import pixel_training
from experiments.composites import record
from experiments.labelled import Example

WIDTHS = (12, 12, 16, 24, 24)
PHOTOS = 1500
RENDERED = 500
LIGHTNESS_BANDS = (0, 35, 45, 55, 65, 100)  # CIE L*, as photographed


def crops(example: Example, length: float = 200, angle: float = 0) -> list[np.ndarray]:
    """The picture, the person and their skin."""
    mask = example.mask()
    return pixel_training.crop_around(mask, [read_image(example.image), mask, example.skin()], length, angle)


def turn_away(light: np.ndarray, person: np.ndarray, skin: np.ndarray, length: float) -> None:
    """Stretch the crown over the face, in place: in the photos, every head shows a face."""
    top = int((person > 0.5).any(axis=1).argmax())
    chin, crown = top + round(0.15 * length), slice(top + 2, top + round(0.03 * length))
    x, _, width, _ = cv2.boundingRect(((person[crown] > 0.9).all(axis=0)).astype(np.uint8)[None])
    left, _, across, _ = cv2.boundingRect((skin[top:chin] > 0.05).astype(np.uint8))
    if width < 3 or across < 3 or skin[crown, x : x + width].mean() > 0.2:
        return
    head = slice(top, chin), slice(max(left - 2, 0), left + across + 2)
    face = cv2.dilate(skin[head], np.ones((5, 5), np.uint8)) * person[head]
    hair = cv2.resize(light[crown, x : x + width], face.shape[::-1])
    light[head] += face[..., None] * (hair - light[head])
    skin[head] = 0


def training_sample(example: Example, random: Generator) -> np.ndarray:
    """With another skin tone, light and camera, and a person map as rough as subtraction can give."""
    length, upright = random.uniform(170, 250), random.random() < 0.85
    image, person, skin = crops(
        example, length, random.normal(0, 6) if upright else random.uniform(-180, 180)
    )
    light = image.astype(np.float32)
    if upright and example.viewpoint is None and random.random() < 0.4:
        turn_away(light, person, skin, length)
    if random.random() < 0.25:  # dark skin is rare in the photos
        tone = random.uniform(0.3, 0.9) ** np.array([0.9, 1.02, 1.08]) * np.exp(random.normal(0, 0.02, 3))
        soft = cv2.GaussianBlur(skin, (0, 0), 0.7)
        light = cv2.blendLinear(cv2.transform(light, np.diag(tone)), light, soft, 1 - soft)
    saturation = random.uniform(0.5, 1.2)
    cast = random.normal(0, 0.05) * np.array([1, 0, -1]) + random.normal(0, 0.02, 3)
    gain = np.diag(np.exp(random.normal(-0.15, 0.25) + cast))
    light = cv2.transform(light, gain @ (saturation * np.eye(3) + (1 - saturation) / 3))
    zoom = random.uniform(1, 2.5) if random.random() < 0.4 else 1
    shot = record(light, random.uniform(0, 3), random.integers(50, 120), zoom, random)
    shot[~image.any(axis=2)] = 0
    if random.random() < 0.35:
        person = np.ones_like(person)
    else:
        person = cv2.GaussianBlur(person, (0, 0), random.uniform(0.3, 2)) ** np.exp(random.normal(0, 0.5))
    return pixel_training.training_sample(skin_detector.skin_features(shot, person.astype("f4")), skin)


def report(name: str, examples: Sequence[Example], person_known: bool) -> None:
    maps, truths, lightness = [], [], []
    for example in examples:
        image, person, skin = crops(example)
        if (skin > 0.5).any():
            maps.append(skin_detector.skin_probability(image, person if person_known else person * 0 + 1))
            truths.append(skin > 0.5)
            lightness.append(np.median(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)[skin > 0.5, 0]) / 2.55)
    print(f"{name}: calibration error {pixel_training.calibration_error(maps, truths):.3f}")
    found, true, lightness = np.array(maps) > 0.5, np.array(truths), np.array(lightness)
    for low, high in [(0, 100), *pairwise(LIGHTNESS_BANDS)]:
        band = (low <= lightness) & (lightness < high)
        hits = (found & true)[band].sum()
        precision, recall = hits / max(found[band].sum(), 1), hits / max(true[band].sum(), 1)
        print(f"  L* {low} to {high}, {band.sum()} people: precision {precision:.2f}, recall {recall:.2f}")


def report_heads(examples: Sequence[Example]) -> None:
    """How well the amount of skin in the head of a viper crop tells front from back."""
    amounts: dict[float, list[float]] = {0: [], 180: []}
    for example in examples:
        if example.viewpoint in amounts:
            image = read_image(example.image)
            (crop,) = pixel_training.crop_around(np.ones(image.shape[:2]), [image], 210)
            skin = skin_detector.skin_probability(crop, np.ones(crop.shape[:2]))
            amounts[example.viewpoint].append(skin[23:53, 108:148].sum())
    front, back = np.array(amounts[0]), np.array(amounts[180])
    print(f"viper heads, {len(front)} fronts and {len(back)} backs: AUC {(front[:, None] > back).mean():.2f}")
    print(f"  median skin pixels {np.median(front):.0f} and {np.median(back):.0f}")


def main() -> None:
    arguments = pixel_training.read_arguments(__doc__, steps=8000)
    folders = arguments.data / "ccp", arguments.data / "viper", arguments.rendered
    (ccp, ccp_kept), (_, viper_kept), (rendered, rendered_kept) = map(pixel_training.divide, folders)

    if arguments.steps:
        random = np.random.default_rng(0)
        examples = [*np.resize(ccp, PHOTOS), *np.resize(rendered, RENDERED)]
        samples = [training_sample(example, random) for example in examples]
        weights = pixel_training.train(samples, WIDTHS, arguments.steps, random)
        save_arrays(Path(skin_detector.__file__).with_name(skin_detector.WEIGHTS_FILE), weights)

    report("ccp, mask given", ccp_kept, person_known=True)
    report("ccp, no mask", ccp_kept, person_known=False)
    report("rendered, mask given", rendered_kept[:100], person_known=True)
    report_heads(viper_kept)


if __name__ == "__main__":
    main()

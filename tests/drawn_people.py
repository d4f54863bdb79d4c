"""A drawn person and scene, for testing the image front ends without any data."""

import cv2
import numpy as np

SIZE = 256
LIGHT_SKIN = (226, 176, 150)


def scene(seed: int = 0) -> np.ndarray:
    """Overlapping muted rectangles with a fine grain, as floats."""
    random = np.random.default_rng(seed)
    picture = np.full((SIZE, SIZE, 3), 140, np.float32)
    for x, y, width, height in random.integers([-20, -20, 8, 8], [SIZE, SIZE, 70, 70], (90, 4)).tolist():
        colour = random.uniform(90, 190) + random.normal(0, 8, 3)
        cv2.rectangle(picture, (x, y, width, height), colour.tolist(), -1)
    return cv2.GaussianBlur(picture + random.normal(0, 8, (SIZE, SIZE, 1)).astype(np.float32), (0, 0), 0.8)


def parts() -> dict[str, np.ndarray]:
    """Masks of a standing figure 200 pixels tall, in painting order."""
    strokes = {
        "trousers": [(120, 130, 110, 219, 16), (136, 130, 146, 219, 16)],
        "forearms": [(99, 102, 93, 138, 9), (157, 102, 163, 138, 9)],
        "shirt": [(128, 78, 128, 118, 38), (110, 68, 99, 100, 11), (146, 68, 157, 100, 11)],
        "hair": [(128, 38, 128, 44, 22)],
        "face": [(128, 44, 128, 52, 14)],
    }
    masks = {name: np.zeros((SIZE, SIZE), np.uint8) for name in strokes}
    for name, lines in strokes.items():
        for x0, y0, x1, y1, thickness in lines:
            cv2.line(masks[name], (x0, y0), (x1, y1), 1, thickness)
    return {name: mask > 0 for name, mask in masks.items()}


def silhouette() -> np.ndarray:
    return np.any(list(parts().values()), axis=0)


def with_person(backdrop: np.ndarray, skin: tuple = LIGHT_SKIN) -> np.ndarray:
    colours = [(45, 50, 75), skin, (50, 110, 170), (52, 40, 34), skin]
    picture = backdrop.copy()
    for mask, colour in zip(parts().values(), colours, strict=True):
        picture[mask] = colour
    return picture


def shoot(light: np.ndarray, noise: float = 2, seed: int = 0) -> np.ndarray:
    grain = np.random.default_rng(seed).normal(0, noise, light.shape)
    return np.rint(cv2.GaussianBlur(light, (0, 0), 0.5) + grain).clip(0, 255).astype(np.uint8)

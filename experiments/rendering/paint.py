"""Colour a person's surface: skin, face, hair, cloth and shoes. Colours are RGB from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from experiments.rendering.clothing import LAYERS
from experiments.rendering.skeleton import Body

SKIN_TONES = [(244, 208, 186), (226, 178, 148), (198, 144, 110), (150, 102, 72), (88, 57, 42)]
HAIR_COLOURS = [(24, 20, 19), (46, 33, 26), (84, 56, 36), (128, 68, 38), (186, 152, 98), (160, 158, 155)]
HAIR_ODDS = [0.3, 0.28, 0.17, 0.05, 0.12, 0.08]
TROUSER_COLOURS = [
    (28, 28, 32), (38, 48, 76), (68, 92, 128), (112, 136, 166), (92, 92, 96), (178, 160, 126), (82, 86, 60),
]  # fmt: skip
TOP_COLOURS = [
    *TROUSER_COLOURS, (232, 230, 226), (170, 172, 176), (172, 40, 44), (104, 34, 48), (48, 104, 70),
    (54, 104, 180), (160, 194, 222), (222, 188, 72), (220, 152, 170), (212, 112, 48), (96, 64, 128),
]  # fmt: skip
SHOE_COLOURS = [(24, 24, 26), (40, 36, 36), (84, 56, 38), (224, 222, 218), (110, 112, 120)]
PATTERN_ODDS = {"plain": 0.6, "stripes": 0.14, "checks": 0.12, "print": 0.14}


@dataclass(frozen=True)
class Palette:
    """A person's colours. The top's pattern is in `accent` and repeats every `period` metres."""

    skin: np.ndarray
    hair: np.ndarray
    top: np.ndarray
    accent: np.ndarray
    trousers: np.ndarray
    shoes: np.ndarray
    pattern: str
    period: float


def draw_palette(random: np.random.Generator) -> Palette:
    """Everyday colours, and a skin tone anywhere from light to dark."""

    def pick(colours: list[tuple[int, int, int]], odds: list[float] | None = None) -> np.ndarray:
        colour = random.choice(colours, p=odds) * random.uniform(0.85, 1.1) * random.normal(1, 0.04, 3)
        return np.clip(colour / 255, 0, 1)

    tone = random.uniform(0, len(SKIN_TONES) - 1)
    skin = np.array([np.interp(tone, range(len(values)), values) for values in np.transpose(SKIN_TONES)])
    return Palette(
        skin=skin / 255 * random.normal(1, 0.012, 3),
        hair=pick(HAIR_COLOURS, HAIR_ODDS) if tone < 2.3 else pick(HAIR_COLOURS[:2]),
        top=pick(TOP_COLOURS),
        accent=pick(TOP_COLOURS),
        trousers=pick(TROUSER_COLOURS),
        shoes=pick(SHOE_COLOURS),
        pattern=random.choice(list(PATTERN_ODDS), p=list(PATTERN_ODDS.values())),
        period=random.uniform(0.04, 0.11),
    )


def paint(body: Body, palette: Palette, surface: np.ndarray, layers: np.ndarray) -> np.ndarray:
    """Colours (pixels, 3) from resting positions (3, pixels) and layer depths (layers, pixels)."""
    outermost = np.zeros(layers.shape[1], int)
    for number, layer in enumerate(layers, start=1):
        outermost[layer > 0] = number
    colours = np.empty((len(outermost), 3), np.float32)
    for number, name in enumerate(["skin", *LAYERS]):
        shown = np.flatnonzero(outermost == number)
        points = surface[:, shown]
        if name == "skin":
            colours[shown] = _skin(body, palette, points)
        elif name == "hair":
            colours[shown] = np.outer(1 + 0.12 * _ripples(points, (330, 18, 200)), palette.hair)
        else:
            cloth = _top(palette, points) if name == "top" else getattr(palette, name)
            folds = 1 + 0.06 * _ripples(points, (38, 60, 38))
            hem = np.where(layers[number - 1, shown] < 0.012, 0.85, 1)
            colours[shown] = (folds * hem)[:, None] * cloth
    return colours


def _ripples(points: np.ndarray, frequencies: tuple[float, float, float]) -> np.ndarray:
    """A smooth, irregular field between -1 and 1."""
    x, y, z = points * np.float32(frequencies)[:, None]
    return (np.sin(y + 2 * np.sin(0.6 * x + z)) + np.sin(x - 0.7 * z + 2 * np.sin(0.43 * y))) / 2


def _top(palette: Palette, points: np.ndarray) -> np.ndarray:
    x, y, z = points / palette.period
    if palette.pattern == "stripes":
        accent = y % 1 < 0.4
    elif palette.pattern == "checks":
        accent = 0.45 * (y % 1 < 0.4) + 0.45 * ((np.abs(x) + 0.7 * z) % 1 < 0.4)
    elif palette.pattern == "print":
        accent = _ripples(points, (6 / palette.period,) * 3) > 0.4
    else:
        return palette.top
    return palette.top + np.outer(accent, palette.accent - palette.top)


def _skin(body: Body, palette: Palette, points: np.ndarray) -> np.ndarray:
    eye, nose = body.mark("left_eye"), body.mark("nose")
    colours = np.tile(palette.skin, (points.shape[1], 1))
    on_face = (np.abs(points[1] - eye[1]) < 0.13) & (points[2] > eye[2] - 0.035)
    across, height = np.abs(points[0, on_face]), points[1, on_face]
    mouth = nose[1] - 0.85 * (eye[1] - nose[1])
    brow = eye[1] + 0.02 - 9 * (across - eye[0] - 0.004) ** 2
    face = colours[on_face]
    for x, y, half_width, half_height, softness, colour in (
        (eye[0], eye[1] + 0.003, 0.025, 0.016, 0.8, palette.skin * 0.66),
        (eye[0], eye[1] + 0.001, 0.016, 0.007, 0.3, palette.skin * 0.25),
        (eye[0], eye[1] - 0.0005, 0.013, 0.0045, 0.3, palette.skin * 0.35 + 0.48),
        (eye[0], eye[1], 0.0068, 0.0062, 0.2, (0.12, 0.09, 0.07)),
        (eye[0] + 0.002, brow, 0.024, 0.0048, 0.5, np.minimum(palette.hair, palette.skin * 0.4)),
        (0.009, nose[1] - 0.011, 0.009, 0.0045, 0.7, palette.skin * 0.45),
        (0, mouth, 0.026, 0.01, 0.4, palette.skin * [0.84, 0.62, 0.64]),
        (0, mouth, 0.025, 0.002, 0.6, palette.skin * 0.35),
    ):
        reach = np.hypot((across - x) / half_width, (height - y) / half_height)
        face += np.clip((1 - reach) / softness, 0, 1)[:, None] * (colour - face)
    colours[on_face] = face
    return colours

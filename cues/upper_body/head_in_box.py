"""Where the head is in a box that the user drew, when no face can be detected there."""

import numpy as np

from bodyprior.cues.network import Box
from bodyprior.cues.upper_body.face_detector import Image, Square, face_colour, skin_share


def is_in_box(square: Square, box: Box) -> bool:
    x, y, width, height = box
    return bool(x <= square[0] <= x + width and y <= square[1] <= y + height and square[2] > width / 30)


def guess_head(image: Image, box: Box) -> Square:
    """The disc at the top of the box whose colour stands out most, near the usual place and size."""
    x, y, width, height = box
    usual = np.clip(height / 14, width / 9, width / 5)
    guesses = [
        (
            np.array([x + width * (0.5 + shift), y + 1.3 * usual * size, usual * size]),
            4 * shift**2 + np.log(size) ** 2,
        )
        for size in (0.7, 0.85, 1, 1.2, 1.45)
        for shift in np.linspace(-0.3, 0.3, 13)
    ]
    if 0.7 < height / width < 1.6:
        guesses.append((np.array([x + width / 2, y + height / 2, (width + height) / 4.4]), 0.0))

    def merit(guess: tuple[Square, float]) -> float:
        square, oddness = guess
        colour = face_colour(image, square)
        middle, around = skin_share(image, square, colour)
        return middle - around + np.clip(2 * colour.mean[1], 0, 0.3) - oddness

    return max(guesses, key=merit)[0]

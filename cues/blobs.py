"""Where the person is in a foreground map."""

import cv2
import numpy as np
from jaxtyping import Float

LEAST_AREA = 50  # pixels; a slim person 30 pixels tall covers about 100
LEAST_LENGTH = 18
LEAST_CONFIDENCE = 0.7  # mean probability
MOST_ELONGATION = 20  # length over thickness; beyond it a blob is a line
MOST_PIECES = 40
REACH = 0.2  # the widest gap bridged above or below, as a share of the two pieces' joint length
SIDEWAYS_REACH = 0.06
LEAST_SHARE = 0.008  # of the main piece's area; a hand is about twice that


def find_person(probability: Float[np.ndarray, "height width"]) -> tuple[int, int, int, int] | None:
    """The inclusive box (x0, y0, x1, y1) of the most prominent person-like blob, or None for nobody."""
    probability = np.asarray(probability, np.float32)
    pieces = _pieces(_without_lines((probability > 0.5).astype(np.uint8)))
    best, best_score = None, 0.0
    while pieces:
        points = _gather(pieces.pop(0), pieces)
        x, y, width, height = cv2.boundingRect(points)
        values = probability[points[:, 1], points[:, 0]]
        if len(points) < LEAST_AREA or max(width, height) < LEAST_LENGTH or values.mean() < LEAST_CONFIDENCE:
            continue
        # Upright and sure beats flat and doubtful, which is more often a shadow.
        score = (values**2).sum() * min(height / width, 1) ** 0.5
        if score > best_score:
            best, best_score = (x, y, x + width - 1, y + height - 1), score
    return best


def _without_lines(mask: np.ndarray) -> np.ndarray:
    """Drop what is far thinner than the thickest blob, but keep the tips of its limbs."""
    thickest = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3).max()
    if thickest < 5:  # a person this small has limbs one pixel wide
        return mask
    side = 3 if thickest < 25 else 5
    core = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((side, side), np.uint8), borderValue=(0,))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask - core)
    long = boxes[:, 2:4].max(axis=1) > max(2.5 * thickest, 30)
    return mask & ~(long[labels] & (labels > 0))


def _pieces(mask: np.ndarray) -> list[np.ndarray]:
    """The (x, y) points of each blob that is not a line, largest first."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
    pieces = []
    for label in 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA])[:MOST_PIECES]:
        x, y, width, height, _ = boxes[label]
        piece = (labels[y : y + height, x : x + width] == label).astype(np.uint8)
        thickness = 2 * cv2.distanceTransform(np.pad(piece, 1), cv2.DIST_L2, 3).max() - 1
        if thickness > 1.5 and max(width, height) < MOST_ELONGATION * thickness:
            pieces.append(cv2.findNonZero(piece) + np.array([x, y], np.int32))
    return pieces


def _gather(main: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """Join to `main` the pieces that belong with it, taking them out of `others`."""
    points = main
    while True:
        box = cv2.boundingRect(points)
        for index, piece in enumerate(others):
            if len(piece) >= LEAST_SHARE * len(main) and _belongs(box, cv2.boundingRect(piece)):
                points = np.concatenate([points, others.pop(index)])
                break
        else:
            return points


def _belongs(body: cv2.typing.Rect, piece: cv2.typing.Rect) -> bool:
    """Close above or below, or a small piece just beside; a tall one beside is somebody else."""
    starts, sizes = np.array([body[:2], piece[:2]]), np.array([body[2:], piece[2:]])
    across, down = starts.max(axis=0) - (starts + sizes).min(axis=0)
    length = ((starts + sizes).max(axis=0) - starts.min(axis=0)).max()
    if across > 0 and down < 0 and piece[3] > 0.4 * body[3]:
        return False
    if piece[2] > max(0.6 * length, 1.5 * body[2]):
        return False
    return bool(across <= SIDEWAYS_REACH * length and down <= REACH * length)

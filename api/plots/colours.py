"""The colours of a person's sides, which every picture shares."""

from bodyprior.models.keypoints import SIDES

COLOURS = {"left": (0, 183, 255), "right": (255, 140, 26), "trunk": (90, 220, 120)}
SIDE_COLOURS = {side: f"#{bytes(COLOURS[side]).hex()}" for side in SIDES}
"""For Matplotlib."""

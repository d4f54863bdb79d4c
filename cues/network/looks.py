"""One look at a square of a picture: the network's maps of the person it is centred on."""

from dataclasses import dataclass

import cv2
import jax
import numpy as np
from jaxtyping import Bool, Float
from scipy.special import log_softmax

from bodyprior.cues.network.layers import Logits, forward
from bodyprior.cues.network.pretrained import Folder
from bodyprior.cues.network.squares import SIZE, Box, Image, Square, crop, patches_seen, standardise
from bodyprior.cues.network.weights import load_weights
from bodyprior.models.shape.topology import MIRRORED_POINTS

_REACH = 0.15
"""How far, in sides, a person who touches the square's edge is taken to go on beyond it."""
_PRESENCE_BIAS = 3.0
"""Training shows six people for each empty crop, whereas a search tries several likely objects."""


@dataclass(frozen=True, eq=False)
class Look:
    """Maps are indexed (row, column). Of n a side, column j is centred on x0 + (j + 0.5) * side / n."""

    square: Square
    joints: Float[np.ndarray, "21 72 72"]
    """Log-probabilities of each of POINTS over the cells, given that it is inside."""
    inside: Float[np.ndarray, " 21"]
    """Logits that each point is within both the square and the picture, hidden or not."""
    mask: Float[np.ndarray, "252 252"]
    """Logits of the person's mask. They mean nothing beyond the picture."""
    viewpoint: Float[np.ndarray, " 8"]
    """Log-probabilities of 0, 45, ... 315 degrees."""
    presence: float
    """The logit that a person is there."""
    in_picture: Bool[np.ndarray, "252 252"]
    """Which of the mask's cells show the picture rather than padding."""

    def peaks(self) -> tuple[Float[np.ndarray, "21 2"], Float[np.ndarray, " 21"]]:
        """Each point's likeliest x, y in the picture, and the probability within two cells of it."""
        cells, masses = np.empty((len(self.joints), 2)), np.empty(len(self.joints))
        offsets = np.arange(-2, 3)
        for point, chances in enumerate(np.exp(self.joints)):
            smooth = cv2.GaussianBlur(chances, (0, 0), 1.5, borderType=cv2.BORDER_CONSTANT)
            row, column = divmod(int(smooth.argmax()), len(smooth))
            near = np.pad(chances, 2)[row : row + 5, column : column + 5]
            masses[point] = near.sum()
            cells[point] = [column, row] + np.array([near.sum(0), near.sum(1)]) @ offsets / masses[point]
        return self.square.to_pixels(cells, self.joints.shape[-1]), masses

    def box(self) -> Box:
        """Around the mask's largest piece and the sure points; the square's usual box if there are none."""
        points, masses = self.peaks()
        corners = [*points[(self.inside > 1) & (masses > 0.3)]]
        pieces = cv2.connectedComponentsWithStats(((self.mask > 0) & self.in_picture).view(np.uint8))[2][1:]
        if not len(pieces):
            return self.square.box()
        x, y, width, height, _ = pieces[pieces[:, cv2.CC_STAT_AREA].argmax()]
        corners += [*self.square.to_pixels(np.array([[x, y], [x + width, y + height]]) - 0.5, SIZE)]
        return Box.around(np.array(corners))


def look(
    image: Image, square: tuple[float, float, float], backbone: Folder = None, mirror: bool = False
) -> Look:
    """The square may reach beyond the picture. `mirror` mixes in a second pass over the mirrored crop."""
    first = scan(image, square, backbone)[0]
    return with_mirror(first, image, backbone) if mirror else first


def next_square(previous: Look) -> Square:
    """The framing that the heads were trained for. It stays where it was if nobody is there."""
    if previous.presence < 0:
        return previous.square
    on_person = (previous.mask > 0) & previous.in_picture
    touching = [[on_person[:, edge].any(), on_person[edge].any()] for edge in (1, -2)]
    beyond = _REACH * previous.square.side * np.array(touching) * [[-1], [1]]
    return Box.around(previous.box().corners + beyond).square()


def scan(image: Image, square: tuple[float, float, float], backbone: Folder) -> tuple[Look, np.ndarray]:
    """One pass: the look, and the finder's output for each patch."""
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
        raise ValueError(f"expected a uint8 RGB image, not {image.dtype} with shape {image.shape}")
    square = Square(*map(float, square))
    if not np.isfinite(square).all() or square.side <= 0:
        raise ValueError(f"a square needs a finite corner and a positive side, not {tuple(square)}")
    pixels, in_picture = crop(image, square.to_cells(SIZE))
    seen = patches_seen(in_picture)
    logits: Logits = jax.device_get(forward(load_weights(backbone), standardise(pixels), seen))
    result = Look(
        square=square,
        joints=log_softmax(logits.joints, axis=(1, 2)),
        inside=np.array(logits.inside),
        mask=np.array(logits.mask),
        viewpoint=log_softmax(logits.viewpoint),
        presence=float(logits.presence) - _PRESENCE_BIAS if seen.any() else -np.inf,
        in_picture=in_picture,
    )
    return result, np.where(seen[:, None], logits.finder, [-np.inf, 0, 0, 0, 0])


def with_mirror(first: Look, image: Image, backbone: Folder) -> Look:
    """Distributions are mixed, not multiplied, so that a doubt about sides survives."""
    x0, y0, side = first.square
    second = scan(image[:, ::-1], (image.shape[1] - 1 - x0 - side, y0, side), backbone)[0]
    return Look(
        square=first.square,
        joints=np.logaddexp(first.joints, second.joints[MIRRORED_POINTS, :, ::-1]) - np.log(np.float32(2)),
        inside=(first.inside + second.inside[MIRRORED_POINTS]) / 2,
        mask=(first.mask + second.mask[:, ::-1]) / 2,
        viewpoint=np.logaddexp(first.viewpoint, np.roll(second.viewpoint[::-1], 1)) - np.log(np.float32(2)),
        presence=(first.presence + second.presence) / 2,
        in_picture=first.in_picture,
    )

"""A pinhole camera that circles a person."""

from dataclasses import dataclass, field

import numpy as np

from experiments.rendering.skeleton import ACROSS, FORWARD, UP, Posed, turn

WORLD_TO_IMAGE = np.diag([1.0, -1, -1])


@dataclass(frozen=True)
class Camera:
    """Looks at the origin from `distance` metres; there, a metre is `scale` image units."""

    rotation: np.ndarray
    distance: float
    scale: float = 1.0
    centre: np.ndarray = field(default_factory=lambda: np.zeros(2))

    def project(self, points: np.ndarray) -> np.ndarray:
        """Image x (right) and y (down), and depth beyond the origin in the same units."""
        projected = points @ self.rotation.T
        projected[..., :2] *= self.distance / (self.distance + projected[..., 2:])
        return projected * self.scale + [*self.centre, 0]


def orbit(yaw: float, elevation: float, roll: float, distance: float) -> Camera:
    """A camera that sees +Z at azimuth `yaw`: 0 is toward the camera, 90 image-right."""
    rotation = turn(FORWARD, roll) @ turn(ACROSS, elevation) @ turn(UP, yaw)
    return Camera(WORLD_TO_IMAGE @ rotation, distance)


def draw_camera(posed: Posed, random: np.random.Generator) -> tuple[float, Camera]:
    """A uniformly random azimuth of the trunk, and a camera that shows it."""
    azimuth = random.uniform(0, 360)
    elevation, roll, distance = random.uniform(-5, 15), random.normal(0, 1.5), random.uniform(4, 12)
    return azimuth, orbit(azimuth - posed.heading(), elevation, roll, distance)

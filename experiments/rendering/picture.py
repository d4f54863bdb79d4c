"""Light a posed person, and set them in a scene as a camera would record it."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from experiments.mocap import Split
from experiments.rendering.camera import Camera
from experiments.rendering.clothing import Person
from experiments.rendering.paint import Palette, paint
from experiments.rendering.raster import interpolate, rasterise
from experiments.rendering.skeleton import Posed, unit, vertex_normals

SUPERSAMPLING = 2


@dataclass(frozen=True)
class Light:
    """Sky light and one lamp. `direction` points at the lamp: x right, y down, z away."""

    direction: np.ndarray
    ambient: float
    strength: float
    tint: np.ndarray


@dataclass(frozen=True)
class Layer:
    """A rendered person. `colour` is already multiplied by `cover`, their share of each pixel."""

    colour: np.ndarray
    cover: np.ndarray
    skin: np.ndarray
    depth: np.ndarray

    def over(self, scene: np.ndarray) -> np.ndarray:
        """The person in front of a scene."""
        return self.colour + scene * (1 - self.cover[..., None])


def draw_light(random: np.random.Generator) -> Light:
    """Light from above and in front, from flat to harsh and from cool to warm."""
    ambient = random.uniform(0.45, 0.7)
    direction = unit(random.uniform([-1, -1, -1], [1, -0.3, -0.4]))
    tint = 1 + random.normal(0, 0.03) * np.array([1, 0, -1])
    return Light(direction, ambient, random.uniform(0.95, 1.15) - ambient, tint)


def render(
    person: Person, palette: Palette, posed: Posed, camera: Camera, light: Light, size: tuple[int, int]
) -> Layer:
    """Draw an anti-aliased person in an image of `size` (width, height)."""
    faces = person.body.faces
    points = camera.project(posed.vertices)
    points[:, :2] = (points[:, :2] + 0.5) * SUPERSAMPLING - 0.5
    nearest, weights, depth = rasterise(points, faces, size[0] * SUPERSAMPLING, size[1] * SUPERSAMPLING)
    normals = vertex_normals(posed.vertices, faces) @ camera.rotation.T
    sky = 0.85 - 0.15 * normals[:, 1] - 0.12 * normals[:, 2]
    brightness = light.ambient * sky + light.strength * np.maximum(normals @ light.direction, 0)
    covered = np.flatnonzero(nearest >= 0)
    values = np.column_stack([brightness, person.surface, person.layers])
    values = interpolate(values, faces[nearest.ravel()[covered]], weights.reshape(-1, 3)[covered])
    brightness, surface, layers = values[0], values[1:4], values[4:]
    brightness *= _contact_shade(depth / camera.scale, 0.03 * camera.scale * SUPERSAMPLING).ravel()[covered]

    def resolve(samples: np.ndarray) -> np.ndarray:
        image = np.zeros((nearest.size, *samples.shape[1:]), np.float32)
        image[covered] = samples
        return cv2.resize(image.reshape(*nearest.shape, -1), size, interpolation=cv2.INTER_AREA)

    return Layer(
        colour=resolve(paint(person.body, palette, surface, layers) * brightness[:, None] * light.tint),
        cover=resolve(np.ones(len(covered))),
        skin=resolve(layers.max(axis=0) <= 0),
        depth=depth[::SUPERSAMPLING, ::SUPERSAMPLING],
    )


def floor_shadow(posed: Posed, camera: Camera, light: Light, size: tuple[int, int]) -> np.ndarray:
    """The soft shadow around the feet, as a factor (height, width, 1) on the scene."""
    points = camera.project(posed.vertices[::5])
    rise = points[:, 1].max() - points[:, 1]
    ground = points[:, 1].max() - 0.03 * camera.scale - 0.04 * rise
    spots = np.column_stack([points[:, 0] - 0.3 * light.direction[0] * rise, ground])
    shadow = np.zeros(size[::-1], np.float32)
    cv2.fillConvexPoly(shadow, cv2.convexHull(spots.astype(np.int32)), 0.7 * light.strength)
    return 1 - cv2.GaussianBlur(shadow, (0, 0), 0.06 * camera.scale, sigmaY=0.03 * camera.scale)[..., None]


def record(image: np.ndarray, noise: float, random: np.random.Generator) -> np.ndarray:
    """An 8-bit image with a little lens blur, and sensor noise of `noise` grey levels."""
    blurred = cv2.GaussianBlur(image.astype(np.float32), (3, 3), 0.45)
    return np.clip(
        255 * blurred + noise * random.standard_normal(image.shape, np.float32) + 0.5, 0, 255
    ).astype(np.uint8)


def list_scenes(split: Split, data: Path) -> list[Path]:
    """Every other photograph of an empty scene."""
    return sorted((data / "scenes").glob("*.jpg"))[split == "held_out" :: 2]


def crop_scene(path: Path, size: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """A random crop of a photograph, mirrored half the time."""
    photo = cv2.imread(str(path))[..., ::-1]
    whole = np.array(photo.shape[1::-1])
    width, height = (np.array(size) * min(whole / size) * random.uniform(0.7, 1)).astype(int)
    left, top = random.integers(whole - [width, height] + 1)
    crop = photo[top : top + height, left : left + width][:, :: random.choice([1, -1])]
    method = cv2.INTER_AREA if width > size[0] else cv2.INTER_CUBIC
    return cv2.resize(crop, size, interpolation=method).astype(np.float32) / 255


def _contact_shade(depth: np.ndarray, radius: float) -> np.ndarray:
    """Darken what lies just behind something else, such as the chest beside a raised arm."""
    depth = np.minimum(depth, 0.3)
    window = (2 * int(radius) + 1,) * 2
    return 1 - np.clip(4 * (depth - cv2.blur(depth, window)), 0, 0.25)

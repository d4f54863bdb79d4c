"""Augmented training crops and their targets."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from bodyprior.cues.network.squares import (
    GRID,
    PADDING,
    PATCH,
    SIZE,
    Image,
    Square,
    crop,
    patches_seen,
    transform,
)
from bodyprior.models.shape.topology import MIRRORED_POINTS
from experiments.network.people import LIKELY, SURE, Person, blend, silhouette_box

Item = TypeVar("Item")


@dataclass(eq=False)
class Sample:
    pixels: Image
    in_picture: Bool[np.ndarray, "size size"]
    person: Person | None = None
    """The central person, in the crop's coordinates."""
    presence: bool | None = None
    everyone: list[UInt8[np.ndarray, "size size"]] = field(default_factory=list)
    """Silhouettes, front one last."""
    skipped: Bool[np.ndarray, " patch"] = field(default_factory=lambda: np.zeros(GRID**2, bool))
    """Patches of background that the backbone is spared, to train faster."""

    def finder_targets(self) -> tuple[Float[np.ndarray, " patch"], Float[np.ndarray, "patch 4"]]:
        """How surely each patch is on somebody, and that person's centre and size, in patches."""
        on_person, boxes = np.zeros(GRID**2, np.float32), np.ones((GRID**2, 4), np.float32)
        for silhouette in self.everyone:
            cover = (silhouette >= 128).reshape(GRID, PATCH, GRID, PATCH).mean((1, 3)).reshape(-1)
            if cover.any():
                box = silhouette_box(silhouette)
                boxes[cover > 0.3 * cover.max()] = np.r_[box.corners.mean(0) + 0.5, box[2:]] / PATCH
                on_person = np.maximum(on_person, np.minimum(1.5 * cover / cover.max(), 1))
        return on_person, boxes


@dataclass(eq=False)
class Sampler:
    people: dict[str, list[Person]]
    shares: dict[str, float]
    empty_scenes: list[list[Image]]
    random: np.random.Generator

    def draw(self) -> Sample:
        kind = self.random.choice([self._portrait, self._wide_shot, self._nobody], p=[0.82, 0.04, 0.14])
        sample = kind()
        sample.pixels = self._recolour(sample.pixels)
        sample.pixels[~sample.in_picture] = PADDING
        return sample

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _pick(self, items: list[Item]) -> Item:
        return items[self.random.integers(len(items))]

    def _anyone(self) -> Person:
        shares = np.array([self.shares[name] for name in self.people])
        return self._pick(self.people[self.random.choice(list(self.people), p=shares / shares.sum())])

    def _portrait(self) -> Sample:
        person = self._reframe(self._anyone())
        loose = self._chance(0.15)
        zoom = np.exp(self.random.normal(0.1, 0.25) if loose else self.random.normal(0, 0.07))
        shift = self.random.normal(0, 0.08 if loose else 0.025, 2)
        turn = self.random.normal(0, 40 if self._chance(0.08) else 10) * self._chance(0.6)
        person, in_picture = self._place(person, zoom, shift, turn)
        sample = Sample(person.image, in_picture, person, True, [person.silhouette])
        if self._chance(0.15):
            self._put_in_scene(sample, person)
        if self._chance(0.08):
            self._add_neighbour(sample, person)
        if self._chance(0.2):
            self._occlude(sample, person)
        if self._chance(0.75):
            self._skip_background(sample, np.max(sample.everyone, axis=0))
        return sample

    def _skip_background(self, sample: Sample, silhouette: np.ndarray) -> None:
        near = cv2.dilate((silhouette >= LIKELY).view(np.uint8), np.ones((25, 25)))
        if (near & sample.in_picture).any():
            sample.skipped = ~patches_seen(near) & (self.random.random(GRID**2) < 0.8)

    def _wide_shot(self) -> Sample:
        sample = Sample(self._scene(), self._window())
        for zoom in np.sort(np.exp(self.random.uniform(0.3, 2.2, self.random.integers(1, 5))))[::-1]:
            shift = self.random.uniform(-0.4, 0.4, 2)
            person, in_picture = self._place(self._reframe(self._anyone()), zoom, shift, 0)
            pasted = person.silhouette > 128 if person.has_mask and self._chance(0.6) else in_picture
            sample.pixels[pasted] = person.image[pasted]
            sample.everyone = [other * ~pasted for other in sample.everyone]
            sample.everyone.append(person.silhouette * sample.in_picture)
        return sample

    def _nobody(self) -> Sample:
        if self._chance(0.2):
            return Sample(self._scene(), self._window(), presence=False)
        window = self._window() if self._chance(0.3) else np.ones((SIZE, SIZE), bool)
        sample = Sample(self._object(), window, presence=False)
        shape = np.zeros((SIZE, SIZE), np.uint8)
        for _ in range(3):
            centre, axes = self.random.normal(SIZE / 2, (12, 25)), self.random.uniform((25, 60), (90, 190))
            cv2.ellipse(shape, (centre.tolist(), axes.tolist(), self.random.normal(0, 25)), SURE, -1)
        if self._chance(0.2):
            sample.pixels = blend(self._scene(), sample.pixels, cv2.blur(shape, (3, 3)) / SURE)
        if self._chance(0.75):  # or gaps in the background would give people away
            self._skip_background(sample, shape)
        return sample

    def _object(self) -> Image:
        """An empty scene framed on something that stands out, as a false find would be."""
        image = self._any_scene()
        side = max(min(image.shape[:2]) * np.exp(self.random.uniform(-2.6, -0.3)), 24)
        step = side / 8
        small = cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA).astype("f4")
        contrast = np.linalg.norm(cv2.blur(small, (3, 5)) - cv2.blur(small, (9, 9)), axis=2)
        chances = contrast.ravel().astype(float) ** 3 + 1e-6
        row, column = divmod(self.random.choice(len(chances), p=chances / chances.sum()), small.shape[1])
        square = Square((column - 3.5) * step, (row - 3.5) * step, side)
        pixels, in_picture = crop(image, square.to_cells(SIZE))
        x, y, width, height = cv2.boundingRect(in_picture.view(np.uint8))
        return cv2.resize(pixels[y : y + height, x : x + width], (SIZE, SIZE))

    def _any_scene(self) -> Image:
        image = self._pick(self.empty_scenes[self.random.choice(3, p=[0.7, 0.05, 0.25])])
        return image[:, ::-1] if self._chance(0.5) else image

    def _window(self) -> Bool[np.ndarray, "size size"]:
        """The part of a square that a picture of some other shape fills."""
        window = np.zeros((SIZE, SIZE), bool)
        start, stop = self.random.integers(0, SIZE // 3, 2) * self._chance(0.7)
        window[start : SIZE - stop] = True
        return window.T.copy() if self._chance(0.5) else window

    def _scene(self) -> Image:
        image = self._any_scene()
        side = min(image.shape[:2]) * self.random.uniform(0.25, 1)
        x0, y0 = self.random.uniform(0, np.array(image.shape[1::-1]) - side) - 0.5
        return crop(image, Square(x0, y0, side).to_cells(SIZE))[0]

    def _reframe(self, person: Person) -> Person:
        """The same person in a picture with closer edges, which may cut them off."""
        box = person.box
        margins = self.random.uniform(0.02, 0.3, (2, 2)) * max(box[2:]) if self._chance(0.65) else 1e4
        limits = box.corners + np.array([[-1], [1]]) * margins
        if self._chance(0.15):
            limits[1, 1] = box.y + box.height * self.random.uniform(0.35, 0.9)
        if self._chance(0.04):
            limits[0, 1] = box.y + box.height * self.random.uniform(0.05, 0.25)
        if self._chance(0.05):
            side = self.random.integers(2)
            limits[side, 0] = box.x + box.width * abs(side - self.random.uniform(0.1, 0.4))
        start, stop = np.clip(limits, 0, person.image.shape[1::-1]).astype(int)
        kept = np.s_[start[1] : stop[1], start[0] : stop[0]]
        if not (person.silhouette[kept] >= LIKELY).any():
            return person
        return replace(
            person, image=person.image[kept], silhouette=person.silhouette[kept], points=person.points - start
        )

    def _place(
        self, person: Person, zoom: float, shift: np.ndarray, turn: float
    ) -> tuple[Person, np.ndarray]:
        """The person in a crop `zoom` times as wide as usual, perhaps mirrored; and its picture area."""
        box = person.box
        centre = box.corners.mean(0)
        scale = SIZE / (zoom * box.square().side)
        stretch = np.exp(self.random.normal(0, 0.06))
        mirrored = self._chance(0.5)
        linear = cv2.getRotationMatrix2D((0, 0), turn, scale)[:, :2] * [-stretch if mirrored else stretch, 1]
        affine = np.c_[linear, (0.5 + shift) * SIZE - 0.5 - linear @ centre]
        pixels, in_picture = crop(person.image, affine)
        silhouette = cv2.warpAffine(person.silhouette, affine, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        order = MIRRORED_POINTS if mirrored else slice(None)
        placed = Person(
            image=pixels,
            points=transform(person.points, affine)[order],
            trust=person.trust[order],
            slack=person.slack[order] * scale,
            silhouette=silhouette * in_picture,
            has_mask=person.has_mask,
            viewpoints=np.roll(person.viewpoints[::-1], 1) if mirrored else person.viewpoints,
        )
        return placed, in_picture

    def _put_in_scene(self, sample: Sample, person: Person) -> None:
        """Pad with a scene, but only if no joint is cut off: padding is what explains those."""
        if not within(person.points[5:17], sample.in_picture).all():
            return
        opacity = person.silhouette / SURE if person.has_mask and self._chance(0.5) else sample.in_picture
        sample.pixels = blend(self._scene(), sample.pixels, opacity)
        sample.in_picture = np.ones_like(sample.in_picture)

    def _add_neighbour(self, sample: Sample, person: Person) -> None:
        shift = np.array([self.random.choice([-1, 1]) * self.random.uniform(0.15, 0.4), 0])
        shift += self.random.normal(0, 0.04, 2)
        other = self._pick(self.people[self._pick(["ccp", "tud"])])
        other, _ = self._place(other, np.exp(self.random.normal(0.1, 0.2)), shift, 0)
        behind = person.silhouette / SURE if person.has_mask else person.silhouette >= LIKELY
        shown = (other.silhouette * (1 - behind) * sample.in_picture).astype(np.uint8)
        sample.pixels = blend(sample.pixels, other.image, shown / SURE)
        sample.everyone.insert(0, shown)

    def _occlude(self, sample: Sample, person: Person) -> None:
        """A flat or textured box over the face or a joint, whose label stays."""
        point = person.points[0 if self._chance(0.25) else self.random.integers(5, 17)]
        centre, reach = point + self.random.normal(0, 7, 2), self.random.uniform(7, 26, 2)
        start, stop = np.clip([centre - reach, centre + reach], 0, SIZE).astype(int)
        box = np.s_[start[1] : stop[1], start[0] : stop[0]]
        flat = self.random.integers(0, 256, self._pick([1, 3]))
        sample.pixels[box] = self._scene()[box] if self._chance(0.4) else flat

    def _recolour(self, pixels: Image) -> Image:
        if self._chance(0.15):
            pixels = self._darken_skin(pixels)
        if self._chance(0.15):
            pixels = cv2.GaussianBlur(pixels, (0, 0), self.random.uniform(0.6, 2))
        if self._chance(0.1):
            pixels = np.ascontiguousarray(pixels[..., self.random.permutation(3)])
        saturation = 0 if self._chance(0.12) else self.random.uniform(0.6, 1.3)
        mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
        gains = np.exp(self.random.normal(0, 0.15) + self.random.normal(0, 0.05, (3, 1)) * (saturation > 0))
        pixels = cv2.transform(pixels, np.c_[gains * mixing, np.full(3, self.random.normal(0, 10))])
        curve = 255 * np.linspace(0, 1, 256) ** np.exp(self.random.normal(0, 0.2))
        pixels = cv2.LUT(pixels, curve.astype(np.uint8))
        if self._chance(0.2):
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(self.random.integers(25, 80))]
            pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
        return pixels

    def _darken_skin(self, pixels: Image) -> Image:
        chroma = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)[..., 1:].astype(np.float32)
        skin = np.exp(-((np.square((chroma - (152, 110)) / (17, 20))).sum(-1) ** 2))
        return blend(pixels, (pixels * self.random.uniform(0.3, 0.65)).astype(np.uint8), skin)


def within(points: Float[np.ndarray, "point 2"], in_picture: np.ndarray) -> Bool[np.ndarray, " point"]:
    """Whether each point of a crop is within both the crop and the picture."""
    columns, rows = np.clip(np.round(points).astype(int) + 1, 0, SIZE + 1).T
    return np.pad(in_picture, 1)[rows, columns]

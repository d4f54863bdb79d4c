"""Learning the shape prior from labelled contours."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float
from scipy.special import softmax

from bodyprior.models.shape.geometry import TYPICAL_ANGLES, Bones, measure_bones, to_bone
from bodyprior.models.shape.parameters import ShapeParameters, add_mirrored
from bodyprior.models.shape.topology import (
    IS_LIMB,
    LANDMARKS,
    MIRRORED_PARTS,
    MIRRORED_POINTS,
    MOST_PREDICTORS,
    PARENTS,
    PART_NAMES,
    PARTS,
    POINT_OWNERS,
    POINTS,
    RESIDUALS,
    SECTIONS,
    handedness,
)

ANGLE_COMPONENTS, LENGTH_COMPONENTS = 3, 2
# Floors on the spreads, so that no site is tighter than a labeller could tell.
LEAST_ANGLE, LEAST_LOG_RATIO, LEAST_OFFSET = 4.0, 0.04, 0.003
# The last component of an angle or a length is held wide, for poses that the training data lack.
WIDE_SHARE, WIDE_FACTOR, LEAST_WIDE_ANGLE, LEAST_WIDE_LOG_RATIO = 0.04, 1.4, 35.0, 0.2
NEIGHBOUR_WEIGHT = 0.5
"""Of a body in the models next to its own: nobody can tell a viewpoint exactly, and bodies twist."""
SHIFTS = {"shoulder": 0.03, "elbow": 0.035, "wrist": 0.035, "hip": 0.04, "knee": 0.021, "ankle": 0.016}
"""Of the size. Masks cannot teach these, so they are set by the energy score of kept-back labels."""
_IS_ROUND = IS_LIMB & ~np.char.endswith(PART_NAMES, "foot")
_IS_DISTAL = _IS_ROUND & IS_LIMB[PARENTS]
_MOVERS = np.array([[1, 1, 1], [1, 0, 1]])  # of a constant, the length and the width


class Contours(NamedTuple):
    """Labelled bodies, in any unit of length, with x right and y down."""

    azimuth: Float[np.ndarray, " body"]
    size: Float[np.ndarray, " body"]
    start: Float[np.ndarray, "body 2 part"]
    end: Float[np.ndarray, "body 2 part"]
    outline: Float[np.ndarray, "body 2 part landmark"]
    points: Float[np.ndarray, "body 2 point"]
    depth: Float[np.ndarray, "body part"]
    """Any quantity that grows with the distance from the camera."""
    weight: Float[np.ndarray, " body"]
    outlined: Bool[np.ndarray, " body"]
    """False where only the bones were seen, and the outline is a guess."""

    def mirrored(self) -> "Contours":
        flip = np.array([-1, 1])[:, None]
        return self._replace(
            azimuth=-self.azimuth % 360,
            start=self.start[..., MIRRORED_PARTS] * flip,
            end=self.end[..., MIRRORED_PARTS] * flip,
            outline=self.outline[..., MIRRORED_PARTS, ::-1] * flip[..., None],
            points=self.points[..., MIRRORED_POINTS] * flip,
            depth=self.depth[:, MIRRORED_PARTS],
        )

    def turned_over(self) -> "Contours":
        """Reflected in the image plane: the same outlines, seen from behind and with the sides exchanged."""
        parts = {name: getattr(self, name)[:, :, MIRRORED_PARTS] for name in ("start", "end", "outline")}
        points, depth = self.points[..., MIRRORED_POINTS], -self.depth[:, MIRRORED_PARTS]
        return self._replace(azimuth=(180 - self.azimuth) % 360, points=points, depth=depth, **parts)


def join(*sets: Contours) -> Contours:
    return Contours(*map(np.concatenate, zip(*sets, strict=True)))


def estimate_prior(contours: Contours, viewpoints: int = 8) -> ShapeParameters:
    """Each body trains the basic model nearest to its azimuth, as do its reflections, and the next a little.

    All viewpoints share the round parts' outlines and the residuals' covariance. Else a silhouette would
    favour one viewpoint by a hundred small accidents of training, and no move between them be accepted.
    """
    seen = join(contours, contours.mirrored())
    bodies = join(seen, seen.turned_over())
    nearest = np.round(bodies.azimuth * viewpoints / 360).astype(int) % viewpoints
    bodies = bodies._replace(weight=bodies.weight / np.bincount(nearest, bodies.weight)[nearest])
    pooled, models = _estimate_view(bodies, np.ones(len(PARTS), np.float32)), []
    for view, hands in enumerate(handedness(viewpoints)[: viewpoints // 2 + 1]):
        steps = np.abs((nearest - view + viewpoints / 2) % viewpoints - viewpoints / 2)
        near = bodies._replace(weight=bodies.weight * np.where(steps == 0, 1, NEIGHBOUR_WEIGHT))
        model = _estimate_view(Contours(*(field[steps <= 1] for field in near)), hands)
        model["outline"][:, :, _IS_ROUND] = pooled["outline"][:, :, _IS_ROUND]
        model["width"][_IS_DISTAL] = pooled["width"][_IS_DISTAL]
        model["offset"][_IS_DISTAL] = pooled["offset"][_IS_DISTAL]
        shift = np.array([SHIFTS.get(part.joint.rpartition("_")[2], 0.0) for part in PARTS])
        models.append(model | {"residual": pooled["residual"], "shift": shift})
    tables = {name: np.stack([model[name] for model in models]) for name in models[0]}
    return add_mirrored(jax.tree.map(lambda table: table.astype(table.dtype.kind + "4"), tables))


def loosened(parameters: ShapeParameters, factor: float) -> ShapeParameters:
    """With wider angles and offsets at the joints that people label: nothing would tighten the others.

    Outlines are widened by less, since masks show only some of them.
    """
    angle, offset = np.array(parameters.angle), np.array(parameters.offset)
    angle[:, [not part.joint.endswith(("waist", "wrist", "ankle")) for part in PARTS], :-1, 1] *= factor
    offset[:, [part.joint.endswith(("neck", "shoulder", "hip")) for part in PARTS], :, 0] *= factor
    return parameters._replace(angle=angle, offset=offset, residual=parameters.residual * factor**0.7)


def _estimate_view(bodies: Contours, hands: np.ndarray) -> dict[str, np.ndarray]:
    measure = jax.vmap(lambda size, bones: measure_bones(hands, size, bones, TYPICAL_ANGLES))
    angle, offset, length = map(
        partial(np.asarray, dtype=float),
        measure(bodies.size, Bones(*jax.device_put((bodies.start, bodies.end)))),
    )
    axis = np.moveaxis((bodies.end - bodies.start) / (length * bodies.size[:, None] ** 2)[:, None], 1, 0)
    outline = np.asarray(
        to_bone(axis[..., None], np.moveaxis(bodies.outline - bodies.start[..., None], 1, 0)), np.float64
    )
    points = bodies.points - bodies.start[..., POINT_OWNERS]
    points = np.asarray(to_bone(axis[..., POINT_OWNERS], np.moveaxis(points, 1, 0)), np.float64)
    width = outline[1, ..., SECTIONS:].mean(-1) - outline[1, ..., :SECTIONS].mean(-1)
    weight, outlined = (own / own.sum() for own in (bodies.weight, bodies.weight * bodies.outlined))

    tables: dict[str, list] = {
        name: [] for name in ("angle", "length", "width", "offset", "outline", "residual")
    }
    point_table = np.zeros((3, 2, len(POINT_OWNERS)))
    joints = [part.joint for part in PARTS]
    for index, part in enumerate(PARTS):
        parent = [PARENTS[index]] if part.parent else []
        linked = _design(angle[:, [joints.index(joint) for joint in part.follows]], MOST_PREDICTORS)
        gamma, parent_length = _design(np.log(width[:, parent]), 1), _design(np.log(length[:, parent]), 1)
        learned = fit_mixture(linked, angle[:, index], weight, ANGLE_COMPONENTS, LEAST_ANGLE)
        tables["angle"].append(_add_wide(learned, angle[:, index], weight, LEAST_WIDE_ANGLE))
        log_length = np.log(length[:, index])
        learned = fit_mixture(parent_length, log_length, weight, LENGTH_COMPONENTS, LEAST_LOG_RATIO, (0, 1))
        tables["length"].append(_add_wide(learned, log_length, weight, LEAST_WIDE_LOG_RATIO))
        tables["length"][-1][-1, 2] -= tables["length"][-1][-1, 1]  # foreshortening only ever shortens
        tables["width"].append(fit_mixture(gamma, np.log(width[:, index]), outlined, 1, LEAST_LOG_RATIO))
        tables["offset"].append(
            [fit_mixture(gamma, values, weight, 1, LEAST_OFFSET)[0, 1:] for values in offset[:, index].T]
        )

        extent = _design(np.c_[length[:, index], width[:, index]], 2)
        landmarks = np.concatenate(outline[:, :, index], axis=1)
        # Landmarks stay at their distance from the bone however it is foreshortened.
        along, across = (
            _regress(extent * used, own, outlined)
            for used, own in zip(_MOVERS, outline[:, :, index], strict=True)
        )
        mean = np.c_[along, across]
        tables["outline"].append(mean.reshape(3, 2, LANDMARKS))
        tables["residual"].append(_strip_factor(landmarks - extent @ mean, outlined))
        for point in np.flatnonzero((index == POINT_OWNERS) & (np.array(POINTS) != part.joint)):
            point_table[..., point] = _regress(extent, points[:, :, point].T, outlined)

    stacked = {
        name: np.stack(rows, axis=-2 if name in ("outline", "residual") else 0)
        for name, rows in tables.items()
    }
    depth = weight @ (bodies.depth - bodies.depth.mean(axis=1, keepdims=True))
    return {**stacked, "points": point_table, "depth_rank": np.argsort(np.argsort(depth))}


def _design(predictors: np.ndarray, columns: int) -> np.ndarray:
    """A constant, the predictors, and zeros up to `columns` of them."""
    return np.c_[np.ones(len(predictors)), np.pad(predictors, ((0, 0), (0, columns - predictors.shape[1])))]


def _regress(design: np.ndarray, targets: np.ndarray, weight: np.ndarray) -> np.ndarray:
    weighted = design.T * weight
    return np.linalg.lstsq(weighted @ design, weighted @ targets, rcond=None)[0]


def fit_mixture(
    design: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    components: int,
    least_spread: float,
    slope_range: tuple[float, float] = (-1.5, 1.5),
) -> Float[np.ndarray, "component column"]:
    """A mixture of linear regressions by EM, narrowest first: share, spread and coefficients."""
    slopes = np.tile(_regress(design, target, weight), (components, 1))
    overall = np.sqrt(weight @ (target - design @ slopes[0]) ** 2 + least_spread**2)
    spread, share = overall * 2.0 ** (np.arange(components) - components / 2), np.ones(components)
    for _ in range(25 if components > 1 else 1):
        scores = (target - slopes @ design.T) / spread[:, None]
        member = softmax(np.log(share / spread)[:, None] - scores**2 / 2, axis=0) * weight + 1e-9 * weight
        share = member.sum(axis=1)
        slopes = np.array([_regress(design, target, own) for own in member])
        slopes[:, 1:] = np.clip(slopes[:, 1:], *slope_range)  # a steep line extrapolates to absurd bodies
        slopes[:, 0] += (member * (target - slopes @ design.T)).sum(axis=1) / share
        variance = (member * (target - slopes @ design.T) ** 2).sum(axis=1) / share
        spread = np.sqrt(np.maximum(variance, least_spread**2))
    return np.c_[share / share.sum(), spread, slopes][np.argsort(spread)]


def _add_wide(learned: np.ndarray, target: np.ndarray, weight: np.ndarray, least_spread: float) -> np.ndarray:
    wide, mean = np.zeros(learned.shape[1]), weight @ target
    wide[:3] = WIDE_SHARE, max(WIDE_FACTOR * np.sqrt(weight @ (target - mean) ** 2), least_spread), mean
    return np.r_[np.c_[learned[:, 0] * (1 - WIDE_SHARE), learned[:, 1:]], [wide]]


def _strip_factor(residuals: np.ndarray, weight: np.ndarray) -> Float[np.ndarray, "residual 2 landmark"]:
    """Cholesky's factor in strip order, leaving out coordinates that the earlier ones already fix."""
    covariance = (residuals.T * weight) @ residuals
    tolerance = 1e-4 * np.trace(covariance) / len(covariance)
    columns = []
    for section in range(SECTIONS):
        for coordinate in (section, LANDMARKS + section, 2 * LANDMARKS - 1 - section):
            if covariance[coordinate, coordinate] > tolerance:
                columns.append(covariance[coordinate] / np.sqrt(covariance[coordinate, coordinate]))
                covariance = covariance - np.outer(columns[-1], columns[-1])
    columns += [np.zeros(2 * LANDMARKS)] * RESIDUALS
    return np.reshape(columns[:RESIDUALS], (RESIDUALS, 2, LANDMARKS))

"""Dress a body: clothes, shoes and hair, as smooth inflation of its mesh."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import ConvexHull

from experiments.rendering.skeleton import BONE, BONES, SIDES, UP, Body, unit, vertex_normals

LAYERS = ["trousers", "top", "shoes", "hair"]
HAIR_RINGS, HAIR_SPOKES = 14, 20
SMOOTHING_ROUNDS = 8


@dataclass(frozen=True)
class Outfit:
    """The cut of clothes and hair. Limb cover is 1 at the elbow or knee, 2 at wrist or ankle."""

    sleeve_cover: float
    trouser_cover: float
    top_looseness: float
    trouser_looseness: float
    hem_above_hips: float
    hair_thickness: float
    hair_below_ears: float


@dataclass(frozen=True)
class Person:
    """A dressed body. `layers` (vertices, LAYERS) is positive where a layer covers the skin.

    `surface` is each vertex's place before inflation, which patterns and faces are painted by.
    """

    body: Body
    layers: np.ndarray
    surface: np.ndarray


def draw_outfit(female: bool, random: np.random.Generator) -> Outfit:
    """An everyday outfit, from tight to baggy."""
    bald = not female and random.random() < 0.12
    long_hair = not bald and random.random() < (0.7 if female else 0.07)
    return Outfit(
        sleeve_cover=1.95 if random.random() < 0.6 else random.uniform(0.35, 0.8),
        trouser_cover=1.98 if random.random() < 0.75 else random.uniform(0.5, 1.05),
        top_looseness=random.beta(1.4, 2.0),
        trouser_looseness=random.beta(1.2, 2.4) if female else random.beta(2.0, 2.0),
        hem_above_hips=random.uniform(-0.05, 0.09),
        hair_thickness=0 if bald else random.uniform(0.005, 0.022),
        hair_below_ears=random.uniform(0.07, 0.28) if long_hair else 0,
    )


def dress(body: Body, outfit: Outfit) -> Person:
    """Put an outfit on a nude body."""
    layers = _layers(body, outfit)
    trousers, top, shoes, hair = np.clip(layers.T / 0.015 + 0.5, 0, 1)[..., None]
    height = body.vertices[:, 1:2]
    vertices = body.vertices + _drape(body) * np.maximum(
        top * (0.55 + 0.45 * outfit.top_looseness), 0.7 * trousers
    )
    below_shoulders = np.clip((body.mark("neck_base")[1] - height) / 0.2, 0.25, 1)
    ease = np.maximum(
        top * (0.004 + 0.02 * outfit.top_looseness) * below_shoulders,
        trousers * (0.002 + 0.008 * outfit.trouser_looseness),
    )
    arms = body.share("upper_arm", "forearm")[:, None]
    normals = vertex_normals(body.vertices, body.faces)
    vertices += normals * ease * (1 - 0.45 * arms)
    for side in SIDES:
        sleeve, trouser_leg = 0.02 * outfit.top_looseness, 0.045 * outfit.trouser_looseness
        vertices += top * _tube(body, vertices, side, ("forearm", "hand"), 0.028 + sleeve)
        vertices += trousers * _tube(body, vertices, side, ("shank", "foot"), 0.036 + trouser_leg)
        vertices += shoes * _shoe(body, side)
    vertices = _fill_creases(vertices, body.faces, np.maximum.reduce([top, trousers, shoes]))
    skull_centre = body.mark("left_ear") * [0, 1, 1]
    vertices += hair * outfit.hair_thickness * unit(body.vertices - skull_centre)
    person = Person(replace(body, vertices=vertices.astype(np.float32)), layers, body.vertices)
    return _add_long_hair(person, outfit) if outfit.hair_below_ears else person


def _layers(body: Body, outfit: Outfit) -> np.ndarray:
    """Roughly, each vertex's distance in metres inside each layer's edge."""
    points = body.vertices.astype(float)
    points[:, 0] = np.abs(points[:, 0])
    across, height, forward = points.T
    on_arm = body.share("upper_arm", "forearm", "hand") > 0.5
    hips, neck = body.mark("mid_hips"), body.mark("neck_base")
    sleeve = _inside_cuff(body, points, ("upper_arm", "forearm", "hand"), outfit.sleeve_cover)
    neckline = neck[1] + 0.005 - 0.45 * (forward - neck[2]) + np.maximum(across - 0.065, 0) - height
    neckline = np.where(body.share("head") > 0.6, np.minimum(neckline, -0.02), neckline)
    trunk = np.minimum(height - hips[1] - outfit.hem_above_hips, neckline)
    leg = _inside_cuff(body, points, ("thigh", "shank", "foot"), outfit.trouser_cover)
    trousers = np.where(on_arm, -0.1, np.minimum(leg, hips[1] + 0.13 - height))
    shoes = body.joint("left_foot")[1] + 0.015 - height
    ear, eye = body.mark("left_ear"), body.mark("left_eye")
    hairline = np.interp(
        forward,
        [ear[2] - 0.06, ear[2] - 0.02, ear[2], ear[2] + 0.035, eye[2] - 0.02, eye[2]],
        [-0.085, -0.06, 0.012, 0.0, 0.05, 0.062],
    )
    hair = height - eye[1] - hairline if outfit.hair_thickness else np.full_like(height, -0.1)
    off_ear = np.linalg.norm((points - ear) * [1.6, 0.8, 1], axis=1) - 0.03
    hair = np.minimum(hair, off_ear)
    layers = np.stack([trousers, np.where(on_arm, sleeve, trunk), shoes, hair], axis=1)
    return layers.clip(-0.05, 0.05).astype(np.float32)


def _inside_cuff(body: Body, points: np.ndarray, bones: tuple[str, ...], cover: float) -> np.ndarray:
    start, end = (body.joint(f"left_{bone}") for bone in bones[int(cover) :][:2])
    return (start + cover % 1 * (end - start) - points) @ unit(end - start)


def _to_hull(points: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Move each point away from its origin, onto the convex hull of all of them."""
    planes = ConvexHull(points).equations
    rays = points - origins
    room = np.maximum(-(origins @ planes[:, :3].T + planes[:, 3]), 1e-6)
    reached = (rays @ planes[:, :3].T / room).max(axis=1, keepdims=True)
    return rays * (1 / reached.clip(0.3, 1) - 1)


def _drape(body: Body) -> np.ndarray:
    """Shifts that bridge the trunk's hollows, as hanging cloth does."""
    height = body.vertices[:, 1]
    hips, shoulder = body.mark("mid_hips"), body.mark("left_shoulder")
    arms = body.share("upper_arm", "forearm", "hand")
    fade = np.minimum(height - hips[1] + 0.07, shoulder[1] + 0.02 - height) / 0.07
    trunk = (arms < 0.2) & (fade > 0)
    points = body.vertices[trunk]
    shifts = np.zeros_like(body.vertices)
    shifts[trunk] = _to_hull(points, points * UP + [0, 0, hips[2] + 0.02])
    return shifts * (fade.clip(0, 1) * (1 - arms / 0.2))[:, None]


def _fill_creases(vertices: np.ndarray, faces: np.ndarray, cloth: np.ndarray) -> np.ndarray:
    """Smooth the mesh under cloth, outward only so that limbs keep their girth."""
    links = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    neighbours = csr_array((1 / np.bincount(links[0])[links[0]], links), shape=(len(vertices),) * 2)
    normals = vertex_normals(vertices, faces)
    for _ in range(SMOOTHING_ROUNDS):
        pull = neighbours @ vertices - vertices
        vertices = vertices + cloth * pull * (np.einsum("vi,vi->v", pull, normals) > 0)[:, None]
    return vertices


def _tube(body: Body, vertices: np.ndarray, side: str, bones: tuple[str, str], radius: float) -> np.ndarray:
    """Shifts that widen a limb's lower bone, and the joint above it, to at least `radius`."""
    start, end = (body.joint(f"{side}_{bone}") for bone in bones)
    first = BONE[f"{side}_{bones[0]}"]
    direction = unit(end - start)
    along = (vertices - start) @ direction
    spokes = vertices - start - along[:, None] * direction
    missing = np.maximum(radius - np.linalg.norm(spokes, axis=1), 0)
    on_limb = body.weights[:, first - 1 : first + 2].sum(axis=1) * (along > -0.12)
    return unit(spokes) * (missing * on_limb)[:, None]


def _shoe(body: Body, side: str) -> np.ndarray:
    ankle = body.joint(f"{side}_foot")
    foot = (body.vertices[:, 1] < ankle[1] + 0.03) & (body.vertices[:, 0] * SIDES[side] > 0)
    points = body.vertices[foot]
    centre = (points.min(axis=0) + points.max(axis=0)) / 2 * [1, 0.6, 1]
    shifts = np.zeros_like(body.vertices)
    shifts[foot] = _to_hull(points, centre[None]) + 0.006 * unit((points - centre) * [2, 3, 1])
    return shifts


def _add_long_hair(person: Person, outfit: Outfit) -> Person:
    """Hang a closed, rounded fall of hair from the skull, resting on the back."""
    body = person.body
    ear = body.mark("left_ear")
    sweep = np.linspace(0, np.pi, HAIR_RINGS)[:, None]
    angle = np.linspace(0, 2 * np.pi, HAIR_SPOKES, endpoint=False)
    drop = (1 - np.cos(sweep)) / 2 * (outfit.hair_below_ears + 0.1) - 0.1
    girth = np.sqrt(np.clip(np.minimum((drop + 0.1) / 0.09, (drop[-1] - drop) / 0.04), 0, 1))
    width = girth * (ear[0] + 0.004 + outfit.hair_thickness)
    thickness = girth * np.interp(drop, [0, 0.2], [0.07 + outfit.hair_thickness, 0.04])
    behind = np.interp(drop, [-0.1, 0, 0.2], [0, 0.02, 0.095])
    coordinates = width * np.cos(angle), ear[1] - drop, ear[2] - behind + thickness * np.sin(angle)
    points = np.stack(np.broadcast_arrays(*coordinates), axis=-1).reshape(-1, 3).astype(np.float32)
    grid = len(body.vertices) + np.arange(len(points)).reshape(HAIR_RINGS, HAIR_SPOKES)
    beside = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], axis=-1).reshape(-1, 4)
    weights = np.zeros((len(points), len(BONES)), np.float32)
    weights[:, BONE["thorax"]] = np.clip((ear[1] - points[:, 1] - 0.05) / 0.13, 0, 1)
    weights[:, BONE["head"]] = 1 - weights[:, BONE["thorax"]]
    body = replace(
        body,
        vertices=np.vstack([body.vertices, points]),
        faces=np.vstack([body.faces, quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]]),
        weights=np.vstack([body.weights, weights]),
    )
    layers = np.tile(np.float32([0.05 if n == "hair" else -0.05 for n in LAYERS]), (len(points), 1))
    return Person(body, np.vstack([person.layers, layers]), np.vstack([person.surface, points]))

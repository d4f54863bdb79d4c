"""Learn the tracker's skin and edge ratios. Writes them to cues/upper_body/paper.npz.

Each still's labelled pose, as the model fits it, is mixed with rivals that differ in one arm or in
the trunk. The ratios learn to pick it out. Since the rivals' density is known, that is a proper score for
a likelihood ratio, so the cues need no further weights.

python -m experiments.upper_body.train_cues RENDERED
"""

import argparse
from inspect import unwrap
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from bodyprior.cues.upper_body import face, paper
from bodyprior.cues.upper_body.face_detector import Face, face_colour
from bodyprior.cues.upper_body.learned_ratio import Network
from bodyprior.cues.upper_body.skin_blobs import FACE_AND_NECK, Blobs, pixel_features
from bodyprior.cues.upper_body.window import HALF_FACE, SIZE, cut_window
from bodyprior.files.images import read_image
from bodyprior.inference.tracker import arm_proposal
from bodyprior.inference.tracker.posed_model import PosedModel, posed_model
from bodyprior.models.upper_body.body import ARM_ANGLES, build_body
from bodyprior.models.upper_body.model import upper_body
from bodyprior.models.upper_body.support import visible_shares
from experiments.mocap import data_folder
from experiments.upper_body.framed import Framed, framed_stills
from experiments.upper_body.learning import minimise, new_network, update_cue_parameters
from experiments.upper_body.stills import list_stills, real_folders

RIVALS = 96
UNITS = {"arm": 24}


def train_skin_pixels(examples: list[Framed], random: np.random.Generator) -> Network:
    """Skin is the middle of a labelled hand; the rest is whatever lies clear of the arms and the face."""
    rows, columns = np.mgrid[:SIZE, :SIZE]
    on, off = [], []
    for still, square, _ in examples:
        image = read_image(still.path)
        window, pixels, inside = cut_window(image, square)
        features = pixel_features(pixels, inside, face_colour(image, square))
        joints = (still.keypoints[5:11, :2] - window.corner) / window.step
        shoulders, elbows, wrists = joints.reshape(3, 2, 2)
        hands = wrists + 0.22 * (wrists - elbows)

        def within(points: np.ndarray, half_faces: float) -> np.ndarray:
            return np.any(
                [np.hypot(columns - x, rows - y) < half_faces * HALF_FACE for x, y in points], axis=0
            )

        usable = inside & ~FACE_AND_NECK
        arms = np.r_[hands, wrists, (wrists + elbows) / 2, elbows, (elbows + shoulders) / 2]
        hand = within(hands[still.keypoints[9:11, 2] > 0], 0.35) & usable
        rest = usable & ~within(arms, 0.9)
        near = rest & within([shoulders.mean(axis=0) + np.array([0, 2.5 * HALF_FACE])], 3.5)
        if hand.any() and near.any():
            on.append(random.choice(features[:, hand], 60, axis=1))
            off += [random.choice(features[:, where], 60, axis=1) for where in (rest, near)]
    on, off = np.hstack(on), np.hstack(off)

    def loss(network: Network, skin: jax.Array, other: jax.Array) -> jax.Array:
        return jax.nn.softplus(-network(skin)).mean() + jax.nn.softplus(network(other)).mean()

    def batch() -> list[np.ndarray]:
        return [random.choice(pool, 1024, axis=1) for pool in (on, off)]

    return minimise(loss, new_network(random, len(on), 12), batch, steps=3000, decay=1e-4)


@jax.jit
def rivals(key: jax.Array, model: PosedModel, pose: dict, blobs: Blobs, cells: jax.Array) -> tuple:
    """Five groups of bodies, the labelled one first in each, and their known log odds.

    Two groups take an arm from the proposal. The other three are scattered about a centre that is itself
    scattered about the labelled pose, by a step that keeps the prior: so the labelled pose is not the middle.
    """
    # Unwrapped, since only an outermost function may have options for the compiler.
    truth = model.scores(jax.tree.map(jnp.atleast_1d, pose), tuple(model.sites))[0]
    keys = jax.random.split(key, 3)
    chosen = jnp.repeat(jnp.eye(2, dtype=bool), 4 * RIVALS, axis=1)
    far, valid = unwrap(arm_proposal.propose)(
        keys[0], model, blobs, cells, jnp.tile(truth, 8 * RIVALS), chosen
    )
    order = jnp.argsort(~valid.reshape(2, -1), axis=1, stable=True)[:, :RIVALS]
    far = jnp.take_along_axis(far.reshape(len(truth), 2, -1), order[None], axis=2)
    valid = jnp.take_along_axis(valid.reshape(2, -1), order, axis=1)

    left, right = (model.mask(names) for names in ARM_ANGLES.values())
    trunk = np.select(
        [model.mask(("head_x", "head_y", "head_radius")), model.mask(("head_turn",))], [0.015, 0.08], 0.4
    )
    noise = np.stack([0.5 * left, 0.5 * right, trunk * ~(left | right)], axis=1)[..., None]
    near = truth[..., None]
    for step_key, count in ((keys[1], 1), (keys[2], RIVALS)):
        near = jnp.sqrt(1 - noise**2) * near + noise * jax.random.normal(step_key, (len(truth), 3, count))

    scores = jnp.concatenate([far, near], axis=1).at[:, :, 0].set(truth).reshape(len(truth), -1)
    proposed = unwrap(arm_proposal.log_ratios)(model, blobs, cells, scores).reshape(2, 5, RIVALS)
    odds = jnp.where(valid.at[:, 0].set(True), -proposed[[0, 1], [0, 1]], -1e4)
    return build_body(model.pose(scores)[0]), jnp.pad(odds, [(0, 3), (0, 0)])


def contests(examples: list[Framed], parameters: paper.CueParameters, random: np.random.Generator) -> tuple:
    """A quarter of the stills lose their lower part: labelled stills hardly ever have a hand out of frame."""
    features = jax.jit(lambda evidence, body: paper.features(evidence, body, visible_shares(body)))
    face_ratio, found = jax.jit(face.log_ratio), []
    cells = arm_proposal.prior_cells(posed_model(Partial(upper_body)))
    for number, (still, square, pose) in enumerate(examples):
        image = read_image(still.path)
        model = posed_model(Partial(upper_body, *np.float32(image.shape[1::-1])))
        if random.random() < 0.25:
            image = image[: int(square[1] + square[2] * random.uniform(4, 9))]
        sighting = paper.Sighting(square, face_colour(image, square), [Face(square, 0.99)], False)
        evidence = paper.gather_evidence(image, sighting, parameters)
        body, odds = rivals(jax.random.key(number), model, pose, evidence.blobs, cells)
        read = jax.tree.map(np.float16, jax.device_get(features(evidence, body)))
        found.append(
            (read, np.asarray(odds) + np.reshape(face_ratio(evidence.faces, body.trunk), odds.shape))
        )
    return jax.tree.map(lambda *leaves: np.stack(leaves), *found)


def surprise(ratios: paper.Ratios, features: dict, known: jax.Array) -> jax.Array:
    """Minus the log chance given to the labelled pose, in each of the five groups."""
    learned = sum(
        jax.vmap(network)(features[cue][part].astype(jnp.float32)).sum(axis=1)
        for cue, parts in ratios.items()
        for part, network in parts.items()
    )
    return -jax.nn.log_softmax(known + learned.reshape(known.shape))[..., 0].mean(axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rendered", type=Path, help="the folder that experiments.rendering.stills wrote to")
    parser.add_argument("--decay", type=float, default=1e-3)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    folders = real_folders("youtube", "ccp", "lsp") | {
        data_folder() / "lsp": 1,
        arguments.rendered / "stills": 1,
    }
    examples, radius_per_half_face = framed_stills(list_stills(folders), random)
    update_cue_parameters({"radius_per_half_face": radius_per_half_face})
    training, kept_back = ([each for each in examples if each[0].kept_back == back] for back in (False, True))
    update_cue_parameters({"skin_pixels": train_skin_pixels(training, random)})
    parameters = paper.shipped_parameters()
    data, held = (contests(each, parameters, random) for each in (training, kept_back))

    start = {
        cue: {
            part: new_network(random, values.shape[1], UNITS.get(part, 6)) for part, values in parts.items()
        }
        for cue, parts in data[0].items()
    }

    def batch() -> tuple:
        rows = random.integers(len(data[1]), size=16)
        return jax.tree.map(lambda leaf: leaf[rows], data)

    ratios = minimise(
        lambda *arguments: surprise(*arguments).mean(), start, batch, steps=2000, decay=arguments.decay
    )
    update_cue_parameters({"ratios": ratios})
    print("Kept back; far left, far right, near left, near right, trunk:")
    for name, used in {
        "both": ratios,
        "skin": {"skin": ratios["skin"]},
        "edges": {"edges": ratios["edges"]},
    }.items():
        print(f"{name:6}", np.round(surprise(used, *held), 2))
    print("none  ", np.round(-jax.nn.log_softmax(held[1])[..., 0].mean(axis=0), 2))
    print("train ", np.round(surprise(ratios, *jax.tree.map(lambda leaf: leaf[::6], data)), 2))


if __name__ == "__main__":
    main()

"""Learn the upper body's prior. Writes models/upper_body/prior.npz.

Sizes come from ANSUR II and arm angles from motion capture. Both are then widened to real pictures: fit
the model to labelled stills, pool those fits with the source, estimate again, and repeat. The head and the
neck are relative to a camera, so they come from the stills alone.

python -m experiments.upper_body.train_prior
"""

import argparse

import numpy as np

from bodyprior.models.stored import save_arrays
from bodyprior.models.upper_body import body
from bodyprior.models.upper_body.arm import arm_angles
from bodyprior.models.upper_body.learned_prior import PARAMETER_FILE, estimate
from experiments.mocap import data_folder, list_clips, load_motion
from experiments.upper_body.fits import fit_stills
from experiments.upper_body.stills import Still, list_stills, real_folders

ACTIVITY_SHARES = {"gesture": 0.6, "reach": 0.1, "exercise": 0.1, "mixed": 0.1, "walk": 0.1}
EXAMPLES = 4000
FITS_PER_EXAMPLE = 3


def ansur_sizes(random: np.random.Generator) -> dict[str, np.ndarray]:
    """In head radii. The millimetres taken off lead from landmarks on the skin to joint centres."""
    table = random.choice(
        np.genfromtxt(data_folder() / "ansur/ansur2.csv", delimiter=",", names=True), EXAMPLES
    )
    shoulder_height = table["acromialheight"] - 40
    lengths = {
        "upper_arm_length": table["acromionradialelength"] - 50,
        "forearm_length": table["radialestylionlength"],
        "shoulder_width": table["biacromialbreadth"] - 50,
        "torso_length": shoulder_height - table["trochanterionheight"],
        "torso_depth": table["chestdepth"],
        "neck_length": table["stature"] - table["tragiontopofhead"] - shoulder_height,
    }
    return {name: length / (table["headcircumference"] / (2 * np.pi)) for name, length in lengths.items()}


def mocap_arms(random: np.random.Generator) -> dict[str, np.ndarray]:
    """Both arms' angles, under the left's names, from the training clips."""
    pools: dict[str, list[np.ndarray]] = {activity: [] for activity in ACTIVITY_SHARES}
    for clip in (clip for clip in list_clips("train") if clip.activity in pools):
        at = load_motion(clip, step=12).positions
        left = unit(at["lclavicle"] - at["rclavicle"])
        back = unit(np.cross(left, at["lhipjoint"] + at["rhipjoint"] - at["lclavicle"] - at["rclavicle"]))
        for side, outward in (("l", left), ("r", -left)):
            frame = np.stack([outward, np.cross(back, left), back])
            joints = [at[side + bone] for bone in ("clavicle", "humerus", "radius")]
            upper, lower = (np.sum(frame * unit(bone), axis=-1) for bone in np.diff(joints, axis=0))
            pools[clip.activity].append(np.stack(arm_angles(upper, lower), axis=1))
    rows = [
        random.choice(np.concatenate(pools[name]), int(EXAMPLES * share))
        for name, share in ACTIVITY_SHARES.items()
    ]
    return dict(zip(body.ARM_ANGLES["left"], np.concatenate(rows).T, strict=True))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def estimate_all(examples: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    learned = [name for name in examples if name != "head_turn"]
    return {
        key: value.astype(np.float32) for name in learned for key, value in estimate(name, examples).items()
    }


def is_upright(still: Still) -> bool:
    """Within 45 degrees, or with no hips to tell by."""
    across, down = (still.keypoints[11:13, :2] - still.keypoints[5:7, :2]).mean(axis=0)
    return abs(across) < down or not still.keypoints[11:13, 2].all()


def symmetric(pose: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The fits and their mirror images, with all arms under the left's names."""
    both = {name: np.tile(pose[name], 2) for name in body.SIZES}
    for name in (*body.HEAD_ANGLES, *body.NECK_ANGLES):
        both[name] = np.r_[pose[name], pose[name] * (1 if name.endswith("nod") else -1)]
    pairs = [*zip(*body.ARM_ANGLES.values(), strict=True), body.GIRDLE[:2], body.GIRDLE[2:]]
    return both | {left: np.r_[pose[left], pose[right]] for left, right in pairs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    rounds, random = parser.parse_args().rounds, np.random.default_rng(0)
    stills = [still for still in list_stills(real_folders("youtube", "ccp", "lsp")) if is_upright(still)]
    training = [still for still in stills if not still.kept_back]

    source = ansur_sizes(random) | mocap_arms(random)
    head, torso = random.normal(0, [[[25], [25], [15]], [[25], [15], [10]]], (2, 3, EXAMPLES))
    broad = dict(zip((*body.HEAD_ANGLES, *body.NECK_ANGLES), (*head, *(head - torso)), strict=True))
    # Started too wide: fits narrow a prior in a few rounds, but take many to widen one.
    loose = {name: source[name] * random.lognormal(0, 0.15, EXAMPLES) for name in body.SIZES}
    loose |= {name: random.normal(0, 0.35, EXAMPLES) for name in body.GIRDLE[::2]}
    coefficients = estimate_all(source | loose | broad)
    for number in range(rounds):
        pose, good = fit_stills(training, coefficients, seed=number)
        print(f"round {number}: {good.mean():.2f} of {len(good)} fit")
        fitted = symmetric({name: values[good] for name, values in pose.items()})
        rows = random.choice(len(fitted["head_turn"]), FITS_PER_EXAMPLE * EXAMPLES)
        coefficients = estimate_all(
            {name: np.r_[source.get(name, []), values[rows]] for name, values in fitted.items()}
        )
    for name, values in fitted.items():
        before = f"{source[name].mean():7.2f} ± {source[name].std():5.2f}" if name in source else ""
        print(f"{name:26} fitted {values.mean():7.2f} ± {values.std():5.2f}   source {before}")
    save_arrays(PARAMETER_FILE, coefficients)


if __name__ == "__main__":
    main()

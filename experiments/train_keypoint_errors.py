"""Learn the keypoint cue's error model from MediaPipe's output against people's labels.

python -m experiments.train_keypoint_errors
"""

from typing import NamedTuple

import jax
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Bool, Float
from PIL import Image
from scipy.optimize import minimize

from bodyprior.cues import keypoints as cue
from bodyprior.models.keypoints import KEYPOINTS, MIRRORED_KEYPOINTS
from bodyprior.models.shape.topology import FEET, MIRRORED_POINTS
from bodyprior.models.stored import save_arrays
from experiments.arguments import parser_with_data
from experiments.labelled import Example, kept_back, read_split

SETS = ("lsp", "youtube", "tud")
DRAWS = 500
START = cue.ErrorModel(
    log_spread=np.log([[0.04] * len(cue.JOINTS), [0.2] * len(cue.JOINTS)]),
    spread_doubt=np.zeros(2),
    outlier_logit=np.array([-6.0, -3.0]),
    poor_logit=np.full(2, -2.0),
    poor_doubt=np.zeros(2),
    mirrored_logit=np.array(-3.0),
    confusion_logit=np.full((2, 2), -4.0),
)


class Case(NamedTuple):
    """One example, or many stacked. `truths` are the labels as given and as they may also be meant."""

    scores: tuple[np.ndarray, np.ndarray, np.ndarray, float]
    truths: Float[np.ndarray, "order 2 21"]
    labelled: Bool[np.ndarray, "order 21"]
    torso: float


def as_case(example: Example) -> Case:
    is_leg = np.char.endswith(np.array(KEYPOINTS)[:, None], ("hip", "knee", "ankle")).any(axis=1)
    other_order = np.where(is_leg & example.legs_unordered, MIRRORED_KEYPOINTS, np.arange(len(KEYPOINTS)))
    feet = ((0, 0), (0, len(FEET)), (0, 0))
    labels = np.pad([example.keypoints, example.keypoints[other_order]], feet)
    with Image.open(example.image) as image:
        scores = cue.read_scores(np.pad(example.detections, feet[1:]), image.size)
    return Case(scores, labels[..., :2].swapaxes(1, 2), labels[..., 2] > 0, example.scale)


def stack(cases: list[Case]) -> Case:
    return jax.tree.map(lambda *leaves: np.array(leaves), *cases)


def log_score(model: cue.ErrorModel, case: Case) -> Float[Array, ""]:
    ratios = jax.vmap(cue.log_ratio, (None, 0, None, 0))(
        cue.weigh(model, *case.scores), case.truths, case.torso, case.labelled
    )
    return jax.nn.logsumexp(ratios, b=1 / len(ratios))


def learn(cases: Case) -> cue.ErrorModel:
    start, unravel = ravel_pytree(START)

    @jax.jit
    @jax.value_and_grad
    def loss(vector: Array, cases: Case) -> Array:
        return -jax.vmap(log_score, (None, 0))(unravel(vector), cases).mean()

    def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(vector, cases)
        return float(value), np.array(gradient, float)

    bounds = [(-9, 9)] * len(start)  # a mistake that never happened here must stay possible
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return jax.tree.map(np.asarray, unravel(best.x))


def simulate(
    detections: cue.Detections, points: Float[np.ndarray, "2 21"], torso: float, random: np.random.Generator
) -> Float[np.ndarray, "2 draw 21"]:
    """What the detector might have said. Outliers are put infinitely far away."""
    chances = np.exp(detections.log_labelling.astype(float))
    labelling = random.choice(len(chances), DRAWS, p=chances / chances.sum())
    limbs = cue.LIMBS.shape[1]
    crossed = cue.SOURCES[limbs:, labelling].T @ cue.LIMBS.T > 0
    poor = (random.random((DRAWS, limbs)) < np.exp(detections.log_quality[1])) @ cue.LIMBS.T > 0
    variance = np.where(poor, *detections.variance[::-1]) * torso**2 + cue.LEAST_VARIANCE
    variance = variance * cue.DEGREES_OF_FREEDOM / random.chisquare(cue.DEGREES_OF_FREEDOM, poor.shape)
    variance[random.random(poor.shape) < np.where(poor, *detections.outlier[::-1])] = np.inf
    centre = np.where(crossed, points[:, None, MIRRORED_POINTS], points[:, None])
    return centre + np.sqrt(variance) * random.normal(size=centre.shape)


def errors(case: Case) -> Float[np.ndarray, " 21"]:
    """Pixels from label to detection; NaN where either is missing or the label's side is unknown."""
    position, seen = case.scores[:2]
    usable = seen & case.labelled[0] & (case.truths[0] == case.truths[1]).all(axis=0)
    return np.where(usable, np.hypot(*(position - case.truths[0])), np.nan)


def coverage(model: cue.ErrorModel, cases: list[Case]) -> float:
    """How often a detection is in the disc around its label that holds 90% of the model's detections."""
    random, ratios = np.random.default_rng(0), []
    for case in cases:
        draws = simulate(cue.weigh(model, *case.scores), case.truths[0], case.torso, random)
        distances = np.hypot(*(draws - case.truths[0][:, None]))
        ratios.append(errors(case) / np.quantile(distances, 0.9, axis=0, method="higher"))
    return float(np.mean(np.array(ratios)[~np.isnan(ratios)] <= 1))


def gaussian_score(spread: Float[np.ndarray, " 21"], case: Case) -> float:
    """The baseline for `log_score`: a round Gaussian for each joint, `spread` torso diagonals wide."""
    position, seen, _, area = case.scores
    variance = (spread * case.torso) ** 2
    terms = np.log(area / (2 * np.pi * variance)) - ((position - case.truths) ** 2).sum(axis=1) / variance / 2
    return np.logaddexp(*terms.sum(axis=1, where=seen & case.labelled)) - np.log(2)


def without_scores(case: Case) -> Case:
    position, seen, doubt, area = case.scores
    return case._replace(scores=(position, seen, np.zeros_like(doubt), area))


def report(model: cue.ErrorModel, training: list[Case], kept: dict[str, list[Case]]) -> None:
    """Log scores are nats per joint above detections uniform on the image."""
    scores = jax.jit(jax.vmap(log_score, (None, 0)))
    squares = np.ma.masked_invalid([(errors(case) / case.torso) ** 2 for case in training])
    spread = np.sqrt(squares.mean(axis=0).filled(np.nan) / 2)
    for name, cases in kept.items():
        joints = sum((case.scores[1] & case.labelled[0]).sum() for case in cases)
        baseline = sum(gaussian_score(spread, case) for case in cases) / joints
        print(f"{name}, {len(cases)} images kept back. A Gaussian's log score is {baseline:.2f}")
        for title, some in ("its scores", cases), ("equal scores", [without_scores(case) for case in cases]):
            score = scores(model, stack(some)).sum() / joints
            print(f"  with {title}: log score {score:.2f}, 90% coverage {coverage(model, some):.3f}")


def main() -> None:
    folder = parser_with_data(__doc__).parse_args().data
    training: list[Case] = []
    kept: dict[str, list[Case]] = {name: [] for name in SETS}
    for name in SETS:
        for example in read_split(folder / name / "train.json"):
            if example.detections is not None:
                (kept[name] if kept_back(example) else training).append(as_case(example))
    model = learn(stack(training))
    save_arrays(cue.PARAMETER_FILE, model._asdict())
    print(f"Learned from {len(training)} images:")
    for name, value in model._asdict().items():
        print(f"  {name}: {value.astype(float).round(2).tolist()}")
    report(model, training, kept)


if __name__ == "__main__":
    main()

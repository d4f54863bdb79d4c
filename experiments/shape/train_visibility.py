"""Learn `bodyprior.visibility.SLOPES` on kept-back images: `python -m experiments.shape.train_visibility`.

`lsp` says which joints are hidden, mostly by the body. Every other picture gets a box over one forearm.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from scipy.stats import mannwhitneyu

import bodyprior
from bodyprior.models.shape.covering import covered
from bodyprior.models.shape.parameters import shipped_parameters
from bodyprior.visibility import FACE_POINTS, features
from experiments.arguments import parser_with_data
from experiments.shape.hidden_arm import painted
from experiments.shape.scenes import scored_examples


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--most", type=int, default=60)
    arguments = parser.parse_args()
    rows, labels = [], []
    for number, example in enumerate(
        scored_examples(arguments.data / "lsp/train.json", False, arguments.most)
    ):
        image, seen = example.image, example.keypoints[:, 2] == 2
        if number % 2:
            image, wrist = painted(example)
            seen[[wrist - 2, wrist]] = False
        if (result := bodyprior.fit(image, seed=example.id, samples=128, effort=0.5, budget=1)).found:
            draws = [result.draws(name) for name in ("viewpoint", "keypoints", "contours")]
            rows.append(features(draws[1], covered(shipped_parameters(), *draws)))
            labels.append(seen[FACE_POINTS:])
    design, visible = np.concatenate(rows), np.concatenate(labels)
    slopes = minimize(lambda own: -log_expit((2 * visible - 1) * (design @ own)).mean(), np.zeros(3)).x
    chances = expit(design @ slopes)
    area = mannwhitneyu(chances[visible], chances[~visible]).statistic / visible.sum() / (~visible).sum()
    print(f"slopes {slopes.round(2).tolist()} from {len(visible)} joints; AUC {area:.2f}")


if __name__ == "__main__":
    main()

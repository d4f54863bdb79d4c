"""Learn which face candidates are real. Writes `face_weights` to cues/upper_body/paper.npz.

python -m experiments.upper_body.train_faces
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from bodyprior.cues.upper_body.face_follower import LEAST_PROBABILITY
from experiments.upper_body.learning import update_cue_parameters
from experiments.upper_body.stills import face_candidates, is_their_face, list_stills, real_folders


def main() -> None:
    stills = list_stills(real_folders("youtube", "ccp"))
    seen = [(still, *face_candidates(still.name, still.path)) for still in stills]
    training = [entry for entry in seen if len(entry[1]) and not entry[0].kept_back]
    features = np.concatenate([features for _, _, features in training])
    signs = np.concatenate([2 * is_their_face(still, squares) - 1 for still, squares, _ in training])
    weights = minimize(
        lambda weights: -log_expit(signs * (features @ weights)).sum() + 0.5 * np.sum(weights[1:] ** 2),
        np.zeros(features.shape[1]),
    ).x
    update_cue_parameters({"face_weights": weights})

    for kept_back in (False, True):
        outcomes = []
        for still, squares, features in (entry for entry in seen if entry[0].kept_back == kept_back):
            chances = expit(features.reshape(-1, len(weights)) @ weights)
            accepted = chances.max(initial=0) > LEAST_PROBABILITY
            right = is_their_face(still, squares)
            outcomes.append([right.any(), accepted, accepted and right[chances.argmax()]])
        print(f"kept back {kept_back}: among the candidates, accepted, right:", np.mean(outcomes, 0).round(3))


if __name__ == "__main__":
    main()

"""The tracking paper's eqs. 17 and 21 as it prints them, to compare ours with."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from bodyprior.cues.upper_body import paper
from bodyprior.cues.upper_body.window import between, heading, read, strip
from bodyprior.inference.tracker.frames import Observation, pose_body
from bodyprior.inference.tracker.sampler import Sampler
from bodyprior.models.upper_body.body import Body
from bodyprior.models.upper_body.support import visible_shares
from experiments.upper_body.sampling import BATCH, Proposed

STATIONS = (0.1, 0.3, 0.5, 0.7, 0.9)
WITHOUT_BLOB = 0.15  # our proposal's share that needs none, which is taken as even over the picture


def printed_log_weights(
    sampler: Sampler, observation: Observation, proposed: Proposed, area: int
) -> np.ndarray:
    """Eq. 17 divides by the hands' density in the image, as if the arms' angles had come from their prior."""
    batches = np.split(proposed.scores, proposed.scores.shape[1] // BATCH, axis=1)
    hands = np.dstack([pose_body(sampler.model, observation.spreads, own).body.hands for own in batches])
    centres, spreads, weights = observation.blobs
    variances = spreads[:, None, None] ** 2
    squares = np.sum((hands[:2, None] - centres[..., None, None]) ** 2, axis=0)
    shares = (1 - WITHOUT_BLOB) * weights / (weights.sum(axis=1, keepdims=True) + 1e-20)
    on_blobs = np.sum(
        shares.T[..., None] * np.exp(-squares / variances / 2) / (2 * np.pi * variances), axis=0
    )
    return (
        proposed.log_likelihood - proposed.log_root_ratio - np.log(on_blobs + WITHOUT_BLOB / area).sum(axis=0)
    )


def with_printed_edges(observation: Observation) -> Observation:
    """Eq. 21, at the power of 1 that the paper gives it, in place of the learned edge ratio."""
    return observation._replace(cues=Partial(_cues, *observation.cues.args))


def _cues(evidence: paper.Evidence, ratios: paper.Ratios, body: Body) -> dict[str, Array]:
    trunk, visible = body.trunk, visible_shares(body)

    def log_mean(start: Array, end: Array, radii: tuple[float, ...], share: Array) -> Array:
        x, y = direction = heading(start, end)
        points = strip(between(start, end, STATIONS), direction, trunk.radius * np.array(radii)[:, None])
        cosine, sine = (read(evidence.window, values, points) for values in evidence.edges[:2])
        crossing = (cosine * (y**2 - x**2) - sine * 2 * x * y) / (jnp.hypot(cosine, sine) + 1e-6)
        return (share * jnp.log(jnp.exp(crossing).mean(axis=(0, 1)))).sum(axis=0)

    flanks = trunk.hips + (trunk.shoulders - trunk.neck[:, None]) / 4
    edges = (
        log_mean(trunk.shoulders, flanks, (0.0,), visible.flank) / 2  # the torso is one segment
        + log_mean(trunk.shoulders, body.elbows, (-0.5, 0.5), visible.upper_arm)
        + log_mean(body.elbows, body.wrists, (-0.4, 0.4), visible.forearm)
    )
    others = paper.log_ratios(evidence, ratios, body)
    return {"face": others["face"], "skin": others["skin"], "printed edges": edges}

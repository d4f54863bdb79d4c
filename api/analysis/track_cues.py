"""Each cue's log-likelihood at an upper body's draws, which a track does not store."""

import json
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import xarray as xr
from jax import Array
from numpy.typing import ArrayLike

from bodyprior.cues.extra import ExtraCues
from bodyprior.cues.network.pretrained import Folder
from bodyprior.errors import InputError
from bodyprior.files.video import VideoSource
from bodyprior.footage import Footage
from bodyprior.inference.compiling import use_jax_settings
from bodyprior.inference.tracker.frames import Observation
from bodyprior.inference.tracker.sampler import news_after
from bodyprior.models.upper_body.body import Body, Pose, build_body
from bodyprior.models.upper_body.cue_errors import Spreads, apparent
from bodyprior.observing import Observer
from bodyprior.track_options import Keypoints
from bodyprior.track_result import TrackResult


@use_jax_settings()
def with_log_likelihood(
    result: TrackResult,
    source: VideoSource,
    *,
    keypoints: Keypoints | None = None,
    box: ArrayLike | None = None,
    extra_cues: ExtraCues | None = None,
    backbone: Folder = None,
) -> TrackResult:
    """The track with a `log_likelihood` group: each cue's weighted term, by chain, draw and time.

    It looks at every frame again, without sampling, so pass what `track` was given.
    """
    tree = result.datatree
    if result.model != "upper":
        raise InputError("only a track of the upper body can be given its cues' terms")
    settings, posterior = json.loads(tree.attrs["settings"]), tree["posterior"].to_dataset()
    footage = Footage(source, keypoints, box, *map(settings.get, ("cues", "fps", "start", "end")))
    observe, like = Observer(settings["cues"], footage.box, backbone), posterior["head_radius"]
    terms: dict[str, np.ndarray] = {}
    found, last = [], None
    for row, frame in zip(range(len(result.time)), footage.frames(), strict=False):
        seen = None if frame.is_corrupt else observe(frame.pixels, frame.time, frame.points, extra_cues)
        found.append(seen is not None)
        if seen is None:
            continue
        news, last = 1 if last is None or seen.sudden else news_after(frame.time - last), frame.time
        drawn = posterior.isel(time=row).items()
        pose: Any = {str(name): np.moveaxis(np.concatenate(own.values), 0, -1) for name, own in drawn}
        for name, term in weighted_terms(seen.observation, pose).items():
            blank = np.broadcast_to(np.where(result.found, 0, np.nan), like.shape)
            terms.setdefault(name, blank.astype(np.float32))[..., row] = news * term.reshape(like.shape[:2])
    if found != result.found.tolist():
        raise InputError("the person is seen in other frames than before: pass what track was given")
    tree = tree.copy()
    tree["log_likelihood"] = xr.Dataset({name: like.copy(data=own) for name, own in terms.items()})
    return TrackResult(tree)


def weighted_terms(observation: Observation, pose: Pose) -> Mapping[str, Array]:
    """Of a first frame, for poses and their cue errors along the last axis."""
    body, shifted = _bodies(pose, observation.spreads)
    powers = observation.calibration.powers
    terms = {name: powers.get(name, 1.0) * term for name, term in observation.cues(shifted).items()}
    return terms | (observation.extra(body) if observation.extra else {})


@jax.jit
def _bodies(pose: Pose, spreads: Spreads) -> tuple[Body, Body]:
    body = build_body(pose)
    return body, apparent(body, pose, spreads)

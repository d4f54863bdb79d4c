"""`fit`: a whole body in one picture."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bodyprior.cues import keypoints as keypoint_cue
from bodyprior.cues.extra import ExtraCues
from bodyprior.cues.network.pretrained import Folder
from bodyprior.errors import InputError
from bodyprior.evidence import APPEARANCE_CUES, CUES, LEARNED_CUES, PAPER_CUES, gather
from bodyprior.files.images import ImageSource, describe, read_image, read_mask
from bodyprior.files.keypoints import KeypointSource, read_still_keypoints
from bodyprior.files.pixel_conversion import BitDepthScaler
from bodyprior.files.trained_prior import ParameterSource, resolve_parameters
from bodyprior.fit_result import FitResult
from bodyprior.growing import Grow
from bodyprior.inference.compiling import use_jax_settings
from bodyprior.inference.grower.schedule import Schedule
from bodyprior.inference.grower.target import ShapeModel
from bodyprior.inference.smc import CHAINS
from bodyprior.locating import Inputs, Person, locate
from bodyprior.models.priors import Priors
from bodyprior.models.shape.model import shape_model
from bodyprior.options import MOST_SEED, checked_box, checked_effort, per_chain, whole_number
from bodyprior.prior_errors import validate_prior_functions
from bodyprior.threads import one_blas_thread

MOST_SAMPLES, MOST_BUDGET = 16_384, 256


@use_jax_settings()
def fit(
    image: ImageSource,
    *,
    background: ImageSource | None = None,
    mask: ImageSource | None = None,
    keypoints: KeypointSource | None = None,
    box: ArrayLike | None = None,
    cues: str | Sequence[str] | None = None,
    priors: Priors | None = None,
    seed: int = 0,
    samples: int = 128,
    effort: float = 1.0,
    budget: int | None = None,
    extra_cues: ExtraCues | None = None,
    model: ShapeModel = shape_model,
    parameters: ParameterSource | None = None,
    backbone: Folder = None,
) -> FitResult:
    """Find one person's body in a picture, and return its posterior.

    Args:
        image: A path or an RGB array.
        background: The same scene with nobody in it.
        mask: The person's silhouette, in place of `background`.
        keypoints: Another detector's x, y, score for this person, as an array or a file.
        box: x, y, width, height around the person to fit.
        cues: None for the best that there are; "paper" for the shape paper's, which need no download;
            "keypoints" for those alone; or a list of names from `CUES`. An empty list gives the prior.
        priors: By site name, a NumPyro distribution, or a function from the earlier sites to one.
        seed: The same seed gives the same result.
        samples: Particles, over all four chains. Each gives four draws.
        effort: Multiplies the number of MCMC moves.
        budget: While the chains disagree, the final moves are doubled, up to this multiple: 1, 2, 4, ...
        extra_cues: By name, a pair of functions `prepare(image)` and `log_ratio(prepared, body)`.
        model: A NumPyro program that calls `shape_model` with its arguments and returns its body.
        parameters: A trained prior or its path, in place of the shipped one.
        backbone: A folder that holds the network's backbone, in place of the download.

    Raises:
        InputError: A file or an option cannot be used.
        BackboneError: The learned cue's backbone cannot be had. It is an `OSError`.
    """
    seed = whole_number(seed, "seed", 0, MOST_SEED)
    particles = per_chain(samples, "samples", 32, MOST_SAMPLES)
    effort = checked_effort(effort)
    if not callable(model):
        raise InputError(
            f"model is {model!r}, but fit takes a NumPyro program: leave it out to fit the whole body, "
            "or call track(image, model='upper') for the upper body"
        )
    parameters = resolve_parameters(parameters)
    validate_prior_functions(shape_model, priors)
    inputs = _read_inputs(image, background, mask, keypoints, box)
    names = _choose_cues(cues, inputs)
    if budget is None:
        budget = 1 if "edges" in names else 4
    if whole_number(budget, "budget", 1, MOST_BUDGET).bit_count() > 1:
        raise InputError(f"budget is {budget}: give a power of two")
    if not {"silhouette", "outline"} & set(names):
        inputs = inputs._replace(background=None, mask=None)

    grow = Grow(model, priors, parameters, inputs.size, particles)
    with one_blas_thread():
        whole = Person((-0.5, -0.5, *inputs.size))
        person = locate(inputs, any(name in LEARNED_CUES for name in names), backbone) if names else whole
        if names == ["keypoints"] and inputs.detections and not inputs.detections.seen.any():
            person = None  # a box alone is no evidence
        evidence = gather(inputs, person, names, extra=extra_cues) if person else None
    runs = grow(seed, evidence, Schedule(effort, budget)) if evidence else None
    settings = {
        "cues": [*names, *(extra_cues or {})],
        "samples": CHAINS * particles,
        "effort": effort,
        "budget": int(budget),
        "priors": sorted(priors or {}),
    }
    others = person.others if person else ()
    return FitResult.from_runs(runs, others, inputs.size, parameters, seed, settings)


def _read_inputs(
    image: ImageSource,
    background: ImageSource | None,
    mask: ImageSource | None,
    keypoints: KeypointSource | None,
    box: ArrayLike | None,
) -> Inputs:
    if background is not None and mask is not None:
        raise InputError("background and mask both give the silhouette: pass one of them")
    scaler = BitDepthScaler()
    inputs = Inputs(read_image(image, scaler=scaler))
    width, height = inputs.size

    def same_size(pixels: np.ndarray, name: str) -> np.ndarray:
        if pixels.shape[:2] != (height, width):
            sizes = f"is {pixels.shape[1]} x {pixels.shape[0]}, but the image is {width} x {height}"
            raise InputError(f"{name} {sizes}: they must be of one size")
        return pixels

    if background is not None:
        empty = same_size(
            read_image(background, "background", scaler=scaler), describe(background, "background")
        )
        inputs = inputs._replace(background=empty)
    if mask is not None:
        inputs = inputs._replace(mask=same_size(read_mask(mask), describe(mask, "mask")))
    if box is not None:
        inputs = inputs._replace(box=checked_box(box, width, height))
    if keypoints is not None:
        path = image if isinstance(image, str | os.PathLike) else None
        points = read_still_keypoints(keypoints, image=path, image_size=inputs.size, box=inputs.box)
        inputs = inputs._replace(detections=keypoint_cue.prepare(points, inputs.size))
    return inputs


def _choose_cues(cues: str | Sequence[str] | None, inputs: Inputs) -> list[str]:
    given = [] if inputs.detections is None else ["keypoints"]
    if cues is None:
        return [*LEARNED_CUES, *given]
    if cues == "paper":
        names = [*(PAPER_CUES if inputs.has_silhouette else APPEARANCE_CUES), *given]
    else:
        names = list(dict.fromkeys([cues] if isinstance(cues, str) else cues))
    for name in names:
        if name not in CUES:
            raise InputError(f"there is no cue {name!r}: choose 'paper', or among {', '.join(CUES)}")
    if "keypoints" in names and not given:
        raise InputError("the keypoint cue needs another detector's output: pass keypoints")
    if given and "keypoints" not in names:
        raise InputError("keypoints were given, but 'keypoints' is not among the cues")
    if names and not any(name in LEARNED_CUES for name in names):
        if "silhouette" in names and not inputs.has_silhouette:
            raise InputError("the silhouette cue needs a background or a mask")
        if "silhouette" not in names and not given and inputs.box is None:
            raise InputError(
                "these cues cannot find a person unaided: pass a background, mask, box or keypoints"
            )
    return names

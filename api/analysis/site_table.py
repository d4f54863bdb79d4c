"""A model's sites, with what each means."""

from fnmatch import fnmatchcase

import jax
import numpyro
import numpyro.distributions as dist
import pandas as pd
from numpyro.distributions import Distribution

from bodyprior.analysis.programs import USUAL_SIZE, ModelChoice, bind, is_upper
from bodyprior.models.deferred import Deferred
from bodyprior.models.priors import Between, Prior, Priors, Scaled
from bodyprior.prior_errors import as_input_errors

# The first pattern that matches a site's name gives its meaning and unit.
_WHOLE_BODY = {
    "viewpoint": ("Which way they face: 0 the camera, 2 image-right", "steps of 45 degrees"),
    "position_?": ("Between the shoulders", "pixels"),
    "size": ("Standing height", "pixels"),
    "trunk_angle": ("The chest's lean, forward of the picture's vertical", "degrees"),
    "*_angle": ("Flexion against the parent bone, in the image plane", "degrees"),
    "*_offset": ("Where the part attaches, along and across its parent", "sizes"),
    "*_shift": ("From the joint to its keypoint, in x and y", "sizes"),
    "*_length": ("The bone's length as seen, so foreshortened", "sizes"),
    "*_width": ("The part's mean width", "sizes"),
    "*_shape": ("The outline's residuals, strip by strip", "standard deviations"),
}
_UPPER_BODY = {
    "head_[xy]": ("The head's centre", "pixels"),
    "head_radius": ("The head's radius", "pixels"),
    "head_nod": ("The head's nod, downward", "degrees"),
    "head_t*": ("From facing the camera upright, to their left", "degrees"),
    "neck_length": ("From the head's centre to between the shoulders", "head radii"),
    "neck_nod": ("The head's nod on the torso, downward", "degrees"),
    "neck_t*": ("The head on the torso, to their left", "degrees"),
    "*_lift": ("The shoulder, up on the torso", "head radii"),
    "*_hunch": ("The shoulder, forward on the torso", "head radii"),
    "*_elbow_angle": ("Flexion, from a straight arm", "degrees"),
    "*_flexion": ("The upper arm's swing forward, from hanging", "degrees"),
    "*_abduction": ("The upper arm's swing outward, from hanging", "degrees"),
    "*_rotation": ("About the upper arm, toward the belly", "degrees"),
    "*_length": ("In 3D, from joint to joint", "head radii"),
    "shoulder_width": ("From shoulder to shoulder", "head radii"),
    "torso_depth": ("From chest to back", "head radii"),
}
_LINKS = {"SigmoidTransform": "LogitNormal, within the joint's limits", "_Sinh": "SinhNormal (heavy tails)"}


def describe_sites(model: ModelChoice = "whole", priors: Priors | None = None) -> pd.DataFrame:
    """A row per site, in the order of sampling: its meaning, unit, shape and prior family."""
    rows: dict[str, dict[str, object]] = {}
    meanings = _UPPER_BODY if is_upper(model) else _WHOLE_BODY
    program = bind(model, USUAL_SIZE, priors, None)

    def read() -> None:
        for name, site in numpyro.handlers.trace(numpyro.handlers.seed(program, 0)).get_trace().items():
            if site["type"] == "sample" and not site["is_observed"]:
                known = (words for pattern, words in meanings.items() if fnmatchcase(name, pattern))
                meaning, unit = next(known, ("", ""))
                prior = _in_words(site["fn"], (priors or {}).get(name))
                rows[name] = {"meaning": meaning, "unit": unit, "shape": site["fn"].shape(), "prior": prior}

    with as_input_errors():
        jax.eval_shape(read)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("site")


def _in_words(prior: Distribution, given: Prior | None) -> str:
    if isinstance(given, Scaled):
        return f"The default, times {given.factor:.3g}"
    if isinstance(given, Between):
        bounds = zip(("at least", "at most"), given, strict=True)
        return "The default, " + " and ".join(f"{word} {at:g}" for word, at in bounds if at is not None)
    return _family(prior) + ("" if given is None else " (yours)")


def _family(prior: Distribution) -> str:
    if isinstance(prior, Deferred | dist.Independent | dist.ExpandedDistribution):
        return _family(prior.base_dist)
    if isinstance(prior, dist.MixtureSameFamily):
        return f"Mixture of {prior.mixture_size} {_family(prior.component_distribution)}"
    name = type(prior).__name__.strip("_").removesuffix("Probs")
    if type(prior) is dist.TransformedDistribution:
        return _LINKS.get(type(prior.transforms[0]).__name__, name)
    return name

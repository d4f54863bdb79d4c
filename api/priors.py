"""Priors in human terms, for `priors=`. New numbers in any of them reuse the compiled sampler.

`between`, `at_most` and `at_least` edit one site's default prior, as does `scaled`. `child` and `seen_from`
return several sites' priors, to be joined with `|`.
"""

import json
import math
from importlib.resources import files
from numbers import Real
from typing import Any

import jax
import numpy as np
import numpyro  # noqa: F401  (after ArviZ 1.3, importing only its distributions breaks `numpyro.factor`)
import numpyro.distributions as dist

from bodyprior.errors import InputError
from bodyprior.models.priors import Between, Prior, Scaled
from bodyprior.models.shape.parameters import shipped_parameters
from bodyprior.models.shape.topology import PART_NAMES, viewpoint_degrees

VIEWS = {"front": (0,), "side": (90, 270), "behind": (180,)}
_IS_WHOLE = {"whole": True, "shape": True, "upper": False, "upper_body": False}
_TURN_SPREAD, _NECK_SPREAD = 20.0, 12.0  # degrees: about half of the step between viewpoints
_ADULT = 20  # years


def between(low: float, high: float) -> Between:
    """The site's default prior, truncated to these bounds in every viewpoint."""
    low, high = _number(low, "low"), _number(high, "high")
    if isinstance(low, float) and isinstance(high, float) and low >= high:
        raise InputError(f"between({low:g}, {high:g}) is empty: give the lower bound first")
    return Between(low, high)


def at_most(high: float) -> Between:
    """The site's default prior, truncated from above."""
    return Between(None, _number(high, "high"))


def at_least(low: float) -> Between:
    """The site's default prior, truncated from below."""
    return Between(_number(low, "low"), None)


def scaled(factor: float) -> Scaled:
    """The site's default prior, multiplied. The other sites' lengths, widths and angles stay as they were."""
    factor = _number(factor, "factor")
    if isinstance(factor, float) and factor <= 0:
        raise InputError(f"factor is {factor:g}: give a number above 0")
    return Scaled(factor)


def child(age: float, model: str = "whole") -> dict[str, Prior]:
    """A child's proportions, from one year of age. `model` is "whole" or "upper"."""
    if not 1 <= _number(age, "age") <= _ADULT:
        raise InputError(f"age is {age}: give years from 1 to {_ADULT}")
    growth = json.loads(files("bodyprior.models").joinpath("growth.json").read_text())
    ages = [*growth.pop("age"), _ADULT]
    ratio = {name: float(np.interp(age, ages, [*row, 1])) for name, row in growth.items()}
    if is_whole(model):
        sites = [f"{part}_{field}" for part in PART_NAMES for field in ("length", "width")]
        return {name: Scaled(ratio[name.removeprefix("left_").removeprefix("right_")]) for name in sites}
    like = {
        "upper_arm_length": "upper_arm_length",
        "forearm_length": "forearm_length",
        "shoulder_width": "chest_width",
        "torso_length": "chest_length",
        "torso_depth": "chest_width",
        "neck_length": "head_length",
    }
    return {name: Scaled(ratio[part] / ratio["head_width"]) for name, part in like.items()}  # in head radii


def seen_from(*views: str | float, model: str = "whole") -> dict[str, Prior]:
    """Each of these is equally likely: "front", "side", "behind", or degrees, with 90 facing image-right."""
    degrees = viewpoint_degrees(shipped_parameters().viewpoints)
    chosen = [
        angle for view in views for angle in (VIEWS.get(view, [view]) if isinstance(view, str) else [view])
    ]
    if not chosen or any(not isinstance(angle, Real) or angle % 360 not in degrees for angle in chosen):
        names = ", ".join(map(repr, VIEWS))
        raise InputError(f"seen_from{views}: give {names}, or multiples of {degrees[1]:.0f} degrees")
    shares = np.isin(degrees, np.mod(chosen, 360)).astype(float)
    shares /= shares.sum()
    if is_whole(model):
        return {"viewpoint": dist.Categorical(shares)}
    # The turn does not wrap, so "behind" is shared between both ends.
    turns = np.r_[-180, np.where(degrees > 180, degrees - 360, degrees)]
    shares = np.r_[shares[degrees == 180], shares] / np.where(np.abs(turns) == 180, 2, 1)
    heads = dist.Normal(turns, np.full(len(turns), _TURN_SPREAD))
    return {
        "head_turn": dist.MixtureSameFamily(dist.Categorical(shares), heads),
        "neck_turn": dist.Normal(0.0, _NECK_SPREAD),
    }


def _number(value: Any, name: str) -> Any:
    """A float; or, inside a prior that is a function, whatever JAX computes from the earlier sites."""
    if isinstance(value, jax.Array) and value.shape == ():
        return value
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} is {value!r}: give a finite number")
    return float(value)


def is_whole(model: str) -> bool:
    """Takes the names that `track` does, and those that a result's attributes hold."""
    if model not in _IS_WHOLE:
        raise InputError(f"model is {model!r}: choose 'whole' or 'upper'")
    return _IS_WHOLE[model]

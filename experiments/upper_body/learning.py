"""What the tracker's training scripts share: Adam, new networks, and saving."""

from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
from jax.example_libraries.optimizers import adam

from bodyprior.cues.upper_body.learned_ratio import Network
from bodyprior.cues.upper_body.paper import PARAMETER_FILE
from bodyprior.models.stored import load_arrays, save_arrays


def new_network(random: np.random.Generator, features: int, units: int) -> Network:
    arrays = np.zeros(features), random.normal(0, features**-0.5, (units, features)), np.zeros(units)
    return Network(*(array.astype(np.float32) for array in (*arrays, random.normal(0, 0.1, units))))


def minimise(loss: Callable, start: Any, batch: Callable[[], Iterable], steps: int, decay: float) -> Any:
    """Adam with a falling rate, on `loss(parameters, *batch())` plus `decay` times the squared weights."""
    initialise, update, parameters_of = adam(lambda step: 0.01 * (1 - step / steps))

    def penalised(parameters: Any, data: Any) -> Any:
        return loss(parameters, *data) + decay * sum((leaf**2).sum() for leaf in jax.tree.leaves(parameters))

    @jax.jit
    def advance(step: int, state: Any, data: Any) -> Any:
        return update(step, jax.grad(penalised)(parameters_of(state), data), state)

    state = initialise(start)
    for step in range(steps):
        state = advance(step, state, batch())
    return jax.device_get(parameters_of(state))


def update_cue_parameters(changed: dict[str, Any]) -> None:
    """Replace some of the shipped parameters. Nested ones get dotted names."""
    arrays = load_arrays(PARAMETER_FILE) if PARAMETER_FILE.exists() else {}
    arrays = {name: array for name, array in arrays.items() if name.split(".")[0] not in changed}
    for path, array in jax.tree.leaves_with_path(changed):
        arrays[jax.tree_util.keystr(path, simple=True, separator=".")] = array
    save_arrays(PARAMETER_FILE, arrays)

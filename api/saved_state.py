"""Nested state as named arrays, and back, bit for bit.

One array is JSON that says how the others nest. Reading it runs no code: it fills in the fields of this
package's own classes, without calling them.
"""

import json
import os
import sys
from collections import deque
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

Arrays = Mapping[str, np.ndarray]
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}


def pack(state: Any) -> Arrays:
    """Takes numbers, text, paths, arrays, random keys, and containers and this package's objects of them."""
    arrays: dict[str, np.ndarray] = {}

    def kept(kind: str, array: Any) -> list:
        name = str(len(arrays))
        arrays[name] = np.asarray(array)
        return [kind, name]

    def outline(value: Any) -> Any:
        kind = type(value)
        if isinstance(value, jax.Array):
            is_key = jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)
            return kept("key", jax.random.key_data(value)) if is_key else kept("jax", value)
        if isinstance(value, np.ndarray | np.generic):
            return kept("array" if isinstance(value, np.ndarray) else "scalar", value)
        if value is None or kind in (bool, int, float, str):
            return value
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if kind in _SEQUENCES.values():
            return [kind.__name__, [*map(outline, value)]]
        if kind is deque:
            return ["deque", outline((list(value), value.maxlen))]
        if kind is dict:
            return ["dict", outline(list(value.items()))]
        if not kind.__module__.startswith("bodyprior."):
            raise TypeError(f"a {kind.__qualname__} cannot be saved as arrays")
        fields = tuple(value) if isinstance(value, tuple) else vars(value)
        return [f"{kind.__module__}:{kind.__name__}", outline(fields)]

    return {"outline": np.frombuffer(json.dumps(outline(state)).encode(), np.uint8), **arrays}


def unpack(arrays: Arrays) -> Any:
    makers = {
        "array": lambda name: arrays[name],
        "scalar": lambda name: arrays[name][()],
        "jax": lambda name: jax.device_put(arrays[name]),
        "key": lambda name: jax.random.wrap_key_data(jax.device_put(arrays[name])),
        "deque": lambda parts: deque(*filled(parts)),
        "dict": lambda items: dict(filled(items)),
    }

    def filled(outline: Any) -> Any:
        if not isinstance(outline, list):
            return outline
        kind, content = outline
        if kind in makers:
            return makers[kind](content)
        if kind in _SEQUENCES:
            return _SEQUENCES[kind](map(filled, content))
        return _own_object(kind, filled(content))

    return filled(json.loads(arrays["outline"].tobytes()))


def _own_object(name: str, fields: Any) -> Any:
    module, _, title = name.partition(":")
    kind = getattr(sys.modules.get(module), title, None)
    if not isinstance(kind, type) or not kind.__module__.startswith("bodyprior."):
        raise ValueError(f"{name} is not one of bodyprior's classes")
    if issubclass(kind, tuple):
        return tuple.__new__(kind, fields)
    made: Any = object.__new__(kind)
    vars(made).update(fields)
    return made

"""Traces that are kept on disk: used when they hold, and never when they might not."""

from functools import wraps

import jax
import numpy as np
import pytest
from jax.tree_util import Partial

from bodyprior.inference import stored_traces
from bodyprior.models.priors import Between
from bodyprior.models.shape.model import shape_model


@pytest.fixture
def traces(tmp_path):
    """Calls a function as a new process would, and returns how often it has been traced so far."""
    before, seen = jax.config.jax_compilation_cache_dir, []
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))

    def call(bounds, **static):
        def double(bounds, **_):
            seen.append(1)
            return {"twice": 2 * jax.tree.leaves(bounds)[0]}

        made = jax.jit(stored_traces.stored_trace(double), static_argnames=tuple(static))(bounds, **static)
        np.testing.assert_array_equal(made["twice"], 2 * jax.tree.leaves(bounds)[0])
        return len(seen)

    yield call
    jax.config.update("jax_compilation_cache_dir", before)


def test_a_trace_is_made_once_for_each_shape_structure_and_source(traces, monkeypatch):
    assert [traces(Between(np.float32(low), None), model=shape_model) for low in (1, 2)] == [1, 1]
    assert traces(Between(np.ones(2, "f4"), None), model=shape_model) == 2
    assert traces(Between(None, np.float32(1)), model=shape_model) == 3
    monkeypatch.setattr(stored_traces, "_SOURCES", "another release")
    assert traces(Between(None, np.float32(1)), model=shape_model) == 4


def test_a_users_own_code_is_traced_every_time(traces):
    disguised = wraps(shape_model)(lambda *arguments: shape_model(*arguments))
    assert [traces(np.float32(1), model=disguised) for _ in range(2)] == [1, 2]
    assert [traces({"cue": Partial(abs, np.float32(1))}) for _ in range(2)] == [3, 4]


@pytest.mark.parametrize("damage", [lambda data: data[:50], lambda data: data[:99] + b"oops" + data[103:]])
def test_a_damaged_trace_is_replaced(traces, tmp_path, damage):
    traces(np.float32(1))
    (stored,) = (tmp_path / "traces").iterdir()
    stored.write_bytes(damage(stored.read_bytes()))
    assert [traces(np.float32(1)) for _ in range(2)] == [2, 2]

"""Every program that `fit` and `track` compile could run on a GPU or a TPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import bodyprior
from bodyprior.cues.network import BackboneError
from bodyprior.inference import stored_traces
from bodyprior.inference.compiling import BackendJit
from bodyprior.inference.grower import kernel
from tests.test_track import BLANK, waving

Compiled = type(jax.jit(abs))


class Enough(Exception):
    """Spares the test a compilation."""


@pytest.fixture
def calls(monkeypatch):
    """The first outermost call of each of the package's compiled functions, by name."""
    monkeypatch.setattr(
        stored_traces, "_is_ours", lambda _: False
    )  # a stored trace is for this machine alone
    jax.clear_caches()
    seen = {}

    class Watched:
        def __init__(self, function):
            self.function = function

        def __call__(self, *arguments, **named):
            if not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((arguments, named))):
                seen.setdefault(self.function.__name__, (self.function, arguments, named))
            if self.function is kernel.step.function:
                raise Enough
            return self.function(*arguments, **named)

        def __getattr__(self, name):
            return getattr(self.function, name)

    assert bodyprior.fit and bodyprior.track  # which imports their modules
    for module in [each for name, each in sys.modules.items() if name.startswith("bodyprior.")]:
        for name, value in vars(module).copy().items():
            if isinstance(value, Compiled | BackendJit):
                monkeypatch.setattr(module, name, Watched(value))
    return seen


def faults(function, arguments, named):
    """`export` itself refuses host callbacks, and calls into one platform's libraries."""
    try:
        text = jax.export.export(getattr(function, "portable", function), platforms=["cuda", "tpu"])(
            *arguments, **named
        ).mlir_module()
    except (NotImplementedError, ValueError) as error:
        return [str(error)]
    return re.findall(r"[<x]f64>|callback", re.sub(r"#loc.*", "", text))


def test_the_check_finds_a_callback_and_float64():
    assert faults(jax.jit(lambda value: jax.pure_callback(np.sin, value, value)), [np.float32(1)], {})
    with jax.enable_x64():
        assert faults(jax.jit(lambda value: value + 1), [np.float64(1)], {})


def test_the_grower_lowers(calls):
    with pytest.raises(Enough):
        bodyprior.fit(
            BLANK, mask=np.pad(np.ones((300, 100)), [(90, 90), (270, 270)]), keypoints=waving(1), cues="paper"
        )
    assert "step" in calls and not {name: found for name, call in calls.items() if (found := faults(*call))}


@pytest.mark.slow
def test_the_network_and_the_linked_grower_lower(calls):
    try:
        with pytest.raises(Enough):
            bodyprior.track(Path(__file__).parents[1] / "demo" / "person.jpg", model="whole")
    except BackboneError as error:
        pytest.skip(str(error))
    assert {"forward", "step"} <= set(calls) and not any(faults(*call) for call in calls.values())


def test_the_tracker_lowers(calls):
    bodyprior.track([BLANK] * 2, keypoints=waving(2), cues="keypoints")
    assert len(calls) > 10 and not {name: found for name, call in calls.items() if (found := faults(*call))}


def test_each_run_of_a_fit_is_put_on_a_device_of_its_own():
    """Only the placing: each device would compile the sampler anew."""
    script = """
import jax, numpy, bodyprior
from bodyprior.inference.grower import kernel, sampler

def step(run, stage):
    print(*{leaf.device.id for leaf in jax.tree.leaves((run.key, run.scene, run.population))})
    if run.key.device.id == 3:
        raise SystemExit

kernel.begin, sampler.Chain.step = lambda *_, **named: numpy.zeros(1), step
bodyprior.fit(numpy.zeros((9, 9)), cues=[])
"""
    forced = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    run = subprocess.run([sys.executable, "-c", script], env=forced, capture_output=True, text=True)
    assert run.stdout.splitlines() == ["0", "1", "2", "3"], run.stderr

"""The cache of compiled programs on disk."""

import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from jax.experimental.compilation_cache.compilation_cache import reset_cache

from bodyprior.compilation_cache import MAX_CACHE_BYTES, use_compilation_cache

DIRECTORY, MAX_SIZE = "jax_compilation_cache_dir", "jax_compilation_cache_max_size"
MIN_SECONDS = "jax_persistent_cache_min_compile_time_secs"
JAX_DEFAULTS = {DIRECTORY: None, MAX_SIZE: -1, MIN_SECONDS: 1.0}
LIST_CHANGED_SETTINGS = f"""
import jax
jax.config.update({MIN_SECONDS!r}, 5.0)
before = dict(jax.config.values)
import bodyprior, bodyprior.analysis, bodyprior.cli
[getattr(bodyprior, name) for name in bodyprior.__all__]
print(*(name for name in before if jax.config.values[name] != before[name]))
"""


@pytest.fixture
def start_process(monkeypatch, tmp_path):
    """Does what a new process would after the user's own settings, and returns JAX's settings."""
    before = {name: getattr(jax.config, name) for name in JAX_DEFAULTS}
    monkeypatch.setenv("BODYPRIOR_CACHE", str(tmp_path))

    def start_process(**user_settings):
        for name, value in (JAX_DEFAULTS | user_settings).items():
            jax.config.update(name, value)
        reset_cache()
        use_compilation_cache.__wrapped__()
        return {name: getattr(jax.config, name) for name in JAX_DEFAULTS}

    yield start_process
    for name, value in before.items():
        jax.config.update(name, value)
    reset_cache()


def compute_values():
    return jax.jit(lambda values: 3 * values + 1)(np.arange(3.0)).tolist()


@pytest.mark.filterwarnings("error:Error reading")
@pytest.mark.parametrize("size", [0, 100])
def test_truncated_entry_is_replaced_and_intact_entry_is_kept(start_process, tmp_path, size):
    start_process()
    assert compute_values() == [1, 4, 7]
    (entry,) = tmp_path.glob("compiled/*-cache")
    start_process()
    os.truncate(entry, size)
    start_process()
    assert compute_values() == [1, 4, 7] and entry.stat().st_size > 100


def test_default_settings_are_changed_and_the_users_are_kept(start_process, tmp_path):
    user_directory = {DIRECTORY: str(tmp_path / "own")}
    assert start_process(**user_directory) == JAX_DEFAULTS | user_directory and not os.listdir(tmp_path)
    expected = {DIRECTORY: str(tmp_path / "compiled"), MAX_SIZE: MAX_CACHE_BYTES, MIN_SECONDS: 0}
    for user_settings in ({}, {MAX_SIZE: 5000}, {MIN_SECONDS: 3.0}):
        assert start_process(**user_settings) == expected | user_settings


def test_import_changes_no_setting_that_the_user_chose(tmp_path):
    environment = os.environ | {"BODYPRIOR_CACHE": str(tmp_path), MAX_SIZE.upper(): "-1"}
    output = subprocess.check_output(
        [sys.executable, "-c", LIST_CHANGED_SETTINGS], env=environment, text=True
    )
    assert output.split() == [DIRECTORY]


def test_directory_is_private_or_else_unused(start_process, monkeypatch, tmp_path):
    start_process()
    assert not (tmp_path / "compiled").stat().st_mode & 0o077
    (tmp_path / "compiled").chmod(0o777)
    with pytest.warns(UserWarning, match="other users may write"):
        assert start_process() == JAX_DEFAULTS
    monkeypatch.setenv("BODYPRIOR_CACHE", "off")
    assert start_process() == JAX_DEFAULTS

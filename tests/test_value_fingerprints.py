"""Fingerprints of priors: equal for equal values, in any process, and different otherwise."""

import os
import subprocess
import sys

import numpy as np
import numpyro.distributions as dist
import pytest

from bodyprior.value_fingerprints import fingerprint_value

IMPORTS = """
import dataclasses, functools, logging, types
import jax, numpy as np, numpyro.distributions as dist
from bodyprior.priors import *
"""
PROGRAMS = [
    "value = {'a': between(NUMBER, 9)}",
    "value = child(NUMBER) | seen_from('side', model='upper')",
    "value = dist.TruncatedNormal(0, 1, low=NUMBER)",
    "value = [dist.Normal, dist.Laplace][NUMBER - 1](0, 1)",
    "value = dist.TransformedDistribution(dist.Normal(), dist.transforms.AffineTransform(0, NUMBER))",
    "value = np.r_[np.zeros(5000), NUMBER, np.zeros(5000)][::2]",
    "value = jax.random.key(NUMBER)",
    "value = lambda sites: at_most(NUMBER) if 'a' in {'a', 'b', 'c'} else logging.getLogger()",
    "value = lambda sites: [at_most, at_least][NUMBER - 1](3)",
    "bound = [at_most, at_least][NUMBER - 1]\nvalue = lambda sites: bound(3)",
    "LIMIT = NUMBER\nvalue = lambda sites: [lambda: LIMIT]",
    "value = lambda sites, limit=NUMBER: limit",
    "value = (lambda limit: lambda sites: limit)(NUMBER)",
    "def recurse(n): return recurse(n - 1) if n else NUMBER\nvalue = lambda sites: recurse(2)",
    "value = jax.tree_util.Partial(lambda limit, sites: limit, NUMBER)",
    "value = jax.jit(lambda sites: NUMBER)",
    "value = functools.cache(lambda sites: NUMBER)",
    "config = types.SimpleNamespace(limit=NUMBER)\nvalue = lambda sites: config.limit",
    "config = types.ModuleType('config')\nconfig.limit = NUMBER\nvalue = lambda sites: config.limit",
    "class Prior:\n    def __call__(self, sites): return NUMBER\nvalue = Prior()",
    "class Prior:\n    def get(self): return self.limit\np = Prior()\np.limit = NUMBER\nvalue = p.get",
    "@dataclasses.dataclass(slots=True)\nclass Limit:\n    high: int\nvalue = Limit(NUMBER)",
]


def fingerprint_program(program, number):
    namespace = {"__name__": __name__}
    exec(IMPORTS + program.replace("NUMBER", str(number)), namespace)
    return fingerprint_value(namespace["value"])


@pytest.mark.parametrize("program", PROGRAMS)
def test_fingerprint_depends_on_values_and_not_on_identity_or_line_numbers(program):
    assert fingerprint_program(program, 1) == fingerprint_program(f"\n\n{program}", 1)
    assert fingerprint_program(program, 1) != fingerprint_program(program, 2)


def test_fingerprint_ignores_key_order_and_lazily_cached_attributes():
    prior = dist.MultivariateNormal(covariance_matrix=np.eye(2))
    before = fingerprint_value({"a": prior, "b": 1})
    assert prior.precision_matrix.shape == (2, 2)
    assert fingerprint_value({"b": 1, "a": prior}) == before


def test_fingerprint_covers_module_that_a_function_imports(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    fingerprints = set()
    for high in (1, 2):
        (tmp_path / "study_limits.py").write_text(f"HIGH = {high}")
        fingerprints.add(fingerprint_program("def value(sites):\n    import study_limits", 0))
    assert len(fingerprints) == 2


def test_fingerprint_is_equal_in_another_process():
    code = f"from {__name__} import *; print(*(fingerprint_program(program, 1) for program in PROGRAMS))"
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.split() == [fingerprint_program(program, 1) for program in PROGRAMS]

"""Reading `--priors` files, and reporting the errors of prior functions."""

import math
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import bodyprior
from bodyprior import InputError, fitting
from bodyprior.analysis import draw_prior
from bodyprior.files.prior_file import read_prior_file
from bodyprior.models.shape.model import shape_model
from bodyprior.prior_errors import validate_prior_functions
from bodyprior.priors import at_most, child
from tests.fake_jobs import write_files

IMAGE = np.zeros((48, 64, 3), np.uint8)


@pytest.fixture(autouse=True)
def isolate_imports(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)


def test_prior_functions_keep_their_globals():
    source = "from bodyprior.priors import *\nMARGIN = 5\n"
    source += "priors = child(6) | {'right_knee_angle': lambda sites: at_most(sites['x'] + MARGIN)}"
    write_files({"mine.py": source})
    priors = read_prior_file("mine.py").priors
    assert priors["head_width"] == child(6)["head_width"]
    assert priors["right_knee_angle"]({"x": 1}) == at_most(6)


@pytest.mark.parametrize("module", ["limits", "clinic.limits"])
def test_file_imports_modules_beside_it_and_sees_their_edits(module):
    module_path = Path("study", *module.split(".")).with_suffix(".py")
    write_files({"study/mine.py": f"from {module} import HIGH\npriors = {{'size': HIGH}}"})
    Path("link.py").symlink_to("study/mine.py")
    for high, path in ((30, "study/mine.py"), (40, "link.py")):
        write_files({module_path: f"HIGH = {high}"})
        assert read_prior_file(path) == ({"size": high}, [module_path.resolve()])


def test_prior_function_imports_module_beside_the_file():
    source = (
        "def prior(sites):\n    import late_limits\n    return late_limits.HIGH\npriors = {'size': prior}"
    )
    write_files({"study/mine.py": source, "study/late_limits.py": "HIGH = 7"})
    assert read_prior_file("study/mine.py").priors["size"]({}) == 7


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_other_encoding_is_named(encoding):
    Path("mine.py").write_text("priors = {}\n\n\nnote = 'Zoë'\n", encoding=encoding)
    with pytest.raises(InputError, match=r"mine\.py is not UTF-8 text .*UTF-16"):
        read_prior_file("mine.py")


@pytest.mark.parametrize(("first_line", "encoding"), [("", "utf-8-sig"), ("# coding: cp1252", "cp1252")])
def test_encodings_that_python_reads_are_accepted(first_line, encoding):
    Path("mine.py").write_text(f"{first_line}\r\npriors = {{'é': 1}}\r\n", encoding=encoding)
    assert read_prior_file("mine.py").priors == {"é": 1}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "does not exist"),
        ("prior = {}", "must define `priors`"),
        ("priors = [1]", "must define `priors`"),
        ("\npriors = {", "mine.py, line 2, is not Python"),
        ("import invalid", "invalid.py, line 3, is not Python"),
        ("import sys\nsys.exit(0)", "line 2: SystemExit"),
        ("from bodyprior.priors import *\n\nbetween(3, 1)", "line 3: InputError: between"),
    ],
)
def test_invalid_file_reports_its_line(source, message):
    write_files({"invalid.py": "\n\n("} | ({"mine.py": source} if source else {}))
    with pytest.raises(InputError, match=message):
        read_prior_file("mine.py")


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (lambda sites: dist.Normal(0, 1 if sites["viewpoint"] > 1 else 2), "jax.numpy.where"),
        (lambda sites: dist.Normal(math.sqrt(sites["viewpoint"])), "jax.numpy.where"),
        (lambda sites: dist.Normal(np.sqrt(sites["viewpoint"])), "jax.numpy.where"),
        (lambda sites: dist.Normal([1, 2][sites["viewpoint"]]), "jax.numpy.where"),
        (lambda sites: dist.Normal(1 / 0), "raised ZeroDivisionError"),
        (lambda: dist.Normal(), "raised TypeError"),
        (lambda sites: dist.Normal(sites["size"]), "may read only: viewpoint"),
    ],
)
def test_error_in_prior_function_is_one_line_before_any_work(monkeypatch, prior, message):
    monkeypatch.delattr(fitting, "locate")
    with pytest.raises(InputError, match=f"^the prior for 'position_x' .*{message}") as raised:
        bodyprior.fit(IMAGE, priors={"position_x": prior})
    assert "\n" not in str(raised.value)


def test_python_branch_in_prior_is_reported_by_every_entry_point():
    priors = {"head_turn": lambda sites: at_most(10) if sites["head_nod"] > 0 else at_most(20)}
    for call in (
        lambda: bodyprior.track(IMAGE, model="upper", priors=priors),
        lambda: bodyprior.track_live(IMAGE, priors=priors),
        lambda: draw_prior("upper", priors),
    ):
        with pytest.raises(InputError, match=r"jax\.numpy\.where"):
            call()


def test_valid_prior_function_is_traced_once():
    calls = []

    def prior(sites):
        calls.append(sites)
        return at_most(jnp.where(sites["size"] > 100, 10, 20) + numpyro.sample("slack", dist.HalfNormal()))

    for _ in range(2):
        validate_prior_functions(shape_model, {"left_knee_angle": prior})
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "whole"}, "model is 'whole', but fit takes a NumPyro program"),
        ({"parameters": "a/path"}, "the trained prior a/path does not exist"),
        ({"parameters": {}}, "parameters is a dict"),
    ],
)
def test_invalid_fit_argument_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        bodyprior.fit(IMAGE, **arguments)


def test_invalid_track_argument_is_named():
    with pytest.raises(InputError, match="the trained prior a/path does not exist"):
        bodyprior.track(IMAGE, parameters="a/path")
    with pytest.raises(InputError, match="program is 'whole'"):
        bodyprior.track(IMAGE, model="whole", program="whole")

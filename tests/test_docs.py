"""What the manual names exists."""

import pkgutil
import re
from importlib.util import find_spec

import pytest

import bodyprior
from bodyprior import analysis
from experiments.manual.pages import CHECKOUT, text_of

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def named(pattern):
    found = {name for page in PAGES for name in re.findall(pattern, page.read_text(encoding="utf-8"))}
    assert len(found) > 5
    return sorted(found)


def resolves(name):
    try:
        pkgutil.resolve_name(name)
    except ImportError, AttributeError:
        return False
    return True


@pytest.mark.parametrize(("page", "equations"), [("shape-equations", 13), ("upper-body-equations", 21)])
def test_every_equation_of_the_paper_has_a_function(page, equations):
    text = text_of(page)
    assert [name for name in re.findall(r"`(\w+\.[\w.]+)`", text) if not resolves(f"bodyprior.{name}")] == []
    listed = set()
    for first, joiner, last in re.findall(r"^\| Eqs?\. (\d+)(?: (to|and) (\d+))?", text, re.MULTILINE):
        listed |= {*range(int(first), int(last) + 1)} if joiner == "to" else {int(first), int(last or first)}
    assert listed == set(range(1, equations + 1))


def test_names_paths_and_scripts_exist():
    assert [name for name in named(r"`(bodyprior\.[\w.]+)") if not resolves(name)] == []
    paths = named(r"`((?:api|cues|experiments|inference|models|tests)/[\w./]*)`")
    assert [path for path in paths if not (CHECKOUT / path).exists()] == []
    assert [name for name in named(r"python -m (experiments[\w.]*\w)") if not find_spec(name)] == []


def test_the_reference_has_every_public_name():
    public = [*bodyprior.__all__, *(f"analysis.{name}" for name in analysis.__all__)]
    assert [name for name in public if f"::: bodyprior.{name}\n" not in text_of("api")] == []


def test_every_shipped_file_of_numbers_is_credited():
    rows = dict(
        re.findall(r"^\| `(\S+\.(?:npz|json))` \|.* \| (`.*\.py`) \|$", text_of("data"), re.MULTILINE)
    )
    shipped = {
        path.relative_to(CHECKOUT).as_posix()
        for folder in ("api", "cues", "inference", "models")
        for path in (CHECKOUT / folder).rglob("*")
        if path.suffix in (".npz", ".json")
    }
    assert set(rows) == shipped
    scripts = re.findall(r"`(.*?)`", " ".join(rows.values()))
    assert [name for name in scripts if not (CHECKOUT / "experiments" / name).exists()] == []

"""Run pages of the docs, and keep their pictures: `python -m experiments.manual.pages priors checking`."""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

import matplotlib
from PIL import Image

from experiments.manual.simulated import write_groups, write_labels

CHECKOUT = Path(__file__).parents[2]
INPUTS = {"studies": write_groups, "training": write_labels}
"""What writes the files that a page's reader is taken to have."""
MOST_WIDTH, COLOURS = 900, 128


def text_of(page: str) -> str:
    return (CHECKOUT / "docs" / f"{page}.md").read_text(encoding="utf-8")


def run_page(page: str, folder: Path) -> dict[str, Any]:
    """Run its Python blocks in order, in this folder, and return what they define."""
    matplotlib.use("agg")
    shutil.copytree(CHECKOUT / "demo", folder / "demo")
    names: dict[str, Any] = {"__name__": page}
    with chdir(folder):
        for number, block in enumerate(re.findall(r"```python\n(.*?)```", text_of(page), re.DOTALL), 1):
            exec(compile(block, f"docs/{page}.md, block {number}", "exec"), names)
    return names


def screenshot(page: Path, picture: Path, height: int = 800) -> None:
    """A local file as Chromium shows it."""
    quiet = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = ["headless", *quiet.split(), "disable-sync", "hide-scrollbars", f"user-data-dir={profile}"]
        options += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        options += [f"window-size=1000,{height}", f"screenshot={picture}"]
        command = ["chromium", *(f"--{option}" for option in options), page.as_uri()]
        subprocess.run(command, check=True, capture_output=True, timeout=120)


def keep_pictures(page: str, folder: Path) -> None:
    """Those that the page shows, made small."""
    if (folder / "report.html").exists():
        screenshot(folder / "report.html", folder / "report.png", 1250)
    for name in re.findall(r"\(pictures/(.*?)\)", text_of(page)):
        picture = Image.open(next(folder.rglob(name))).convert("RGB")
        picture.thumbnail((MOST_WIDTH, MOST_WIDTH))
        small = picture.quantize(COLOURS, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
        small.save(CHECKOUT / "docs" / "pictures" / name, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+")
    for page in parser.parse_args().pages:
        with tempfile.TemporaryDirectory() as folder:
            if page in INPUTS:
                INPUTS[page](Path(folder))
            run_page(page, Path(folder))
            keep_pictures(page, Path(folder))


if __name__ == "__main__":
    main()

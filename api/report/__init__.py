"""A result as HTML: one page to hand on, and a shorter view for notebooks."""

import json
import os
from pathlib import Path

import pandas as pd

from bodyprior.files.atomic import write_atomically
from bodyprior.files.fingerprints import list_input_files
from bodyprior.files.images import ImageSource
from bodyprior.files.outputs import check_output, create_output_directory
from bodyprior.files.provenance import REPORT_FILE
from bodyprior.files.video import VideoSource
from bodyprior.fit_result import FitResult
from bodyprior.report import clip, markup, photo
from bodyprior.result import Result
from bodyprior.track_result import TrackResult


def write_report(
    result: Result, path: str | os.PathLike[str], source: ImageSource | VideoSource | None = None
) -> None:
    """Write one page that needs no other file, and no network.

    `source` is what was fitted or tracked. Without it the bodies are drawn alone, and nobody is shown.
    An earlier report at `path` is replaced. Any other file there raises `InputError`.
    """
    path = Path(path)
    check_output(path, REPORT_FILE, inputs=list_input_files(source), overwrite=True)
    create_output_directory(path.parent)
    if isinstance(result, FitResult):
        pieces = photo.sections(result, source)  # type: ignore[arg-type]
    else:
        assert isinstance(result, TrackResult)
        pieces = clip.sections(result, source)
    title = Path(source).name if isinstance(source, str | os.PathLike) else ""
    html = markup.page(title or "A body's posterior", [*pieces, *_settings(result)])
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(html, encoding="utf-8", errors="replace")


def notebook_html(result: Result) -> str:
    """The verdict and the best explanations, over the tree. It reads little of a long track."""
    pieces = photo.glance(result) if isinstance(result, FitResult) else clip.glance(result)  # type: ignore[arg-type]
    tree = f"<details><summary><code>.datatree</code></summary>{result.datatree._repr_html_()}</details>"
    return markup.fragment(pieces) + tree


def _settings(result: Result) -> list[str]:
    attributes = result.datatree.attrs
    given = {"bodyprior": attributes["inference_library_version"], "model": attributes["model"]}
    given |= {"seed": attributes["seed"], **json.loads(attributes["settings"])}
    listed = {name: ", ".join(map(str, own)) if isinstance(own, list) else own for name, own in given.items()}
    words = {name: "-" if own in (None, "") else str(own) for name, own in listed.items()}
    return [markup.heading("How it was made"), markup.table(pd.DataFrame({"": words}))]

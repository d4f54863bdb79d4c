"""Pieces of HTML. Every function here takes plain text and escapes it."""

import base64
import io
from collections.abc import Iterable
from html import escape

import pandas as pd
from matplotlib.figure import Figure

_STYLE = """
.bodyprior {font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; overflow-wrap: anywhere}
.bodyprior img {max-width: 100%; height: auto}
.bodyprior h2 {margin: 1.4em 0 0.3em; font-size: 1.2em}
.bodyprior .table {overflow-x: auto; overflow-wrap: normal}
.bodyprior table {border-collapse: collapse; font-variant-numeric: tabular-nums}
.bodyprior th, .bodyprior td {padding: 0.15em 0.8em; text-align: right; border-bottom: 1px solid #8884}
.bodyprior th:first-child {text-align: left}
.bodyprior tbody th {font-weight: normal}
.bodyprior .verdict {padding: 0.5em 0.9em; border-left: 5px solid #2e8b57; background: #2e8b571c}
.bodyprior .verdict.doubt {border-color: #d97706; background: #d977061c}
"""
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title></head>
<body style="max-width: 62rem; margin: 1rem auto; padding: 0 1rem">{body}</body></html>
"""


def page(title: str, pieces: Iterable[str]) -> str:
    return _PAGE.format(title=escape(title), body=fragment([f"<h1>{escape(title)}</h1>", *pieces]))


def fragment(pieces: Iterable[str]) -> str:
    """With a style that touches nothing outside it."""
    return f"<style>{_STYLE}</style>\n<div class='bodyprior'>\n" + "\n".join(pieces) + "\n</div>"


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def verdict(text: str, good: bool) -> str:
    return f"<p class='verdict{'' if good else ' doubt'}'>{escape(text)}</p>"


def bullets(lines: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"


def table(rows: pd.DataFrame) -> str:
    """Numbers are shown whole, so give fractions as text."""
    spaced = rows.rename(index=lambda name: str(name).replace("_", " ")).rename_axis(None)
    html = spaced.to_html(escape=True, border=0, na_rep="", float_format=lambda number: str(round(number)))
    return f"<div class='table'>{html}</div>"


def picture(figure: Figure, description: str, kind: str = "png") -> str:
    """`kind` is "png", or "jpeg" for one with a photo in it."""
    file = io.BytesIO()
    figure.savefig(file, format=kind)
    encoded = base64.b64encode(file.getvalue()).decode()
    return f'<p><img alt="{escape(description)}" src="data:image/{kind};base64,{encoded}"></p>'

"""The HTML report, read back by a parser and shown in a browser."""

import base64
import io
import re
import shutil
from functools import cache
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bodyprior
from bodyprior.report import notebook_html, write_report
from experiments.manual.pages import screenshot
from tests.test_track import BLANK, follow, waving

DEMO = Path(__file__).parents[1] / "demo"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += f" {data.strip()}" if data.strip() else ""


@cache
def fitted(name="person.jpg"):
    return bodyprior.fit(DEMO / name, background=DEMO / "empty.jpg", cues="paper")


def reported(tmp_path, result, source=None):
    write_report(result, tmp_path / "report.html", source)
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "link", "iframe"}
    for link in page.links:
        Image.open(io.BytesIO(base64.b64decode(re.fullmatch("data:image/.*;base64,(.*)", link)[1]))).load()
    return page


def test_a_fits_report_holds_its_numbers_and_keeps_a_file_name_as_text(tmp_path):
    name = "<b>Ann & Zoë.jpg"
    page = reported(tmp_path, fitted(), shutil.copy(DEMO / "person.jpg", tmp_path / name))
    assert name in page.text and "b" not in page.tags and len(page.links) >= 2
    assert f"left knee {round(float(fitted().keypoints[13, 0]))} " in page.text
    assert f"{fitted().modes[0].probability:.0%} facing" in page.text and "silhouette" in page.text
    assert ("NOT CONVERGED" in page.text) != fitted().converged


def test_a_tracks_report_skips_frames_with_nobody(tmp_path):
    points = waving(6)
    points[:2] = 0
    result = follow(points)
    page = reported(tmp_path, result, [BLANK] * 6)
    assert "4 of 6 frames" in page.text and "right elbow flexion" in page.text and " nan" not in page.text
    assert ("They disagree" in page.text) != result.converged
    assert "4 of 6 frames" in Page(notebook_html(result)).text
    with pytest.raises(bodyprior.InputError, match="fewer frames"):
        write_report(result, tmp_path / "other.html", [BLANK] * 3)


def test_nobody_gets_a_report_and_a_notebook_view_with_no_pose(tmp_path):
    for result in (fitted("empty.jpg"), follow(np.zeros((2, 17, 3)))):
        text = reported(tmp_path, result).text
        assert "Nobody" in text and "Intervals" not in text
        assert "Nobody" in Page(notebook_html(result)).text
    assert "left knee" in Page(notebook_html(fitted())).text


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_shows_the_overlay(tmp_path):
    write_report(fitted(), tmp_path / "report.html", DEMO / "person.jpg")
    screenshot(tmp_path / "report.html", tmp_path / "shot.png")
    red, green, blue = np.asarray(Image.open(tmp_path / "shot.png").convert("RGB"), int).T
    assert np.mean((green > red + 20) & (green > blue + 40)) > 0.05  # the demo's lawn and trees

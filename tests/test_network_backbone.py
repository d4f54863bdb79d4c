"""Where the backbone comes from, and what is said when it cannot be had."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

from bodyprior.cues.network import BackboneError, find_people
from bodyprior.cues.network.pretrained import FILE_NAME, REVISION, backbone_file

BLANK = np.zeros((20, 20, 3), np.uint8)
CONTENT = save({"unrelated": np.arange(50_000)})
FETCH = f"""
import sys
sys.stderr.isatty = lambda: True  # the bar is drawn only on a terminal
from bodyprior.cues.network import pretrained
pretrained.SHA256 = "{hashlib.sha256(CONTENT).hexdigest()}"
print(pretrained.backbone_file())
"""


class MockHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200 if self.path.endswith(f"{REVISION}/{FILE_NAME}") else 404)
        for name, value in {
            "X-Repo-Commit": REVISION,
            "ETag": "b" * 64,
            "Content-Length": len(CONTENT),
        }.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT)


def fetch(home, **settings):
    """In a process of its own, because huggingface_hub reads its settings on import."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "BODYP"))}
    environment |= {"HF_HOME": str(home), "no_proxy": "127.0.0.1", **settings}
    return subprocess.run([sys.executable, "-c", FETCH], env=environment, capture_output=True, text=True)


def test_offline_and_uncached_names_the_way_out(tmp_path):
    last_line = fetch(tmp_path, HF_HUB_OFFLINE="1").stderr.splitlines()[-1]
    assert "BackboneError" in last_line and "offline" in last_line and "--cues paper" in last_line


def test_download_is_verified_repaired_and_then_works_offline(tmp_path):
    with HTTPServer(("127.0.0.1", 0), MockHub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        first = fetch(tmp_path, HF_ENDPOINT=endpoint)
        path = Path(first.stdout.strip())
        assert "100%" in first.stderr and path.read_bytes() == CONTENT
        path.write_bytes(CONTENT[:-1] + b"!")
        assert fetch(tmp_path, HF_ENDPOINT=endpoint).stdout == first.stdout
        hub.shutdown()
    assert path.read_bytes() == CONTENT
    assert fetch(tmp_path, HF_HUB_OFFLINE="1").stdout == first.stdout


def test_a_named_folder_comes_before_the_environment(tmp_path, monkeypatch):
    for name in ("named", "set"):
        (tmp_path / name).mkdir()
        (tmp_path / name / FILE_NAME).touch()
    monkeypatch.setenv("BODYPRIOR_BACKBONE", str(tmp_path / "set"))
    assert backbone_file() == tmp_path / "set" / FILE_NAME
    assert backbone_file(tmp_path / "named") == tmp_path / "named" / FILE_NAME


def test_a_folder_without_the_file_is_an_error_not_a_download(tmp_path):
    with pytest.raises(BackboneError, match=f"has no {FILE_NAME}.*--cues paper"):
        find_people(BLANK, backbone=tmp_path)


@pytest.mark.parametrize(
    "content", [b"", CONTENT[:999], CONTENT], ids=["empty", "cut short", "another model"]
)
def test_a_damaged_or_foreign_file_is_named(tmp_path, content):
    (tmp_path / FILE_NAME).write_bytes(content)
    with pytest.raises(BackboneError, match=r"damaged or is not.*--cues paper"):
        find_people(BLANK, backbone=tmp_path)

"""All that the commands write besides the posterior, with the real tracker."""

import json

import numpy as np
from typer.testing import CliRunner

import bodyprior
from bodyprior.cli import app
from bodyprior.files.video import TimedFrame, read_frames, write_video
from tests.test_track import waving


def test_a_batch_of_tracks_keeps_what_it_can_of_a_broken_video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "points").mkdir()
    noise = np.random.default_rng(0).integers(0, 255, (40, 96, 128, 3), np.uint8)
    results = [
        {"image_id": number, "keypoints": (each / 5).ravel().tolist()}
        for number, each in enumerate(waving(6))
    ]
    for name in ("whole", "cut"):
        write_video(
            tmp_path / f"{name}.mp4", (TimedFrame(number / 10, each) for number, each in enumerate(noise))
        )
        (tmp_path / f"points/{name}.json").write_text(json.dumps(results))
    content = (tmp_path / "cut.mp4").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(content[: len(content) // 3])
    command = "track whole.mp4 cut.mp4 --keypoints points --cues keypoints --out out"
    command += " --start 0.2 --end 3 --format coco"
    run = CliRunner().invoke(app, command.split())
    assert run.exit_code == 1 and "1 done, 1 broken" in run.stdout and "frames before that" in run.stdout
    whole, cut = bodyprior.load("out/whole"), bodyprior.load("out/cut")
    assert whole.frame.tolist() == list(range(2, 30)) and 4 < len(cut.frame) < 20
    assert (
        whole.found.sum() == cut.found.sum() == 4
        and whole.datatree.attrs["seed"] != cut.datatree.attrs["seed"]
    )
    assert whole.datatree["estimate"]["in_frame"][0, 0] == 1
    assert len(list(read_frames("out/cut/overlay.mp4"))) == len(cut.frame)
    exported = json.loads((tmp_path / "out/cut/coco.json").read_text())
    assert exported[0]["image_id"] == 2
    assert "1 broken (2 from an earlier run)" in CliRunner().invoke(app, command.split()).stdout


def test_a_report_is_written_and_a_faulty_priors_file_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.mp4", [TimedFrame(0, np.zeros((48, 64, 3), np.uint8))])
    (tmp_path / "nobody.json").write_text("[]")
    (tmp_path / "priors.py").write_text(
        "import numpyro.distributions as dist\npriors = {'elbow': dist.Normal()}"
    )
    command = ["track", "a.mp4", "--keypoints", "nobody.json", "--cues", "keypoints", "--out", "out"]
    run = CliRunner().invoke(app, [*command, "--priors", "priors.py"])
    assert run.exit_code == 1 and run.output.count("\n") == 1 and "'elbow'" in run.output
    assert CliRunner().invoke(app, [*command, "--report"]).exit_code == 0
    assert "Nobody was found" in (tmp_path / "out/report.html").read_text()

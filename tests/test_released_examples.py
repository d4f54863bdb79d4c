"""The examples in the user docs of release 0.1.0 still run.

`released_examples/` holds each page's Python blocks and commands verbatim. Change one only together with an
upgrade step in the changelog. The videos that they name are a few frames of the demo, which keeps them quick.
"""

import json
import runpy
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import numpyro.distributions as dist
import pytest
from distributed import LocalCluster
from typer.testing import CliRunner

import bodyprior
from bodyprior.cli import app
from bodyprior.cues.network.pretrained import BackboneError, backbone_file
from bodyprior.files.images import read_image
from bodyprior.files.video import TimedFrame, read_frames, write_video
from experiments.manual.simulated import write_groups, write_labels

EXAMPLES = Path(__file__).parent / "released_examples"
STORED = Path(__file__).parent / "fixtures" / "stored_v1"
DEMO = Path(__file__).parents[1] / "demo"
FRAME_STEP = 9
UPPER_BODY_ROWS = 130
SCRIPTS_WITHOUT_SAMPLER = {"movement.sh", "result_layout.py"}
SCRIPTS_WITHOUT_BACKBONE = SCRIPTS_WITHOUT_SAMPLER | {
    *("checking.py", "extending.py", "keypoints.sh", "movement.py", "priors.py", "studies.py", "training.py")
}

# What each Python script must have computed, as a function of its global variables.
CHECKS = {
    "checking.py": lambda names: np.array_equal(names["again"].mask, names["result"].mask),
    "extending.py": lambda names: (
        "room" in names["result"].datatree["posterior"] and names["clip"].found.all()
    ),
    "files.py": lambda names: names["piece"].found.all(),
    "fitting.py": lambda names: names["result"].found,
    "keypoints.py": lambda names: names["result"].found.all(),
    "movement.py": lambda names: (
        names["curve"].sizes["percent"] == 101 and names["lengths"].sizes["time"] == 28
    ),
    "network.py": lambda names: np.isfinite(names["points"]).all(),
    "priors.py": lambda names: np.isfinite([names["total"], names["comparison"].mean]).all(),
    "readme.py": lambda names: names["result"].draws("left_elbow_angle").max() <= 45,
    "result_layout.py": lambda names: names["wrist"].dims == ("chain", "draw", "time"),
    "studies.py": lambda names: np.isfinite(names["mcmc"].get_samples()["difference"]).all(),
    "tracking.py": lambda names: names["result"].model == "upper" and names["mode"].probability > 0,
    "training.py": lambda names: names["result"].found,
    "tutorial.py": lambda names: names["walk"].found.all() and names["deepest"].min() >= 0.5,
    "whole_body_tracking.py": lambda names: names["result"].found.all(),
}


def list_scripts(pattern):
    names = sorted(path.name for path in EXAMPLES.glob(pattern))
    return [
        pytest.param(name, marks=() if name in SCRIPTS_WITHOUT_SAMPLER else pytest.mark.slow)
        for name in names
    ]


@cache
def read_demo_detections():
    return json.loads((DEMO / "walk.json").read_text())


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """The files that the pages assume their reader to have."""
    directory = tmp_path_factory.mktemp("inputs")
    shutil.copytree(DEMO, directory / "demo")
    shutil.copy(DEMO / "person.jpg", directory / "photo.jpg")
    shutil.copy(DEMO / "empty.jpg", directory)
    all_frames = list(read_frames(DEMO / "walk.mp4"))
    frames, detections = all_frames[::FRAME_STEP], read_demo_detections()[::FRAME_STEP]
    for name in ("demo/walk.mp4", "clip.mp4"):
        write_video(directory / name, frames)
    # Long enough for --start 12.5, with enough frames to estimate the background.
    write_video(directory / "walk.mp4", (TimedFrame(10 * time, pixels) for time, pixels in all_frames[3::4]))
    for name in ("talk.mp4", "hour.mp4", "a.mp4", "b.mp4", "c.mp4"):
        write_video(
            directory / name,
            (TimedFrame(time, pixels[:UPPER_BODY_ROWS]) for time, pixels in all_frames[12:14]),
        )
    renumbered = [detection | {"image_id": index} for index, detection in enumerate(detections)]
    (directory / "demo/walk.json").write_text(json.dumps(renumbered))
    (directory / "openpose_output").mkdir()
    for index, detection in enumerate(detections):
        points = np.reshape(detection["keypoints"], (-1, 3))[:17]
        with_neck = np.vstack([points, points[5:7].mean(axis=0)])
        openpose_points = with_neck[[0, 17, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3]]
        content = {"people": [{"pose_keypoints_2d": openpose_points.ravel().tolist()}]}
        (directory / f"openpose_output/clip_{index:012}_keypoints.json").write_text(json.dumps(content))
    (directory / "photos").mkdir()
    for name in ("person.jpg", "empty.jpg"):
        shutil.copy(DEMO / name, directory / "photos")
    return directory


@pytest.fixture
def script(request, input_directory, tmp_path, monkeypatch):
    """The script's path, with its inputs in the working directory."""
    name = request.param
    if name not in SCRIPTS_WITHOUT_BACKBONE:
        try:
            backbone_file()
        except BackboneError as error:
            pytest.skip(str(error))
    matplotlib.use("agg")
    shutil.copytree(input_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    if name.startswith("training"):
        write_labels(tmp_path, count=2)
    if name == "studies.py":
        write_groups(tmp_path, count=2)
    return EXAMPLES / name


def create_assumed_variables(script_name):
    """The variables that a page's examples use without defining them."""
    names = {"bodyprior": bodyprior, "dist": dist}
    match script_name:
        case "keypoints.py":
            names["points"] = bodyprior.load(STORED / "fit").keypoints
        case "movement.py":
            names["result"] = bodyprior.track(
                DEMO / "walk.mp4", keypoints=DEMO / "walk.json", cues="keypoints"
            )
        case "network.py":
            names["image"] = read_image("photo.jpg")
        case "result_layout.py":
            names["result"] = bodyprior.load(STORED / "track_whole")
        case "tracking.py":
            names["camera_frames"] = (frame.pixels for frame in read_frames("talk.mp4"))
    return names


@pytest.mark.parametrize("script", list_scripts("*.py"), indirect=True)
def test_python_example_runs(script):
    names = runpy.run_path(str(script), create_assumed_variables(script.name))
    assert CHECKS[script.name](names)


@pytest.mark.parametrize("script", list_scripts("*.sh"), indirect=True)
def test_commands_run(script):
    for line in script.read_text().splitlines():
        if not line.startswith("bodyprior "):
            subprocess.run(line, shell=True, check=True)
            continue
        shutil.rmtree("out", ignore_errors=True)  # a page's commands are alternatives, with the same --out
        if line.startswith("bodyprior export"):
            shutil.copytree(STORED / "track_whole", "out/walk")
        with ExitStack() as stack:
            if "--scheduler" in line:
                cluster = LocalCluster(
                    n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
                )
                address = stack.enter_context(cluster).scheduler_address
                line = line.replace("tcp://ADDRESS:8786", address).replace("/data/", "")
            arguments = shlex.split(line)[1:]
            run = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert run.exit_code == 0, f"{line}\n{run.output}"
        match arguments[0]:
            case "export":
                assert Path("out/walk/measurements.csv").exists() and Path("out/walk/markers.trc").exists()
            case "train":
                assert bodyprior.load_prior("my-prior").viewpoints == 8
            case _:
                assert any(np.any(bodyprior.load(path).found) for path in Path("out").rglob("posterior.nc"))

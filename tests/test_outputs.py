"""Which paths may be written: by the commands, `export`, `write_report` and `train`."""

import json
import os
import shutil
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import bodyprior
from bodyprior import InputError, report
from bodyprior.batches import work
from bodyprior.exports import FILE_NAMES
from bodyprior.files.run_record import RunRecord, compute_checksums
from bodyprior.models.shape.parameters import shipped_parameters
from bodyprior.training import population
from tests.fake_jobs import assert_one_line_error, copy_input, invoke_command, read_files, write_files

STORED = Path(__file__).parent / "fixtures" / "stored_v1"
DEMO = Path(__file__).parents[1] / "demo"


@cache
def load_stored_fit():
    return bodyprior.load(STORED / "fit")


@pytest.fixture(autouse=True)
def fit_calls(monkeypatch, tmp_path):
    """The `fit` command writes its real files, from a stored posterior and with empty plots."""
    calls = []
    monkeypatch.setattr(bodyprior, "fit", lambda *_, **options: calls.append(options) or load_stored_fit())
    monkeypatch.setattr(work, "plot_overlay", lambda *_: Figure((0.5, 0.5)))
    monkeypatch.setattr(report.photo, "sections", lambda *_: [])
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    shutil.copy(DEMO / "person.jpg", "a.jpg")
    return calls


@pytest.fixture(scope="module")
def finished_run_cache():
    return {}


@pytest.fixture
def finished_run(fit_calls, finished_run_cache):
    """The files of `fit a.jpg`, in `out`."""
    if not finished_run_cache:
        assert invoke_command("fit", "a.jpg").exit_code == 0
        finished_run_cache.update(read_files("out"))
        fit_calls.clear()
    Path("out").mkdir(exist_ok=True)
    for name, content in finished_run_cache.items():
        Path("out", name).write_bytes(content)
    return finished_run_cache


@pytest.mark.parametrize("name", [*work.FIT_OUTPUTS, "run.json", "report.html", *FILE_NAMES.values()])
def test_command_refuses_users_file_before_any_work(fit_calls, name):
    write_files({f"out/{name}": "the user's own"})
    formats = [f"--format={format_name}" for format_name in FILE_NAMES]
    run = invoke_command("fit", "a.jpg", "--overwrite", "--report", "--height=1.7", *formats)
    assert_one_line_error(run, f"out/{name} exists and is not recognized")
    assert not fit_calls and read_files("out") == {name: b"the user's own"}


def test_command_refuses_file_that_appears_during_the_work_and_keeps_the_work(monkeypatch):
    monkeypatch.setattr(work, "as_text", lambda _: write_files({"out/summary.json": "mine"}))
    assert_one_line_error(invoke_command("fit", "a.jpg", "--overwrite"), "summary.json")
    Path("out/summary.json").rename("mine.json")
    monkeypatch.delattr(work, "write_netcdf")
    assert invoke_command("fit", "a.jpg").exit_code == 0 and bodyprior.load("out").found


def test_overwrite_refuses_output_that_the_user_edited(finished_run):
    Path("out/overlay.png").write_bytes(b"annotated")
    assert "already" in invoke_command("fit", "a.jpg").output
    assert_one_line_error(invoke_command("fit", "a.jpg", "--seed=1", "--overwrite"), "overlay.png")
    assert read_files("out") == finished_run | {"overlay.png": b"annotated"}


@pytest.mark.parametrize(
    "inputs",
    [
        ["out/overlay.png"],
        ["out/../out/overlay.png"],
        ["symbolic.png"],
        ["hard.png"],
        ["linked/overlay.png"],
        ["a.jpg", "--background", "out/overlay.png"],
    ],
)
def test_overwrite_never_replaces_an_input(finished_run, fit_calls, inputs):
    Path("symbolic.png").symlink_to("out/overlay.png")
    Path("hard.png").hardlink_to("out/overlay.png")
    Path("linked").symlink_to("out")
    assert_one_line_error(invoke_command("fit", *inputs, "--overwrite"), "is the input")
    assert not fit_calls and read_files("out") == finished_run


def test_overwrite_never_replaces_the_input_of_another_job(finished_run):
    Path("batch").mkdir()
    Path("out").rename("batch/a")
    run = invoke_command("fit", "a.jpg", "batch/a/overlay.png", "--overwrite", out="batch")
    assert "1 refused, 1 done" in run.output and read_files("batch/a") == finished_run


def test_directory_of_frames_is_refused_as_output_directory():
    write_files({"frames/0.png": "frame"})
    assert_one_line_error(invoke_command("track", "frames", out="./frames/"), "is the input")
    assert read_files("frames") == {"0.png": b"frame"}


def test_running_command_blocks_every_other_writer(monkeypatch):
    runs = []

    def run_other_writers(job, directory, start_stage):
        monkeypatch.setattr(work, "fit_image", copy_input)
        outcome = copy_input(job, directory, start_stage)
        runs.extend(invoke_command("fit", "b.jpg", f"--seed={seed}", "--overwrite") for seed in (0, 1))
        with pytest.raises(InputError, match="another run is working"):
            bodyprior.export(load_stored_fit(), "coco", "out", overwrite=True)
        return outcome

    write_files({"b.jpg": "b"})
    monkeypatch.setattr(work, "fit_image", run_other_writers)
    assert invoke_command("fit", "b.jpg").exit_code == 0 and len(runs) == 2
    for run in runs:
        assert_one_line_error(run, "another run is working")
    assert sorted(os.listdir("out")) == ["posterior.nc", "run.json"]
    assert Path("out/posterior.nc").read_text() == "b 0"


@pytest.mark.parametrize(("name", "size"), [("posterior.nc", 0), ("posterior.nc", 9999), ("overlay.png", 50)])
def test_truncated_output_is_redone(finished_run, name, size):
    os.truncate(Path("out", name), size)
    assert invoke_command("fit", "a.jpg").exit_code == 0 and read_files("out") == finished_run


def test_replaced_posterior_does_not_count_as_done(finished_run):
    shutil.copy(STORED / "track_upper/posterior.nc", "out")
    assert_one_line_error(invoke_command("fit", "a.jpg"), "--overwrite")
    assert invoke_command("fit", "a.jpg", "--overwrite").exit_code == 0 and read_files("out") == finished_run


@settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.binary(min_size=3, max_size=300), st.data())
def test_checksums_tell_truncation_from_modification(content, data):
    path = Path("file")
    path.write_bytes(content)
    record = RunRecord("a", "done", "", ["file"], {}, {"file": compute_checksums(path)})
    size = data.draw(st.integers(2, len(content) - 1))
    for state, variant in [
        ("intact", content),
        ("truncated", content[:size]),
        ("modified", content + b"\0"),
        ("modified", bytes([content[0] ^ 1]) + content[1:size]),
    ]:
        path.write_bytes(variant)
        assert record.get_file_state(path) == state


def test_overwrite_deletes_stale_exports_and_only_those(finished_run):
    assert invoke_command("export", "out", "--format=coco", "--format=deeplabcut").exit_code == 0
    bodyprior.write_report(load_stored_fit(), "out/report.html")
    shutil.copy("out/coco.json", "out/coco-backup.json")
    write_files({"out/measurements.csv": "the user's own", "out/unfinished-0123456789abcdef/a": "abandoned"})
    assert invoke_command("fit", "a.jpg", "--seed=1", "--overwrite").exit_code == 0
    assert set(os.listdir("out")) == {*finished_run, "coco-backup.json", "measurements.csv"}


def test_run_of_first_release_is_replaced_with_overwrite(finished_run):
    shutil.copytree(STORED / "track_whole", "old")
    write_files({"old/overlay.mp4": "listed in its record"})
    assert_one_line_error(invoke_command("fit", "a.jpg", out="old"), "holds a run that differs")
    assert invoke_command("fit", "a.jpg", "--overwrite", out="old").exit_code == 0
    assert read_files("old") == finished_run


@pytest.mark.parametrize("changed_file", ["limits.py", "limit.txt"])
def test_run_is_stale_after_a_dependency_of_the_priors_file_changes(fit_calls, monkeypatch, changed_file):
    monkeypatch.setattr(work, "write_netcdf", lambda *_: None)
    source = "from limits import LOW\nfrom bodyprior.priors import between\n"
    source += "priors = {'size': between(LOW, float(open('limit.txt').read()))}"
    texts = {"mine.py": source, "limits.py": "LOW = 10", "limit.txt": "90"}
    write_files(texts)
    arguments = "fit", "a.jpg", "--priors=mine.py"
    invoke_command(*arguments)
    assert "already" in invoke_command(*arguments).output
    write_files({changed_file: texts[changed_file].replace("0", "5")})
    assert_one_line_error(invoke_command(*arguments), "differs in priors")
    assert invoke_command(*arguments, "--overwrite").exit_code == 0
    expected = (15, 90) if changed_file == "limits.py" else (10, 95)
    assert [call["priors"]["size"] for call in fit_calls] == [(10, 90), expected]


def test_paths_that_are_not_utf8_work_in_every_command():
    name = os.fsdecode(b"caf\xe9")
    shutil.copy("a.jpg", f"{name}.jpg")
    write_files({"invalid.jpg": ""})
    for _ in range(2):
        assert "1 done, 1 failed" in invoke_command("fit", f"{name}.jpg", "invalid.jpg", out=name).output
    assert len(Path(name, "outcomes.csv").read_text(encoding="utf-8").splitlines()) == 3
    assert invoke_command("export", Path(name, name), "--format=coco", out=name).exit_code == 0
    assert len(json.loads(Path(name, "coco.json").read_text())) == 1


@pytest.mark.parametrize(
    ("format_name", "text"),
    [
        ("csv", "source,frame,time\nlab,0,0.0\n"),
        ("coco", json.dumps([{"image_id": 0, "category_id": 1, "keypoints": [1.0] * 51, "score": 1.0}])),
        ("deeplabcut", "scorer,DLC_resnet50\nbodyparts,nose\n"),
        ("trc", "PathFileType\t4\t(X/Y/Z)\tmarkers.trc\nDataRate\n100\nFrame#\tTime\tLASI\t\t\tRASI\t\n"),
    ],
)
def test_export_never_replaces_another_programs_file(format_name, text):
    write_files({FILE_NAMES[format_name]: text})
    with pytest.raises(InputError, match="not recognized"):
        bodyprior.export(load_stored_fit(), format_name, ".", 1.7, overwrite=True)
    assert Path(FILE_NAMES[format_name]).read_text() == text


def test_export_command_checks_every_format_before_it_writes():
    write_files({"out/deeplabcut.csv": "mine"})
    run = invoke_command("export", STORED / "fit", "--format=coco", "--format=deeplabcut", "--overwrite")
    assert_one_line_error(run, "deeplabcut.csv")
    assert read_files("out") == {"deeplabcut.csv": b"mine"}


def test_report_replaces_only_an_earlier_report(finished_run):
    write_files({"page.html": "<!DOCTYPE html><p>mine"})
    before = read_files(".")
    for path in ("a.jpg", "page.html", "out/posterior.nc", "out"):
        with pytest.raises(InputError, match="is the input" if path == "a.jpg" else "not recognized"):
            bodyprior.write_report(load_stored_fit(), path, "a.jpg")
    assert read_files(".") == before
    for source in (None, "a.jpg"):
        bodyprior.write_report(load_stored_fit(), "new/report.html", source)
    assert "<h1>a.jpg" in Path("new/report.html").read_text(encoding="utf-8")


def test_train_replaces_only_an_earlier_prior(monkeypatch):
    refit_calls = []

    def refit(*arguments):
        refit_calls.append(arguments)
        with pytest.raises(InputError, match="another run is working"):
            bodyprior.train("labels.json", "prior", overwrite=True)
        yield shipped_parameters(), []

    monkeypatch.setattr(population, "refit", refit)
    monkeypatch.setattr(population, "_shipped_bodies", lambda seed: None)
    monkeypatch.setattr(population, "plot_worst_fits", lambda *_: Figure((0.5, 0.5)))
    image = {"id": 0, "file_name": "a.jpg", "width": 320, "height": 240}
    annotation = {"image_id": 0, "segmentation": [[100, 20, 160, 20, 160, 220, 100, 220]]}
    write_files({"labels.json": json.dumps({"images": [image], "annotations": [annotation]})})
    shutil.copytree(STORED / "trained_prior", "prior")
    assert_one_line_error(invoke_command("train", "labels.json", out="prior"), "--overwrite")
    for _ in range(2):
        assert invoke_command("train", "labels.json", "--overwrite", out="prior").exit_code == 0
    assert sorted(os.listdir("prior")) == ["prior.npz", "worst-fits.png"]
    np.savez("prior/prior.npz", mine=1)
    assert_one_line_error(
        invoke_command("train", "labels.json", "--overwrite", out="prior"), "not recognized"
    )
    assert len(refit_calls) == 2

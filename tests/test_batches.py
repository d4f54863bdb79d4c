"""Many inputs through the commands, with a fake in place of the sampler."""

import csv
import json
from pathlib import Path

import pytest
from distributed import LocalCluster

from bodyprior.batches import work
from bodyprior.files.outputs import lock_staging_directory
from tests.fake_jobs import assert_one_line_error, copy_input, invoke_command, read_files, write_files


@pytest.fixture(autouse=True)
def fake_work(monkeypatch, tmp_path):
    monkeypatch.setattr(work, "fit_image", copy_input)
    monkeypatch.setattr(work, "track_video", copy_input)
    monkeypatch.chdir(tmp_path)


def read_table():
    with Path("out/outcomes.csv").open(encoding="utf-8-sig") as file:
        return {row["folder"]: row for row in csv.DictReader(file)}


def test_batch_continues_after_failed_inputs_and_writes_outcome_table():
    write_files(
        {"in/1 é.jpg": "a", "in/b.png": "bad", "in/c.JPG": "bug", "in/=[red]走.jpg": "a", "in/notes.txt": ""}
    )
    run = invoke_command("fit", "in")
    assert run.exit_code == 1 and "2 done, 2 failed" in run.stdout and "in/b.png is bad" in run.stdout
    assert "=[red]走.jpg" in run.stdout and "4/4" in run.stderr
    rows = read_table()
    assert {name: row["outcome"] for name, row in rows.items()} == {
        "1 é": "done",
        "b": "failed",
        "c": "failed",
        "'=[red]走": "done",
    }
    assert len({row["seed"] for row in rows.values()}) == 4
    assert sorted(path.name for path in Path("out").iterdir()) == ["1 é", "=[red]走", "outcomes.csv"]
    assert Path("out/1 é/posterior.nc").read_text() == f"a {rows['1 é']['seed']}"
    write_files({"in/b.png": "fixed", "in/c.JPG": "fixed", "in/0.jpg": "new"})
    run = invoke_command("fit", "in")
    assert run.exit_code == 0 and "5 done (2 from an earlier run)" in run.stdout


def test_inputs_with_equal_names_get_distinct_directories_and_keypoint_files():
    write_files(
        {"a/x.mp4": "1", "b/x.mp4": "2", "b/y.mp4": "3", "b/y.mov": "4", "b/z.mp4": "5", "b/w.mp4": "6"}
    )
    write_files(
        {
            "k/a/x.csv": "1",
            "k/b/x.json": "2",
            "k/y.mp4.csv": "3",
            "k/y.mov.csv": "4",
            "k/Z_keypoints.json": "5",
        }
    )
    inputs = ["a/x.mp4", "./a/x.mp4", *map(str, Path("b").iterdir())]
    assert "k/w.* does not exist" in invoke_command("track", *inputs, "--keypoints", "k").stdout
    expected = {"a/x.mp4": "1", "b/x.mp4": "2", "y.mp4": "3", "y.mov": "4", "z": "5"}
    assert read_files("out", "**/keypoints.txt") == {
        f"{name}/keypoints.txt": text.encode() for name, text in expected.items()
    }
    assert all(Path("out", name, "posterior.nc").read_text()[0] == text for name, text in expected.items())


def test_resumed_batch_equals_uninterrupted_batch():
    write_files({"in/1.jpg": "a", "in/2.jpg": "interrupt", "in/3.jpg": "c"})
    run = invoke_command("fit", "in")
    assert run.exit_code == 130 and "same command" in run.stderr
    assert list(read_files("out", "*/posterior.nc")) == ["1/posterior.nc"]
    with lock_staging_directory(next(Path("out/2").iterdir())):
        assert "another run is working" in invoke_command("fit", "in").stdout
    assert (
        invoke_command("fit", "in").exit_code
        == invoke_command("fit", "in", out="uninterrupted").exit_code
        == 0
    )
    assert read_files("out", "*/**/*") == read_files("uninterrupted", "*/**/*")


@pytest.mark.parametrize("move_count", [1, 2])
def test_interruption_while_publishing_loses_nothing(monkeypatch, move_count):
    write_files({"a.jpg": "a", "mask.png": "m"})
    replace, allowed = Path.replace, iter(range(move_count))

    def replace_or_interrupt(path, target):
        if target.parent.name == "out" and next(allowed, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_or_interrupt)
        assert invoke_command("fit", "a.jpg", "--mask", "mask.png").exit_code == 130
    for out in ("out", "uninterrupted"):
        assert invoke_command("fit", "a.jpg", "--mask", "mask.png", out=out).exit_code == 0
    assert read_files("out") == read_files("uninterrupted")


def test_other_run_is_replaced_only_with_overwrite_and_complete_outputs():
    write_files(
        {"a.jpg": "a", "other/a.jpg": "b", "bad.jpg": "bad", "mask.png": "m", "own/posterior.nc": "mine"}
    )
    assert invoke_command("fit", "a.jpg", "--mask", "mask.png").exit_code == 0
    first = read_files("out")
    assert json.loads(first["run.json"])["format_version"] == 1
    assert "differs in mask, seed" in invoke_command("fit", "a.jpg", "--seed", "1").stderr
    assert "differs in input" in invoke_command("fit", "other/a.jpg", "--mask", "mask.png").stderr
    assert invoke_command("fit", "bad.jpg", "--overwrite").exit_code == 1
    assert read_files("out") == first
    assert "--overwrite" in invoke_command("fit", "a.jpg", out="own").stderr
    assert invoke_command("fit", "other/a.jpg", "--overwrite").exit_code == 0
    assert sorted(read_files("out")) == ["posterior.nc", "run.json"]
    assert Path("out/posterior.nc").read_text() == "b 0" and Path("own/posterior.nc").read_text() == "mine"


def test_outcome_table_keeps_rows_of_other_batches():
    write_files({"in/a.jpg": "a", "more/a.jpg": "another", "more/b.jpg": "b"})
    invoke_command("fit", "in")
    assert "1 refused, 1 done" in invoke_command("fit", "more").stdout
    assert [(row["input"], row["outcome"]) for row in read_table().values()] == [
        ("in/a.jpg", "done"),
        ("more/b.jpg", "done"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty"], "empty has no images"),
        (["in", "--mask", "in/a.jpg"], "does not tell these 2 inputs apart"),
        (["in", "--keypoints", "one.json"], "does not tell these 2 inputs apart"),
        (["in", "--background", "none.png"], "none.png does not exist"),
        (["in", "--format", "xls"], "no format 'xls'"),
        (["in", "--workers", "2", "--scheduler", "here"], "one of them"),
    ],
)
def test_invalid_batch_reports_one_line(arguments, message):
    write_files({"in/a.jpg": "a", "in/b.jpg": "b", "empty/notes.txt": "", "one.json": '{"people": []}'})
    run = invoke_command("fit", *arguments)
    assert_one_line_error(run, message)


def test_unwritable_output_reports_one_line():
    write_files({"a.jpg": "a", "file": ""})
    run = invoke_command("fit", "a.jpg", out="file/out")
    assert_one_line_error(run, "file/out")


def test_dask_results_equal_serial_results_when_a_worker_is_killed():
    write_files(
        {f"in/{number}.jpg": text for number, text in enumerate(["a", "bad", "kill", "netcdf", "e", "f"])}
    )
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        assert (
            "5 done, 1 failed" in invoke_command("fit", "in", "--scheduler", cluster.scheduler_address).stdout
        )
    assert Path("in/.kill").exists()
    invoke_command("fit", "in", "--workers", "1", out="one")
    invoke_command("fit", "in", out="plain")
    assert len(read_files("out", "*/**/*")) == 10 and read_files("out", "*/**/*") == read_files(
        "one", "*/**/*"
    ) == read_files("plain", "*/**/*")

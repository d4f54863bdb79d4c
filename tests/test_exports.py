"""Each format is read back by somebody else's reader."""

import csv
import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from trc import TRCData
from typer.testing import CliRunner

from bodyprior import InputError, export, time_blocks
from bodyprior.cli import app
from bodyprior.exports import FILE_NAMES, tidy
from bodyprior.files.deeplabcut import read_deeplabcut
from bodyprior.models.shape.topology import POINTS
from tests.known_motion import RATE, SIZE, gait, side_view, still, upper_body_track, walker

FRAMES, ABSENT = 12, [0, 7]
FOUND = ~np.isin(np.arange(FRAMES), ABSENT)
TRUTH = np.where(FOUND[:, None, None], side_view(gait(FRAMES)), np.nan)
READ_WITH_MOVEMENT = """
import json, sys
from movement.io.load_poses import from_dlc_file
poses = from_dlc_file(sys.argv[1], fps=30).squeeze()
points = poses.position.transpose("time", ..., "space")
print(json.dumps([own.values.tolist() for own in (points[points.dims[1]], points, poses.confidence)]))
"""


@pytest.fixture(autouse=True)
def short_blocks(monkeypatch):
    monkeypatch.setattr(time_blocks, "BLOCK_FRAMES", 7)


@pytest.fixture(scope="module")
def walk():
    return walker(gait(FRAMES), noise=1, absent=ABSENT)


def read_trc(path):
    data = TRCData()
    data.load(path)
    return data, np.stack([data[marker] for marker in data["Markers"]], axis=1)


def test_the_csv_has_every_frame_with_intervals_and_units(walk, tmp_path):
    table = pd.read_csv(export(walk, "csv", tmp_path, 1.8, source="walk.mp4"))
    assert len(table) == FRAMES * (11 + 15 + 2 * len(POINTS)) and set(table["source"]) == {"walk.mp4"}
    assert table[~table["found"]]["estimate"].isna().all() and table["frame"].is_monotonic_increasing
    for name, unit, truth in (
        ("left_knee_flexion_in_image", "degrees", gait(FRAMES)["left_knee"]),
        ("left_thigh_length_in_image", "metres", np.full(FRAMES, 0.441)),
        ("right_toe_y", "pixels", TRUTH[:, -1, 1]),
    ):
        rows = table[table["name"] == name]
        assert set(rows["unit"]) == {unit} and rows["found"].tolist() == rows["side_on"].tolist() == list(
            FOUND
        )
        np.testing.assert_allclose(rows["time"], np.arange(FRAMES) / RATE, atol=1e-6)
        np.testing.assert_allclose(rows["estimate"][FOUND], truth[FOUND], atol=1)
        assert ((rows["lower_90"] <= truth) & (truth <= rows["upper_90"]))[FOUND].all()


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ('=SUM(1,2) "é"\r.mp4', '\'=SUM(1,2) "é"\r.mp4'),
        ("001.jpg", "001.jpg"),
        ("a;=1+1;.mp4", "a;=1+1;.mp4"),
    ],
)
def test_source_name_stays_one_text_cell_under_any_separator(walk, tmp_path, name, cell):
    path = export(still(walk, 1), "csv", tmp_path, source=name)
    assert set(pd.read_csv(path)["source"]) == {cell}
    for separator in ";\t":
        with path.open(encoding="utf-8", newline="") as file:
            _, *rows = csv.reader(file, delimiter=separator)
        assert {len(row) for row in rows} == {1} and all(row[0].startswith(cell) for row in rows)


def test_pycocotools_scores_the_true_motion_as_perfect(walk, tmp_path):
    truth = COCO()
    people = [
        {"id": frame + 1, "image_id": frame, "category_id": 1, "iscrowd": 0, "num_keypoints": 17}
        | {
            "area": 5000,
            "bbox": [0, 0, 50, 100],
            "keypoints": np.c_[TRUTH[frame, :17], np.full(17, 2)].ravel(),
        }
        for frame in np.flatnonzero(FOUND).tolist()
    ]
    images = [{"id": frame} for frame in range(FRAMES)]
    truth.dataset = {"info": {}, "images": images, "annotations": people, "categories": [{"id": 1}]}
    truth.createIndex()
    results = truth.loadRes(str(export(walk, "coco", tmp_path)))
    assert [entry["score"] > 0.9 for entry in results.dataset["annotations"]] == list(FOUND)
    evaluation = COCOeval(truth, results, "keypoints")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)


def test_a_still_named_as_in_coco_keeps_its_number(walk, tmp_path):
    (entry,) = json.loads(export(still(walk, 1), "coco", tmp_path, source="val/000000000139.jpg").read_text())
    assert entry["image_id"] == 139


def test_scores_fall_with_uncertainty(tmp_path):
    path = export(walker(gait(1), noise=15), "deeplabcut", tmp_path)
    scores = pd.read_csv(path, header=[0, 1, 2], index_col=0).loc[0, "bodyprior"].xs("likelihood", level=1)
    assert scores["left_hip"] == 1 and scores["left_knee"] > scores["left_toe"] > 0


def test_our_own_reader_takes_the_deeplabcut_file(walk, tmp_path):
    path = export(walk, "deeplabcut", tmp_path)
    records = read_deeplabcut(path, path.read_text())
    assert len(records) == FRAMES
    np.testing.assert_allclose(records[8].people[0][:, :2], TRUTH[8], atol=0.01)


@pytest.mark.skipif(
    "MOVEMENT_PYTHON" not in os.environ, reason="MOVEMENT_PYTHON names no Python with movement"
)
def test_movement_reads_the_deeplabcut_file(walk, tmp_path):
    command = [
        os.environ["MOVEMENT_PYTHON"],
        "-I",
        "-c",
        READ_WITH_MOVEMENT,
        export(walk, "deeplabcut", tmp_path),
    ]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    names, points, scores = json.loads(output.splitlines()[-1])
    assert names == list(POINTS) and (np.min(scores, axis=1) > 0.9).tolist() == list(FOUND)
    np.testing.assert_allclose(points, TRUTH, atol=0.01)


def test_a_whole_bodys_trc_is_flat_in_metres_with_y_up(walk, tmp_path):
    data, markers = read_trc(export(walk, "trc", tmp_path, 1.8))
    assert (data["Units"], data["DataRate"], data["NumFrames"]) == ("m", RATE, FRAMES)
    assert data["Markers"] == list(POINTS) and data["Frame#"] == list(range(1, FRAMES + 1))
    assert np.isnan(markers[ABSENT]).all() and (markers[FOUND, :, 2] == 0).all()
    expected = TRUTH * (1, -1) * 1.8 / SIZE
    np.testing.assert_allclose(markers[..., :2] - markers[1, 0, :2], expected - expected[1, 0], atol=1e-4)
    assert abs(np.nanmin(markers[..., 1])) < 0.03


def test_an_upper_bodys_trc_is_right_handed(tmp_path):
    data, _ = read_trc(export(upper_body_track(5, left_shoulder_flexion=90.0), "trc", tmp_path, 1.8))
    reach = np.subtract(data["left_elbow"], data["left_shoulder"])
    np.testing.assert_allclose(reach[0], [0, 0, 64 * 1.8 / 400], atol=1e-3)
    assert data["left_shoulder"][0][0] > data["right_shoulder"][0][0] and data["head"][0][1] > 0.7


@pytest.mark.parametrize("kind", ["still", "still of nobody", "track of nobody", "upper body"])
def test_every_kind_of_result_goes_into_every_format(kind, walk, tmp_path):
    result, found = {
        "still": lambda: (still(walk, 1), [True]),
        "still of nobody": lambda: (still(walk, 0), [False]),
        "track of nobody": lambda: (walker(gait(2), absent=[0, 1]), [False] * 2),
        "upper body": lambda: (upper_body_track(5, absent=[1]), [True, False, True, True, True]),
    }[kind]()
    paths = {name: export(result, name, tmp_path, 1.7) for name in FILE_NAMES}
    table = pd.read_csv(paths["csv"])
    assert table[table["name"] == "left_elbow_x"]["estimate"].notna().tolist() == found
    assert [entry["score"] > 0 for entry in json.loads(paths["coco"].read_text())] == found
    assert pd.read_csv(paths["deeplabcut"], header=[0, 1, 2]).iloc[:, 1].notna().tolist() == found
    assert np.isfinite(read_trc(paths["trc"])[1]).all(axis=(1, 2)).tolist() == found
    for name, path in paths.items():
        with pytest.raises(InputError, match="overwrite=True"):
            export(result, name, tmp_path, 1.7)
        assert export(result, name, tmp_path, 1.7, overwrite=True) == path


def test_a_failed_export_leaves_the_earlier_file(walk, tmp_path, monkeypatch):
    path = export(walk, "csv", tmp_path)
    before = path.read_text()
    monkeypatch.setattr(tidy, "intervals", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        export(walk, "csv", tmp_path, 1.8, overwrite=True)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == before


def test_bad_options_are_refused_before_anything_is_written(walk, tmp_path):
    for arguments, message in (
        (("c3d", None), "choose among"),
        (("trc", None), "--height"),
        (("csv", 175), "metres"),
    ):
        with pytest.raises(InputError, match=message):
            export(walk, arguments[0], tmp_path / "out", arguments[1])
    assert not (tmp_path / "out").exists()


def test_the_command_exports_a_saved_result_and_does_not_overwrite_unasked(walk, tmp_path):
    walk.datatree.to_netcdf(tmp_path / "posterior.nc", engine="h5netcdf")
    command = [
        "export",
        str(tmp_path / "posterior.nc"),
        "--format",
        "csv",
        "--format",
        "trc",
        "--height",
        "1.8",
    ]
    assert CliRunner().invoke(app, command).exit_code == 0
    for name in ("csv", "trc"):
        assert (tmp_path / FILE_NAMES[name]).read_text() == export(
            walk, name, tmp_path / "direct", 1.8
        ).read_text()
    again = CliRunner().invoke(app, command)
    assert again.exit_code == 1 and "--overwrite" in again.output

"""Every release opens the files of format version 1, which release 0.1.0 wrote from the demo's inputs."""

import json
from pathlib import Path

import h5netcdf
import numpy as np
import pandas as pd
import pytest

import bodyprior
from bodyprior.exports import FILE_NAMES
from bodyprior.files.trained_prior import resolve_parameters

STORED = Path(__file__).parent / "fixtures" / "stored_v1"
DEMO = Path(__file__).parents[1] / "demo"
# By directory: the model, the shape of `keypoints`, their mean, and the number of groups.
EXPECTED = {
    "fit": ("whole", (17, 2), 125.6961, 7),
    "track_upper": ("upper", (10, 17, 2), 91.2326, 3),
    "track_whole": ("whole", (10, 17, 2), 102.1708, 3),
}
ATTRIBUTES = ("found", "modes", "in_frame", "visible", "converged", "others")
WHOLE_BODY_ATTRIBUTES = ("viewpoint", "feet", "contours")
EXTRA_ATTRIBUTES = {
    "fit": (*WHOLE_BODY_ATTRIBUTES, "mask"),
    "track_upper": ("joints", "time", "frame"),
    "track_whole": (*WHOLE_BODY_ATTRIBUTES, "time", "frame"),
}


@pytest.fixture(scope="module", params=EXPECTED)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def result(name):
    result = bodyprior.load(STORED / name)
    with result.datatree:
        yield result


def test_every_group_variable_and_attribute_is_loaded(name, result):
    tree = result.datatree
    with h5netcdf.File(STORED / name / "posterior.nc", decode_vlen_strings=True) as file:
        assert len(file.groups) == EXPECTED[name][3]
        assert {key: tree.attrs[key] for key in file.attrs} == dict(file.attrs)
        for group_name, group in file.groups.items():
            for variable_name, variable in group.variables.items():
                loaded = tree[group_name].dataset[variable_name]
                assert loaded.dims == variable.dimensions
                np.testing.assert_array_equal(loaded.values, variable[...])


def test_result_has_the_recorded_values_and_documented_attributes(name, result):
    model, shape, mean, _ = EXPECTED[name]
    assert (result.model, result.keypoints.shape) == (model, shape)
    assert np.nanmean(result.keypoints) == pytest.approx(mean, abs=1e-4)
    assert result.draws("keypoints").shape[1:] == shape
    for attribute in (*ATTRIBUTES, *EXTRA_ATTRIBUTES[name]):
        assert getattr(result, attribute) is not None
    assert np.all(result.found) and len(result.modes) > 0


def test_angles_and_lengths_are_computed(name, result):
    suffix = "3d" if result.model == "upper" else "in_image"
    elbow = result.angles[f"left_elbow_flexion_{suffix}"]
    assert elbow.dims[:2] == ("chain", "draw") and (abs(elbow) < 180).all()
    intervals = bodyprior.angle_intervals(result)
    assert (intervals["lower"] <= intervals["upper"]).all()
    lengths = bodyprior.segment_lengths(result, height=1.75).to_dataarray()
    assert ((lengths > 0) & (lengths < 1)).all()


def test_every_format_is_exported(result, tmp_path):
    paths = {format_name: bodyprior.export(result, format_name, tmp_path, 1.75) for format_name in FILE_NAMES}
    noses = result.keypoints.reshape(-1, 17, 2)[:, 0, 0]
    table = pd.read_csv(paths["csv"])
    exported_noses = (
        table[table["name"] == "nose_x"]["estimate"],
        [entry["keypoints"][0] for entry in json.loads(paths["coco"].read_text())],
        pd.read_csv(paths["deeplabcut"], header=[0, 1, 2])["bodyprior", "nose", "x"],
    )
    np.testing.assert_allclose(exported_noses, [noses] * 3, atol=1e-3)
    assert paths["trc"].read_text().splitlines()[-1].startswith(f"{len(noses)}\t")


def test_report_is_written(result, tmp_path):
    bodyprior.write_report(result, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Diagnostics" in html and "data:image/" in html


def test_trained_prior_is_loaded_whole():
    parameters = bodyprior.load_prior(STORED / "trained_prior")
    with np.load(STORED / "trained_prior/prior.npz") as arrays:
        for array_name in set(arrays) - {"format_version"}:
            np.testing.assert_array_equal(getattr(parameters, array_name)[:5], arrays[array_name])
    np.testing.assert_equal(resolve_parameters(STORED / "trained_prior"), parameters)


@pytest.mark.slow
def test_fit_runs_with_the_trained_prior():
    parameters = bodyprior.load_prior(STORED / "trained_prior")
    result = bodyprior.fit(
        DEMO / "person.jpg", background=DEMO / "empty.jpg", cues="paper", parameters=parameters
    )
    errors = np.linalg.norm(result.keypoints - bodyprior.load(STORED / "fit").keypoints, axis=1)
    assert result.found and np.median(errors) < 15

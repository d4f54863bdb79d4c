"""DeepLabCut's CSV and HDF5 files."""

import contextlib
import os
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bodyprior.errors import InputError
from bodyprior.files.keypoints import read_still_keypoints, read_video_keypoints, read_video_people
from bodyprior.models.shape.topology import POINTS
from tests.keypoint_samples import make_rows, write_file

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)

CSV = """scorer,net,net,net,net,net,net
bodyparts,nose,nose,nose,left_wrist,left_wrist,left_wrist
coords,x,y,likelihood,x,y,likelihood
0,1210.5,20.25,0.5,130.5,240.75,0.75
1,,,,,,
2,NaN,NaN,NaN,132.5,242.5,1
"""
CSV_POINTS = np.zeros((3, 21, 3))
CSV_POINTS[[0, 0, 2], [0, 9, 9]] = [[1210.5, 20.25, 0.5], [130.5, 240.75, 0.75], [132.5, 242.5, 1]]
TRACK = np.array([make_rows("coco_feet", nose_x=100 + index, score=0.75) for index in range(3)])
LABELLED_INDEX = pd.MultiIndex.from_product(
    [["labeled-data"], ["walk"], ["img001.png", "img002.png", "img005.png"]]
)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("deeplabcut")


def make_table(track=TRACK, index=None, individuals=()):
    """Each individual is 50 pixels to the right of the previous one."""
    body_parts = [name.replace("toe", "big_toe") for name in POINTS]
    levels = {"scorer": ["net"], "individuals": individuals, "bodyparts": body_parts}
    levels = {name: values for name, values in levels.items() if values} | {
        "coords": ["x", "y", "likelihood"]
    }
    people = [track + np.array([50 * offset, 0, 0]) for offset in range(len(individuals) or 1)]
    columns = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
    return pd.DataFrame(np.hstack(people).reshape(len(track), -1), index, columns)


def write_table_format(path, table, column_attribute=None):
    """The structure that `to_hdf(format="table")` writes."""
    rows = np.empty(len(table), [("index", "i8"), ("values_block_0", "f8", table.shape[1])])
    rows["index"], rows["values_block_0"] = table.index, table.values
    with h5py.File(path, "w") as file:
        file.create_group("df_with_missing").attrs["pandas_type"] = np.bytes_("frame_table")
        dataset = file.create_dataset("df_with_missing/table", data=rows)
        dataset.attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(column_attribute or list(table), 0))
    return path


def write_fixed_format(path, table):
    """The structure that `to_hdf` writes by default."""
    with h5py.File(path, "w") as file:
        group = file.create_group("keypoints")
        group.attrs.update(pandas_type=np.bytes_("frame"), nblocks=1)
        group["block0_values"] = table.values
        for name, index in (("axis1", table.index), ("block0_items", table.columns)):
            if index.nlevels == 1:
                group[name] = index.values
                continue
            group.attrs[f"{name}_nlevels"] = index.nlevels
            for level in range(index.nlevels):
                group[f"{name}_level{level}"] = np.array([text.encode() for text in index.levels[level]])
                group[f"{name}_label{level}"] = index.codes[level]
    return path


def write_csv(path, table):
    table.to_csv(path)
    return path


@quick
@given(
    delimiter=st.sampled_from(",;\t"),
    decimal_comma=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "Müller 3; left, slow\n\n"]),
    margin=st.sampled_from(["", ","]),
    wrist=st.sampled_from(["LeftWrist", "wrist_left", "L wrist", "wrist.L", "lwrist", "l_wri"]),
    case=st.sampled_from([str, str.upper]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_csv_is_read_as_spreadsheets_save_it(
    directory, delimiter, decimal_comma, newline, title, margin, wrist, case, encoding
):
    text = "".join(margin + line for line in CSV.splitlines(keepends=True)).replace(",", delimiter)
    if decimal_comma and delimiter != ",":
        text = text.replace(".", ",")
    text = title + case(text.replace("left_wrist", wrist)).replace("\n", newline)
    path = write_file(directory, text.encode(encoding))
    np.testing.assert_array_equal(read_video_keypoints(path), CSV_POINTS)


@pytest.mark.parametrize("write", [write_csv, write_table_format, write_fixed_format])
def test_every_format_gives_the_same_people(tmp_path, write):
    np.testing.assert_array_equal(read_video_keypoints(write(tmp_path / "one", make_table())), TRACK)
    people = read_video_people(write(tmp_path / "two", make_table(individuals=["Аня", "Боб"])))
    assert people[2].identities == ["Аня", "Боб"] and people[2].points[:, 0, 0].tolist() == [102, 152]


@pytest.mark.parametrize(
    ("write", "index"),
    [
        (write_csv, LABELLED_INDEX),
        (write_csv, ["\\".join(key) for key in LABELLED_INDEX]),
        (write_fixed_format, LABELLED_INDEX),
    ],
)
def test_labelled_images_are_matched_to_a_video_an_image_or_frame_files(tmp_path, write, index):
    path = write(tmp_path / "CollectedData", make_table(index=index))
    assert read_video_keypoints(path)[:, 0, 0].tolist() == [0, 100, 101, 0, 0, 102]
    assert read_still_keypoints(path, image="walk/img005.png")[0, 0] == 102
    frames = ["walk/img002.png", "walk/img003.png", "walk/img005.png"]
    assert read_video_keypoints(path, frames=frames)[:, 0, 0].tolist() == [101, 0, 102]


def test_labels_without_likelihoods_have_a_score_of_one(tmp_path):
    table = make_table(individuals=["ann", "bob"]).drop(columns="likelihood", level="coords")
    points = read_still_keypoints(write_csv(tmp_path / "a.csv", table), image=1, box=(120, 0, 70, 240))
    assert points[0].tolist() == [151, 40, 1]


def test_the_title_row_of_a_named_index_is_skipped(tmp_path):
    path = write_csv(tmp_path / "a.csv", make_table().rename_axis(index="frame"))
    np.testing.assert_array_equal(read_video_keypoints(path), TRACK)


def test_near_zero_likelihoods_give_nobody(tmp_path):
    path = write_csv(tmp_path / "a.csv", make_table(TRACK * [[[1, 1, scale]] for scale in (0.005, 1, 0.005)]))
    assert read_video_keypoints(path).any(axis=(1, 2)).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.replace(".", ","), "line 4, has more cells"),
        (CSV[: CSV.index("242.5") + 2], "line 6, has 6 cells, but the header has 7"),
        (CSV.replace(",130.5,240.75,0.75", ""), "line 4, has 4 cells"),
        (CSV.replace("1210.5", '"1,210"'), "mixes decimal marks"),
        (CSV.replace("132.5", "132 px"), "line 6, has '132 px'"),
        (CSV.replace("nose", "snout").replace("left_wrist", "wrist1"), "a known body part"),
        (CSV.replace("\n2,", "\n0,"), "two entries for frame 0"),
        (CSV.replace("likelihood", "z"), "3D keypoints"),
        (CSV.replace("net", "Аня").encode("cp1251"), "not UTF-8 text.*encoding"),
    ],
)
def test_csv_errors_name_their_cause(directory, content, message):
    with pytest.raises(InputError, match=message):
        read_video_keypoints(write_file(directory, content))


def test_a_pickled_callable_is_rejected_and_not_called(tmp_path):
    class DirectoryMaker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "executed"),)

    path = write_table_format(tmp_path / "a.h5", make_table(), [DirectoryMaker()])
    with pytest.raises(InputError, match=r"pickled objects.*Export it as CSV"):
        read_video_keypoints(path)
    assert not (tmp_path / "executed").exists()


def test_other_hdf5_files_say_how_to_export_csv(tmp_path):
    path = write_fixed_format(tmp_path / "a.h5", make_table())
    truncated = write_file(tmp_path, path.read_bytes()[:2000], "truncated.h5")
    with h5py.File(path, "a") as file:
        del file["keypoints/block0_values"]
        file.create_dataset("keypoints/block0_values", (1,), h5py.vlen_dtype("u1"))
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["tracks"] = TRACK
    for source, cause in (
        (truncated, "damaged"),
        (path, "pickled"),
        (tmp_path / "other.h5", "0 pandas tables"),
    ):
        with pytest.raises(InputError, match=f"{cause}.*save_as_csv=True"):
            read_video_keypoints(source)


@quick
@given(st.integers(0, len(CSV)), st.integers(0, 12), st.text(',;"\n\0x1.e-', max_size=4))
def test_a_damaged_csv_is_valid_or_rejected(directory, start, removed_count, insertion):
    path = write_file(directory, CSV[:start] + insertion + CSV[start + removed_count :])
    with contextlib.suppress(InputError):
        points = read_video_keypoints(path)
        assert points.shape[1:] == (21, 3) and np.isfinite(points).all()

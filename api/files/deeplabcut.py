"""DeepLabCut's CSV and HDF5: a row per frame, and a column per individual, body part and coordinate."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from bodyprior.errors import InputError
from bodyprior.files.keypoint_layouts import find_point_index, normalize_word, select_points
from bodyprior.files.keypoint_records import Record
from bodyprior.files.names import parse_integer, strip_image_suffix
from bodyprior.files.pandas_hdf import read_table
from bodyprior.models.shape.topology import POINTS

_COORDS_ROW = re.compile(r"""^[ ",;\t|]*coords[ "]*([,;\t|])""", re.IGNORECASE | re.MULTILINE)
_AXES = {"x": 0, "y": 1, "likelihood": 2}
_MISSING_VALUES = {"", "-", "na", "n/a", "#n/a", "null", "none"}
type _CsvRow = tuple[int, list[str]]


class _Column(NamedTuple):
    individual: str
    body_part: str
    coordinate: str


class _Selection(NamedTuple):
    """The columns that hold known body parts."""

    column_indices: list[int]
    targets: list[tuple[int, int, int]]
    """The person, point and axis index that each column fills."""
    individuals: list[str]


def read_deeplabcut(path: Path, text: str) -> list[Record]:
    """From the text of a CSV file."""
    label = f"keypoints {path}"
    text = io.StringIO(text, newline=None).read()
    if not (coords_row := _COORDS_ROW.search(text)):
        raise InputError(f"{label} is neither JSON nor a DeepLabCut CSV, which has a header row 'coords'")
    rows = _read_rows(text, coords_row[1], label)
    columns = _read_header(rows, label)
    selection = _select_columns(columns, label)
    index_column_count = next(index for index, column in enumerate(columns) if column.coordinate in _AXES)
    decimal_marks: dict[str, str] = {}
    names: list[str] = []
    values = []
    for line_number, cells in rows:
        row_label = f"{label}, line {line_number},"
        name = _join_index(cells[:index_column_count])
        if not names and not any(cells[index_column_count:]) and _is_index_title(name):
            continue
        if any(cells[len(columns) :]):
            raise InputError(f"{row_label} has more cells than the header: decimal commas need semicolons")
        if len(cells) < len(columns):
            raise InputError(
                f"{row_label} has {len(cells)} cells, but the header has {len(columns)}: "
                "the row is truncated, so complete it or delete it"
            )
        names.append(name)
        numbers = [_parse_cell(cells[index], row_label, decimal_marks) for index in selection.column_indices]
        values.append(np.array(numbers))
    return _build_records(names, np.reshape(values, (-1, len(selection.targets))), selection, label)


def read_deeplabcut_hdf(path: Path, content: bytes) -> list[Record]:
    label = f"keypoints {path}"
    try:
        table = read_table(content)
        if {len(key) for key in table.column_keys} not in ({3}, {4}):
            raise ValueError("its columns are not named by scorer, body part and coordinate")
    except ValueError as error:
        raise InputError(
            f"{label} cannot be read as a DeepLabCut table, because {error}. Export it as CSV with "
            "deeplabcut.analyze_videos_converth5_to_csv(directory), or analyze with save_as_csv=True"
        ) from None
    columns = [
        _Column("".join(individual), body_part, normalize_word(coordinate))
        for _, *individual, body_part, coordinate in table.column_keys
    ]
    selection = _select_columns(columns, label)
    names = [_join_index(list(key)) for key in table.row_keys]
    return _build_records(names, table.values[:, selection.column_indices], selection, label)


def _read_rows(text: str, delimiter: str, label: str) -> Iterator[_CsvRow]:
    """Line numbers and stripped cells, without empty rows and comments."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not cells[0].startswith("#"):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{label}, line {reader.line_num}, is not valid CSV: {error}") from None


def _read_header(rows: Iterator[_CsvRow], label: str) -> list[_Column]:
    """Consumes the rows up to 'coords'. Each header row's first non-empty cell is its title."""
    header: dict[str, dict[int, str]] = {}
    for _, cells in rows:
        (_, title), *filled_cells = ((index, cell) for index, cell in enumerate(cells) if cell)
        header[normalize_word(title)] = dict(filled_cells)
        if normalize_word(title) == "coords" and "bodyparts" in header:
            break
    else:
        raise InputError(f"{label} has no header row 'bodyparts' above its row 'coords'")
    columns, individual, body_part = [], "", ""
    for index in range(max(header["coords"], default=0) + 1):
        # A merged cell is saved as its value followed by empty cells.
        individual = header.get("individuals", {}).get(index, individual)
        body_part = header["bodyparts"].get(index, body_part)
        columns.append(_Column(individual, body_part, normalize_word(header["coords"].get(index, ""))))
    return columns


def _select_columns(columns: list[_Column], label: str) -> _Selection:
    if any(column.coordinate == "z" for column in columns):
        raise InputError(f"{label} has 3D keypoints (a column 'z'): pass the 2D keypoints of one camera")
    person_indices: dict[str, int] = {}
    column_indices: dict[tuple[int, int, int], int] = {}
    for index, (individual, body_part, coordinate) in enumerate(columns):
        if (point_index := find_point_index(body_part)) is not None and coordinate in _AXES:
            person_index = person_indices.setdefault(individual, len(person_indices))
            if column_indices.setdefault((person_index, point_index, _AXES[coordinate]), index) != index:
                raise InputError(f"{label} has two columns for the {coordinate} of {POINTS[point_index]}")
    if not column_indices:
        raise InputError(
            f"{label} has no x and y for a known body part: name them like 'nose', "
            "'left_wrist' or 'KneeR', since numbers such as 'wrist1' do not identify a side"
        )
    for person_index, point_index, _ in column_indices:
        if not {(person_index, point_index, 0), (person_index, point_index, 1)} <= column_indices.keys():
            raise InputError(f"{label} lacks a column for the x or the y of {POINTS[point_index]}")
    return _Selection(list(column_indices.values()), list(column_indices), list(person_indices))


def _join_index(cells: list[str]) -> str:
    """Labelled data splits an image's path over three index columns."""
    return "/".join(filter(None, cells))


def _is_index_title(name: str) -> bool:
    """pandas writes a named index's title, such as `frame`, on a row of its own."""
    return parse_integer(name) is None and strip_image_suffix(name) == name


def _parse_cell(cell: str, label: str, decimal_marks: dict[str, str]) -> float:
    """`decimal_marks` collects an example of each mark: with both in a file, 1,234 is ambiguous."""
    for mark in ".,":
        if mark in cell:
            decimal_marks.setdefault(mark, cell)
    if cell.casefold() in _MISSING_VALUES:
        return np.nan
    try:
        number = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise InputError(f"{label} has {cell[:40]!r} for a number: use no units or thousands marks") from None
    if len(decimal_marks) > 1:
        point, comma = (decimal_marks[mark][:40] for mark in ".,")
        raise InputError(f"{label} mixes decimal marks, {point!r} and {comma!r}: use one throughout")
    return number


def _build_records(
    names: list[str], values: Float[np.ndarray, "frame column"], selection: _Selection, label: str
) -> list[Record]:
    records = [Record(name, parse_integer(name)) for name in names]
    person_indices, point_indices, axis_indices = np.array(selection.targets).T
    for person_index, individual in enumerate(selection.individuals):
        is_own_column = person_indices == person_index
        rows = np.full((len(names), len(POINTS), 3), [np.nan, np.nan, 1])
        rows[:, point_indices[is_own_column], axis_indices[is_own_column]] = values[:, is_own_column]
        for record, points in zip(records, select_points(rows, POINTS, label), strict=True):
            if points.any():
                record.add_person(points, identity=individual or None)
    return records

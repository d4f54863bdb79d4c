"""`outcomes.csv`, as a batch writes it and as a spreadsheet saves it again."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path

from bodyprior.errors import OutputConflictError
from bodyprior.files.atomic import write_atomically
from bodyprior.files.csv_cells import escape_cell, escape_first_cell

TABLE_FILE = "outcomes.csv"
COLUMNS = ("input", "folder", "seed", "outcome", "note")
_SEPARATORS = ",;\t|"
_MAX_HEADER_LINES = 20


@dataclass
class OutcomeTable:
    """Keeps the separator, the order of the columns, and every cell that a batch does not write."""

    header_text: str = ",".join(COLUMNS)
    """The header row and any title above it, verbatim."""
    columns: list[str] = field(default_factory=lambda: list(COLUMNS))
    separator: str = ","
    rows: list[list[str]] = field(default_factory=list)

    def merge_rows(self, new_rows: Iterable[Mapping[str, str]]) -> None:
        """Update the row of each `folder`, or append one. A refusal leaves the earlier run's row as it is."""
        key_index = self.columns.index("folder")
        rows_by_key = {_get_key(row[key_index]): row for row in self.rows if len(row) > key_index}
        for cells in new_rows:
            row = rows_by_key.get(_get_key(cells["folder"]))
            if row is None:
                self.rows.append(row := [])
            elif cells["outcome"] == "refused":
                continue
            row += [""] * (len(self.columns) - len(row))
            for name, text in cells.items():
                index = self.columns.index(name)
                is_number = name == "seed"
                row[index] = text if is_number else escape_cell(text) if index else escape_first_cell(text)


def read_outcome_table(path: Path) -> OutcomeTable | None:
    """None if no header row names all of `COLUMNS`."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
        for (index, line), separator in product(islice(enumerate(lines), _MAX_HEADER_LINES), _SEPARATORS):
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = [name.strip().casefold() for name in header]
            if set(COLUMNS) <= set(columns):
                reader = csv.reader(lines[index:], delimiter=separator, skipinitialspace=True, strict=True)
                next(reader)
                header_text = "".join(lines[: index + reader.line_num]).rstrip("\r\n")
                return OutcomeTable(header_text, columns, separator, list(reader))
    except UnicodeDecodeError:
        raise OutputConflictError(
            f"{path} is not UTF-8 text: save it as 'CSV UTF-8' if it is bodyprior's table, or else move it"
        ) from None
    except csv.Error as error:
        raise OutputConflictError(f"{path} is not valid CSV ({error}): repair it, or move it") from None
    return None


def write_outcome_table(path: Path, table: OutcomeTable) -> None:
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8-sig", newline="", errors="backslashreplace") as file,
    ):
        file.write(f"{table.header_text}\r\n")
        csv.writer(file, delimiter=table.separator, quoting=csv.QUOTE_ALL).writerows(table.rows)


def _get_key(name: str) -> str:
    """The same for a directory's name and for its cell, whether or not a spreadsheet kept the apostrophe."""
    return escape_cell(name.encode(errors="backslashreplace").decode())

"""`outcomes.csv` after a spreadsheet has saved it, and cells that a spreadsheet must read as text."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bodyprior.batches import work
from bodyprior.batches.job import Job, Outcome
from bodyprior.batches.outcomes import record_outcomes
from bodyprior.files.csv_cells import escape_cell, escape_first_cell
from tests.fake_jobs import assert_one_line_error, copy_input, invoke_command, read_files, write_files

TABLE = Path("out/outcomes.csv")
EARLIER_ROWS = [
    {
        "input": "old/zoë.jpg",
        "folder": "zoë",
        "seed": "1",
        "outcome": "done",
        "note": "a, b",
        "Remarks": "x\ny",
    },
    {"input": "in/007.jpg", "folder": "007", "seed": "2", "outcome": "failed", "note": "", "Remarks": "redo"},
]
COLUMNS = list(EARLIER_ROWS[0])


@pytest.fixture(autouse=True)
def batch_inputs(monkeypatch, tmp_path):
    monkeypatch.setattr(work, "fit_image", copy_input)
    monkeypatch.chdir(tmp_path)
    write_files({"in/007.jpg": "a", "in/new.jpg": "b"})
    TABLE.parent.mkdir()


@pytest.mark.parametrize(
    ("separator", "columns", "title", "encoding", "newline"),
    [
        (",", COLUMNS, "", "utf-8-sig", "\r\n"),
        (";", COLUMNS, "", "utf-8-sig", "\n"),
        ("\t", COLUMNS[::-1], "", "utf-8", "\r"),
        (";", COLUMNS, "sep=;\n", "utf-8", "\n"),
        (",", COLUMNS, "Clinic study,,\n\n", "utf-8", "\n"),
    ],
)
def test_resaved_table_keeps_all_rows_and_added_columns(separator, columns, title, encoding, newline):
    with TABLE.open("w", encoding=encoding, newline="") as file:
        file.write(title)
        writer = csv.DictWriter(file, columns, delimiter=separator, lineterminator=newline)
        writer.writeheader()
        writer.writerows(EARLIER_ROWS)
    for _ in range(2):
        assert invoke_command("fit", "in").exit_code == 0
    text = TABLE.read_text(encoding="utf-8-sig")
    assert text.startswith(title + separator.join(columns))
    untouched, updated, added = csv.DictReader(io.StringIO(text.removeprefix(title)), delimiter=separator)
    assert untouched == EARLIER_ROWS[0]
    assert (updated["folder"], updated["outcome"], updated["Remarks"]) == ("'007", "done", "redo")
    assert (added["input"], added["Remarks"]) == ("in/new.jpg", "")


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"patient,folder,age,outcome,note\nanna,a,61,recovered,\n", "not recognized"),
        ("input,folder,seed,outcome,note\nzoë,zoë,1,done,\n".encode("cp1252"), "CSV UTF-8"),
        ("input\tfolder\tseed\toutcome\tnote\n".encode("utf-16"), "CSV UTF-8"),
        (b'input,folder,seed,outcome,note\na,a,1,done,"unclosed\nb,b,2,done,\n', "not valid CSV"),
    ],
)
def test_table_that_cannot_be_merged_is_refused_before_any_work(content, message, options):
    TABLE.write_bytes(content)
    assert_one_line_error(invoke_command("fit", "in", *options), message)
    assert read_files("out") == {"outcomes.csv": content}


def test_input_name_is_never_a_formula_under_any_separator():
    write_files({"in/a;=1+1;.jpg": "bad", "in/b\t@c,-d|+e.jpg": "a"})
    for _ in range(2):
        invoke_command("fit", "in")
    lines = TABLE.read_text(encoding="utf-8-sig").splitlines()
    assert len(lines) == 5 and "in/a;=1+1;.jpg" in [row[0] for row in csv.reader(lines)]
    for separator in ",;\t|":
        assert not [
            cell for row in csv.reader(lines, delimiter=separator) for cell in row if is_formula(cell)
        ]


def is_formula(cell):
    return cell.lstrip().startswith(("=", "+", "-", "@"))


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-a.mp4", "@home", " =A1", "\tx", "007", "1-2", "1e5", "TRUE"]
)
def test_text_that_a_spreadsheet_would_convert_gets_an_apostrophe(text):
    assert escape_first_cell(text) == escape_cell(text) == f"'{text}"


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.text('a=+-@,;|\t\n" ', max_size=8), st.sampled_from(",;|\t"))
@example('a;"=1', ";")
def test_escaped_row_has_no_formula_under_any_separator(text, separator):
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerow([escape_first_cell(f"a{text}"), escape_cell(text)])
    rows = csv.reader(io.StringIO(file.getvalue()), delimiter=separator)
    assert not any(is_formula(cell) for row in rows for cell in row)
    assert escape_cell(escape_cell(text)) == escape_cell(text)


def test_concurrent_batches_keep_each_others_rows():
    def record_outcome(index):
        job = Job("fit", copy_input, (), Path(f"{index}.jpg"), TABLE.parent / f"a{index}", {"seed": index})
        record_outcomes(TABLE.parent, [(job, Outcome("done", ""))])

    with ThreadPoolExecutor(8) as executor:
        list(executor.map(record_outcome, range(40)))
    assert len(TABLE.read_text(encoding="utf-8").splitlines()) == 41

"""`run.json`: what a command's run depends on, and which files it wrote."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bodyprior.files.atomic import write_atomically

RECORD_FILE = "run.json"
RECORD_VERSION = 1
JOB_STAGING_PATTERN = "unfinished-" + "[0-9a-f]" * 16
_MAX_BLOCK_BYTES = 2**24
Status = Literal["done", "nobody", "broken", "failed", "refused"]
FileState = Literal["intact", "missing", "truncated", "modified"]


class RunRecord(NamedTuple):
    input: str
    status: Status
    note: str
    files: list[str]
    recipe: dict[str, Any]
    """The options, and fingerprints of the inputs and of the code."""
    checksums: Mapping[str, str]
    """From `compute_checksums`, by file name. Release 0.1.0 stored none."""

    def get_file_state(self, path: Path) -> FileState:
        """How one of `files` compares with what the run wrote."""
        if not path.is_file():
            return "missing"
        if path.name not in self.checksums:
            return "intact"
        size, *checksums = compute_checksums(path).split()
        expected_size, *expected = self.checksums[path.name].split()
        if (size, checksums) == (expected_size, expected):
            return "intact"
        # The checksum of a truncated file's last, partial block has no counterpart.
        is_prefix = checksums[:-1] == expected[: len(checksums[:-1])]
        return "truncated" if is_prefix and int(size) < int(expected_size) else "modified"


def compute_checksums(path: Path) -> str:
    """The size, then the CRC-32 of each block. Blocks double in length, so that a prefix can be verified."""
    checksums, size = [], 0
    with path.open("rb") as file:
        while block := file.read(min(max(size, 1), _MAX_BLOCK_BYTES)):
            checksums.append(f"{zlib.crc32(block):08x}")
            size += len(block)
    return " ".join([str(size), *checksums])


def list_job_staging_directories(output_directory: Path) -> list[Path]:
    """The directories in which commands build their outputs, whether they still run or were interrupted."""
    return sorted(output_directory.glob(JOB_STAGING_PATTERN))


def write_run_record(directory: Path, record: RunRecord) -> None:
    content = {"format_version": RECORD_VERSION, **record._asdict()}
    with write_atomically(directory / RECORD_FILE) as temporary_path:
        temporary_path.write_text(json.dumps(content, indent=1) + "\n")


def read_run_record(directory: Path) -> RunRecord | None:
    """None if there is no record, or none that this release can read."""
    try:
        content = json.loads((directory / RECORD_FILE).read_bytes())
    except OSError, ValueError:
        return None
    match content:
        case {
            "format_version": version,
            "input": str(input_name),
            "status": "done" | "nobody" | "broken" as status,
            "note": str(note),
            "files": list(files),
            "recipe": dict(recipe),
        } if version == RECORD_VERSION:
            names = [Path(str(name)).name for name in files]
            return RunRecord(input_name, status, note, names, recipe, content.get("checksums", {}))
    return None

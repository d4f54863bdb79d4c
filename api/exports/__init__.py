"""Results in other programs' formats. The writers load on first use, so a command's `--help` stays quick."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from bodyprior.errors import InputError
from bodyprior.files.atomic import write_atomically
from bodyprior.files.outputs import check_output, create_output_directory

if TYPE_CHECKING:
    from bodyprior.time_blocks import AnyResult

FILE_NAMES = {
    "csv": "measurements.csv",
    "coco": "coco.json",
    "deeplabcut": "deeplabcut.csv",
    "trc": "markers.trc",
}


def list_export_files(formats: Iterable[str], height: float | None = None) -> list[str]:
    """The file names of these formats. Invalid arguments raise the errors that `export` would."""
    from bodyprior.lengths import check_height

    check_height(height)
    formats = list(dict.fromkeys(formats))
    for name in formats:
        if name not in FILE_NAMES:
            raise InputError(f"there is no format {name!r}: choose among {', '.join(FILE_NAMES)}")
    if "trc" in formats and height is None:
        raise InputError("TRC is in metres: give the person's standing height with height= or --height")
    return [FILE_NAMES[name] for name in formats]


def export(
    result: "AnyResult",
    format: str,
    folder: str | os.PathLike[str],
    height: float | None = None,
    *,
    source: str = "",
    overwrite: bool = False,
) -> Path:
    """Write one file and return its path. Every frame has its rows.

    Args:
        result: From `fit`, `track` or `load`.
        format: "csv", "coco", "deeplabcut" or "trc".
        folder: The output directory, which is created if necessary.
        height: The person's standing height in metres. TRC needs it, and the CSV's lengths use it.
        source: The input's name, for the CSV's first column and a single image's COCO `image_id`.
        overwrite: Whether to replace an earlier export. No other file is ever replaced.
    """
    from bodyprior.exports import coco, deeplabcut, tidy, trc

    (name,) = list_export_files([format], height)
    path = Path(folder, name)
    check_output(path, overwrite=overwrite)
    create_output_directory(path.parent)
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        if format == "csv":
            tidy.write(file, result, height, source)
        elif format == "coco":
            coco.write(file, result, source)
        elif format == "deeplabcut":
            deeplabcut.write(file, result)
        else:
            assert height is not None
            trc.write(file, result, height, name)
    return path

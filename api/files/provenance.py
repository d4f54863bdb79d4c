"""Recognizing the files that bodyprior wrote, in this release or an earlier one."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from bodyprior.files.atomic import TEMPORARY_FILE_PATTERN
from bodyprior.files.outcome_table import TABLE_FILE, read_outcome_table
from bodyprior.files.run_record import (
    JOB_STAGING_PATTERN,
    RECORD_FILE,
    list_job_staging_directories,
    read_run_record,
)

DIRECTORY, STAGING_DIRECTORY = "directory", "staging directory"
POSTERIOR_FILE, REPORT_FILE = "posterior.nc", "report.html"
PRIOR_FILE, WORST_FITS_FILE = "prior.npz", "worst-fits.png"
_HEADER_BYTES = 8192
_CHECKPOINT_FILE = re.compile(r"\.lock|\.DS_Store|(state|\d+)\.npz")


def is_own_output(path: Path, kind: str) -> bool:
    """Whether an existing path is bodyprior's output of this kind, or an empty file in its place."""
    if kind == DIRECTORY:
        return path.is_dir()
    if kind == STAGING_DIRECTORY:
        return _is_staging_directory(path)
    if not path.is_file():
        return False
    return (
        path.stat().st_size == 0
        or (kind in _RECOGNIZERS and _RECOGNIZERS[kind](path))
        or (path.name == kind and _is_in_run_record(path))
    )


def is_truncated_posterior(path: Path) -> bool:
    return is_own_output(path, POSTERIOR_FILE) and _read_root_attributes(path) is None


def _is_in_run_record(path: Path) -> bool:
    """An interrupted job may have moved some outputs while its record is still in its staging directory."""
    records = map(read_run_record, (path.parent, *list_job_staging_directories(path.parent)))
    return any(
        record and path.name in record.files and record.get_file_state(path) != "modified"
        for record in records
    )


def _is_staging_directory(path: Path) -> bool:
    if path.is_symlink() or not path.is_dir():
        return False
    return path.match(JOB_STAGING_PATTERN) or all(
        _CHECKPOINT_FILE.fullmatch(child.name) or child.match(TEMPORARY_FILE_PATTERN)
        for child in path.iterdir()
    )


def _match_header(pattern: bytes) -> Callable[[Path], bool]:
    def has_header(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(_HEADER_BYTES), re.DOTALL))

    return has_header


def _is_posterior(path: Path) -> bool:
    if (attributes := _read_root_attributes(path)) is None:
        return _match_header(rb"\x89HDF.*inference_library.*bodyprior")(path)
    library = attributes.get("inference_library")
    return isinstance(library, str | bytes) and library in ("bodyprior", b"bodyprior")


def _read_root_attributes(path: Path) -> dict[str, object] | None:
    """None if HDF5 cannot open the file, as after truncation."""
    import h5py

    try:
        with path.open("rb") as stream, h5py.File(stream) as file:  # a stream takes no HDF5 lock
            return dict(file.attrs)
    except OSError, KeyError, RuntimeError:
        return None


def _is_trained_prior(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {"format_version.npy", "depth_rank.npy"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return _match_header(rb"PK.{28}format_version\.npy.*PK.{28}angle\.npy")(path)


def _is_worst_fits_plot(path: Path) -> bool:
    prior_path = path.with_name(PRIOR_FILE)
    is_plot = _match_header(rb"\x89PNG.*Software\x00Matplotlib")
    return is_plot(path) and prior_path.is_file() and _is_trained_prior(prior_path)


# The outputs that are not listed here are recognized only through a run's record.
_RECOGNIZERS: dict[str, Callable[[Path], bool]] = {
    POSTERIOR_FILE: _is_posterior,
    PRIOR_FILE: _is_trained_prior,
    WORST_FITS_FILE: _is_worst_fits_plot,
    TABLE_FILE: lambda path: read_outcome_table(path) is not None,
    RECORD_FILE: _match_header(rb'\{\r?\n "format_version": 1,\r?\n "input": "'),
    REPORT_FILE: _match_header(rb"<!DOCTYPE html>.*<body [^>]*><style>\s\s?\.bodyprior \{"),
    "measurements.csv": _match_header(
        rb"source,frame,time,found,side_on,name,unit,estimate,lower_90,upper_90,"
        rb"mode_probability,other_mode\r?\n"
    ),
    "coco.json": _match_header(
        rb'\[\n\{"image_id": \d+, "category_id": 1, "keypoints": \[(-?\d+\.\d{1,3}(, |\])){51}, '
        rb'"bbox": \[[^]]*\], "score": [\d.]+\},?\n'
    ),
    "deeplabcut.csv": _match_header(rb"scorer(,bodyprior)+\n"),
    "markers.trc": _match_header(
        rb"PathFileType\t4\t\(X/Y/Z\)\tmarkers\.trc\n([^\n]*\n){2}Frame#\tTime\t"
        rb"(nose\t\t\tleft_eye|head\t\t\tneck)\t"
    ),
}

"""Turning many inputs and one set of options into a job for each input."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bodyprior.batches.job import Job
from bodyprior.errors import InputError
from bodyprior.files.fingerprints import fingerprint_text
from bodyprior.files.keypoints import count_images
from bodyprior.files.video import frame_files
from bodyprior.options import MOST_SEED, whole_number

PER_INPUT_OPTIONS = ("background", "mask", "keypoints")
"""Options that may name a directory with a file for each input."""


def list_images(paths: Sequence[Path]) -> list[Path]:
    """Replace each directory by the images in it."""
    images = []
    for path in paths:
        if not (files := frame_files(path) if path.is_dir() else [path]):
            raise InputError(
                f"{path} has no images in it: give a directory of JPEG, PNG, HEIC, WebP or TIFF files"
            )
        images += files
    return images


def plan_jobs(template: Job, sources: Sequence[Path]) -> list[Job]:
    """Each job gets a subdirectory of the template's, and a seed derived from the template's and its name."""
    seed = whole_number(template.options["seed"], "seed", 0, MOST_SEED)
    directory_names = _assign_directory_names(sources)
    option_paths = {option: path for option in PER_INPUT_OPTIONS if (path := template.options.get(option))}
    for option, path in option_paths.items():
        if not path.is_dir():
            _check_shared_file(option, path, list(directory_names), template.command)
    finders = {option: _create_file_finder(path) for option, path in option_paths.items() if path.is_dir()}

    def create_job(source: Path, name: Path) -> Job:
        options = {
            **template.options,
            **{option: find_file(name.parent, source) for option, find_file in finders.items()},
            "seed": int(fingerprint_text(f"{seed} {name.as_posix()}"), 16) & MOST_SEED,
        }
        directory = template.output_directory / name
        return replace(template, source=source, output_directory=directory, options=options, is_in_batch=True)

    return _add_batch_inputs([create_job(source, name) for source, name in directory_names.items()])


def _add_batch_inputs(jobs: Sequence[Job]) -> list[Job]:
    inputs_by_directory = defaultdict(list)
    for path in {path for job in jobs for path in job.input_paths.values()}:
        inputs_by_directory[path.resolve().parent].append(path)
    return [replace(job, batch_inputs=inputs_by_directory[job.output_directory.resolve()]) for job in jobs]


def _assign_directory_names(sources: Sequence[Path]) -> dict[Path, Path]:
    """The stem; where two share that, the file name; and where two share that, the parent directories too."""
    source_by_absolute_path = {Path(os.path.abspath(source)): source for source in sources}
    absolute_paths = {source: path for path, source in source_by_absolute_path.items()}
    names = {
        source: Path(path.stem if path.stem.strip(".") and not path.is_dir() else path.name)
        for source, path in absolute_paths.items()
    }

    def find_collisions() -> list[Path]:
        counts = Counter(str(name).casefold() for name in names.values())
        return [source for source, name in names.items() if counts[str(name).casefold()] > 1]

    names |= {source: Path(absolute_paths[source].name) for source in find_collisions()}
    if collisions := find_collisions():
        common_parent = os.path.commonpath([absolute_paths[source].parent for source in collisions])
        names |= {source: absolute_paths[source].relative_to(common_parent) for source in collisions}
    return names


def _check_shared_file(option: str, path: Path, sources: Sequence[Path], command: str) -> None:
    if not path.exists():
        raise InputError(f"{option} {path} does not exist")
    if option == "background" or len(sources) == 1:
        return
    are_stems_unique = len({source.stem.casefold() for source in sources}) == len(sources)
    if not (option == "keypoints" and command == "fit" and are_stems_unique and count_images(path) > 1):
        raise InputError(
            f"{option} {path} does not tell these {len(sources)} inputs apart: "
            "give a directory with a file for each, named as the input is"
        )


def _create_file_finder(directory: Path) -> Callable[[Path, Path], Path]:
    """`walk.mp4` matches `walk.mp4.csv`, or else `walk.csv`, `walk_keypoints.json` or a directory `walk`."""
    indexes: dict[Path, dict[str, list[Path]]] = {}

    def find_file(subdirectory: Path, source: Path) -> Path:
        if subdirectory not in indexes:
            indexes[subdirectory] = {}
            for path in (directory / subdirectory).glob("[!.]*"):
                stem = (path.name if path.is_dir() else path.stem).casefold().removesuffix("_keypoints")
                for key in {stem, path.name.casefold()}:
                    indexes[subdirectory].setdefault(key, []).append(path)
        index = indexes[subdirectory]
        matches = index.get(source.name.casefold()) or index.get(source.stem.casefold(), [])
        if len(matches) > 1:
            raise InputError(f"{matches[0]} and {matches[1]} both match {source}: keep only one of them")
        # A missing file fails its own job, not the batch.
        return matches[0] if matches else directory / subdirectory / f"{source.stem}.*"

    return find_file

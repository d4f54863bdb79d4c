"""Matching a keypoint file's records to an image, or to the frames of a video."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from bodyprior.errors import InputError
from bodyprior.files.keypoint_file import FilePath
from bodyprior.files.keypoint_records import Record
from bodyprior.files.names import normalize_path, parse_integer, parse_sequence_numbers, strip_image_suffix

_NUMBERING_HINT = "number the frames from 0, or pass the directory of these images as the source"


def match_image(records: list[Record], image: FilePath | int | None, label: str) -> Record:
    """The record for `image`, a path or an id. A single record needs no match."""
    if len(records) <= 1:
        return records[0] if records else Record()
    if image is None:
        raise InputError(
            f"{label} holds {len(records)} images: pass the image as a file, or only its keypoints"
        )
    if isinstance(image, int):
        matches = [record for record in records if image in (record.image_id, record.frame_index)]
    else:
        matches = _find_records_by_name(records, [image])[0]
        if not matches and (number := parse_integer(os.fspath(image))) is not None:
            # A record with a file name is another image, whatever its id.
            names = [normalize_path(record.name or "") for record in records]
            matches = [
                record
                for record, name in zip(records, names, strict=True)
                if len(name.parts) == 1 and parse_integer(name.name) == number
            ]
    if len(matches) != 1:
        raise InputError(
            f"{label} holds {len(records)} images, of which {len(matches) or 'none'} match {image}: "
            "set its 'file_name' to the end of that path, or pass only this image's keypoints"
        )
    return matches[0]


def match_frames(records: list[Record], frame_paths: Sequence[FilePath], label: str) -> dict[int, Record]:
    """The records by frame index: matched by name to `frame_paths` if possible, else by their numbers."""
    matches = _find_records_by_name(records, frame_paths)
    if _are_names_reliable(records, frame_paths, sum(map(len, matches))):
        pairs = [(index, record) for index, candidates in enumerate(matches) for record in candidates]
    else:
        pairs = list(zip(_compute_frame_indices(records, label), records, strict=True))
    records_by_frame: dict[int, Record] = {}
    for index, record in pairs:
        if records_by_frame.setdefault(index, record) is not record:
            raise InputError(f"{label} has two entries for frame {index}: it must describe one video")
    return records_by_frame


def _find_records_by_name(records: list[Record], paths: Sequence[FilePath]) -> list[list[Record]]:
    """For each path, the records with its stem that agree best in their directories, then in their suffix."""
    if not paths:
        return []
    records_by_stem: dict[str, list[tuple[PurePosixPath, Record]]] = defaultdict(list)
    directory_suffixes = set()
    for record in records:
        if record.name:
            name = normalize_path(record.name)
            records_by_stem[strip_image_suffix(name.name)].append((name, record))
            directory_suffixes |= _list_directory_suffixes(name)
    matches = []
    for path in (normalize_path(os.path.abspath(path)) for path in paths):
        path_suffixes = _list_directory_suffixes(path)
        max_depth = max(map(len, path_suffixes & directory_suffixes), default=0)
        records_by_rank = defaultdict(list)
        for name, record in records_by_stem.get(path.stem) or records_by_stem.get(path.name, []):
            depth = max(map(len, path_suffixes & _list_directory_suffixes(name)))
            # If the file names the image's directory `ann`, its `bob/1.jpg` is not `ann/1.jpg`.
            if depth in (max_depth, len(name.parent.parts)):
                records_by_rank[depth, name.name == path.name].append(record)
        matches.append(records_by_rank[max(records_by_rank)] if records_by_rank else [])
    return matches


def _list_directory_suffixes(path: PurePosixPath) -> set[tuple[str, ...]]:
    """(), ("b",) and ("a", "b") for `a/b/c.jpg`."""
    directories = path.parent.parts
    return {directories[start:] for start in range(len(directories) + 1)}


def _are_names_reliable(records: list[Record], frame_paths: Sequence[FilePath], match_count: int) -> bool:
    """A file may cover more images than the source has, but two numberings also overlap by coincidence."""
    if match_count in (0, len(records)):
        return match_count > 0
    names = [record.name or "" for record in records]
    if all(strip_image_suffix(name).isdecimal() for name in names):
        return False
    # FFmpeg numbers extracted frames from 1, where most detectors number them from 0.
    record_numbers = parse_sequence_numbers(names)
    frame_numbers = parse_sequence_numbers(os.fspath(path) for path in frame_paths)
    return not (record_numbers and frame_numbers and (min(record_numbers), min(frame_numbers)) == (0, 1))


def _compute_frame_indices(records: list[Record], label: str) -> list[int]:
    indices = [record.frame_index for record in records if record.frame_index is not None]
    if len(indices) == len(records):
        return indices
    ids = [record.image_id for record in records if record.image_id is not None]
    names = [record.name or "" for record in records]
    numbers = parse_sequence_numbers(names)
    if numbers is None:
        if len(ids) == len(records):
            return ids
        raise InputError(
            f"{label} has entries, from {names[0]!r} to {names[-1]!r}, that are neither the frames' file "
            f"names nor a single numbered sequence: {_NUMBERING_HINT}"
        )
    if len(ids) == len(records) and ids != numbers:
        return _choose_numbering(ids, numbers, label)
    if parse_integer(names[0]) is None and len(numbers) > 1 and set(numbers) == {*range(1, len(numbers) + 1)}:
        raise InputError(
            f"{label} numbers its images from 1 ({names[numbers.index(1)]!r}), which could be the video's "
            f"first frame or its second: {_NUMBERING_HINT}"
        )
    return numbers


def _choose_numbering(ids: list[int], numbers: list[int], label: str) -> list[int]:
    """Whichever of the image ids and the numbers in the file names counts from 0."""
    offsets = {number - image_id for image_id, number in zip(ids, numbers, strict=True)}
    # CVAT's ids count from 1 and its names from 0; FFmpeg's names count from 1.
    if offsets == {-1} or min(numbers) == 0 < min(ids) or set(ids) == set(numbers):
        return numbers
    if offsets == {1} or (len(offsets) == 1 and min(ids) == 0):
        return ids
    image_id, number = next(pair for pair in zip(ids, numbers, strict=True) if pair[0] != pair[1])
    raise InputError(
        f"{label} has an image with id {image_id} and the number {number} in its file name, and either could "
        "be the frame index: make them equal, or pass the directory of these images as the source"
    )

"""Ordering, comparing and numbering file names."""

import re
import string
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

_IMAGE_SUFFIX = re.compile(r"\.(jpe?g|jfif|jp2|mpo|a?png|bmp|gif|tiff?|webp|hei[cf]|avif|p[bgnp]m)$", re.I)
_INTEGER = re.compile(r"(\d{1,29})(\.0+)?")


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """2.png before 10.png, whatever the case."""
    pieces = re.split(r"(\d+)", path.name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path.name


def normalize_path(name: str) -> PurePosixPath:
    """For comparison across systems: composed Unicode (macOS decomposes it), lower case, forward slashes."""
    return PurePosixPath(unicodedata.normalize("NFC", name).strip().casefold().replace("\\", "/"))


def strip_image_suffix(name: str) -> str:
    """`walk` for `walk.jpg`. Any other suffix is part of the name, as in `clip.0001`."""
    return _IMAGE_SUFFIX.sub("", name)


def parse_integer(name: str) -> int | None:
    """12 for `12`, `12.0` or `frames/000012.jpg`; None if the file name has any other character."""
    match = _INTEGER.fullmatch(strip_image_suffix(normalize_path(name).name))
    return int(match[1]) if match else None


def parse_sequence_numbers(names: Iterable[str]) -> list[int] | None:
    """The final number of each name, if they differ in nothing else, as `img002.png` and `img005.png` do."""
    prefixes, numbers = set(), []
    for path in map(normalize_path, names):
        stem = strip_image_suffix(path.name)
        prefix = stem.rstrip(string.digits)
        number = parse_integer(stem[len(prefix) :])
        # Without a letter, a prefix is part of a time, such as 0.033 or 00:01.
        if number is None or (prefix and not any(map(str.isalpha, prefix))):
            return None
        prefixes.add((path.parent, prefix))
        numbers.append(number)
    return numbers if len(prefixes) == 1 else None

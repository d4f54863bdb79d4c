"""People's masks and keypoints, from COCO files as CVAT, Label Studio and COCO itself write them."""

import os
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Final

import numpy as np
from jaxtyping import Bool, Float
from pycocotools import mask as run_lengths

from bodyprior.errors import InputError
from bodyprior.files.coco_annotations import (
    JsonObject,
    find_skeleton_categories,
    format_id,
    get_category,
    get_keypoint_names,
    index_by_id,
    is_crowd,
    is_person_category,
)
from bodyprior.files.images import MOST_PIXELS
from bodyprior.files.keypoint_layouts import LAYOUTS, select_points
from bodyprior.files.keypoint_text import decode_text, parse_json, read_bytes

MIN_POINT_COUNT = 4
_UNICODE_FORMS: Final = ("NFC", "NFD")


@dataclass(frozen=True)
class LabelledPerson:
    name: str
    """The image's file name, as the labels give it."""
    image: Path | None
    """None if that file was not found. Only the plot of worst fits uses it."""
    size: tuple[int, int]
    points: Float[np.ndarray, "21 3"] | None
    """x, y, and 1 if labelled."""
    encoded_mask: dict[str, Any] | None
    viewpoint: float | None

    def mask(self) -> Bool[np.ndarray, "height width"] | None:
        if self.encoded_mask is None:
            return None
        with warnings.catch_warnings(action="ignore"):  # pycocotools uses a deprecated NumPy interface
            return np.ascontiguousarray(run_lengths.decode(self.encoded_mask), bool)


type _Annotation = tuple[LabelledPerson, bool]
"""With whether it is known to be a person. Any other mask is used only if it contains someone's keypoints."""


def read_labels(paths: Sequence[str | os.PathLike[str]]) -> list[LabelledPerson]:
    """Every person in these files. Keypoints and masks in separate annotations are joined by position."""
    annotations_by_image = defaultdict(list)
    for path in map(Path, paths):
        label = f"labels {path}"
        content = parse_json(decode_text(read_bytes(path, label), label), label)
        try:
            for person, is_person in _parse_annotations(content, path):
                image_key = unicodedata.normalize("NFC", person.name).replace("\\", "/"), person.size
                annotations_by_image[image_key].append((person, is_person))
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"{label} is not in COCO's format: it lacks {error}") from None
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            raise InputError(f"{label} is not in COCO's format: {error}") from None
    if people := [person for group in annotations_by_image.values() for person in _join_annotations(group)]:
        return people
    raise InputError(
        f"the labels have nobody with a mask, or with {MIN_POINT_COUNT} keypoints in the image; "
        "crowds (iscrowd) and other categories are skipped"
    )


def _parse_annotations(content: Any, path: Path) -> Iterator[_Annotation]:
    if not isinstance(content, dict):
        raise InputError(f"labels {path} is not in COCO's format: export it as COCO, not as plain JSON")
    images, categories = index_by_id(content["images"]), index_by_id(content.get("categories", []))
    skeleton_ids = find_skeleton_categories(content["annotations"], categories)
    mask_ids = {
        format_id(item.get("category_id")) for item in content["annotations"] if item.get("segmentation")
    }
    person_ids = {key for key, category in categories.items() if is_person_category(category)} | skeleton_ids
    has_person_masks = bool(mask_ids & person_ids)
    if len(mask_ids) == 1 and not any(map(is_person_category, categories.values())):
        person_ids |= mask_ids
    for annotation in content["annotations"]:
        is_person = (category_id := format_id(annotation.get("category_id"))) in person_ids
        has_other_skeleton = annotation.get("keypoints") and category_id not in skeleton_ids
        if is_crowd(annotation, path) or has_other_skeleton or (has_person_masks and not is_person):
            continue
        if (image_id := format_id(annotation["image_id"])) not in images:
            raise InputError(f"labels {path} has an annotation of image {image_id}, but no such image")
        person = _parse_person(annotation, images[image_id], get_category(annotation, categories), path)
        if person.points is not None or person.encoded_mask is not None:
            yield person, is_person


def _parse_person(
    annotation: JsonObject, image: JsonObject, category: JsonObject, path: Path
) -> LabelledPerson:
    name, size = str(image["file_name"]), (int(image["width"]), int(image["height"]))
    if min(size) < 1 or size[0] * size[1] > MOST_PIXELS:
        raise InputError(f"labels {path} says that {name} is {size[0]} x {size[1]} pixels")
    viewpoint = annotation.get("viewpoint", (annotation.get("attributes") or {}).get("viewpoint"))
    if viewpoint not in (None, "") and not np.isfinite(float(viewpoint)):
        raise InputError(f"labels {path} gives {name} the viewpoint {viewpoint}: expected degrees")
    person = LabelledPerson(
        name,
        _find_image(name, path),
        size,
        _parse_points(annotation.get("keypoints"), get_keypoint_names(category), size, path),
        _encode_mask(annotation.get("segmentation"), size),
        None if viewpoint in (None, "") else float(viewpoint),
    )
    mask = person.mask()
    return person if mask is None or mask.any() else replace(person, encoded_mask=None)


def _parse_points(values: Any, names: Sequence[str], size: tuple[int, int], path: Path) -> np.ndarray | None:
    if not values:
        return None
    rows, names = np.asarray(values, float).reshape(-1, 3), names or LAYOUTS["coco"]
    if len(names) != len(rows):
        raise InputError(
            f"labels {path} has {len(rows)} keypoints to a person: use COCO's 17 in order, "
            "or name each one in its category, as in 'left_knee'"
        )
    points = select_points(rows, names, f"labels {path}").astype(float)
    is_inside = ((points[:, :2] >= 0) & (points[:, :2] <= np.subtract(size, 0.5))).all(axis=1)
    points[:, 2] = is_inside & (points[:, 2] > 0)
    return points * points[:, 2:] if points[:, 2].sum() >= MIN_POINT_COUNT else None


def _encode_mask(segmentation: Any, size: tuple[int, int]) -> dict[str, Any] | None:
    width, height = size
    if isinstance(segmentation, dict):
        if list(segmentation["size"]) != [height, width]:
            raise ValueError(f"a mask's size is {segmentation['size']}, and its image's {[height, width]}")
        if isinstance(segmentation["counts"], str):
            return segmentation
        if sum(segmentation["counts"]) != width * height:
            raise ValueError("a mask's run lengths do not add up to its size")
        return run_lengths.frPyObjects(segmentation, height, width)
    limit = 2 * max(size)  # pycocotools rasterizes every edge in full, however far outside the image
    clipped = [
        np.clip(np.nan_to_num(np.asarray(polygon, float)), -limit, limit) for polygon in segmentation or []
    ]
    polygons = [polygon.tolist() for polygon in clipped if len(polygon) >= 6]
    return run_lengths.merge(run_lengths.frPyObjects(polygons, height, width)) if polygons else None


def _find_image(name: str, labels_path: Path) -> Path | None:
    """Beside the labels, in Label Studio's `images/`, or in CVAT's `../images/SUBSET/`."""
    image_path, parent = PurePosixPath(name.replace("\\", "/")), labels_path.resolve().parent
    subset = labels_path.stem.removeprefix("person_keypoints_").removeprefix("instances_")
    directories = parent, parent / "images", parent.parent / "images" / subset, parent.parent / "images"
    candidates = (
        directory / spelling
        for relative_path in (str(image_path), image_path.name)
        for spelling in dict.fromkeys(unicodedata.normalize(form, relative_path) for form in _UNICODE_FORMS)
        for directory in directories
    )
    return next(filter(os.path.isfile, candidates), None)


def _join_annotations(annotations: list[_Annotation]) -> list[LabelledPerson]:
    """For one image. If nobody in it has keypoints, each mask of a person is a person."""
    people = [person for person, _ in annotations if person.points is not None]
    if not people:
        return [person for person, is_person in annotations if is_person]
    mask_annotations, matches = [person for person, _ in annotations if person.points is None], []
    for mask_index, mask_annotation in enumerate(mask_annotations):
        mask = mask_annotation.mask()
        for person_index, person in enumerate(people):
            if person.encoded_mask is None and person.points is not None and mask is not None:
                columns, rows = person.points[person.points[:, 2] > 0, :2].T.astype(int)
                matches.append((mask[rows, columns].mean(), -mask.sum(), person_index, mask_index))
    used_mask_indices = set()
    for overlap, _, person_index, mask_index in sorted(matches, key=lambda match: match[:2], reverse=True):
        person, source = people[person_index], mask_annotations[mask_index]
        if overlap > 0.5 and person.encoded_mask is None and mask_index not in used_mask_indices:
            used_mask_indices.add(mask_index)
            viewpoint = source.viewpoint if person.viewpoint is None else person.viewpoint
            people[person_index] = replace(person, encoded_mask=source.encoded_mask, viewpoint=viewpoint)
    return people

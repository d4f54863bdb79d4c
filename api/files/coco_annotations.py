"""The parts of COCO's format that keypoint files and training labels share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bodyprior.files.keypoint_layouts import has_point_names, normalize_word

type JsonObject = dict[str, Any]
_PERSON_NAMES = {"person", "people", "human"}


def format_id(value: Any) -> str:
    """The same text for 7, 7.0 and "7"."""
    return str(value).strip().removesuffix(".0")


def index_by_id(items: list[JsonObject]) -> dict[str, JsonObject]:
    return {format_id(item.get("id")): item for item in items}


def get_category(annotation: JsonObject, categories: Mapping[str, JsonObject]) -> JsonObject:
    return categories.get(format_id(annotation.get("category_id")), {})


def get_keypoint_names(category: JsonObject) -> list[str]:
    """Empty unless some of the category's names identify points."""
    names = category.get("keypoints")
    names = [str(name) for name in names] if isinstance(names, list) else []
    return names if has_point_names(names) else []


def is_person_category(category: JsonObject) -> bool:
    return any(normalize_word(str(category.get(key))) in _PERSON_NAMES for key in ("name", "supercategory"))


def is_crowd(annotation: JsonObject, path: Path) -> bool:
    """CVAT also sets `iscrowd` on one person's brushed mask. Its exports have attributes and a fixed name."""
    if annotation.get("iscrowd") in (None, 0, "0"):
        return False
    keypoints = annotation.get("keypoints")
    if isinstance(keypoints, list) and keypoints and not any(keypoints):
        return True
    return "attributes" not in annotation and path.name != "instances_default.json"


def find_skeleton_categories(annotations: list[JsonObject], categories: Mapping[str, JsonObject]) -> set[str]:
    """The ids of the categories whose keypoints are a person's, among those that have any.

    These are the person categories and any with the same keypoint names; failing that, the categories with
    known keypoint names; failing that, all.
    """
    used_ids = {format_id(item.get("category_id")) for item in annotations if item.get("keypoints")}
    names = {key: tuple(get_keypoint_names(categories.get(key, {}))) for key in used_ids}
    named_ids = {key for key in used_ids if names[key]}
    if person_ids := {key for key in used_ids if is_person_category(categories.get(key, {}))}:
        person_names = {names[key] for key in person_ids}
        return person_ids | {key for key in named_ids if names[key] in person_names}
    return named_ids or used_ids

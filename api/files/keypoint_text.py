"""Reading the text and the JSON of keypoint and label files."""

import json
from pathlib import Path
from typing import Any

from bodyprior.errors import InputError


def read_bytes(path: Path, label: str, max_byte_count: int | None = None) -> bytes:
    try:
        if max_byte_count is not None and path.stat().st_size > max_byte_count:
            raise InputError(f"{label} is larger than {max_byte_count // 10**6} MB: split it")
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{label} does not exist") from None
    except OSError as error:
        raise InputError(f"{label} cannot be read: {error.strerror}") from None


def decode_text(content: bytes, label: str) -> str:
    """Accepts the encodings that `json.loads` does: UTF-8, UTF-16 and UTF-32."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{label} is not {error.encoding.upper()} text (byte 0x{error.object[error.start]:02X} on line "
            f"{line_number}): save it as text with the UTF-8 encoding"
        ) from None
    if not text.strip():
        raise InputError(f"{label} is empty")
    return text


def parse_json(text: str, label: str) -> Any:
    """Object keys are converted to lower case."""
    try:
        return json.loads(text, object_hook=lambda item: {key.lower(): value for key, value in item.items()})
    except (ValueError, RecursionError) as error:
        raise InputError(f"{label} is not valid JSON: {error}") from None


def validate_objects(items: Any, description: str, label: str) -> list[dict[str, Any]]:
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise InputError(f"{label} has no list of objects for its {description}")
    return items

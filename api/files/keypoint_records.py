"""The representation that every keypoint file is parsed into."""

from dataclasses import dataclass, field

from bodyprior.files.keypoint_file import ImageSize
from bodyprior.files.keypoint_layouts import Rows

MAX_BYTE_COUNT = 200_000_000


@dataclass(slots=True)
class Record:
    """The detections in one image or frame. A field is None if the file does not state it."""

    name: str | None = None
    """The image's path, or its id as text."""
    image_id: int | None = None
    frame_index: int | None = None
    """From 0. It takes precedence over any number in `name` or `image_id`."""
    image_size: ImageSize | None = None
    people: list[Rows] = field(default_factory=list)
    """Named keypoints are already in the order of `POINTS`; the others are in the file's order."""
    detection_scores: list[float | None] = field(default_factory=list)
    identities: list[str | None] = field(default_factory=list)

    def add_person(
        self, rows: Rows, detection_score: float | None = None, identity: str | None = None
    ) -> None:
        self.people.append(rows)
        self.detection_scores.append(detection_score)
        self.identities.append(identity)

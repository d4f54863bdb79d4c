"""A keypoint file's path, with the options that say how to read it."""

import os
from dataclasses import KW_ONLY, dataclass

import numpy as np

from bodyprior.errors import InputError
from bodyprior.files.keypoint_layouts import as_numbers, validate_layout

type FilePath = str | os.PathLike[str]
type ImageSize = tuple[int, int]


@dataclass(frozen=True)
class KeypointFile(os.PathLike[str]):
    """A keypoint file or directory with reading options. It is accepted wherever a keypoint path is.

    Args:
        path: The file or directory.
        layout: The order of unnamed keypoints, such as "body_25b". By default their count determines it.
        image_size: Width and height of the images that the detector processed. The keypoints are scaled
            from this size to the image's, and may then lie outside it without an error.
    """

    path: FilePath
    _: KW_ONLY
    layout: str | None = None
    image_size: ImageSize | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise InputError(f"KeypointFile's path is of type {type(self.path).__name__}: pass a path")
        if self.layout is not None:
            object.__setattr__(self, "layout", validate_layout(self.layout))
        if self.image_size is not None:
            size = as_numbers(self.image_size, "the keypoint image size")
            if size.shape != (2,) or not (np.isfinite(size) & (size >= 1) & (size == size.round())).all():
                raise InputError(
                    f"the keypoint image size is {self.image_size!r}: pass a width and a height in pixels"
                )
            object.__setattr__(self, "image_size", (int(size[0]), int(size[1])))

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self)

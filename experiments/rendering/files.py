"""Command-line arguments and file writing, shared by the rendering scripts."""

from collections.abc import Iterable
from pathlib import Path

import av
import cv2
import numpy as np

from bodyprior.files.atomic import write_atomically
from experiments.arguments import parser_with_data


def read_arguments(description: str) -> tuple[Path, Path]:
    """The output folder, created if need be, and the data folder."""
    parser = parser_with_data(description)
    parser.add_argument("output", type=Path, help="the folder to write to")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    return arguments.output, arguments.data


def save_rows(path: Path, rows: list[dict[str, np.ndarray]]) -> None:
    """Stack rows of named arrays into one .npz file."""
    arrays = {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError(f"Some labels for {path} are not finite.")
    with write_atomically(path) as partial:
        np.savez(partial, **arrays)


def save_jpeg(path: Path, image: np.ndarray, quality: int) -> None:
    """Write an 8-bit RGB image."""
    if not cv2.imwrite(str(path), image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality]):
        raise OSError(f"Could not write {path}.")


def save_video(path: Path, pictures: Iterable[np.ndarray], rate: int) -> None:
    """8-bit RGB pictures as H.264. The library's writer caps the bit rate, which would blur test data."""
    with write_atomically(path) as partial, av.open(partial, "w") as container:
        options = {"crf": "18", "preset": "veryfast", "threads": "1"}
        stream = container.add_stream("libx264", rate, options, pix_fmt="yuv420p")
        for number, picture in enumerate(pictures):
            if not number:
                stream.height, stream.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())

"""Fetching DINOv2-small, and rearranging its weights for `layers`."""

import hashlib
import os
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from bodyprior.cues.network.squares import GRID

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
FILE_NAME = "model.safetensors"
WIDTH = 384
BLOCKS = 12
Folder = str | os.PathLike[str] | None
_WAY_OUT = "set BODYPRIOR_BACKBONE to a folder that holds it, or use --cues paper, which needs no download"


class BackboneError(OSError):
    """The backbone cannot be had. The message is one line that says what to do."""


def backbone_file(folder: Folder = None) -> Path:
    """The weights in `folder`, else in BODYPRIOR_BACKBONE, else cached, else downloaded."""
    if folder := folder or os.environ.get("BODYPRIOR_BACKBONE"):
        path = Path(folder).expanduser() / FILE_NAME
        if not path.is_file():
            raise BackboneError(f"{folder} has no {FILE_NAME} from {REPOSITORY}: {_WAY_OUT}")
        return path
    return _download_backbone()


@cache
def _download_backbone() -> Path:
    """A cached copy whose hash is not `SHA256` is downloaded again."""
    import huggingface_hub

    for force_download in (False, True):
        try:
            path = Path(
                huggingface_hub.hf_hub_download(
                    REPOSITORY, FILE_NAME, revision=REVISION, force_download=force_download
                )
            )
        except Exception as error:  # its transports raise errors with no common base
            root = error.__cause__ or error
            cause = f"{type(root).__name__}: {' '.join(str(root).split())}"
            raise BackboneError(f"{REPOSITORY} could not be downloaded ({cause}): {_WAY_OUT}") from error
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == SHA256:
                return path
    raise BackboneError(f"the download of {REPOSITORY} does not have SHA-256 {SHA256}: {_WAY_OUT}")


def read_backbone(path: Path) -> dict[str, np.ndarray]:
    """Matrices are (outputs, inputs), with the norms' gains and the layer scales folded in."""
    try:
        stored = load_file(path)
        weights = _embedding(stored)
        for block in range(BLOCKS):
            weights |= _block(stored, block)
    except (SafetensorError, KeyError, ValueError) as error:
        raise BackboneError(f"{path} is damaged or is not {REPOSITORY}: {_WAY_OUT}") from error
    return weights


def _embedding(stored: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    positions = stored["embeddings.position_embeddings"][0]
    chunks = np.split(positions[1:].reshape(37, 37, WIDTH), 3, axis=2)  # resize takes at most 128 channels
    grid = np.dstack([cv2.resize(chunk, (GRID, GRID), interpolation=cv2.INTER_CUBIC) for chunk in chunks])
    projection = "embeddings.patch_embeddings.projection"
    return {
        "patches.weight": stored[f"{projection}.weight"].transpose(0, 2, 3, 1).reshape(WIDTH, -1),
        "patches.bias": stored[f"{projection}.bias"],
        "positions": grid.reshape(-1, WIDTH),
        "class_token": stored["embeddings.cls_token"][0] + positions[:1],
    }


def _block(stored: dict[str, np.ndarray], block: int) -> dict[str, np.ndarray]:
    def read(*layers: str) -> tuple[np.ndarray, ...]:
        return tuple(
            np.concatenate([stored[f"encoder.layer.{block}.{layer}.{kind}"] for layer in layers])
            for kind in ("weight", "bias")
        )

    def after_norm(norm: str, *layers: str) -> tuple[np.ndarray, np.ndarray]:
        (weight, bias), (gain, shift) = read(*layers), read(norm)
        return weight * gain, bias + weight @ shift

    def before_scale(layer: str, scale: str) -> tuple[np.ndarray, np.ndarray]:
        (weight, bias), gain = read(layer), stored[f"encoder.layer.{block}.{scale}.lambda1"]
        return weight * gain[:, None], bias * gain

    layers = {
        "attend": after_norm("norm1", *(f"attention.attention.{name}" for name in ("query", "key", "value"))),
        "mix": before_scale("attention.output.dense", "layer_scale1"),
        "expand": after_norm("norm2", "mlp.fc1"),
        "contract": before_scale("mlp.fc2", "layer_scale2"),
    }
    return {
        f"block{block}.{name}.{kind}": array
        for name, pair in layers.items()
        for kind, array in zip(("weight", "bias"), pair, strict=True)
    }

"""Our shipped heads and low-rank adapters, joined to the backbone."""

from functools import lru_cache
from pathlib import Path

import jax

from bodyprior.cues.network.layers import Weights
from bodyprior.cues.network.pretrained import Folder, backbone_file, read_backbone
from bodyprior.models.stored import load_arrays

SHIPPED = Path(__file__).with_name("weights.npz")


def load_weights(backbone: Folder = None) -> Weights:
    """Read once per process. Raises `BackboneError` if the backbone cannot be had."""
    return _join(backbone_file(backbone), SHIPPED)


@lru_cache(maxsize=1)
def _join(backbone: Path, ours: Path) -> Weights:
    arrays = read_backbone(backbone) | load_arrays(ours)
    for layer in [name.removesuffix(".up") for name in arrays if name.endswith(".up")]:
        arrays[f"{layer}.weight"] += arrays.pop(f"{layer}.up") @ arrays.pop(f"{layer}.down")
    return jax.device_put(arrays)

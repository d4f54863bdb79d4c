"""Importing the library for a command that runs for only seconds."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def freeze_new_objects() -> Iterator[None]:
    """Exempt the block's objects from garbage collection, which takes 0.7 s to scan JAX's modules."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

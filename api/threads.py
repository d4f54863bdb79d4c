"""Keeping NumPy's own threads out of the sampler's way."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager:
    """BLAS threads gain nothing on our small matrices, and on a busy machine they spin for far longer."""
    return _controller().limit(limits=1, user_api="blas")

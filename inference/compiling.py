"""How the samplers are compiled, and the JAX settings under which they run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import update_wrapper
from typing import Any

import jax

CPU_OPTIONS = {
    # This pass removes optimisation barriers before fusion, and the cues then run at half speed.
    # A GPU rejects a program in which they remain.
    "xla_disable_hlo_passes": "cse_barrier_expander",
    # YNNPACK's reductions are many times slower than XLA's own on arrays this small.
    "xla_cpu_experimental_ynn_fusion_type": "",
}


@contextmanager
def use_jax_settings() -> Iterator[None]:
    """A context manager and a decorator. It applies to the calling thread, and changes no global setting.

    The samplers are written for float32. Accelerators multiply float32 matrices in TF32 or bfloat16 by
    default, which would round pixel coordinates by up to 8 pixels.
    """
    with (
        jax.enable_x64(False),
        jax.default_matmul_precision("highest"),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
    ):
        yield


class BackendJit:
    """`jax.jit`, with compiler options that apply on a CPU only.

    The backend is looked up at each call: asking at import would fix JAX's devices before the user could.
    """

    def __init__(self, function: Callable[..., Any], cpu_options: dict[str, Any], **options: Any) -> None:
        update_wrapper(self, function)
        self.portable = jax.jit(function, **options)
        self._for_cpu = jax.jit(function, compiler_options=cpu_options, **options)

    def _select_jit(self) -> Any:
        return self._for_cpu if jax.default_backend() == "cpu" else self.portable

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._select_jit()(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._select_jit(), name)


def sampler_jit(function: Callable[..., Any], **options: Any) -> Any:
    """`jax.jit` for an outermost function."""
    return BackendJit(function, CPU_OPTIONS, **options)


def light_jit(function: Callable[..., Any], **options: Any) -> Any:
    """The same for one that takes longer to compile than it will ever run: it compiles in half the time."""
    return BackendJit(function, {"xla_backend_optimization_level": 1}, **options)

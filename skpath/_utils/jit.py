"""The decorator of every numba kernel. Importing this module does not import numba."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, overload


@overload
def compile_kernel[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def compile_kernel[F: Callable[..., Any]](**options: object) -> Callable[[F], F]: ...
def compile_kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Apply `numba.njit` with `options`, ``nogil=True`` and a fault-tolerant disk cache.

    If no cache directory is writable, the kernel is compiled in each process. A corrupt cache
    entry is recompiled and replaced.
    """
    if function is None:
        return partial(compile_kernel, **options)
    from numba import njit

    dispatcher = njit(**{"nogil": True, **options})(function)
    with suppress(RuntimeError):  # numba found no writable cache directory
        dispatcher._cache = _get_cache_class()(function)  # as `cache=True` does, with a subclass
    return dispatcher


@cache
def _get_cache_class() -> type:
    from numba.core.caching import FunctionCache

    class FaultTolerantCache(FunctionCache):
        def _index_key(self, signature: object, codegen: object) -> tuple[object, ...]:
            # numba checks only the kernel's own file, but inlines constants from other modules.
            return (*super()._index_key(signature, codegen), sys.modules["skpath"].__version__)

        def load_overload(self, signature: object, target_context: object) -> object:
            try:
                return super().load_overload(signature, target_context)
            except Exception:  # unpickling corrupt bytes can raise any exception type
                with suppress(OSError):
                    self.flush()
                return None

        def save_overload(self, signature: object, data: object) -> None:
            with suppress(Exception):  # a full disk, or a corrupt index that is not writable
                super().save_overload(signature, data)

    return FaultTolerantCache

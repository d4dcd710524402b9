"""numba's compiler, with its cache on disk wherever one can be written."""

import contextlib
import functools
import pickle
import sys
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):
    """Whatever is wrong with the cache, the function can still be compiled."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (EOFError, OSError, pickle.UnpicklingError):  # As after a power cut.
            self.disable()
            with contextlib.suppress(OSError):
                self.flush()
                self.enable()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # As on a full disk.
            super().save_overload(sig, data)


def cached_njit(signature: Any = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit(cache=True)`, which by itself fails when no folder is writable or a file in it is damaged."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(**options)(function)
        try:
            compiled._cache = _Cache(function)  # noqa: SLF001 (numba has no public way to choose it)
        except RuntimeError as error:
            if "cannot cache" not in str(error):
                raise
            # Not a folder in /tmp: the cache holds code, which another user could put there.
            _tell_once()
        if signature is not None:
            compiled.compile(signature)
            compiled.disable_compile()
        return compiled

    return decorate


@functools.cache
def _tell_once() -> None:
    print(
        "No folder is writable for numba's cache, so each start compiles again. "
        "Set NUMBA_CACHE_DIR to a folder of yours to spare that time.",
        file=sys.stderr,
    )

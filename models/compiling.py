"""numba's compiler, with its cache on disk wherever one can be written."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from numba import njit


def cached_njit(*signature: Any, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit(cache=True)`, which by itself fails at import when no folder is writable."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(*signature, cache=True, **options)(function)
        except RuntimeError as error:
            if "cannot cache" not in str(error):
                raise
        # Not a folder in /tmp: the cache holds code, which another user could put there.
        _tell_once()
        return njit(*signature, **options)(function)

    return decorate


@functools.cache
def _tell_once() -> None:
    print(
        "No folder is writable for numba's cache, so each start compiles again. "
        "Set NUMBA_CACHE_DIR to a folder of yours to spare that time.",
        file=sys.stderr,
    )

"""Python's and NumPy's global generators, which many environments draw from in place of `np_random`."""

import contextlib
import random
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from numpy.random import mtrand

_CALLS_WATCHED = 8


class Generators:
    """A pair that can stand in for the global ones."""

    def __init__(self, seed: int) -> None:
        self._python = random.Random(int(seed))
        self._numpy: Any = np.random.MT19937(seed)

    def swap(self) -> None:
        python, numpy = random.getstate(), mtrand.get_bit_generator()
        random.setstate(self._python.getstate())
        mtrand.set_bit_generator(self._numpy)
        self._python.setstate(python)
        self._numpy = numpy

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        self.swap()
        try:
            yield
        finally:
            self.swap()

    def state(self) -> tuple[Any, ...]:
        numpy = self._numpy.state["state"]
        return self._python.getstate(), numpy["key"].tobytes(), numpy["pos"]


class OwnGenerators(gymnasium.Wrapper):
    """From a seeded reset on, the global generators that an environment meets are its own, and seeded.

    That takes longer than a quick step does, so it ends if the first steps draw nothing from them.
    """

    _own: Generators | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._own = Generators(seed)
            self._unused, self._calls = self._own.state(), 0
        return self._call(self.env.reset, seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        return self.env.step(action) if self._own is None else self._call(self.env.step, action)

    def _call(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if self._own is None:
            return method(*arguments, **options)
        with self._own.in_use():
            result = method(*arguments, **options)
        self._calls += 1
        if self._calls == _CALLS_WATCHED:
            self._own, self._unused = None if self._own.state() == self._unused else self._own, ()
        return result

"""Copies of an environment in the middle of an episode."""

import contextlib
import dis
import io
import pickle
import random
from collections.abc import Callable
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import Env
from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import data_equivalence

_TRIAL_STEPS = 8


class Snapshot:
    """A value as it is now, from which any number of copies can be made. It is never written to a file.

    It is a pickle, since `copy.deepcopy` would leave a wrapper's closure reading the original environment.
    """

    def __init__(self, value: Any) -> None:
        file = io.BytesIO()
        pickler = _Pickler(file)
        pickler.dump(value)
        pickler.dump(list(pickler.generators.values()))
        self._pickled, self._shared = file.getvalue(), pickler.shared
        self.nbytes = len(self._pickled)

    def copy(self, luck: np.random.Generator | None = None) -> Any:
        """With `luck`, each of NumPy's and Python's generators in the copy gets a new seed from it."""
        unpickler = _Unpickler(io.BytesIO(self._pickled))
        unpickler.shared = self._shared
        value, generators = unpickler.load(), unpickler.load()
        if luck is not None:
            for generator, seed in zip(generators, luck.integers(2**63, size=len(generators)), strict=True):
                if isinstance(generator, random.Random):
                    generator.seed(int(seed))
                else:
                    generator.state = type(generator)(seed).state
        return value


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.generators: dict[int, Any] = {}
        self.shared: dict[int, Any] = {}
        """Classes, and functions that hold no values. A copy uses the very same ones."""

    def persistent_id(self, one: Any) -> int | None:
        if isinstance(one, np.random.BitGenerator | random.Random):
            self.generators[id(one)] = one
        elif isinstance(one, type) or (isinstance(one, FunctionType) and not _holds_values(one)):
            self.shared[id(one)] = one
            return id(one)
        return None


class _Unpickler(pickle.Unpickler):
    shared: dict[int, Any]

    def persistent_load(self, key: int) -> Any:
        return self.shared[key]


def _holds_values(function: FunctionType) -> bool:
    names = [name for name in function.__code__.co_names if isinstance(function.__globals__.get(name), Env)]
    for one in dis.get_instructions(function) if names else ():
        if one.opname == "LOAD_GLOBAL" and one.argval in names:
            raise pickle.PicklingError(f"{function.__qualname__} reads the global environment '{one.argval}'")
    return bool(function.__closure__ or function.__defaults__ or function.__kwdefaults__)


def obstacle(make: Callable[[], Any]) -> str | None:
    """Why a copy of this environment would not go on as the environment does."""
    try:
        with contextlib.closing(make()) as env:
            if isinstance(env.unwrapped, EzPickle):  # As those of Box2D and MuJoCo are.
                return "a copy of it starts afresh"
            env.action_space.seed(0)
            info = env.reset(seed=0)[1]
            for _ in range(_TRIAL_STEPS):
                mask = info.get("action_mask")
                action = env.action_space.sample(**({} if mask is None else {"mask": mask.astype("int8")}))
                foreseen = Snapshot(Snapshot(env).copy().step(action)[:4])
                *result, info = env.step(action)
                if not data_equivalence(foreseen.copy(), tuple(result)):
                    return "a copy of it goes another way"
                if any(result[2:]):
                    info = env.reset()[1]
    except Exception as error:  # A fault of the environment itself shows in the run too.
        return str(error) or type(error).__name__
    return None


def can_copy(make: Callable[[], Any]) -> bool:
    return obstacle(make) is None

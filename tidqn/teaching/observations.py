"""Turns Gymnasium's observations into a network's input: a picture, or a vector of about unit size."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from tidqn.envs.interface import EnvSpec
from tidqn.errors import UserError

PICTURE_SIDE = 84
SMALLEST_PICTURE = 32
"""A smaller array of bytes is taken for a grid of codes."""
MAX_VECTOR = 200_000
WIDEST_BOUND = 1e4
"""Environments write huge bounds to mean none, so a wider range is not used for scaling."""

Encoder = Callable[[Any], dict[str, np.ndarray]]
Part = tuple[tuple[Any, ...], Any]


def has_picture(space: spaces.Space) -> bool:
    return any(_is_picture(part) for _, part in _parts(space))


def make_encoder(env: EnvSpec, observe: str) -> Encoder:
    """`observation` holds the picture or the vector. Beside a picture, other parts go under `vector`."""
    parts = list(_parts(env.observation_space))
    if not parts:
        raise UserError(f"The observations of {env.id}, {env.observation_space}, hold no array of numbers.")
    picture = next((part for part in parts if _is_picture(part[1])), None) if observe == "pixels" else None
    if observe == "pixels" and picture is None:
        raise UserError(f"observe=pixels needs pictures, and {env.id} gives none. Use observe=vector.")
    rest = [part for part in parts if part is not picture]
    width = sum(spaces.flatdim(space) * (8 if _is_code(space) else 1) for _, space in rest)
    if width > MAX_VECTOR:
        mend = " Use observe=pixels." if picture is None and has_picture(env.observation_space) else ""
        raise UserError(f"{env.id} would need {width:,} inputs, past the limit of {MAX_VECTOR:,}.{mend}")
    vectors = [(path, _vectoriser(space)) for path, space in rest]

    def encode(observation: Any) -> dict[str, np.ndarray]:
        inputs = {}
        if picture is not None:
            inputs["observation"] = _shrink(_pick(observation, picture[0]), grey=env.game is not None)
        if vectors:
            columns = [vectorise(_pick(observation, path)) for path, vectorise in vectors]
            inputs["vector" if picture else "observation"] = np.concatenate(columns, axis=1, dtype=np.float32)
        return inputs

    return encode


def _parts(space: spaces.Space, path: tuple[Any, ...] = ()) -> Iterator[Part]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(part, (*path, key))
    elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        yield path, space


def _pick(observation: Any, path: tuple[Any, ...]) -> np.ndarray:
    for key in path:
        observation = observation[key]
    return np.asarray(observation)


def _is_code(space: Any) -> bool:
    return isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.high.min() == 255


def _is_picture(space: Any) -> bool:
    if not isinstance(space, spaces.Box) or len(space.shape) not in (2, 3):
        return False
    if not _is_code(space) and not (
        space.dtype.kind == "f" and space.low.min() == 0 and space.high.max() == 1
    ):
        return False
    sides = sorted(space.shape)
    return sides[-2] >= SMALLEST_PICTURE and (len(sides) == 2 or min(space.shape[::2]) <= 4)


def _vectoriser(space: Any) -> Callable[[np.ndarray], np.ndarray]:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        offsets = np.cumsum(sizes) - sizes - np.ravel(space.start)

        def one_hot(values: np.ndarray) -> np.ndarray:
            codes = np.zeros((len(values), sizes.sum()), np.float32)
            np.put_along_axis(codes, values.reshape(len(values), -1).astype(int) + offsets, 1.0, axis=1)
            return codes

        return one_hot
    if _is_code(space):
        # Grids of small codes would all look alike if they were divided by 255.
        return lambda values: np.unpackbits(values.reshape(len(values), -1).astype(np.uint8), axis=1)
    if isinstance(space, spaces.MultiBinary):
        return lambda values: values.reshape(len(values), -1)
    low, high = (np.clip(bound.ravel().astype(np.float64), -1e30, 1e30) for bound in (space.low, space.high))
    bounded = (high - low <= WIDEST_BOUND) & (high > low)
    # A range of 0 to 1 is left alone, so that one-hot and sparse vectors stay sparse.
    bounded &= (low != 0) | (high != 1)
    centre, radius = np.where(bounded, (low + high) / 2, 0), np.where(bounded, (high - low) / 2, 1)
    return lambda values: (values.reshape(len(values), -1) - centre) / radius


def _shrink(pictures: np.ndarray, grey: bool) -> np.ndarray:
    """Bytes [N, 84, 84, channels]. The batch is resized as one tall picture: its seams fall on rows."""
    import cv2

    if pictures.dtype.kind == "f":
        pictures = np.round(pictures * 255)
    if pictures.ndim == 3:
        pictures = pictures[..., None]
    elif pictures.shape[3] > 4:
        pictures = pictures.transpose(0, 2, 3, 1)
    count, height, width, channels = pictures.shape
    tall: np.ndarray = np.ascontiguousarray(pictures, np.uint8).reshape(count * height, width, channels)
    if grey:
        tall = cv2.cvtColor(tall, cv2.COLOR_RGB2GRAY)
    method = cv2.INTER_AREA if min(height, width) >= PICTURE_SIDE else cv2.INTER_NEAREST_EXACT
    small = cv2.resize(tall, (PICTURE_SIDE, count * PICTURE_SIDE), interpolation=method)
    return small.reshape(count, PICTURE_SIDE, PICTURE_SIDE, -1)


class FrameStack:
    """The last few inputs of each environment, oldest first, with zeros from before its episode."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._stacks: dict[str, np.ndarray] = {}

    def push(self, inputs: dict[str, np.ndarray], first: np.ndarray) -> dict[str, np.ndarray]:
        if self._length == 1:
            return {name: value[:, None] for name, value in inputs.items()}
        for name, value in inputs.items():
            stack = np.zeros((len(value), self._length, *value.shape[1:]), value.dtype)
            if name in self._stacks:
                stack[~first, :-1] = self._stacks[name][~first, 1:]
            stack[:, -1] = value
            self._stacks[name] = stack
        return dict(self._stacks)

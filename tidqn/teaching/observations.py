"""Turns Gymnasium's observations into a network's input: an image, a grid, or a vector of about unit size."""

import functools
import itertools
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from tidqn.envs.interface import EnvSpec
from tidqn.envs.steps import is_text
from tidqn.errors import UserError
from tidqn.teaching import images
from tidqn.teaching.images import WIDEST_BOUND

MAX_VECTOR = 200_000
SMALLEST_GRID = 5
MOST_COORDINATES = 4
TEXT_BUCKETS = 128
"""For the words of a text, and as many again for its pairs of words."""

Encoder = Callable[[Any], dict[str, np.ndarray]]
Part = tuple[tuple[Any, ...], Any]


def has_picture(space: spaces.Space) -> bool:
    return any(images.is_image(part) for _, part in parts_of(space))


def is_grid(space: Any) -> bool:
    """Rows and columns of small whole numbers, perhaps with channels last."""
    if not (isinstance(space, spaces.Box) and space.dtype.kind in "biu" and len(space.shape) in (2, 3)):
        return False
    sides_fit = all(SMALLEST_GRID <= side < images.SMALLEST for side in space.shape[:2])
    return sides_fit and int(space.high.max()) - int(space.low.min()) <= 255


def is_a_point(space: Any) -> bool:
    """A few numbers, each within bounds."""
    boxes = [part for _, part in parts_of(space)]
    if not all(isinstance(box, spaces.Box) and not is_code(box) for box in boxes):
        return False
    narrow = all((box.high.astype(float) - box.low <= WIDEST_BOUND).all() for box in boxes)
    return narrow and sum(box.low.size for box in boxes) <= MOST_COORDINATES


def holds_numbers(space: Any) -> bool:
    return isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)


def main_part(space: spaces.Space, observe: str) -> Part | None:
    """The part for the convolutions, if `observe` asks for any and there is one."""
    tests = {"pixels": (images.is_plain_image, images.is_image), "grid": (is_grid,)}.get(observe, ())
    return next((part for test in tests for part in parts_of(space) if test(part[1])), None)


def seen_parts(env: EnvSpec, observe: str, text: bool) -> tuple[Part | None, list[Part]]:
    """The part for the convolutions, if any, and those that make the vector."""
    parts = [
        part
        for part in parts_of(env.observation_space)
        if holds_numbers(part[1]) or (text and is_text(part[1]))
    ]
    if not parts:
        raise UserError(f"The observations of {env.id}, {env.observation_space}, hold no array of numbers.")
    main = main_part(env.observation_space, observe)
    if observe != "vector" and main is None:
        needs = "pictures" if observe == "pixels" else "a grid of whole numbers, from 5x5 to 31x31"
        raise UserError(f"observe={observe} needs {needs}, and {env.id} gives none. Use observe=vector.")
    rest = [part for part in parts if main is None or part[0] != main[0]]
    width = sum(
        spaces.flatdim(space) * (8 if is_code(space) else 1) for _, space in rest if not is_text(space)
    )
    if width > MAX_VECTOR:
        mend = " Use observe=pixels." if main is None and has_picture(env.observation_space) else ""
        raise UserError(f"{env.id} would need {width:,} inputs, past the limit of {MAX_VECTOR:,}.{mend}")
    return main, rest


def make_encoder(env: EnvSpec, observe: str, text: bool = False) -> Encoder:
    """`observation` holds the image, the grid or the vector. Beside the first two, the rest is `vector`."""
    main, rest = seen_parts(env, observe, text)
    vectors = [(path, _vectoriser(space)) for path, space in rest]

    def encode(observation: Any) -> dict[str, np.ndarray]:
        inputs = {}
        if main is not None:
            values, space = _pick(observation, main[0]), main[1]
            is_atari = env.game is not None
            inputs["observation"] = (
                _symbols(values, space) if observe == "grid" else images.shrink(values, space, is_atari)
            )
        if vectors:
            columns = [vectorise(_pick(observation, path)) for path, vectorise in vectors]
            inputs["vector" if main else "observation"] = np.concatenate(columns, axis=1, dtype=np.float32)
        return inputs

    return encode


def parts_of(space: spaces.Space, path: tuple[Any, ...] = ()) -> Iterator[Part]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from parts_of(part, (*path, key))
    else:
        yield path, space


def _pick(observation: Any, path: tuple[Any, ...]) -> np.ndarray:
    for key in path:
        observation = observation[key]
    return np.asarray(observation)


def is_code(space: Any) -> bool:
    return isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.high.min() == 255


def _symbols(values: np.ndarray, space: Any) -> np.ndarray:
    """Bytes [N, rows, columns, channels]."""
    codes = values.astype(int) - int(space.low.min())
    if codes.min() < 0 or codes.max() > 255:
        raise UserError(f"The environment gave a grid with values outside its space, {space}.")
    return codes.astype(np.uint8).reshape(*values.shape[:3], -1)


@functools.lru_cache(4096)
def _words(text: str) -> np.ndarray:
    """Which words and pairs of words it has, hashed, so that no vocabulary is needed or stored.

    Each word sets two places, so two words seldom look alike.
    """
    words, found = re.findall(r"\w+|[^\w\s]", text.casefold()), np.zeros((2, TEXT_BUCKETS), np.float32)
    for word in words:
        code = zlib.crc32(word.encode(errors="replace"))
        found[0, [code % TEXT_BUCKETS, code // TEXT_BUCKETS % TEXT_BUCKETS]] = 1
    for pair in itertools.pairwise(words):
        found[1, zlib.crc32(" ".join(pair).encode(errors="replace")) % TEXT_BUCKETS] = 1
    return found.ravel()


def _vectoriser(space: Any) -> Callable[[np.ndarray], np.ndarray]:
    if is_text(space):
        return lambda texts: np.array([_words(text) for text in texts.tolist()])
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(int)
        offsets = np.cumsum(sizes) - sizes - np.ravel(space.start).astype(int)

        def one_hot(values: np.ndarray) -> np.ndarray:
            codes = np.zeros((len(values), sizes.sum()), np.float32)
            np.put_along_axis(codes, values.reshape(len(values), -1).astype(int) + offsets, 1.0, axis=1)
            return codes

        return one_hot
    if is_code(space):
        # Grids of small codes would all look alike if they were divided by 255.
        return lambda values: np.unpackbits(values.reshape(len(values), -1).astype(np.uint8), axis=1)
    if isinstance(space, spaces.MultiBinary):
        return lambda values: values.reshape(len(values), -1)
    centre, radius = scaling(space)
    return lambda values: (values.reshape(len(values), -1) - centre) / radius


def scaling(space: Any) -> tuple[np.ndarray, np.ndarray]:
    """What is taken from each number of a Box, and what it is then divided by."""
    low, high = (np.clip(bound.ravel().astype(np.float64), -1e30, 1e30) for bound in (space.low, space.high))
    bounded = (high - low <= WIDEST_BOUND) & (high > low)
    # A range of 0 to 1 is left alone, so that one-hot and sparse vectors stay sparse.
    bounded &= (low != 0) | (high != 1)
    return np.where(bounded, (low + high) / 2, 0), np.where(bounded, (high - low) / 2, 1)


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

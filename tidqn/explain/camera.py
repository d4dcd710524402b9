"""Films an environment as it is played, with the objects that plugins find in each frame."""

import contextlib
import os
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from tidqn.envs import frames
from tidqn.envs.frames import NoFrameError, render_frame
from tidqn.explain.frames import Film
from tidqn.teaching.chain import PluginChain

Boxes = dict[str, list[list[int]]]


class Camera:
    def __init__(self, make: Callable[..., Any], chains: Sequence[PluginChain], filming: bool = True) -> None:
        """`make` makes an environment, from options such as `render_mode`."""
        self._make, self._chains = make, chains
        self.film = Film()
        self.boxes: list[Boxes] = []
        self.marks: list[Boxes] = []
        """The boxes of what caused a mask, under the words for that cause."""
        # pygame would otherwise look for a sound card and a screen.
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        self._options: dict[str, Any] = {"render_mode": "rgb_array"}
        self.blind: str | None = None
        """Why the environment is not asked for frames. Any in the film are then the network's input."""
        if not filming:
            self._options, self.blind = {}, "it was not filmed"
        elif (cause := self._try()) is not None:
            self._options = {}
            with contextlib.closing(self.make_env()) as env:
                self.blind = cause if frames.declares_frames(env) else frames.NO_RENDER_MODE

    def make_env(self) -> Any:
        with warnings.catch_warnings(action="ignore") if self._options else contextlib.nullcontext():
            return self._make(**self._options)

    def shoot(self, env: Any, pixels: np.ndarray | None, causes: Collection[str]) -> None:
        """`pixels` is the image that the network sees, which stands in where the environment draws none."""
        found: Boxes = {}
        try:
            frame = render_frame(env) if self.blind is None else self._stand_in(pixels)
        except NoFrameError as error:
            self.film.skip(str(error))
        else:
            self.film.add(frame)
            found = self._locate(frame) if self.blind is None else {}
        self.marks.append({words: found.pop(words) for words in list(found) if words in causes})
        self.boxes.append(found)

    def _stand_in(self, pixels: np.ndarray | None) -> np.ndarray:
        if pixels is None:
            raise NoFrameError(self.blind)
        return frames.as_frame(pixels if pixels.shape[2] == 3 else pixels[..., -1])

    def _try(self) -> str | None:
        """Why the environment gives no frame as it opens, nor after its first step."""
        try:
            env = self.make_env()
        except Exception:  # Whatever stops a user's environment from drawing, the rest is still of use.
            return "it cannot be made with render_mode='rgb_array'"
        try:
            with contextlib.closing(env), warnings.catch_warnings(action="ignore"):
                env.reset(seed=0)
                with contextlib.suppress(NoFrameError):
                    render_frame(env)
                    return None
                env.step(0)
                render_frame(env)
        except NoFrameError as error:
            return str(error)
        except Exception as error:
            return f"in the render mode 'rgb_array' it {frames.stopped_by(error)}"
        return None

    def _locate(self, frame: np.ndarray) -> Boxes:
        return {
            str(kind): [[round(float(number)) for number in box] for box in boxes]
            for chain in self._chains
            for _, found in chain.results("locate_objects", frame=frame)
            for kind, boxes in found.items()
            if len(boxes)
        }

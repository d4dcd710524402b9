"""From whatever an environment's `render()` gives to an RGB frame."""

import io
from typing import Any

import numpy as np
from PIL import Image

from tidqn.errors import UserError

NO_RENDER_MODE = "it has no render mode 'rgb_array'"
_CHANNELS = (1, 3, 4)
_ROUNDING = 1e-3
"""Floats may miss their range by this much."""


class NoFrameError(UserError):
    """Its message is a clause about the environment, such as "its render() gave text"."""


def declares_frames(env: Any) -> bool:
    return "rgb_array" in env.metadata.get("render_modes", ())


def render_frame(env: Any) -> np.ndarray:
    try:
        rendering = env.render()
    except NotImplementedError:
        raise NoFrameError("its render() is not implemented") from None
    except Exception as error:  # It is the user's own code, which may fail in any way.
        raise NoFrameError(f"its render() {stopped_by(error)}") from None
    return as_frame(rendering)


def stopped_by(error: Exception) -> str:
    message = " ".join(str(error).split())[:200]
    return f'stopped with the error "{message or type(error).__name__}"'


def as_frame(rendering: Any) -> np.ndarray:
    """Bytes [H, W, 3], from grey, RGB or RGBA with channels first or last. Of several frames, the newest."""
    frame = _as_array(rendering)
    shape = frame.shape
    if frame.ndim == 4 and len(frame):
        frame = frame[-1]
    if frame.ndim == 2:
        frame = frame[..., None]
    if frame.ndim == 3 and frame.shape[2] not in _CHANNELS:
        frame = frame.transpose(1, 2, 0)
    if frame.ndim != 3 or frame.shape[2] not in _CHANNELS or not frame.size:
        raise _gave(f"an array of shape {shape}")
    frame = _as_bytes(frame)
    # A fourth channel that is 0 everywhere is padding. Otherwise it is opacity, shown over white.
    if frame.shape[2] == 4 and frame[..., 3].any():
        frame = np.rint(255 - (255 - frame[..., :3]) * (frame[..., 3:] / 255))
    return np.array(np.broadcast_to(frame[..., :3], (*frame.shape[:2], 3)), np.uint8, order="C")


def _as_array(rendering: Any) -> np.ndarray:
    if isinstance(rendering, list | tuple) and rendering and _is_whole(rendering[-1]):
        rendering = rendering[-1]
    if rendering is None:
        raise _gave("None")
    if isinstance(rendering, str | bytes | io.StringIO):
        raise _gave("text")
    if isinstance(rendering, list | tuple) and not rendering:
        raise _gave("an empty list")
    try:
        array = np.asarray(rendering.convert("RGBA") if isinstance(rendering, Image.Image) else rendering)
    except (TypeError, ValueError, RuntimeError):
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise _gave("text" if array.dtype.kind in "SU" else f"an object of type {type(rendering).__name__}")
    return array


def _is_whole(item: Any) -> bool:
    """Whether a list's item is a frame, and not one row of a frame's pixels."""
    shape: tuple[int, ...] = getattr(item, "shape", ())
    return isinstance(item, Image.Image) or len(shape) == 3 or (len(shape) == 2 and shape[1] not in _CHANNELS)


def _as_bytes(frame: np.ndarray) -> np.ndarray:
    if frame.dtype == np.uint8:
        return frame
    if not np.isfinite(frame).all():
        raise _gave("numbers that are not finite")
    low, high = float(frame.min()), float(frame.max())
    if low < -_ROUNDING or high > 255 + _ROUNDING:
        raise NoFrameError(
            f"its render() gave values from {low:g} to {high:g}, where colours run from 0 to 1 or to 255"
        )
    scale = 255.0 if frame.dtype.kind in "bf" and high <= 1 + _ROUNDING else 1.0
    return np.rint(frame * scale).astype(np.uint8)


def _gave(what: str) -> NoFrameError:
    return NoFrameError(f"its render() gave {what}, not an image")

"""Frames from image files and videos, and the crop of the water that the classifiers see."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tidqn import UserError
from tidqn.models import locator_layout as layout
from tidqn.models.compiling import cached_njit
from tidqn.models.opencv import cv2
from tidqn.plugins.locator.borders import find_box, misfit
from tidqn.plugins.seaquest.geometry import SCREEN_SHAPE

HEIGHT, WIDTH, _ = SCREEN_SHAPE
WATER_ROWS = slice(layout.TOP, layout.TOP + layout.HEIGHT)
SHORTEST_SIDE = 64
MOST_PIXELS = 40_000_000
_IN_PLACE, _FOUND = 0.5, 1.5
"""The misfit, in pixels, up to which a picture is taken as it is, and up to which a search has succeeded."""
_WHOLE = "Seaquest's whole screen, from the sky to the grey panel"


def crop_water(frames: np.ndarray) -> np.ndarray:
    """RGB screens, [N, 210, 160, 3], as grey crops, [N, 112, 160]."""
    water = np.empty((len(frames), layout.HEIGHT, layout.WIDTH), np.uint8)
    screens = np.ascontiguousarray(frames).reshape(len(frames), HEIGHT * WIDTH * 3)
    _to_grey(screens, WATER_ROWS.start * WIDTH * 3, water.reshape(len(frames), layout.HEIGHT * WIDTH))
    return water


@cached_njit(nogil=True)
def _to_grey(screens: np.ndarray, start: int, greys: np.ndarray) -> None:
    """OpenCV's grey to the last bit. A call of OpenCV for each screen would wait each time for the learner's
    thread to give up the interpreter's lock."""
    for index in range(len(screens)):
        colours, grey = screens[index, start:], greys[index]
        for pixel in range(len(grey)):
            red, green, blue = colours[3 * pixel], colours[3 * pixel + 1], colours[3 * pixel + 2]
            grey[pixel] = np.uint32(9798 * red + 19235 * green + 3735 * blue + 2**14) >> 15


def to_screen_size(image: np.ndarray) -> np.ndarray:
    """Undo any scaling of a whole screen."""
    height, width = image.shape[:2]
    if (height, width) == (HEIGHT, WIDTH):
        return image
    if height >= 2 * HEIGHT and width >= 2 * WIDTH:
        # The middle of each enlarged pixel is its true colour, however its edges were smoothed.
        method = cv2.INTER_NEAREST_EXACT
    else:
        method = cv2.INTER_AREA if height >= HEIGHT and width >= WIDTH else cv2.INTER_LINEAR
    return cv2.resize(image, (WIDTH, HEIGHT), interpolation=method)


class _Cutter:
    """Cuts the screen out of pictures. It tries the last place first, as a video's frames share theirs."""

    def __init__(self) -> None:
        self._cut: Callable[[np.ndarray], np.ndarray] = np.asarray
        self._allowed = _IN_PLACE

    def screen(self, image: np.ndarray) -> np.ndarray | None:
        if misfit(screen := to_screen_size(self._cut(image))) < self._allowed:
            return screen
        if (box := find_box(image)) and misfit(screen := to_screen_size(box.cut(image))) < _FOUND:
            self._cut, self._allowed = box.cut, _FOUND
            return screen
        return None


def read_frame(path: Path) -> np.ndarray:
    """A data set's frame, as RGB [210, 160, 3]. Its labels are for the picture as it is stored."""
    return to_screen_size(_read_image(path))


def read_screenshot(path: Path) -> np.ndarray:
    """The screen in a user's picture, grey or colour, of any scale or border, as RGB [210, 160, 3]."""
    screen = _Cutter().screen(_read_image(path))
    if screen is None:
        raise UserError(f"{path} does not show {_WHOLE}. Give an uncut screen, with at most a plain border.")
    return screen


def _read_image(path: Path) -> np.ndarray:
    from PIL import Image

    if not path.is_file():
        raise UserError(f"There is no image at {path}.")
    try:
        with Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF", "GIF", "WEBP", "PPM")) as image:
            if min(image.size) < SHORTEST_SIDE or image.width * image.height > MOST_PIXELS:
                raise UserError(
                    f"{path} is {image.width}x{image.height} pixels. Give a whole screen, of at least "
                    f"{SHORTEST_SIDE} pixels a side and at most {MOST_PIXELS:,} in all."
                )
            if image.mode.startswith("I"):
                grey = (np.asarray(image) >> 8).astype(np.uint8)
                return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
            return np.asarray(image.convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"{path} cannot be read as an image ({error}). Save it as PNG.") from None


def read_water(paths: Sequence[Path], read: Callable[[Path], np.ndarray] = read_frame) -> np.ndarray:
    """The grey crops of image files, [N, 112, 160]."""
    crops = (crop_water(read(path)[None])[0] for path in paths)
    return np.fromiter(crops, (np.uint8, (layout.HEIGHT, layout.WIDTH)), len(paths))


def encode_png(frame: np.ndarray) -> bytes:
    _, png = cv2.imencode(".png", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_PNG_COMPRESSION, 4])
    return png.tobytes()


def video_frames(path: Path, rate: float) -> Iterator[np.ndarray]:
    """`rate` frames for each second of a video, or all that it has if those are fewer."""
    video = cv2.VideoCapture(str(path.resolve()))
    cutter, index, taken, left_out = _Cutter(), 0, 0, 0
    try:
        step = (video.get(cv2.CAP_PROP_FPS) or rate) / rate
        while video.grab():
            if index >= round(taken * step):
                taken += 1
                screen = cutter.screen(cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB))
                if screen is None:
                    left_out += 1
                else:
                    yield screen
            index += 1
        if not taken:
            raise UserError(f"{path} cannot be read as a video. Give an MP4, AVI, MKV or GIF file.")
        if left_out == taken:
            raise UserError(f"No frame of {path} shows {_WHOLE}. It may have a plain border, but no more.")
    finally:
        video.release()
        if 0 < left_out < taken:
            warnings.warn(f"Left out {left_out:,} frames of {path} that do not show {_WHOLE}.", stacklevel=2)

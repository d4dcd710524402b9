"""A game's frames, packed to fit in a page.

Frames that follow each other are stacked into one lossless WebP picture, whose coder finds what they share.
The browser decodes only the sheets near the step that it shows.
"""

import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

SHEET_FRAMES = 16
LONGEST_SIDE = 400
LOSSY_QUALITY = 50


@dataclass
class Film:
    size: tuple[int, int] = (0, 0)
    """The width and height of a stored frame."""
    source_size: tuple[int, int] = (0, 0)
    sheets: list[bytes] = field(default_factory=list)
    reduced: bool = False
    """Whether quality was given up to fit."""
    _waiting: list[Image.Image] = field(default_factory=list)

    def add(self, frame: np.ndarray) -> None:
        """`frame` is bytes [H, W, 3]. Every frame is stored at the size of the first."""
        picture = Image.fromarray(frame)
        if self.size == (0, 0):
            self.source_size = picture.size
            divisor = -(-max(picture.size) // LONGEST_SIDE)
            self.size = max(picture.width // divisor, 1), max(picture.height // divisor, 1)
        self._waiting.append(picture.resize(self.size, Image.Resampling.BOX))
        if len(self._waiting) == SHEET_FRAMES:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            sheet = np.concatenate([np.asarray(picture) for picture in self._waiting])
            self.sheets.append(_encode(Image.fromarray(sheet), lossless=True))
            self._waiting.clear()

    def fit(self, budget: int) -> None:
        """Turn lossy, and then halve the size, until the sheets take at most `budget` bytes."""
        self.flush()
        originals, (width, height) = self.sheets, self.size

        def shrunk(sheet: bytes) -> bytes:
            picture = Image.open(io.BytesIO(sheet))
            shape = self.size[0], picture.height // height * self.size[1]
            return _encode(picture.resize(shape, Image.Resampling.BOX), lossless=False)

        divisor = 1
        while sum(map(len, self.sheets)) > budget and divisor <= max(width, height):
            self.size, self.reduced = (max(width // divisor, 1), max(height // divisor, 1)), True
            divisor *= 2
            # A few sheets tell whether this size is worth trying on all of them.
            sample = originals[:: max(len(originals) // 8, 1)]
            if sum(len(shrunk(sheet)) for sheet in sample) * len(originals) / len(sample) <= budget:
                self.sheets = [shrunk(sheet) for sheet in originals]
        if sum(map(len, self.sheets)) > budget:
            self.sheets = []


def as_frame(picture: object) -> np.ndarray | None:
    """RGB bytes from a rendering or an observation; None for anything that is not a picture."""
    if not isinstance(picture, np.ndarray) or picture.ndim not in (2, 3) or not picture.size:
        return None
    frame = picture[..., None] if picture.ndim == 2 else picture
    if frame.shape[2] > 4:
        frame = frame.transpose(1, 2, 0)
    if frame.dtype.kind == "f" and frame.max() <= 1:
        frame = frame * 255
    colours = frame[..., :3] if frame.shape[2] in (3, 4) else frame[..., -1:].repeat(3, axis=2)
    return np.ascontiguousarray(colours, np.uint8)


def _encode(picture: Image.Image, lossless: bool) -> bytes:
    file = io.BytesIO()
    # For a lossless picture, the quality is the coder's effort.
    picture.save(file, "WEBP", lossless=lossless, quality=20 if lossless else LOSSY_QUALITY, method=1)
    return file.getvalue()

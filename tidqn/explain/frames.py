"""A game's frames, packed to fit in a page.

Frames that follow each other are stacked into one lossless WebP image, whose coder finds what they share.
The browser decodes only the sheets near the step that it shows.
"""

import io
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

SHEET_FRAMES = 16
LONGEST_SIDE = 400
LOSSY_QUALITY = 50


@dataclass(frozen=True)
class Sheet:
    """Frames of one size, from moments that follow each other."""

    start: int
    count: int
    size: tuple[int, int]
    """The width and height of a frame as it was rendered. It may be stored smaller."""
    webp: bytes


@dataclass
class Film:
    sheets: list[Sheet] = field(default_factory=list)
    gaps: dict[int, str] = field(default_factory=dict)
    """For each moment without a frame, the cause."""
    reduced: bool = False
    """Whether quality was given up to fit."""
    _moments: int = 0
    _waiting: list[Image.Image] = field(default_factory=list)

    def add(self, frame: np.ndarray) -> None:
        """The next moment's frame, as bytes [H, W, 3]."""
        image = Image.fromarray(frame)
        if self._waiting and (len(self._waiting) == SHEET_FRAMES or image.size != self._waiting[0].size):
            self.flush()
        self._waiting.append(image)
        self._moments += 1

    def skip(self, cause: str) -> None:
        self.flush()
        self.gaps[self._moments] = cause
        self._moments += 1

    def flush(self) -> None:
        if self._waiting:
            size, count = self._waiting[0].size, len(self._waiting)
            stored = _divided(size, -(-max(size) // LONGEST_SIDE))
            rows = np.concatenate([image.resize(stored, Image.Resampling.BOX) for image in self._waiting])
            webp = _encode(Image.fromarray(rows), lossless=True)
            self.sheets.append(Sheet(self._moments - count, count, size, webp))
            self._waiting.clear()

    def fit(self, budget: int) -> None:
        """Turn lossy, and then halve the size, until the sheets take at most `budget` bytes."""
        self.flush()
        originals, divisor = self.sheets, 1
        while _bytes(self.sheets) > budget and divisor <= LONGEST_SIDE:
            self.reduced = True
            # A few sheets tell whether this size is worth trying on all of them.
            sample = originals[:: max(len(originals) // 8, 1)]
            if _bytes(_shrunk(sample, divisor)) * len(originals) / len(sample) <= budget:
                self.sheets = _shrunk(originals, divisor)
            divisor *= 2
        if _bytes(self.sheets) > budget:
            self.sheets = []


def _bytes(sheets: list[Sheet]) -> int:
    return sum(len(sheet.webp) for sheet in sheets)


def _shrunk(sheets: list[Sheet], divisor: int) -> list[Sheet]:
    def shrink(sheet: Sheet) -> bytes:
        image = Image.open(io.BytesIO(sheet.webp))
        width, height = _divided((image.width, image.height // sheet.count), divisor)
        return _encode(image.resize((width, height * sheet.count), Image.Resampling.BOX), lossless=False)

    return [replace(sheet, webp=shrink(sheet)) for sheet in sheets]


def _divided(size: tuple[int, int], divisor: int) -> tuple[int, int]:
    return max(size[0] // divisor, 1), max(size[1] // divisor, 1)


def _encode(image: Image.Image, lossless: bool) -> bytes:
    file = io.BytesIO()
    # For a lossless image, the quality is the coder's effort.
    image.save(file, "WEBP", lossless=lossless, quality=20 if lossless else LOSSY_QUALITY, method=1)
    return file.getvalue()

"""The weights file: plain arrays in an `.npz`, checked against the network without loading TensorFlow."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tidqn import UserError, unknown_format
from tidqn.models import locator_layout as layout

FORMAT = 1
MOST_BYTES = 16_000_000
SHIPPED = Path(layout.__file__).parent / "weights"
_MEND = "Make weights with `tidqn locator train`."


@dataclass(frozen=True)
class Weights:
    """A trained network. Two are equal when their files are."""

    classifier: str
    content: bytes = field(repr=False)
    arrays: tuple[np.ndarray, ...] = field(compare=False, repr=False)

    @classmethod
    def from_arrays(cls, classifier: str, arrays: Sequence[np.ndarray]) -> "Weights":
        file = io.BytesIO()
        named: dict = {f"array_{index}": array.astype(np.float16) for index, array in enumerate(arrays)}
        np.savez_compressed(file, format=FORMAT, classifier=classifier, **named)
        return cls.from_bytes(file.getvalue(), "The trained network")

    @classmethod
    def from_bytes(cls, content: bytes, origin: str) -> "Weights":
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise ValueError("too large")
            with np.load(io.BytesIO(content), allow_pickle=False) as file:
                stored = dict(file)
            version, classifier = int(stored.pop("format")), str(stored.pop("classifier"))
        except (ValueError, TypeError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
            raise UserError(f"{origin} is damaged, or is not a locator's weights file. {_MEND}") from None
        if version > FORMAT:
            raise unknown_format(origin, version, FORMAT)
        shapes = [shape for kernel in layout.KERNELS.get(classifier, []) for shape in (kernel, kernel[-1:])]
        expected = {f"array_{index}": shape for index, shape in enumerate(shapes)}
        if not expected or {name: np.shape(array) for name, array in stored.items()} != expected:
            raise UserError(f"{origin} does not fit the layers of any locator network. {_MEND}")
        if not all(array.dtype.kind == "f" and np.isfinite(array).all() for array in stored.values()):
            raise UserError(f"{origin} holds weights that are not finite numbers. {_MEND}")
        return cls(classifier, content, tuple(stored[name].astype(np.float32) for name in expected))


def load_weights(classifier: str | None = None, path: Path | None = None) -> Weights | None:
    """The weights in `path`, or else those that ship. None for the heuristic, which has none.

    Without `classifier` it is the one that the file holds, or `default`.
    """
    if classifier == "heuristic":
        if path is not None:
            raise UserError("The heuristic classifier takes no weights. Leave them out, or choose another.")
        return None
    path = (path or SHIPPED / f"locator-{classifier or 'default'}.npz").expanduser()
    if not path.is_file():
        raise UserError(f"There is no weights file at {path}. {_MEND}")
    with path.open("rb") as file:
        weights = Weights.from_bytes(file.read(MOST_BYTES), str(path))
    if classifier not in (None, weights.classifier):
        raise UserError(
            f"{path} holds weights of the {weights.classifier} classifier, not of {classifier}. "
            f"Choose {weights.classifier}, or another file."
        )
    return weights

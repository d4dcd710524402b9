"""An agent's weights in a file: ours, Keras's, or those that keras-rl and keras-rl2 wrote."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.backend import keras, read_checkpoint
from tidqn.errors import UserError
from tidqn.files import archive

_HDF5_SIGNATURE = b"\x89HDF"


def save(models: Sequence[Any], path: Path) -> None:
    if path.name.endswith(".weights.h5") and len(models) == 1:
        models[0].save_weights(path)
    else:
        archive.save(path, {"models": [model.get_weights() for model in models]})


def load(models: Sequence[Any], path: Path) -> None:
    if not path.exists() and Path(f"{path}.index").exists():
        stored = [_from_checkpoint(models[0], path)]
    elif path.is_file() and not zipfile.is_zipfile(path) and _is_hdf5(path):
        return _load_hdf5(models[0], path)
    else:
        stored = archive.load(path, ["models"])["models"]
    if [[np.shape(w) for w in one] for one in stored] != [
        [tuple(w.shape) for w in m.weights] for m in models
    ]:
        raise UserError(f"The weights in {path} do not fit this agent's model.")
    for model, weights in zip(models, stored, strict=True):
        model.set_weights([np.asarray(weight) for weight in weights])


def _is_hdf5(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_HDF5_SIGNATURE)) == _HDF5_SIGNATURE


def _load_hdf5(model: Any, path: Path) -> None:
    # Keras goes by the name, and keras-rl's examples call such a file `.h5f`.
    name = path.name if path.suffix in (".h5", ".hdf5") else "legacy.h5"
    with tempfile.TemporaryDirectory() as folder:
        try:
            model.load_weights(shutil.copy(path, Path(folder, name)))
        except ValueError as error:
            raise UserError(f"The weights in {path} do not fit this agent's model. {error}") from None


def _from_checkpoint(model: Any, path: Path) -> list[Any]:
    """keras-rl2 wrote TensorFlow's format, unless the name ended in `.h5`."""
    stored = {name: v for name, v in read_checkpoint(path).items() if name.startswith("layer_with_weights")}
    names = dict(_checkpoint_names(model, ""))
    if set(names.values()) != stored.keys():
        raise UserError(f"The weights in {path} do not fit this agent's model.")
    return [stored[names[id(weight)]] for weight in model.weights]


def _checkpoint_names(model: Any, prefix: str) -> Iterator[tuple[int, str]]:
    for number, layer in enumerate(layer for layer in model.layers if layer.weights):
        own = f"{prefix}layer_with_weights-{number}/"
        if isinstance(layer, keras.Model):
            yield from _checkpoint_names(layer, own)
        else:
            cell = "cell/" if isinstance(layer, keras.layers.RNN) else ""
            yield from ((id(weight), own + cell + weight.name) for weight in layer.weights)

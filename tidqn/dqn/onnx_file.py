"""A Keras model as ONNX. It needs the extra `onnx`."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidGraph

from tidqn.backend import keras
from tidqn.errors import UserError

OPSET = 17


def write_onnx(model: Any, path: Path) -> None:
    """The converter rewrites the graph, so its result is tried on random inputs."""
    specs = keras.tree.map_structure(
        lambda one: keras.InputSpec(one.dtype, one.shape, name=one.name), model.input
    )
    model.export(path, format="onnx", verbose=False, input_signature=[specs], opset_version=OPSET)
    random = np.random.default_rng(0)
    inputs = {
        one.name: random.uniform(0, 256 if one.dtype == "uint8" else 2, (8, *one.shape[1:])).astype(one.dtype)
        for one in model.inputs
    }
    right = model(keras.tree.map_structure(lambda spec: inputs[spec.name], specs)).numpy()
    try:
        [found] = onnxruntime.InferenceSession(path).run(None, inputs)
    except InvalidGraph as error:
        raise UserError(f"ONNX cannot hold this network. Export it as .keras instead. {error}") from error
    if not np.allclose(found, right, atol=1e-3 * np.abs(right).max()):
        raise UserError(
            "As ONNX, this network gives other values than in Keras. Export it as .keras instead."
        )

"""The one module that calls TensorFlow directly. Import Keras from here, so that it starts quietly."""

import contextlib
import os
from collections.abc import Callable, Sequence
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import numpy as np
import tensorflow as tf

__all__ = ["compile_function", "keras", "limit_threads", "to_numpy", "value_and_gradients"]


def limit_threads(threads: int) -> None:
    """Cap the threads of one operation. TensorFlow fixes them at its first operation, for good."""
    with contextlib.suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(threads)


def compile_function(function: Callable[..., Any], *, jit: bool = True) -> Callable[..., Any]:
    """Compile a function of (nested) arrays written in `keras.ops`, once for each set of shapes.
    Its arguments must be nested in the same way on every call.

    With `jit`, XLA fuses it. Python control flow runs only while it is traced.
    """
    general = tf.function(function, jit_compile=jit, autograph=False)
    traced: dict[Any, Any] = {}

    def call(*arguments: Any) -> Any:
        arrays = tf.nest.flatten(arguments)
        if not all(isinstance(array, np.ndarray) for array in arrays):
            return general(*arguments)
        # TensorFlow's own dispatch takes longer than a small network's whole update, so it runs only once.
        key = tuple((array.shape, array.dtype) for array in arrays)
        if key not in traced:
            traced[key] = general.get_concrete_function(*arguments)
        concrete = traced[key]
        return concrete._call_flat([tf.constant(array) for array in arrays], concrete.captured_inputs)

    return call


def value_and_gradients(
    loss: Callable[[], tuple[Any, Any]], variables: Sequence[Any]
) -> tuple[Any, Any, list[Any]]:
    """Call `loss() -> (scalar, extra)`; return both, and the scalar's gradient for each Keras variable."""
    with tf.GradientTape() as tape:
        value, extra = loss()
    sources = [variable.value for variable in variables]
    return value, extra, tape.gradient(value, sources, unconnected_gradients="zero")


def to_numpy(tensor: Any) -> Any:
    """A compiled function's result, as an array."""
    return tensor.numpy()

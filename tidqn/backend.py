"""The one module that calls TensorFlow directly, or uses a private name of TensorFlow or Keras.

Import Keras from here, so that it starts quietly and on TensorFlow.
"""

import contextlib
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import llvmlite.binding
import numpy as np

from tidqn.errors import UserError

if "keras" not in sys.modules:
    if (_asked := os.environ.get("KERAS_BACKEND") or "tensorflow") != "tensorflow":
        warnings.warn(f"tidqn runs Keras on TensorFlow, in place of KERAS_BACKEND={_asked}.", stacklevel=1)
    os.environ["KERAS_BACKEND"] = "tensorflow"
elif (_asked := sys.modules["keras"].backend.backend()) != "tensorflow":
    raise UserError(
        f"Keras is running on {_asked}, and tidqn needs TensorFlow. Set KERAS_BACKEND=tensorflow."
    )
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if llvmlite.binding.get_host_cpu_features().get("avx2"):
    # TensorFlow itself turns oneDNN on only for newer processors, but older ones gain from it too.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@contextlib.contextmanager
def _native_stderr_hidden() -> Iterator[None]:
    """TensorFlow's libraries announce themselves as they load, before they read their log level."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as sink:
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


with _native_stderr_hidden():
    import keras
    import tensorflow as tf
    from tensorflow.python.eager import context as eager_context, record as eager_record

__all__ = [
    "compile_function",
    "default_keras_settings",
    "keras",
    "limit_threads",
    "to_numpy",
    "value_and_gradients",
]

_SMALLEST_TO_HALVE = 8


def limit_threads(threads: int) -> None:
    """Cap TensorFlow's threads. It fixes them at its first operation, for good.

    Two operations side by side use cores better than one operation spread over them all.
    """
    with contextlib.suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(max(1, threads // 2))
        tf.config.threading.set_inter_op_parallelism_threads(min(2, threads))


@contextlib.contextmanager
def default_keras_settings() -> Iterator[None]:
    """Build in float32 with channels last, whatever the user's Keras settings, so that a run is the same
    everywhere. Layers and optimizers keep what they were built with. It also serves as a decorator."""
    config = keras.config

    def put(floatx: str, data_format: str, policy: Any) -> None:
        config.set_floatx(floatx)
        config.set_image_data_format(data_format)
        config.set_dtype_policy(policy)

    before = config.floatx(), config.image_data_format(), config.dtype_policy()
    put("float32", "channels_last", "float32")
    try:
        yield
    finally:
        put(*before)


def compile_function(function: Callable[..., Any], *, jit: bool = True) -> Callable[..., Any]:
    """Compile a function of (nested) arrays written in `keras.ops`, once for each set of shapes.
    Its arguments must be nested in the same way on every call.

    With `jit`, XLA fuses it. Python control flow runs only while it is traced.
    """
    general = tf.function(function, jit_compile=jit, autograph=False)
    traced: dict[Any, Any] = {}
    single: set[Any] = set()
    tensor = tf.__internal__.EagerTensor

    def call(*arguments: Any) -> Any:
        arrays = tf.nest.flatten(arguments)
        if not all(isinstance(array, np.ndarray) for array in arrays):
            return general(*arguments)
        # TensorFlow's own dispatch takes longer than a small network's whole update, so it runs only once.
        key = tuple((array.shape, array.dtype) for array in arrays)
        if key not in traced:
            traced[key] = general.get_concrete_function(*arguments)
            if isinstance(traced[key].structured_outputs, tf.Tensor):
                single.add(key)
        concrete = traced[key]
        tensors = [tensor(array, "") for array in arrays]
        if eager_record.could_possibly_record() or not (tf.executing_eagerly() and key in single):
            return concrete._call_flat(tensors, concrete.captured_inputs)
        # One tensor, and no gradient to be taken of it: nothing needs packing or recording.
        return eager_context.context().call_function(concrete.name, tensors + concrete.captured_inputs, 1)[0]

    return call


def in_halves(function: Callable[[Any], Any], batch: Any, *, when: bool = True) -> Any:
    """`function(batch)`, as two chains of operations that can run side by side."""
    size = tf.nest.flatten(batch)[0].shape[0]
    if not when or size is None or size < _SMALLEST_TO_HALVE:
        return function(batch)
    halves = [tf.split(part, [size // 2, size - size // 2]) for part in tf.nest.flatten(batch)]
    results = [function(tf.nest.pack_sequence_as(batch, half)) for half in zip(*halves, strict=True)]
    return tf.concat(results, axis=0)


def value_and_gradients(
    loss: Callable[[], tuple[Any, Any]], variables: Sequence[Any]
) -> tuple[Any, Any, list[Any]]:
    """Call `loss() -> (scalar, extra)`; return both, and its gradient for each Keras variable or tensor."""
    sources = [variable.value if isinstance(variable, keras.Variable) else variable for variable in variables]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        value, extra = loss()
    return value, extra, tape.gradient(value, sources, unconnected_gradients="zero")


def on_cpu(variable: Any) -> bool:
    return tf.DeviceSpec.from_string(variable.value.device).device_type == "CPU"


def memory_of(variable: Any) -> np.ndarray:
    """The memory of a Keras variable on the CPU, to read and write until TensorFlow next changes it."""
    # An assignment may share its source's memory. Arithmetic in place gives the variable its own.
    variable.value.assign_add(tf.zeros(variable.shape, variable.dtype), read_value=False)
    view = np.asarray(memoryview(variable.value.read_value()))
    interface = view.__array_interface__ | {"data": (view.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=view))


def all_layers(model: Any) -> list[Any]:
    """Also those inside other layers."""
    return model._flatten_layers()


def adam_moments(optimizer: Any, variable: Any) -> tuple[Any, Any]:
    """The variables that hold the running mean and mean square of a weight's gradient."""
    index = optimizer._get_variable_index(variable)
    return optimizer._momentums[index], optimizer._velocities[index]


def count_update(optimizer: Any) -> None:
    """Advance an optimizer's count, and so its schedule, as an update does."""
    optimizer._iterations.assign_add(1)


def read_checkpoint(prefix: Path) -> dict[str, np.ndarray]:
    """The variables of a checkpoint in TensorFlow's format, by their paths in the model that was saved."""
    suffix = "/.ATTRIBUTES/VARIABLE_VALUE"
    try:
        reader = tf.train.load_checkpoint(str(prefix))
        names = [name for name in reader.get_variable_to_shape_map() if name.endswith(suffix)]
        return {name.removesuffix(suffix): reader.get_tensor(name) for name in names}
    except (tf.errors.OpError, IndexError, RuntimeError, ValueError):
        raise UserError(f"The checkpoint {prefix} is damaged, or lacks its .data file.") from None


class TensorBoardLog:
    """Writes in the caller's thread, so that a full disk is an OSError there and not a stuck queue."""

    def __init__(self, folder: Path, start: int) -> None:
        folder.mkdir(exist_ok=True)
        path = folder.absolute() / f"events.out.tfevents.{time.time():.0f}.{os.getpid()}"
        with _as_os_error():
            self._writer = tf.io.TFRecordWriter(os.fsencode(path))
        self._write(file_version="brain.Event:2")
        # TensorBoard forgets the points past this step, which a crash left without a checkpoint.
        self._write(step=start + 1, session_log={"status": "START"})

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        self._write(step=step, summary={"value": [{"tag": k, "simple_value": v} for k, v in scalars.items()]})

    def _write(self, **fields: object) -> None:
        with _as_os_error():
            self._writer.write(tf.compat.v1.Event(wall_time=time.time(), **fields).SerializeToString())
            self._writer.flush()

    def close(self) -> None:
        with _as_os_error():
            self._writer.close()


@contextlib.contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        raise OSError(error.message) from None


class FusedAdam(keras.optimizers.Adam):
    """Keras's Adam in one pass over each weight, for updates that XLA does not compile."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        (mean, square), step = adam_moments(self, variable), tf.cast(self.iterations + 1, "float32")
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=mean.handle,
            v=square.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


@keras.saving.register_keras_serializable("tidqn")
class UnfusedDense(keras.layers.Dense):
    """A linear layer for updates that XLA does not compile. TensorFlow would fuse its product and its bias
    into a kernel that takes twice as long on a small batch."""

    def call(self, inputs: Any) -> Any:
        return tf.ensure_shape(tf.matmul(inputs, self.kernel), (None, self.units)) + self.bias

    def portable(self, inputs: Any) -> Any:
        plain = keras.layers.Dense(self.units, name=self.name)
        outputs = plain(inputs)
        plain.set_weights(self.get_weights())
        return outputs


convolution_dtype = ContextVar("convolution_dtype", default="float32")
"""The type in which the convolutions that are being traced compute."""


def has_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 itself. Emulating it is slower than float32."""
    return bool(llvmlite.binding.get_host_cpu_features().get("avx512bf16"))


def convolve(images: Any, kernel: Any, bias: Any) -> Any:
    """A convolution of stride 1, its bias and a ReLU, in the form that TensorFlow fuses into one pass."""
    images, kernel, bias = (tf.cast(value, convolution_dtype.get()) for value in (images, kernel, bias))
    return tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(images, kernel, 1, "VALID"), bias))


def transpose_bytes(values: Any, order: Sequence[int]) -> Any:
    """A transposition that leaves the last axis, of 4 bytes, in place. Moving words is many times faster."""
    return tf.bitcast(tf.transpose(tf.bitcast(values, tf.int32), order), tf.uint8)


def space_to_depth(images: Any, block: int) -> Any:
    """[B, H, W, C] to [B, H / block, W / block, block * block * C]."""
    return tf.nn.space_to_depth(images, block)


def to_numpy(tensor: Any) -> Any:
    """A compiled function's result, as an array."""
    return tensor.numpy()

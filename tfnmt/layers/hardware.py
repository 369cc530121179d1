"""Which device a layer runs on, and in what precision it multiplies.

Only training sets these. Everywhere else there is one device and float32, so exports are alike
however their run was trained.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import tensorflow as tf

_Layer = TypeVar("_Layer")


class Hardware(NamedTuple):
    devices: tuple[str, ...] = ()  # Layers take them in turn, and share out the vocabulary.
    product_type: str = "float32"  # Weights, norms, softmaxes and residual sums stay float32.


_ONE_DEVICE = Hardware()
_current = contextvars.ContextVar("hardware", default=_ONE_DEVICE)


@contextlib.contextmanager
def using(hardware: Hardware) -> Iterator[None]:
    token = _current.set(hardware)
    try:
        yield
    finally:
        _current.reset(token)


def device_count() -> int:
    return len(_current.get().devices) or 1


def on_device(layer: int) -> contextlib.AbstractContextManager:
    devices = _current.get().devices
    return tf.device(devices[layer % len(devices)]) if devices else contextlib.nullcontext()


def built_across_devices(count: int, build: Callable[[int], _Layer]) -> list[_Layer]:
    """A stack whose weights are where its layers will run."""
    layers = []
    for index in range(count):
        with on_device(index):
            layers.append(build(index))
    return layers


def narrow(tensor: tf.Tensor) -> tf.Tensor:
    """In the hardware's precision, which products and `Linear` then keep, until `widen`."""
    return tf.cast(tf.convert_to_tensor(tensor), _current.get().product_type)


def widen(tensor: tf.Tensor) -> tf.Tensor:
    return tf.cast(tensor, tf.float32)


def product(left: tf.Tensor, right: tf.Tensor, transpose_b: bool = False) -> tf.Tensor:
    """`tf.matmul`, in the hardware's precision. The result has the type of `left`."""
    return tf.cast(tf.matmul(narrow(left), narrow(right), transpose_b=transpose_b), left.dtype)


def affine(rows: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor | None) -> tf.Tensor:
    result = product(rows, kernel)
    return result if bias is None else result + tf.cast(tf.convert_to_tensor(bias), result.dtype)

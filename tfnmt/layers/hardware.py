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
    product_type: str = "float32"  # of the large products; weights and sums stay float32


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


def product(left: tf.Tensor, right: tf.Tensor, transpose_b: bool = False) -> tf.Tensor:
    """`tf.matmul`, in the hardware's precision."""
    kind = _current.get().product_type
    if kind == "float32":
        return tf.matmul(left, right, transpose_b=transpose_b)
    left, right = (tf.cast(tf.convert_to_tensor(factor), kind) for factor in (left, right))
    return tf.cast(tf.matmul(left, right, transpose_b=transpose_b), tf.float32)

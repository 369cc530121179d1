"""How much memory a device has, and what to say when that is too little."""

import contextlib
import math
import resource
import sys
from collections.abc import Iterator

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.models.base import Model

# The weights, two slots, their average, and the gradients as they are computed, packed and summed.
_BYTES_A_WEIGHT = 7 * 4
# For each number that enters or leaves a matrix: the activation and its gradient, in float32.
_BYTES_AN_ACTIVATION = 2 * 4
_FEWEST_TOKENS = 512


def grow_memory_as_needed() -> None:
    """By default TensorFlow takes all of each GPU's memory at its first op."""
    for gpu in tf.config.list_physical_devices("GPU"):
        # It has started already, or the user has set a limit.
        with contextlib.suppress(RuntimeError, ValueError):
            tf.config.experimental.set_memory_growth(gpu, True)


def least_memory(device_type: str) -> int:
    """The bytes that TensorFlow may take on the smallest such device."""
    with tf.compat.v1.Session(graph=tf.Graph()) as session:  # Nothing newer tells.
        devices = session.list_devices()
    return min(device.memory_limit_bytes for device in devices if device.device_type == device_type)


def peak_host_memory() -> int:
    """Of this process, in bytes."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def tokens_that_fit(model: Model, memory: float) -> int:
    """A cautious estimate. As a power of two, it seldom moves with what other programs hold."""
    shapes = [weight.shape for weight in model.weights]
    room = memory - _BYTES_A_WEIGHT * sum(map(math.prod, shapes))
    token = _BYTES_AN_ACTIVATION * sum(sum(shape) for shape in shapes if len(shape) > 1)
    return 2 ** int(math.log2(max(room / token, _FEWEST_TOKENS)))


@contextlib.contextmanager
def out_of_memory_reported(advice: str) -> Iterator[None]:
    try:
        yield
    except tf.errors.ResourceExhaustedError:
        raise UserError(f"the device ran out of memory; {advice}") from None

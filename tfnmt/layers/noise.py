"""Dropout whose masks follow from the run's seed and the step alone."""

import tensorflow as tf

_GOLDEN_RATIO = 0x9E3779B9


class Noise:
    """What sets one training pass apart from inference. Make a new one for each pass.

    Masks come from an integer hash that XLA fuses into its neighbours. TensorFlow's counter-based
    generators cost several times more on a CPU.
    """

    def __init__(
        self, seed: tf.Tensor, progress: tf.Tensor | float = 1.0, *, drops: bool = True
    ) -> None:
        """`seed` is an integer scalar, new at each step; `progress` runs from 0 to 1 in a run.

        Without `drops`, the pass computes what inference does, in the form that has gradients.
        """
        self.drops = drops
        self.progress = progress
        self._key = _mix(tf.cast(seed, tf.uint32))
        self._draws = 0

    def keep_mask(self, shape: tf.Tensor, rate: float) -> tf.Tensor:
        """A fresh boolean tensor that is False with probability `rate`."""
        return self._bits(shape) >= _uint32(int(rate * 2**32))

    def uniform(self, shape: tf.Tensor) -> tf.Tensor:
        """Fresh floats above 0 and at most 1."""
        high_bits = tf.bitwise.right_shift(self._bits(shape), _uint32(8))  # float32 holds 24
        return (tf.cast(high_bits, tf.float32) + 1) / 2**24

    def _bits(self, shape: tf.Tensor) -> tf.Tensor:
        self._draws += 1
        shape = tf.convert_to_tensor(shape)
        bits = _mix(self._key + _uint32(self._draws * _GOLDEN_RATIO))
        # key + index * ratio, an axis at a time. With the key added last, XLA would store the
        # indices of every mask in the program, as constants of its full size.
        for axis in range(shape.shape[0]):
            stride = tf.cast(tf.reduce_prod(shape[axis + 1 :]), tf.uint32) * _uint32(_GOLDEN_RATIO)
            bits = tf.expand_dims(bits, -1) + tf.cast(tf.range(shape[axis]), tf.uint32) * stride
        return _mix(bits)


def dropout(inputs: tf.Tensor, rate: float, noise: Noise | None) -> tf.Tensor:
    """Zeroes a share `rate` of `inputs` in training, and keeps their expected value."""
    if noise is None or not noise.drops or rate == 0:
        return inputs
    factors = tf.where(noise.keep_mask(tf.shape(inputs), rate), 1 / (1 - rate), 0.0)
    return tf.cast(tf.cast(inputs, tf.float32) * factors, inputs.dtype)


def _mix(bits: tf.Tensor) -> tf.Tensor:
    # The shifts and multipliers of MurmurHash3's finaliser.
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, _uint32(shift)))
        bits *= _uint32(multiplier)
    return bits


def _uint32(value: int) -> tf.Tensor:
    return tf.constant(value % 2**32, tf.uint32)

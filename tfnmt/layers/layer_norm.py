"""Layer normalisation over rows."""

import tensorflow as tf

from tfnmt.layers.base import Layer

EPSILON = 1e-5


class LayerNorm(Layer):
    """Gives each row of [N, D] mean 0 and variance 1, then a learnt gain and bias.

    Args:
        width: D.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = self.add_weight((width,), "ones", name="gain")
        self.bias = self.add_weight((width,), "zeros", name="bias")

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        centred = rows - tf.reduce_mean(rows, -1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
        return centred * tf.math.rsqrt(variance + EPSILON) * self.gain + self.bias

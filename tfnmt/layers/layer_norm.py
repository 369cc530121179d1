"""Layer normalisation over rows."""

import tensorflow as tf

from tfnmt.layers.base import Layer

EPSILON = 1e-5


class LayerNorm(Layer):
    """Gives each row of [N, D] mean 0 and variance 1, then a learnt gain and bias.

    Args:
        width: D.
        epsilon: added to the variance.
        rms: only divides by the root mean square, and has no bias (Zhang and Sennrich 2019).
    """

    def __init__(self, width: int, epsilon: float = EPSILON, rms: bool = False) -> None:
        super().__init__()
        self.epsilon = epsilon
        self.gain = self.add_weight((width,), "ones", name="gain")
        self.bias = None if rms else self.add_weight((width,), "zeros", name="bias")

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        if self.bias is not None:
            rows -= tf.reduce_mean(rows, -1, keepdims=True)
        variance = tf.reduce_mean(tf.square(rows), -1, keepdims=True)
        scaled = rows * tf.math.rsqrt(variance + self.epsilon) * self.gain
        return scaled if self.bias is None else scaled + self.bias

"""A GRU layer, with the methods of `Lstm`."""

import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.linear import Linear
from tfnmt.layers.recurrent.over_time import run_over_time
from tfnmt.layers.shapes import sizes_of


class Gru(Layer):
    """Gates are in Keras's order: update, reset, candidate. The reset follows the product."""

    gates = 3

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.from_inputs = Linear(inputs, 3 * width)
        self.from_output = Linear(width, 3 * width, bias=False)

    def call(
        self, inputs: tf.Tensor, reset_mask: tf.Tensor, *, training: bool = False
    ) -> tf.Tensor:
        """[T, B, inputs] to [T, B, width]. `reset_mask` [T, B, 1] is 0 where a sentence starts."""

        def step(now: list[tf.Tensor], output: tf.Tensor) -> tuple[list[tf.Tensor], tf.Tensor]:
            projected, mask = now
            output, _ = self.update(projected, self.recur(output * mask), output * mask)
            return [output], output

        zeros = tf.zeros([sizes_of(inputs)[1], self.width])
        steps = [self.from_inputs.over(inputs), reset_mask]
        return run_over_time(step, steps, zeros, [zeros], training)[0]

    def project(self, rows: tf.Tensor) -> tf.Tensor:
        """The inputs' share of the gates."""
        return self.from_inputs(rows)

    def recur(self, output: tf.Tensor) -> tf.Tensor:
        """The last output's share of the gates."""
        return self.from_output(output)

    def update(
        self, projected: tf.Tensor, recurred: tf.Tensor, cell: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The next output and cell, which in a GRU are the same."""
        (keep, reset, new), (old_keep, old_reset, old) = (
            tf.split(share, 3, -1) for share in (projected, recurred)
        )
        candidate = tf.tanh(new + tf.sigmoid(reset + old_reset) * old)
        output = candidate + tf.sigmoid(keep + old_keep) * (cell - candidate)
        return output, output

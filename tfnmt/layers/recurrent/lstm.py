"""An LSTM layer over packed rows, in ops that TFLite has built in."""

import numpy as np
import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.hardware import affine, narrow, product
from tfnmt.layers.initializers import Initializer
from tfnmt.layers.recurrent.lstm_recurrence import (
    CellLimit,
    lstm_cell,
    run_for_training,
    run_without_arrays,
)
from tfnmt.layers.shapes import as_rows, reshape, sizes_of


class Lstm(Layer):
    """Gates are in Keras's order: input, forget, candidate, output."""

    gates = 4

    def __init__(
        self, inputs: int, width: int, initializer: Initializer = "glorot_uniform"
    ) -> None:
        super().__init__()
        self.width = width
        self.kernel = self.add_weight((inputs, 4 * width), initializer, name="kernel")
        self.recurrent_kernel = self.add_weight(
            (width, 4 * width), initializer, name="recurrent_kernel"
        )
        # The forget gate starts open, so that gradients reach early steps.
        self.bias = self.add_weight((4 * width,), "zeros", name="bias")
        self.bias.assign(np.repeat([0.0, 1.0, 0.0, 0.0], width))

    def call(
        self,
        inputs: tf.Tensor,
        reset_mask: tf.Tensor,
        limit: CellLimit = None,
        *,
        training: bool = False,
    ) -> tf.Tensor:
        """[T, B, inputs] to [T, B, width]. `reset_mask` [T, B, 1] is 0 where a sentence starts."""
        length, batch, _ = sizes_of(inputs)
        # The inputs' share of the gates needs no loop: one large product covers every step.
        projected = reshape(self.project(narrow(as_rows(inputs))), [length, batch, 4 * self.width])
        run = run_for_training if training else run_without_arrays
        return run(projected, narrow(self.recurrent_kernel), reset_mask, limit)

    def step(
        self, inputs: tf.Tensor, output: tf.Tensor, cell: tf.Tensor, limit: CellLimit
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """From [N, inputs] and the last output and cell, [N, width] each, to the next two."""
        return lstm_cell(self.project(inputs) + self.recur(output), cell, limit)

    def recur(self, output: tf.Tensor) -> tf.Tensor:
        """The last output's share of the gates."""
        return product(output, self.recurrent_kernel)

    def update(
        self, projected: tf.Tensor, recurred: tf.Tensor, cell: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """From the two shares of the gates, to the next output and cell."""
        return lstm_cell(projected + recurred, cell, None)

    def project(self, rows: tf.Tensor) -> tf.Tensor:
        """The inputs' share of the gates."""
        return affine(rows, self.kernel, self.bias)


def reset_mask_of(segments: tf.Tensor) -> tf.Tensor:
    """[T, B] to [T, B, 1]: 0 where a sentence starts and the state is reset, else 1."""
    before = tf.pad(segments + 1, [[1, 0], [0, 0]])[:-1]
    return tf.expand_dims(tf.cast(tf.equal(segments + 1, before), tf.float32), 2)

"""Cells that a recurrent decoder reads and writes at each step (Wang et al. 2016)."""

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.base import Layer
from tfnmt.layers.initializers import normal_with
from tfnmt.layers.linear import Linear

Tensors = dict[str, tf.Tensor]


class ExternalMemory(Layer):
    """Its state is `cells` [B, K, n, m], and the `addresses` [B, K, n] that were last read.

    Args:
        width: of the decoder.
        cells: n.
        cell_width: m.
    """

    def __init__(self, width: int, cells: int = 8, cell_width: int = 64) -> None:
        super().__init__()
        if min(cells, cell_width) < 1:
            raise UserError("ExternalMemory.cells and cell_width must be at least 1")
        self.cells, self.cell_width = cells, cell_width
        self.opening = Linear(width, cell_width)
        # Cells that started alike would be read and written alike for ever.
        self.differences = self.add_weight(
            (cells, cell_width), normal_with(0.3), name="differences"
        )
        self.key = Linear(cell_width, cell_width)
        self.query = Linear(width, cell_width, bias=False)
        self.scorer = self.add_weight((cell_width, 1), "glorot_uniform", name="scorer")
        self.keep_gate = Linear(width, 1)
        self.erase = Linear(width, cell_width)
        self.add = Linear(width, cell_width)

    def initial_state(self, summary: tf.Tensor) -> Tensors:
        """From the source's summary [B, K, D]."""
        cells = tf.expand_dims(tf.tanh(self.opening.over(summary)), 2) + self.differences
        return {"cells": cells, "addresses": tf.ones_like(cells[..., 0]) / self.cells}

    def call(self, query: tf.Tensor, state: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        """From [B, K, D] to what it reads [B, K, m], and the new addresses."""
        hidden = self.key.over(state["cells"]) + tf.expand_dims(self.query.over(query), 2)
        by_content = tf.nn.softmax(
            tf.reduce_sum(tf.tanh(hidden) * tf.reshape(self.scorer, [-1]), -1)
        )
        keep = tf.sigmoid(self.keep_gate.over(query))
        addresses = by_content + keep * (state["addresses"] - by_content)
        return tf.reduce_sum(tf.expand_dims(addresses, 3) * state["cells"], 2), addresses

    def write(self, output: tf.Tensor, addresses: tf.Tensor, state: Tensors) -> Tensors:
        """Erases from and adds to the cells that were read, from the decoder's new output."""
        erase = tf.expand_dims(tf.sigmoid(self.erase.over(output)), 2)
        add = tf.expand_dims(tf.tanh(self.add.over(output)), 2)
        shares = tf.expand_dims(addresses, 3)
        cells = state["cells"] * (1 - shares * erase) + shares * add
        return {"cells": cells, "addresses": addresses}

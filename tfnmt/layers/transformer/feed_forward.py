"""The Transformer's position-wise network."""

import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.linear import Linear
from tfnmt.layers.noise import Noise, dropout


class FeedForward(Layer):
    """Two affine maps with a ReLU between them, over [N, width]."""

    def __init__(self, width: int, inner_width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.expand = Linear(width, inner_width)
        self.contract = Linear(inner_width, width)

    def call(self, rows: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return self.contract(dropout(tf.nn.relu(self.expand(rows)), self.dropout, noise))

"""Attention scored by a network with one hidden layer (Bahdanau et al. 2015)."""

import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.hardware import narrow, product, widen
from tfnmt.layers.initializers import Initializer
from tfnmt.layers.linear import Linear
from tfnmt.layers.shapes import as_rows, reshape, sizes_of


class AdditiveAttention(Layer):
    """score = v . tanh(W query + U value + b)."""

    def __init__(self, width: int, hidden_width: int, initializer: Initializer) -> None:
        super().__init__()
        self.query = Linear(width, hidden_width, False, initializer)
        self.key = Linear(width, hidden_width, True, initializer)
        self.scorer = self.add_weight((hidden_width, 1), initializer, name="scorer")

    def keys(self, values: tf.Tensor) -> tf.Tensor:
        """[B, S, D] to [B, 1, S, hidden], computed once for a sentence."""
        batch, length, _ = sizes_of(values)
        return reshape(self.key(as_rows(values)), [batch, 1, length, self.scorer.shape[0]])

    def call(
        self, queries: tf.Tensor, keys: tf.Tensor, values: tf.Tensor, bias: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """From queries [B, Q, D] to the contexts [B, Q, D] and the weights [B, Q, S]."""
        batch, count, _ = sizes_of(queries)
        projected = reshape(self.query(as_rows(queries)), [batch, count, 1, self.scorer.shape[0]])
        hidden = widen(tf.tanh(narrow(projected) + narrow(keys)))  # [B, Q, S, hidden]
        weights = tf.nn.softmax(tf.reduce_sum(hidden * tf.reshape(self.scorer, [-1]), -1) + bias)
        return product(weights, values), weights

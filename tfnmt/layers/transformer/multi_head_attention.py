"""Scaled dot-product attention with several heads."""

from typing import NamedTuple

import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.hardware import narrow, product, widen
from tfnmt.layers.linear import Linear
from tfnmt.layers.noise import Noise, dropout
from tfnmt.layers.shapes import Size, reshape


class Layout:
    """The axes that rows [N, D] were flattened from: any leading ones, then the length.

    Not a tuple, since Keras refuses an argument that mixes tensors and numbers.
    """

    def __init__(self, *sizes: Size) -> None:
        *self.leading, self.length = sizes


class Attended(NamedTuple):
    """What attention looks at."""

    keys: tf.Tensor  # [..., H, S, E]
    values: tf.Tensor  # [..., H, S, E]
    bias: tf.Tensor  # broadcasts to [..., H, queries, S]


class MultiHeadAttention(Layer):
    """Projecting keys and attending are separate, so that a search projects each key once.

    H is the heads, and E is `head_width`, by default D / H.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        dropout: float,
        head_width: int | None = None,
        biases: bool = True,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.head_width = head_width or width // heads
        self.dropout = dropout
        inner_width = heads * self.head_width
        self.query = Linear(width, inner_width, biases)
        self.key = Linear(width, inner_width, bias=False)  # the softmax would cancel a bias
        self.value = Linear(width, inner_width, biases)
        self.merge = Linear(inner_width, width, biases)

    def keys_and_values(self, rows: tf.Tensor, layout: Layout) -> tuple[tf.Tensor, tf.Tensor]:
        """Two tensors of [..., H, length, E]."""
        rows = narrow(rows)
        keys = self._split_heads(self.key(rows), layout)
        return keys, self._split_heads(self.value(rows), layout)

    def call(
        self, rows: tf.Tensor, layout: Layout, attended: Attended, noise: Noise | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the result [N, D] and the weights [..., H, length, S]."""
        keys, values, bias = attended
        queries = self._split_heads(self.query(narrow(rows)) * self.head_width**-0.5, layout)
        weights = tf.nn.softmax(widen(product(queries, keys, transpose_b=True)) + bias)
        mixed = product(narrow(dropout(weights, self.dropout, noise)), values)  # like the queries
        if not _is_one(layout.length):
            mixed = _swap_heads_and_length(mixed)
        return widen(self.merge(tf.reshape(mixed, [-1, self.heads * self.head_width]))), weights

    def _split_heads(self, rows: tf.Tensor, layout: Layout) -> tf.Tensor:
        leading, heads, head_width = layout.leading, self.heads, self.head_width
        if _is_one(layout.length):
            return reshape(rows, [*leading, heads, 1, head_width])
        return _swap_heads_and_length(reshape(rows, [*leading, layout.length, heads, head_width]))


def _swap_heads_and_length(tensor: tf.Tensor) -> tf.Tensor:
    *leading, first, second, last = range(tensor.shape.rank)
    return tf.transpose(tensor, [*leading, second, first, last])


def _is_one(length: Size) -> bool:
    return isinstance(length, int) and length == 1

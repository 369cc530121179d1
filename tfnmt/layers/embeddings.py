"""The tables between piece ids and vectors."""

import keras
import tensorflow as tf

from tfnmt.layers.initializers import Initializer, normal_with
from tfnmt.layers.shapes import as_rows


class Embeddings(keras.Layer):
    """Source, target and output tables of [pieces, width], of which any may be one table."""

    def __init__(
        self,
        source_size: int,
        target_size: int,
        width: int,
        tie_source: bool,
        tie_output: bool,
        initializer: Initializer | None = None,
    ) -> None:
        """By default rows are drawn with deviation width^-0.5, and look-ups scaled back to 1."""
        super().__init__()
        self.scale = width**0.5 if initializer is None else 1.0
        draw = initializer or normal_with(width**-0.5)

        def table(name: str, size: int) -> keras.Variable:
            return self.add_weight((size, width), draw, name=name)

        self.target = table("target", target_size)
        self.own_source = None if tie_source else table("source", source_size)
        self.own_output = None if tie_output else table("output", target_size)

    @property
    def source_table(self) -> keras.Variable:
        return self.target if self.own_source is None else self.own_source

    @property
    def output_table(self) -> keras.Variable:
        return self.target if self.own_output is None else self.own_output

    def embed_source(self, ids: tf.Tensor) -> tf.Tensor:
        """Ids of any shape to [N, width]."""
        return _rows_of(self.source_table, ids) * self.scale

    def embed_target(self, ids: tf.Tensor) -> tf.Tensor:
        """Ids of any shape to [N, width]."""
        return _rows_of(self.target, ids) * self.scale

    def output_rows(self, pieces: tf.Tensor) -> tf.Tensor:
        """[N] to [1, N, width]."""
        return tf.expand_dims(_rows_of(self.output_table, pieces), 0)

    def logits(self, outputs: tf.Tensor, output_rows: tf.Tensor | None = None) -> tf.Tensor:
        """[..., width] to [rows, V], or to [rows, N] given `output_rows`."""
        if output_rows is None:
            return tf.matmul(as_rows(outputs), self.output_table, transpose_b=True)
        # As a batch of one, since LiteRT's fast plain product needs constant weights.
        product = tf.matmul(tf.expand_dims(as_rows(outputs), 0), output_rows, transpose_b=True)
        return tf.squeeze(product, 0)


def _rows_of(table: keras.Variable, ids: tf.Tensor) -> tf.Tensor:
    return tf.gather(tf.convert_to_tensor(table), tf.reshape(ids, [-1]))

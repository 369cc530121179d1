"""Recurrent layers that read a sentence in both directions."""

import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.linear import Linear
from tfnmt.layers.noise import Noise, dropout
from tfnmt.layers.recurrent.gru import Gru
from tfnmt.layers.recurrent.lstm import Lstm, reset_mask_of
from tfnmt.layers.shapes import reshape, sizes_of


class TwoWayEncoder(Layer):
    """Each layer maps its two directions' outputs back to the width. Upper layers are residual."""

    def __init__(
        self, cell: type[Lstm] | type[Gru], width: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.dropout = dropout
        self.forward = [cell(width, width) for _ in range(layers)]
        self.backward = [cell(width, width) for _ in range(layers)]
        self.merges = [Linear(2 * width, width) for _ in range(layers)]

    def call(
        self, rows: tf.Tensor, segments: tf.Tensor, noise: Noise | None = None
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """From [B * S, D] to the outputs, and the top layer's two directions, [B, S, D] each."""
        outputs = tf.transpose(reshape(rows, [*sizes_of(segments), rows.shape[-1]]), [1, 0, 2])
        segments, training = tf.transpose(segments), noise is not None
        reset_mask, backward_mask = (
            reset_mask_of(segments),
            reset_mask_of(tf.reverse(segments, [0])),
        )
        for index, merge in enumerate(self.merges):
            inputs = dropout(outputs, self.dropout, noise)
            ahead = self.forward[index](inputs, reset_mask, training=training)
            back = self.backward[index](tf.reverse(inputs, [0]), backward_mask, training=training)
            back = tf.reverse(back, [0])
            merged = merge.over(tf.concat([ahead, back], 2))
            outputs = outputs + merged if index else merged
        outputs, ahead, back = (tf.transpose(x, [1, 0, 2]) for x in (outputs, ahead, back))
        return outputs, ahead, back

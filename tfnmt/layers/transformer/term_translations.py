"""The translations of a dictionary's terms, on their way into a model and out to its logits.

A small model takes far longer to learn to copy a word through its layers than to learn where to
look. So a pointer adds the piece that it looks at straight to the output, and learns only that.
P is the pieces of a translation.
"""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.embeddings import rows_of
from tfnmt.layers.linear import Linear
from tfnmt.layers.masks import FORBIDDEN
from tfnmt.layers.noise import Noise
from tfnmt.layers.shapes import reshape, sizes_of
from tfnmt.text.special_ids import PAD
from tfnmt.text.term_flags import FIRST_ENTRY

PIECES = 6  # The decoder finishes a longer translation by itself.
# A new pointer's log-odds, against a translation's first piece: of a later piece, and what that
# gains once the piece before it has been written.
_LATER, _FOLLOWING = -3.0, 6.0
# What a new pointer adds to a logit, in nats, since the output's rows start with a norm of 1. A
# piece that training seldom showed needs about the logarithm of the vocabulary's size.
_GAIN = 8.0


class TermTranslations(Layer):
    """The table is no weight, so a run can be fine-tuned with another dictionary."""

    def __init__(self, translations: Sequence[Sequence[int]], width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self._table = np.full((FIRST_ENTRY + len(translations), PIECES), PAD, np.int32)
        for row, pieces in zip(self._table[FIRST_ENTRY:], translations, strict=True):
            row[: len(pieces)] = pieces[:PIECES]
        self.inlet = Linear(width, width, bias=False, initializer="zeros")

    def pieces_of(self, marks: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        """[B, S] to [B, S, P]. Dropping whole entries keeps the model able to do without them."""
        count = len(self._table)
        marks = tf.minimum(marks, count) % count  # An entry that it lacks has no translation.
        if noise is not None and noise.drops and self.dropout:
            marks *= tf.gather(tf.cast(noise.keep_mask([count], self.dropout), tf.int32), marks)
        return tf.gather(self._table, marks)

    def call(self, pieces: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """From `pieces` and their embeddings [B * S * P, D] to a vector for each, [B * S, D]."""
        present = tf.reshape(_present(pieces), [-1, PIECES, 1])
        shares = present * tf.math.rsqrt(tf.maximum(tf.reduce_sum(present, 1, keepdims=True), 1))
        return self.inlet(tf.reduce_sum(tf.reshape(rows, [-1, PIECES, rows.shape[1]]) * shares, 1))


class TranslationPointer(Layer):
    """Attends to a source position and a piece of its translation. Outside terms it finds zeros."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.query = Linear(width, width, initializer="zeros")
        self.key = Linear(width, width, bias=False)
        self.following = self.add_weight((width,), "zeros", name="following")
        self.gain = self.add_weight((width,), "zeros", name="gain")

    def read(
        self, source: tf.Tensor, pieces: tf.Tensor, table: keras.Variable
    ) -> dict[str, tf.Tensor]:
        """What it keeps of the encoded `source` [B * S, D]. `table` is the output layer's."""
        batch, length, _ = sizes_of(pieces)
        present = _present(pieces)
        values = rows_of(table, pieces) * tf.reshape(present, [-1, 1])
        is_later = np.minimum(np.arange(PIECES, dtype=np.float32), 1)
        before = tf.pad(pieces[:, :, :-1], [[0, 0], [0, 0], [1, 0]], constant_values=-1)
        bias = is_later * (_LATER + (1 - present) * FORBIDDEN)
        return {
            "pointer_keys": reshape(self.key(source), [batch, length, self.width]),
            "pointer_values": reshape(values, [batch, length * PIECES, self.width]),
            "pointer_before": tf.expand_dims(tf.cast(before, tf.float32), 1),  # [B, 1, S, P]
            "pointer_bias": tf.expand_dims(bias, 1),
        }

    def call(
        self, rows: tf.Tensor, last: tf.Tensor, memory: dict[str, tf.Tensor], bias: tf.Tensor
    ) -> tf.Tensor:
        """What to add to the decoder's top `rows` [B * Q, D].

        `last` [B, Q] is the piece that each has read, and `bias` [B, Q or 1, S] hides the source
        of other sentences.
        """
        batch, count = sizes_of(last)
        queries = reshape(self.query(rows) * self.width**-0.5, [batch, count, self.width])
        places = tf.matmul(queries, memory["pointer_keys"], transpose_b=True) + bias
        # In floats, since LiteRT compares slowly.
        written = reshape(tf.cast(last, tf.float32), [batch, count, 1, 1])
        follows = tf.nn.relu(1 - tf.abs(written - memory["pointer_before"]))  # [B, Q, S, P]
        bonus = reshape(_FOLLOWING + _along(rows, self.following), [batch, count, 1, 1])
        scores = tf.expand_dims(places, 3) + memory["pointer_bias"] + follows * bonus
        values = memory["pointer_values"]
        weights = tf.nn.softmax(reshape(scores, [batch, count, sizes_of(values)[1]]))
        found = tf.reshape(tf.matmul(weights, values), [-1, self.width])
        return found * 2 * _GAIN * tf.sigmoid(_along(rows, self.gain))


def _present(pieces: tf.Tensor) -> tf.Tensor:
    return tf.cast(pieces > PAD, tf.float32)


def _along(rows: tf.Tensor, direction: keras.Variable) -> tf.Tensor:
    """[N, D] to [N, 1], scaled so that one step of Adam changes it little."""
    return tf.reduce_sum(rows * direction, 1, keepdims=True) * direction.shape[0] ** -0.5

"""One direction of the bidirectional model's decoder."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.hardware import product
from tfnmt.layers.linear import Linear
from tfnmt.layers.noise import Noise, dropout
from tfnmt.layers.recurrent.additive_attention import AdditiveAttention
from tfnmt.layers.recurrent.lstm import Lstm, reset_mask_of
from tfnmt.layers.shapes import as_rows, reshape, sizes_of

STATE_NAMES = ("output_0", "cell_0", "output_1", "cell_1")


class Reading(NamedTuple):
    outputs: tf.Tensor  # [B, K * T, D]
    contexts: tf.Tensor  # [B, K * T, D]
    attention: tf.Tensor  # [B, K * T, S]
    state: dict[str, tf.Tensor]  # [B, K, D] each, after a single step


class OneWayDecoder(Layer):
    """An LSTM, attention over the source, and a second LSTM over both.

    What it reads of its partner enters only the readout, so its state is its own.
    """

    def __init__(self, width: int, rate: float, has_partner: bool) -> None:
        super().__init__()
        self.width, self.rate = width, rate
        self.lstms = [Lstm(width, width), Lstm(2 * width, width)]
        self.attention = AdditiveAttention(width, width, "glorot_uniform")
        self.readout = Linear(2 * width, width)
        if has_partner:
            self.partner_query = Linear(width, width)
            self.partner_readout = Linear(width, width, bias=False)

    def call(
        self,
        embedded: tf.Tensor,
        segments: tf.Tensor,
        source: tuple[tf.Tensor, tf.Tensor, tf.Tensor],
        state: Mapping[str, tf.Tensor] | None,
        noise: Noise | None,
    ) -> Reading:
        """`embedded` is the rows of `segments` [B, K, T]; `source` is keys, values and a bias."""
        batch, beam, length = sizes_of(segments)
        next_state = {}

        def run_layer(index: int, rows: tf.Tensor) -> tf.Tensor:
            rows = dropout(rows, self.rate, noise)
            if state is None:
                steps = tf.transpose(
                    reshape(rows, [batch * beam, length, rows.shape[-1]]), [1, 0, 2]
                )
                reset_mask = reset_mask_of(tf.transpose(reshape(segments, [batch * beam, length])))
                steps = self.lstms[index](steps, reset_mask, training=noise is not None)
                return reshape(tf.transpose(steps, [1, 0, 2]), [batch, beam * length, self.width])
            names = STATE_NAMES[2 * index : 2 * index + 2]
            output, cell = (as_rows(state[name]) for name in names)
            results = self.lstms[index].step(rows, output, cell, None)
            for name, result in zip(names, results, strict=True):
                next_state[name] = reshape(result, [batch, beam, self.width])
            return next_state[names[0]]

        bottom = run_layer(0, embedded)
        contexts, attention = self.attention(bottom, *source)
        top = bottom + run_layer(1, as_rows(tf.concat([bottom, contexts], 2)))
        return Reading(top, contexts, attention, next_state)

    def own_output(self, reading: Reading, noise: Noise | None) -> tf.Tensor:
        """[B, K * T, D], for the output layer."""
        both = tf.concat([reading.outputs, reading.contexts], 2)
        return self.readout.over(dropout(both, self.rate, noise))

    def partner_output(
        self, outputs: tf.Tensor, others: tf.Tensor, bias: tf.Tensor, noise: Noise | None
    ) -> tf.Tensor:
        """What `outputs` [B, Q, D] find in the states [B, J, L, D] of each of J partners.

        `bias` broadcasts to [B, J, Q, L], and the result is [B, J, Q, D].
        """
        batch, partners, length, _ = sizes_of(others)
        count = sizes_of(outputs)[1]
        queries = self.partner_query.over(outputs) * self.width**-0.5
        scores = product(
            reshape(others, [batch, partners * length, self.width]), queries, transpose_b=True
        )
        scores = tf.transpose(reshape(scores, [batch, partners, length, count]), [0, 1, 3, 2])
        found = product(tf.nn.softmax(scores + bias), others)
        return self.partner_readout.over(dropout(found, self.rate, noise))

"""Transformer layers that also attend to a sentence's encoded terms.

They start out deaf to the terms, and learn how far to listen. From a random start, the terms
compete with the source, and the model ends below the plain Transformer.
"""

from typing import Literal

import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.linear import Linear
from tfnmt.layers.noise import Noise
from tfnmt.layers.transformer.blocks import (
    Block,
    BlockSettings,
    DecoderBlock,
    Residual,
    attention_of,
)
from tfnmt.layers.transformer.multi_head_attention import Attended, Layout, MultiHeadAttention

FusionKind = Literal["average", "highway", "gate", "linear"]

_GATE_BIAS = 2.0  # A new gate lets 88% of the source through.


class Fusion(Layer):
    """Joins what attention found in the source with what it found in the terms."""

    def __init__(self, kind: FusionKind, width: int) -> None:
        super().__init__()
        self.kind = kind
        if kind in ("highway", "linear"):
            self.mix = Linear(2 * width, width)
        if kind == "linear":
            self.mix.kernel.assign(tf.tile(tf.eye(width), [2, 1]))
        if kind in ("highway", "gate"):
            self.gate = Linear(2 * width, width, initializer="zeros")
            assert self.gate.bias is not None
            self.gate.bias.assign(tf.fill([width], _GATE_BIAS if kind == "gate" else -_GATE_BIAS))

    def call(self, source: tf.Tensor, terms: tf.Tensor) -> tf.Tensor:
        """[N, D] each."""
        if self.kind == "average":
            return (source + terms) / 2
        both = tf.concat([source, terms], 1)
        if self.kind == "linear":
            return self.mix(both)
        gate = tf.sigmoid(self.gate(both))
        if self.kind == "gate":
            return gate * source + (1 - gate) * terms
        return gate * tf.nn.relu(self.mix(both)) + (1 - gate) * source


class TermEncoderBlock(Block):
    """Self-attention, attention over the terms, then the feed-forward network."""

    def __init__(self, settings: BlockSettings) -> None:
        super().__init__(settings)
        self.term_attention = _silent_attention(settings)
        self.around_term_attention = Residual(settings)

    def call(
        self,
        rows: tf.Tensor,
        layout: Layout,
        bias: tf.Tensor,
        terms: tuple[tf.Tensor, tf.Tensor],
        noise: Noise | None,
    ) -> tf.Tensor:
        """`terms` is the term encoder's rows, in the source's layout, and their bias."""
        rows, _ = self._attend_to_self(rows, layout, bias, None, noise)
        attended = Attended(*self.term_attention.keys_and_values(terms[0], layout), terms[1])
        inputs = self.around_term_attention.enter(rows)
        result, _ = self.term_attention(inputs, layout, attended, noise)
        return self._feed_forward(self.around_term_attention(rows, result, noise), noise)


class TermDecoderBlock(DecoderBlock):
    """Attends to the source and to the terms side by side, and fuses the two."""

    def __init__(self, settings: BlockSettings, fusion: FusionKind) -> None:
        super().__init__(settings)
        self.term_attention = _silent_attention(settings)
        self.fusion = Fusion(fusion, settings.width)

    def _attend_to_sources(
        self, rows: tf.Tensor, layout: Layout, sources: list[Attended], noise: Noise | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        from_source, weights = self.source_attention(rows, layout, sources[0], noise)
        from_terms, _ = self.term_attention(rows, layout, sources[1], noise)
        return self.fusion(from_source, from_terms), weights


def _silent_attention(settings: BlockSettings) -> MultiHeadAttention:
    attention = attention_of(settings)
    attention.merge.kernel.assign(tf.zeros([settings.width, settings.width]))
    return attention

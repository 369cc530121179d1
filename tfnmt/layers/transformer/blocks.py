"""The Transformer's encoder and decoder layers, over rows of [N, D]."""

from typing import NamedTuple

import tensorflow as tf

from tfnmt.layers.base import Layer, serializable
from tfnmt.layers.layer_norm import EPSILON, LayerNorm
from tfnmt.layers.noise import Noise, dropout
from tfnmt.layers.shapes import write_slot
from tfnmt.layers.transformer.feed_forward import Activation, FeedForward
from tfnmt.layers.transformer.multi_head_attention import Attended, Layout, MultiHeadAttention


@serializable
class BlockSettings(NamedTuple):
    width: int
    feed_forward_width: int
    heads: int
    dropout: float
    attention_dropout: float
    activation_dropout: float
    pre_norm: bool
    head_width: int | None = None
    activation: Activation = "relu"
    gated: bool = False
    biases: bool = True
    rms_norm: bool = False
    norm_epsilon: float = EPSILON

    def get_config(self) -> dict[str, object]:
        return self._asdict()


class Cache(NamedTuple):
    """A decoder layer's earlier keys and values, with zeros in the slots still to come."""

    keys: tf.Tensor  # [B, K, H, L, E]
    values: tf.Tensor  # [B, K, H, L, E]
    position: tf.Tensor  # the slot that this step fills


class Residual(Layer):
    """The connection around a sub-layer, which normalises before it or after the sum."""

    def __init__(self, settings: BlockSettings) -> None:
        super().__init__()
        self.settings = settings
        self.norm = norm_of(settings)

    def enter(self, rows: tf.Tensor) -> tf.Tensor:
        return self.norm(rows) if self.settings.pre_norm else rows

    def call(self, rows: tf.Tensor, result: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """Adds the sub-layer's `result` to the `rows` that `enter` was given."""
        total = rows + dropout(result, self.settings.dropout, noise)
        return total if self.settings.pre_norm else self.norm(total)


class Block(Layer):
    def __init__(self, settings: BlockSettings) -> None:
        super().__init__()
        self.self_attention = attention_of(settings)
        self.around_self_attention = Residual(settings)
        self.feed_forward = FeedForward(
            settings.width,
            settings.feed_forward_width,
            settings.activation_dropout,
            settings.activation,
            settings.gated,
            settings.biases,
        )
        self.around_feed_forward = Residual(settings)

    def _attend_to_self(
        self,
        rows: tf.Tensor,
        layout: Layout,
        bias: tf.Tensor,
        cache: Cache | None,
        noise: Noise | None,
    ) -> tuple[tf.Tensor, Attended]:
        inputs = self.around_self_attention.enter(rows)
        keys, values = self.self_attention.keys_and_values(inputs, layout)
        if cache is not None:
            keys = write_slot(cache.keys, 3, cache.position, keys)
            values = write_slot(cache.values, 3, cache.position, values)
        attended = Attended(keys, values, bias)
        result, _ = self.self_attention(inputs, layout, attended, noise)
        return self.around_self_attention(rows, result, noise), attended

    def _feed_forward(self, rows: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        result = self.feed_forward(self.around_feed_forward.enter(rows), noise)
        return self.around_feed_forward(rows, result, noise)


class EncoderBlock(Block):
    """Self-attention, then the feed-forward network."""

    def call(
        self, rows: tf.Tensor, layout: Layout, bias: tf.Tensor, noise: Noise | None
    ) -> tf.Tensor:
        """`layout` is (B, S), and `rows` is [B * S, D]."""
        rows, _ = self._attend_to_self(rows, layout, bias, None, noise)
        return self._feed_forward(rows, noise)


class DecoderBlock(Block):
    """Self-attention, attention over the source, then the feed-forward network."""

    def __init__(self, settings: BlockSettings) -> None:
        super().__init__(settings)
        self.source_attention = attention_of(settings)
        self.around_source_attention = Residual(settings)

    def call(
        self,
        rows: tf.Tensor,
        layout: Layout,
        bias: tf.Tensor,
        cache: Cache | None,
        sources: list[Attended],
        noise: Noise | None,
    ) -> tuple[tf.Tensor, tf.Tensor, Attended]:
        """`layout` is (B, K, T), and `rows` is [B * K * T, D].

        Returns the new rows, the source attention [B, H, K * T, S], and the target so far.
        """
        batch, beam = layout.leading
        rows, target = self._attend_to_self(rows, layout, bias, cache, noise)
        # A sentence's hypotheses are so many more queries, so the source is never tiled.
        inputs = self.around_source_attention.enter(rows)
        queries = Layout(batch, beam * layout.length)
        result, weights = self._attend_to_sources(inputs, queries, sources, noise)
        rows = self.around_source_attention(rows, result, noise)
        return self._feed_forward(rows, noise), weights, target

    def _attend_to_sources(
        self, rows: tf.Tensor, layout: Layout, sources: list[Attended], noise: Noise | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        (source,) = sources
        return self.source_attention(rows, layout, source, noise)


def attention_of(settings: BlockSettings) -> MultiHeadAttention:
    return MultiHeadAttention(
        settings.width,
        settings.heads,
        settings.attention_dropout,
        settings.head_width,
        settings.biases,
    )


def norm_of(settings: BlockSettings) -> LayerNorm:
    return LayerNorm(settings.width, settings.norm_epsilon, settings.rms_norm)

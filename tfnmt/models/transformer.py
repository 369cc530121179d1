"""The Transformer (Vaswani et al. 2017)."""

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.embeddings import Embeddings, SourceEmbedding, VocabularySizes
from tfnmt.layers.hardware import built_across_devices, on_device
from tfnmt.layers.layer_norm import LayerNorm
from tfnmt.layers.masks import FORBIDDEN, causal_bias, padding_bias, segment_bias
from tfnmt.layers.noise import Noise, dropout
from tfnmt.layers.shapes import Size, reshape, sizes_of
from tfnmt.layers.transformer.blocks import (
    Block,
    BlockSettings,
    Cache,
    DecoderBlock,
    EncoderBlock,
)
from tfnmt.layers.transformer.multi_head_attention import Attended, Layout
from tfnmt.layers.transformer.positions import position_encoding
from tfnmt.models.interface import Decoded, Features, Memory, State, TranslationModel
from tfnmt.models.settings import check_counts, check_rates


class TransformerBase(TranslationModel):
    """Two stacks of the blocks it is given. Its attention is the top layer's, over all heads."""

    def __init__(
        self,
        settings: BlockSettings,
        embeddings: Embeddings,
        encoder: list[Block],
        decoder: list[DecoderBlock],
        alignment_head: bool,
    ) -> None:
        super().__init__()
        self.settings, self.alignment_head = settings, alignment_head
        self.embeddings, self.encoder, self.decoder = embeddings, encoder, decoder
        self.encoder_norm = LayerNorm(settings.width) if settings.pre_norm else None
        self.decoder_norm = LayerNorm(settings.width) if settings.pre_norm else None

    def encode(self, source: Features, noise: Noise | None = None) -> Memory:
        layout, segments = Layout(*sizes_of(source["ids"])), source["segments"]
        rows = self._add_positions(self.embeddings.embed_source(source, noise), source, noise)
        bias = tf.expand_dims(segment_bias(segments, segments), 1)  # [B, 1, S, S]
        for index, block in enumerate(self.encoder):
            with on_device(index):
                rows = block(rows, layout, bias, noise)
        return self._memory_of(rows, source)

    def initial_state(self, memory: Memory, beam: Size, max_length: Size) -> State:
        batch, heads, _, head_width = sizes_of(memory["keys_0"])
        empty = tf.zeros([batch, beam, heads, max_length, head_width])
        layers = range(len(self.decoder))
        return {f"{kind}_{index}": empty for kind in ("keys", "values") for index in layers}

    def decode(
        self, target: Features, memory: Memory, state: State | None, noise: Noise | None = None
    ) -> Decoded:
        batch, beam, length = sizes_of(target["ids"])
        rows = self._add_positions(self.embeddings.embed_target(target["ids"]), target, noise)
        if state is None:
            segments = target["segments"]
            bias = causal_bias(reshape(segments, [batch * beam, length]))
            bias = reshape(bias, [batch, beam, 1, length, length])
            queries = reshape(segments, [batch, beam * length])
            source_bias = tf.expand_dims(segment_bias(queries, memory["segments"]), 1)
            caches: list[Cache | None] = [None] * len(self.decoder)
        else:
            bias, caches = self._open_caches(state, target["positions"])
            source_bias = memory["bias"]
        next_state, attention = {}, []
        for index, (block, cache) in enumerate(zip(self.decoder, caches, strict=True)):
            sources = self._sources(index, memory, source_bias)
            with on_device(index):
                rows, weights, so_far = block(
                    rows, Layout(batch, beam, length), bias, cache, sources, noise
                )
            attention.append(weights)  # [B, H, K * T, S]
            if state is not None:
                next_state[f"keys_{index}"], next_state[f"values_{index}"], _ = so_far
        if self.decoder_norm is not None:
            rows = self.decoder_norm(rows)
        shown = attention[-2:][0][:, 0] if self.alignment_head else tf.reduce_mean(attention[-1], 1)
        return self._decoded(rows, shown, target, memory, next_state or None)

    def _memory_of(self, rows: tf.Tensor, source: Features) -> Memory:
        segments = source["segments"]
        layout = Layout(*sizes_of(segments))
        if self.encoder_norm is not None:
            rows = self.encoder_norm(rows)
        memory = {"segments": segments, "bias": tf.expand_dims(padding_bias(segments), 1)}
        for index, block in enumerate(self.decoder):
            memory[f"keys_{index}"], memory[f"values_{index}"] = (
                block.source_attention.keys_and_values(rows, layout)
            )
        return memory

    def _sources(self, layer: int, memory: Memory, bias: tf.Tensor) -> list[Attended]:
        return [Attended(memory[f"keys_{layer}"], memory[f"values_{layer}"], bias)]

    def _add_positions(self, rows: tf.Tensor, side: Features, noise: Noise | None) -> tf.Tensor:
        rows += position_encoding(tf.reshape(side["positions"], [-1]), self.settings.width)
        return dropout(rows, self.settings.dropout, noise)

    def _open_caches(
        self, state: State, positions: tf.Tensor
    ) -> tuple[tf.Tensor, list[Cache | None]]:
        """Returns the bias [L] that hides the empty slots, and each layer's cache."""
        position = tf.reduce_max(positions)
        positions = tf.range(sizes_of(state["keys_0"])[3])
        return tf.cast(positions > position, tf.float32) * FORBIDDEN, [
            Cache(state[f"keys_{index}"], state[f"values_{index}"], position)
            for index in range(len(self.decoder))
        ]


class Transformer(TransformerBase):
    """The plain Transformer.

    Args:
        sizes: of the vocabularies.
        width: of the embeddings and the residual stream.
        feed_forward_width: of the position-wise network's hidden layer.
        heads: of each attention; they must divide `width`.
        encoder_layers: the encoder's depth.
        decoder_layers: the decoder's depth.
        dropout: on the embeddings and on each sub-layer's result.
        attention_dropout: on the attention weights.
        activation_dropout: on the position-wise network's hidden layer.
        pre_norm: False gives the paper's layout, which needs a longer warm-up.
        tie_embeddings: one table for the target, the output and a shared vocabulary's source.
        alignment_head: makes the attention that of one head of the layer below the top, so that
            guiding it leaves the other heads free.
        source_embedding: makes the source's vectors, in place of a plain look-up.
    """

    def __init__(
        self,
        sizes: VocabularySizes,
        width: int = 128,
        feed_forward_width: int = 256,
        heads: int = 4,
        encoder_layers: int = 4,
        decoder_layers: int = 4,
        dropout: float = 0.1,
        attention_dropout: float = 0.0,
        activation_dropout: float = 0.0,
        pre_norm: bool = True,
        tie_embeddings: bool = True,
        alignment_head: bool = False,
        source_embedding: type[SourceEmbedding] | None = None,
    ) -> None:
        check_counts(encoder_layers=encoder_layers, decoder_layers=decoder_layers)
        rates = dropout, attention_dropout, activation_dropout
        settings = checked(BlockSettings(width, feed_forward_width, heads, *rates, pre_norm))
        super().__init__(
            settings,
            Embeddings(sizes, width, tie_embeddings, source_embedding),
            built_across_devices(encoder_layers, lambda _: EncoderBlock(settings)),
            built_across_devices(decoder_layers, lambda _: DecoderBlock(settings)),
            alignment_head,
        )


def checked(settings: BlockSettings) -> BlockSettings:
    width, heads = settings.width, settings.heads
    check_counts(width=width, feed_forward_width=settings.feed_forward_width, heads=heads)
    check_rates(**{name: rate for name, rate in settings._asdict().items() if "dropout" in name})
    if width % heads:
        raise UserError(f"width must be a multiple of heads; received {width} and {heads}")
    return settings

"""A Transformer with a second encoder, for the terms of a domain's dictionary."""

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.embeddings import Embeddings, SourceEmbedding, VocabularySizes
from tfnmt.layers.hardware import built_across_devices, on_device
from tfnmt.layers.layer_norm import LayerNorm
from tfnmt.layers.masks import FORBIDDEN, causal_bias, segment_bias
from tfnmt.layers.noise import Noise
from tfnmt.layers.shapes import sizes_of
from tfnmt.layers.transformer.blocks import Block, BlockSettings, DecoderBlock, EncoderBlock
from tfnmt.layers.transformer.multi_head_attention import Attended, Layout
from tfnmt.layers.transformer.term_blocks import FusionKind, TermDecoderBlock, TermEncoderBlock
from tfnmt.models.interface import Features, Memory
from tfnmt.models.settings import check_counts
from tfnmt.models.transformer import TransformerBase, checked
from tfnmt.text.special_ids import END


class DomainTransformer(TransformerBase):
    """The term encoder reads a sentence's terms in order, then END, and sees nothing else.

    They stay at their positions in the source's row, so that a batch keeps its shape. A mask and
    position encodings of their own make that the same as a row of terms alone.

    Args:
        term_layers: the term encoder's depth.
        fusion: how the decoder joins its attention over the source and over the terms.
        terms_in_encoder: whether the source encoder attends to the terms.
        terms_in_decoder: whether the decoder does.

    The other arguments are those of `Transformer`.
    """

    reads_terms = True

    def __init__(
        self,
        sizes: VocabularySizes,
        width: int = 128,
        feed_forward_width: int = 256,
        heads: int = 4,
        encoder_layers: int = 4,
        decoder_layers: int = 4,
        term_layers: int = 2,
        fusion: FusionKind = "gate",
        terms_in_encoder: bool = True,
        terms_in_decoder: bool = True,
        dropout: float = 0.1,
        pre_norm: bool = True,
        tie_embeddings: bool = True,
        alignment_head: bool = False,
        source_embedding: type[SourceEmbedding] | None = None,
    ) -> None:
        check_counts(encoder_layers=encoder_layers, decoder_layers=decoder_layers)
        check_counts(term_layers=term_layers)
        if not (terms_in_encoder or terms_in_decoder):
            raise UserError("without terms in the encoder and the decoder, use the Transformer")
        settings = checked(BlockSettings(width, feed_forward_width, heads, dropout, 0, 0, pre_norm))

        def encoder_block(_: int) -> Block:
            return TermEncoderBlock(settings) if terms_in_encoder else EncoderBlock(settings)

        def decoder_block(_: int) -> DecoderBlock:
            return (
                TermDecoderBlock(settings, fusion) if terms_in_decoder else DecoderBlock(settings)
            )

        super().__init__(
            settings,
            Embeddings(sizes, width, tie_embeddings, source_embedding),
            built_across_devices(encoder_layers, encoder_block),
            built_across_devices(decoder_layers, decoder_block),
            alignment_head,
        )
        self.terms_in_encoder, self.terms_in_decoder = terms_in_encoder, terms_in_decoder
        self.term_encoder = [EncoderBlock(self.settings) for _ in range(term_layers)]
        self.term_norm = LayerNorm(width) if pre_norm else None

    def encode(self, source: Features, noise: Noise | None = None) -> Memory:
        segments = source["segments"]
        layout = Layout(*sizes_of(segments))
        bias = tf.expand_dims(segment_bias(segments, segments), 1)  # [B, 1, S, S]
        terms, hidden = self.encode_terms(source, noise)
        rows = self._add_positions(self.embeddings.embed_source(source, noise), source, noise)
        extra = [(terms, bias + hidden)] if self.terms_in_encoder else []
        for index, block in enumerate(self.encoder):
            with on_device(index):
                rows = block(rows, layout, bias, *extra, noise)
        memory = self._memory_of(rows, source)
        if self.terms_in_decoder:
            memory["term_bias"] = hidden
            for index, block in enumerate(self.decoder):
                keys, values = block.term_attention.keys_and_values(terms, layout)
                memory[f"term_keys_{index}"], memory[f"term_values_{index}"] = keys, values
        return memory

    def encode_terms(self, source: Features, noise: Noise | None) -> tuple[tf.Tensor, tf.Tensor]:
        """Rows of [B * S, D], and the bias [B, 1, 1, S] that hides those that are no term's."""
        segments = source["segments"]
        is_term = tf.cast((source["terms"] > 0) | tf.equal(source["ids"], END), tf.float32)
        is_term = tf.expand_dims(is_term, 1)
        hidden = tf.expand_dims((1 - is_term) * FORBIDDEN, 1)
        so_far = tf.cast(causal_bias(segments) > FORBIDDEN / 2, tf.float32)
        positions = {"positions": tf.reduce_sum(so_far * is_term, 2) - 1}
        rows = self._add_positions(self.embeddings.source_rows(source["ids"]), positions, noise)
        bias = tf.expand_dims(segment_bias(segments, segments), 1) + hidden
        for block in self.term_encoder:
            rows = block(rows, Layout(*sizes_of(segments)), bias, noise)
        return rows if self.term_norm is None else self.term_norm(rows), hidden

    def _sources(self, layer: int, memory: Memory, bias: tf.Tensor) -> list[Attended]:
        sources = super()._sources(layer, memory, bias)
        if self.terms_in_decoder:
            keys, values = memory[f"term_keys_{layer}"], memory[f"term_values_{layer}"]
            sources.append(Attended(keys, values, bias + memory["term_bias"]))
        return sources

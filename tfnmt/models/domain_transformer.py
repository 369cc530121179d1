"""A Transformer with a second encoder, for the terms of a domain's dictionary."""

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.embeddings import Embeddings, SourceEmbedding, VocabularySizes
from tfnmt.layers.hardware import built_across_devices, on_device
from tfnmt.layers.layer_norm import LayerNorm
from tfnmt.layers.masks import FORBIDDEN, causal_bias, segment_bias
from tfnmt.layers.noise import Noise
from tfnmt.layers.shapes import reshape, sizes_of
from tfnmt.layers.transformer.blocks import Block, BlockSettings, DecoderBlock, EncoderBlock
from tfnmt.layers.transformer.multi_head_attention import Attended, Layout
from tfnmt.layers.transformer.term_blocks import FusionKind, TermDecoderBlock, TermEncoderBlock
from tfnmt.layers.transformer.term_translations import TermTranslations, TranslationPointer
from tfnmt.models.interface import Decoded, Features, Memory, State
from tfnmt.models.settings import check_counts, check_rates
from tfnmt.models.transformer import TransformerBase, checked
from tfnmt.text.special_ids import END


class DomainTransformer(TransformerBase):
    """The term encoder reads a sentence's terms in order, then END, and sees nothing else.

    They stay at their positions in the source's row, so that a batch keeps its shape. A mask and
    position encodings of their own make that the same as a row of terms alone.

    If the dictionary has translations, both encoders read each at its term's positions, and the
    decoder points at their pieces. Without them, the model is its paper's.

    Args:
        term_layers: the term encoder's depth.
        fusion: how the decoder joins its attention over the source and over the terms.
        terms_in_encoder: whether the source encoder attends to the terms.
        terms_in_decoder: whether the decoder does.
        translation_dropout: the share of the translations that each training step hides.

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
        translation_dropout: float = 0.1,
    ) -> None:
        check_counts(encoder_layers=encoder_layers, decoder_layers=decoder_layers)
        check_counts(term_layers=term_layers)
        check_rates(translation_dropout=translation_dropout)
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
        self.translations: TermTranslations | None = None
        self.pointer: TranslationPointer | None = None
        if sizes.term_translations:
            self.translations = TermTranslations(
                sizes.term_translations, width, translation_dropout
            )
            self.pointer = TranslationPointer(width) if terms_in_decoder else None

    def encode(self, source: Features, noise: Noise | None = None) -> Memory:
        segments = source["segments"]
        layout = Layout(*sizes_of(segments))
        bias = tf.expand_dims(segment_bias(segments, segments), 1)  # [B, 1, S, S]
        pieces = translated = None
        if self.translations is not None:
            pieces = self.translations.pieces_of(source["terms"], noise)
            translated = self.translations(pieces, self.embeddings.embed_target(pieces))
        terms, hidden = self.encode_terms(source, noise, translated)
        rows = self.embeddings.embed_source(source, noise)
        if translated is not None and self.terms_in_encoder:
            rows += translated
        rows = self._add_positions(rows, source, noise)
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
        if self.pointer is not None:
            rows = rows if self.encoder_norm is None else self.encoder_norm(rows)
            memory |= self.pointer.read(rows, pieces, self.embeddings.output_table)
        return memory

    def encode_terms(
        self, source: Features, noise: Noise | None, translated: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Rows of [B * S, D], and the bias [B, 1, 1, S] that hides those that are no term's."""
        segments = source["segments"]
        is_term = tf.cast((source["terms"] > 0) | tf.equal(source["ids"], END), tf.float32)
        is_term = tf.expand_dims(is_term, 1)
        hidden = tf.expand_dims((1 - is_term) * FORBIDDEN, 1)
        so_far = tf.cast(causal_bias(segments) > FORBIDDEN / 2, tf.float32)
        positions = {"positions": tf.reduce_sum(so_far * is_term, 2) - 1}
        rows = self.embeddings.source_rows(source["ids"])
        rows = self._add_positions(
            rows if translated is None else rows + translated, positions, noise
        )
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

    def _decoded(
        self,
        outputs: tf.Tensor,
        attention: tf.Tensor | None,
        target: Features,
        memory: Memory,
        state: State | None,
        limit: float | None = None,
    ) -> Decoded:
        if self.pointer is not None:
            batch, beam, length = sizes_of(target["ids"])
            last, segments = (
                reshape(target[n], [batch, beam * length]) for n in ("ids", "segments")
            )
            bias = (
                tf.squeeze(memory["bias"], 1)
                if state
                else segment_bias(segments, memory["segments"])
            )
            outputs += self.pointer(outputs, last, memory, bias)
        return super()._decoded(outputs, attention, target, memory, state, limit)

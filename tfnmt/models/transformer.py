"""The Transformer (Vaswani et al. 2017)."""

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.embeddings import Embeddings, SourceEmbedding, VocabularySizes
from tfnmt.layers.embeddings.tables import rows_of
from tfnmt.layers.hardware import built_across_devices, on_device
from tfnmt.layers.layer_norm import EPSILON
from tfnmt.layers.masks import FORBIDDEN, causal_bias, padding_bias, segment_bias
from tfnmt.layers.noise import Noise, dropout
from tfnmt.layers.shapes import Size, reshape, sizes_of
from tfnmt.layers.transformer.blocks import (
    Block,
    BlockSettings,
    Cache,
    DecoderBlock,
    EncoderBlock,
    norm_of,
)
from tfnmt.layers.transformer.feed_forward import Activation
from tfnmt.layers.transformer.match_reader import MatchReader, Written, label_gains, logit_gains
from tfnmt.layers.transformer.multi_head_attention import Attended, Layout
from tfnmt.layers.transformer.positions import RelativePositions, position_encoding
from tfnmt.models.interface import Decoded, Features, Memory, State, TranslationModel
from tfnmt.models.matches import of_matches, prefixed, sides_of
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
        self.encoder_norm = norm_of(settings) if settings.pre_norm else None
        self.decoder_norm = norm_of(settings) if settings.pre_norm else None
        # Without these, sinusoids are added to the embeddings.
        self.encoder_positions: RelativePositions | None = None
        self.decoder_positions: RelativePositions | None = None

    def encode(self, source: Features, noise: Noise | None = None) -> Memory:
        layout, segments = Layout(*sizes_of(source["ids"])), source["segments"]
        rows = self._add_positions(self.embeddings.embed_source(source, noise), source, noise)
        bias = tf.expand_dims(segment_bias(segments, segments), 1)  # [B, 1, S, S]
        if self.encoder_positions is not None:
            bias += self.encoder_positions(tf.range(layout.length), tf.range(layout.length))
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
        rows, attention, next_state = self._top_rows(target, memory, state, noise)
        return self._decoded(rows, attention, target, memory, next_state or None)

    def _top_rows(
        self, target: Features, memory: Memory, state: State | None, noise: Noise | None
    ) -> tuple[tf.Tensor, tf.Tensor, State]:
        """What the output layer takes, [B * K * T, D]; the attention [B, K * T, S]; the state."""
        batch, beam, length = sizes_of(target["ids"])
        rows = self._add_positions(self.embeddings.embed_target(target["ids"]), target, noise)
        if state is None:
            segments = target["segments"]
            bias = causal_bias(reshape(segments, [batch * beam, length]))
            bias = reshape(bias, [batch, beam, 1, length, length])
            if self.decoder_positions is not None:
                bias += self.decoder_positions(tf.range(length), tf.range(length))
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
        return rows, shown, next_state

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
        if self.encoder_positions is None:
            rows += position_encoding(tf.reshape(side["positions"], [-1]), self.settings.width)
        return dropout(rows, self.settings.dropout, noise)

    def _open_caches(
        self, state: State, positions: tf.Tensor
    ) -> tuple[tf.Tensor, list[Cache | None]]:
        """The bias, [L] or [H, 1, L], that hides the empty slots, and each layer's cache."""
        position = tf.reduce_max(positions)
        positions = tf.range(sizes_of(state["keys_0"])[3])
        bias = tf.cast(positions > position, tf.float32) * FORBIDDEN
        if self.decoder_positions is not None:
            bias += self.decoder_positions(tf.reshape(position, [1]), positions)
        return bias, [
            Cache(state[f"keys_{index}"], state[f"values_{index}"], position)
            for index in range(len(self.decoder))
        ]


class Transformer(TransformerBase):
    """The plain Transformer.

    Args:
        sizes: of the vocabularies.
        width: of the embeddings and the residual stream.
        feed_forward_width: of the position-wise network's hidden layer.
        heads: of each attention; they must divide `width`, unless `head_width` is given.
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
        head_width: of each head's queries, keys and values.
        activation: of the position-wise network.
        gated: a second map of that network's input multiplies its activations.
        biases: whether the layers' linear maps have them.
        rms_norm: normalises by the root mean square, without centring or a bias.
        norm_epsilon: added to the variance in normalising.
        position_buckets: above 0, self-attention has learnt biases for this many ranges of
            distance, in place of the sinusoids.
        max_distance: from which on all distances share the last of those buckets.
        output_bias: whether each piece's logit has a bias.
        memory_weight: above 0, it also learns to read a translation memory's fuzzy matches. In
            translating, the odds of their pieces are multiplied by this.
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
        head_width: int | None = None,
        activation: Activation = "relu",
        gated: bool = False,
        biases: bool = True,
        rms_norm: bool = False,
        norm_epsilon: float = EPSILON,
        position_buckets: int = 0,
        max_distance: int = 128,
        output_bias: bool = False,
        memory_weight: float = 0.0,
    ) -> None:
        check_counts(encoder_layers=encoder_layers, decoder_layers=decoder_layers)
        settings = checked(
            BlockSettings(
                width,
                feed_forward_width,
                heads,
                dropout,
                attention_dropout,
                activation_dropout,
                pre_norm=pre_norm,
                head_width=head_width,
                activation=activation,
                gated=gated,
                biases=biases,
                rms_norm=rms_norm,
                norm_epsilon=norm_epsilon,
            )
        )
        super().__init__(
            settings,
            Embeddings(sizes, width, tie_embeddings, source_embedding),
            built_across_devices(encoder_layers, lambda _: EncoderBlock(settings)),
            built_across_devices(decoder_layers, lambda _: DecoderBlock(settings)),
            alignment_head,
        )
        if position_buckets:
            check_counts(4, position_buckets=position_buckets)
            check_counts(position_buckets // 2 + 1, max_distance=max_distance)
            self.encoder_positions, self.decoder_positions = (
                RelativePositions(heads, position_buckets, max_distance, causal)
                for causal in (False, True)
            )
        self.output_bias = (
            self.add_weight((sizes.target,), "zeros", name="output_bias") if output_bias else None
        )
        if not 0 <= memory_weight <= 10:
            raise UserError(f"memory_weight must be from 0 to 10; received {memory_weight}")
        self.memory_weight, self.reads_matches = memory_weight, memory_weight > 0
        # Last, so that the other weights start as they would without it.
        self.match_reader = MatchReader(width) if memory_weight else None

    def encode(self, source: Features, noise: Noise | None = None) -> Memory:
        memory = super().encode(source, noise)
        if self.match_reader is None or not of_matches(source):
            return memory
        sources, targets = sides_of(source)
        batch, count, length = sizes_of(sources["ids"])
        each = super().encode({k: reshape(x, [batch * count, length]) for k, x in sources.items()})
        rows = {k: reshape(x, [batch * count, 1, length]) for k, x in targets.items()}
        written = self._written(*self._top_rows(rows, each, None, None)[:2], batch, count * length)
        output_rows = tf.stop_gradient(rows_of(self.embeddings.output_table, targets["labels"]))
        output_rows = reshape(output_rows, sizes_of(written.states))
        read = self.match_reader.read(source, sources, targets, written, output_rows)
        return memory | prefixed(read)

    def initial_state(self, memory: Memory, beam: Size, max_length: Size) -> State:
        state = super().initial_state(memory, beam, max_length)
        if self.match_reader is None or not (matches := of_matches(memory)):
            return state
        return state | prefixed(self.match_reader.initial_state(matches, beam))

    def decode(
        self, target: Features, memory: Memory, state: State | None, noise: Noise | None = None
    ) -> Decoded:
        """With matches it scores the whole vocabulary, so it takes no `restricted_output`."""
        if self.match_reader is None or not (matches := of_matches(memory)):
            return super().decode(target, memory, state, noise)
        batch, beam, length = sizes_of(target["ids"])
        rows, attention, next_state = self._top_rows(target, memory, state, noise)
        decoded = self._decoded(rows, attention, target, memory, None)
        size = decoded.logits.shape[-1]
        odds, own_state = self.match_reader.odds(
            target,
            self._written(rows, attention, batch, beam * length),
            reshape(decoded.logits, [batch, beam * length, size]),
            matches,
            state and of_matches(state),
        )
        gains = logit_gains(self.memory_weight * odds, matches["pieces"], size)
        logits = decoded.logits + reshape(gains, [batch, beam, length, size])
        return Decoded(logits, decoded.attention, state and next_state | prefixed(own_state))

    def match_gains(
        self, source: Features, target: Features, logits: tf.Tensor, labels: tf.Tensor
    ) -> tf.Tensor:
        """[B, T]: what the source's matches add to each label's log-probability under `logits`.

        `target` is [B, 1, T]. Only the reader gets a gradient.
        """
        assert self.match_reader is not None
        memory = self.encode(source)
        written = self._written(*self._top_rows(target, memory, None, None)[:2], *sizes_of(labels))
        odds, _ = self.match_reader.odds(target, written, logits, of_matches(memory), None)
        return label_gains(odds, of_matches(memory)["pieces"], logits, labels)

    def _written(self, rows: tf.Tensor, attention: tf.Tensor, *leading: Size) -> Written:
        shaped = (reshape(x, [*leading, sizes_of(x)[-1]]) for x in (rows, attention))
        return Written(*map(tf.stop_gradient, shaped))

    def restricted_output(self, pieces: tf.Tensor) -> dict[str, tf.Tensor]:
        output = super().restricted_output(pieces)
        if self.output_bias is not None:
            output["output_bias"] = tf.expand_dims(rows_of(self.output_bias, pieces), 0)
        return output

    def _logit_shares(self, outputs: tf.Tensor, memory: Memory) -> list[tf.Tensor]:
        shares = super()._logit_shares(outputs, memory)
        if self.output_bias is None:
            return shares
        bias = memory.get("output_bias", tf.convert_to_tensor(self.output_bias))
        if len(shares) == 1:
            return [shares[0] + bias]
        biases = tf.split(bias, [share.shape[1] for share in shares], -1)
        return [share + own for share, own in zip(shares, biases, strict=True)]


def checked(settings: BlockSettings) -> BlockSettings:
    width, heads = settings.width, settings.heads
    check_counts(width=width, feed_forward_width=settings.feed_forward_width, heads=heads)
    check_rates(**{name: rate for name, rate in settings._asdict().items() if "dropout" in name})
    check_rates(norm_epsilon=settings.norm_epsilon)
    if settings.head_width is not None:
        check_counts(head_width=settings.head_width)
    elif width % heads:
        raise UserError(f"width must be a multiple of heads; received {width} and {heads}")
    return settings

"""Google's neural machine translation model (Wu et al. 2016)."""

from collections.abc import Callable

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.embeddings import Embeddings, SourceEmbedding, VocabularySizes
from tfnmt.layers.hardware import built_across_devices, on_device
from tfnmt.layers.initializers import uniform_within
from tfnmt.layers.linear import Linear
from tfnmt.layers.masks import padding_bias, segment_bias
from tfnmt.layers.noise import Noise, dropout
from tfnmt.layers.recurrent.additive_attention import AdditiveAttention
from tfnmt.layers.recurrent.lstm import Lstm, reset_mask_of
from tfnmt.layers.recurrent.lstm_recurrence import CellLimit, clip
from tfnmt.layers.shapes import Size, as_rows, reshape, sizes_of
from tfnmt.models.interface import Decoded, Features, Memory, State, TranslationModel
from tfnmt.models.settings import check_counts, check_rates

FIRST_RESIDUAL_LAYER = 2  # counted from 0: the paper's third
FIRST_CLIP, LAST_CLIP, LOGIT_CLIP = 8.0, 1.0, 25.0
CLIP_ANNEALING_SHARE = 0.5  # of the run; the rest trains at the limit that inference uses


class Gnmt(TranslationModel):
    """Residual LSTM stacks, with attention queried by the bottom decoder layer.

    No layer feeds a lower one, so each runs over a whole sentence at once. Inside, sequences are
    time-major: [T, rows, D].

    Args:
        sizes: of the vocabularies.
        width: of the embeddings and the cells.
        encoder_layers: the encoder's depth.
        decoder_layers: the decoder's depth.
        attention_width: of the scoring network's hidden layer; by default `width`.
        dropout: between layers.
        attention_query: "previous" takes the bottom layer's output of the step before, as the
            paper does; "current" takes this step's, which has seen the last piece.
        context_in_output: feeds the context to the output layer too.
        tie_embeddings: one table for the target, the output and a shared vocabulary's source.
        init_scale: draws all weights uniformly within this bound; None scales them by their size.
        low_precision: clips cells, residual sums and logits, as the paper does for int8.
        source_embedding: makes the source's vectors, in place of a plain look-up.
    """

    def __init__(
        self,
        sizes: VocabularySizes,
        width: int = 128,
        encoder_layers: int = 8,
        decoder_layers: int = 8,
        attention_width: int | None = None,
        dropout: float = 0.2,
        attention_query: str = "current",
        context_in_output: bool = True,
        tie_embeddings: bool = True,
        init_scale: float | None = None,
        low_precision: bool = False,
        source_embedding: type[SourceEmbedding] | None = None,
    ) -> None:
        super().__init__()
        attention_width = width if attention_width is None else attention_width
        check_counts(width=width, attention_width=attention_width)
        check_counts(2, encoder_layers=encoder_layers, decoder_layers=decoder_layers)
        check_rates(dropout=dropout, init_scale=init_scale or 0.0)
        if attention_query not in ("current", "previous"):
            raise UserError(
                f"attention_query must be 'current' or 'previous'; received {attention_query!r}"
            )
        self.width = width
        self.dropout = dropout
        self.attention_query = attention_query
        self.low_precision = low_precision

        draw = "glorot_uniform" if init_scale is None else uniform_within(init_scale)
        self.embeddings = Embeddings(
            sizes, width, tie_embeddings, source_embedding, None if init_scale is None else draw
        )
        with on_device(1):
            self.backward_encoder = Lstm(width, width, draw)
        self.encoder = built_across_devices(
            encoder_layers, lambda index: Lstm(2 * width if index == 1 else width, width, draw)
        )
        self.attention = AdditiveAttention(width, attention_width, draw)
        self.decoder = built_across_devices(
            decoder_layers, lambda index: Lstm(2 * width if index else width, width, draw)
        )
        self.readout = Linear(2 * width, width, True, draw) if context_in_output else None

    def encode(self, source: Features, noise: Noise | None = None) -> Memory:
        batch, length = sizes_of(source["ids"])
        limit, training = self._limit(noise), noise is not None
        segments = tf.transpose(source["segments"])
        reset_mask = reset_mask_of(segments)
        embedded = reshape(self.embeddings.embed_source(source, noise), [batch, length, self.width])
        embedded = dropout(tf.transpose(embedded, [1, 0, 2]), self.dropout, noise)
        with on_device(1):
            backward_inputs = tf.reverse(embedded, [0]), reset_mask_of(tf.reverse(segments, [0]))
            backward = self.backward_encoder(*backward_inputs, limit, training=training)
        forward = self.encoder[0](embedded, reset_mask, limit, training=training)
        outputs = self._climb(
            tf.concat([forward, tf.reverse(backward, [0])], 2),
            len(self.encoder),
            lambda index, inputs: self.encoder[index](inputs, reset_mask, limit, training=training),
            noise,
        )
        values = tf.transpose(outputs, [1, 0, 2])  # [B, S, D]
        return {
            "segments": source["segments"],
            "bias": padding_bias(source["segments"]),
            "keys": self.attention.keys(values),
            "values": values,
        }

    def initial_state(self, memory: Memory, beam: Size, max_length: Size) -> State:
        zeros = tf.zeros([sizes_of(memory["values"])[0], beam, self.width])
        layers = range(len(self.decoder))
        return {f"{kind}_{index}": zeros for kind in ("output", "cell") for index in layers}

    def decode(
        self, target: Features, memory: Memory, state: State | None, noise: Noise | None = None
    ) -> Decoded:
        batch, beam, length = sizes_of(target["ids"])
        limit = self._limit(noise)
        next_state = {}

        def time_major(rows: tf.Tensor) -> tf.Tensor:
            """[B * K * T, D], in any grouping, to [T, B * K, D]. One step stays [B * K, D]."""
            if state is not None:
                return as_rows(rows)
            return tf.transpose(reshape(rows, [batch * beam, length, self.width]), [1, 0, 2])

        def sentence_major(steps: tf.Tensor) -> tf.Tensor:
            """The way back, to [B, K * T, D]."""
            steps = tf.transpose(steps, [1, 0, 2]) if state is None else steps
            return reshape(steps, [batch, beam * length, self.width])

        if state is None:
            segments = target["segments"]
            reset_mask = reset_mask_of(tf.transpose(reshape(segments, [batch * beam, length])))
            bias = segment_bias(reshape(segments, [batch, beam * length]), memory["segments"])
        else:
            bias = memory["bias"]

        def run_layer(index: int, inputs: tf.Tensor) -> tf.Tensor:
            if state is None:
                return self.decoder[index](inputs, reset_mask, limit, training=noise is not None)
            names = f"output_{index}", f"cell_{index}"
            output, cell = (as_rows(state[name]) for name in names)
            results = self.decoder[index].step(inputs, output, cell, limit)
            for name, result in zip(names, results, strict=True):
                next_state[name] = reshape(result, [batch, beam, self.width])
            return results[0]

        embedded = time_major(self.embeddings.embed_target(target["ids"]))
        bottom = run_layer(0, dropout(embedded, self.dropout, noise))
        if self.attention_query == "current":
            queries = sentence_major(bottom)
        elif state is None:
            queries = sentence_major(tf.pad(bottom[:-1], [[1, 0], [0, 0], [0, 0]]) * reset_mask)
        else:
            queries = state["output_0"]
        context, weights = self.attention(queries, memory["keys"], memory["values"], bias)
        beside = time_major(context)
        top = self._climb(
            bottom,
            len(self.decoder),
            lambda index, inputs: run_layer(index, tf.concat([inputs, beside], -1)),
            noise,
        )
        outputs = sentence_major(top)
        if self.readout is None:
            outputs = dropout(outputs, self.dropout, noise)
        else:
            both = as_rows(tf.concat([outputs, context], -1))
            outputs = self.readout(dropout(both, self.dropout, noise))
        logit_limit = LOGIT_CLIP if self.low_precision else None
        return self._decoded(outputs, weights, target, memory, next_state or None, logit_limit)

    def _climb(
        self,
        outputs: tf.Tensor,
        layers: int,
        run_layer: Callable[[int, tf.Tensor], tf.Tensor],
        noise: Noise | None,
    ) -> tf.Tensor:
        """Takes the bottom layer's outputs through the rest of a stack."""
        for index in range(1, layers):
            with on_device(index):
                result = run_layer(index, dropout(outputs, self.dropout, noise))
                if index >= FIRST_RESIDUAL_LAYER:
                    result = clip(outputs + result, self._limit(noise))
            outputs = result
        return outputs

    def _limit(self, noise: Noise | None) -> CellLimit:
        if not self.low_precision:
            return None
        if noise is None:
            return LAST_CLIP
        annealed = tf.minimum(noise.progress / CLIP_ANNEALING_SHARE, 1.0)
        return FIRST_CLIP + (LAST_CLIP - FIRST_CLIP) * annealed

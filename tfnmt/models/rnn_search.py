"""RNNSearch (Bahdanau et al. 2015), and the encoder-decoder without attention that it grew from."""

from typing import Literal

import tensorflow as tf

from tfnmt.layers.embeddings import Embeddings, SourceEmbedding, VocabularySizes
from tfnmt.layers.linear import Linear
from tfnmt.layers.noise import Noise, dropout
from tfnmt.layers.recurrent.attention import Attention
from tfnmt.layers.recurrent.external_memory import ExternalMemory
from tfnmt.layers.recurrent.gru import Gru
from tfnmt.layers.recurrent.lstm import Lstm
from tfnmt.layers.recurrent.over_time import run_over_time
from tfnmt.layers.recurrent.two_way_encoder import TwoWayEncoder
from tfnmt.layers.shapes import Size, as_rows, reshape, sizes_of
from tfnmt.models.interface import Decoded, Features, Memory, State, TranslationModel
from tfnmt.models.settings import check_counts, check_rates
from tfnmt.text.special_ids import END


class RnnSearch(TranslationModel):
    """A bidirectional encoder, and one decoder cell that takes the context at each step.

    The query is made from the last state and the last piece, since the state has not seen it yet.

    Args:
        sizes: of the vocabularies.
        width: of the embeddings and the cells.
        cell: "gru" or "lstm".
        encoder_layers: the encoder's depth.
        dropout: between layers.
        attention: None gives the decoder one fixed vector of the source.
        context_gate: weighs the context against the target's history (Tu et al. 2017).
        external_memory: cells that the decoder reads and writes.
        tie_embeddings: one table for the target, the output and a shared vocabulary's source.
        source_embedding: makes the source's vectors, in place of a plain look-up.
    """

    takes_packed_rows = False

    def __init__(
        self,
        sizes: VocabularySizes,
        width: int = 192,
        cell: Literal["gru", "lstm"] = "gru",
        encoder_layers: int = 1,
        dropout: float = 0.2,
        attention: type[Attention] | None = Attention,
        context_gate: bool = False,
        external_memory: type[ExternalMemory] | None = None,
        tie_embeddings: bool = True,
        source_embedding: type[SourceEmbedding] | None = None,
    ) -> None:
        super().__init__()
        check_counts(width=width, encoder_layers=encoder_layers)
        check_rates(dropout=dropout)
        self.width, self.dropout = width, dropout
        kind: type[Gru] | type[Lstm] = Gru if cell == "gru" else Lstm
        self.embeddings = Embeddings(sizes, width, tie_embeddings, source_embedding)
        self.encoder = TwoWayEncoder(kind, width, encoder_layers, dropout)
        self.summary_ = Linear(2 * width, width)
        self.attention = attention(width) if attention else None
        self.external_memory = external_memory(width) if external_memory else None
        self.cell = kind(width, width)
        self.from_context = Linear(width, kind.gates * width, bias=False)
        if attention or external_memory:
            self.query = Linear(2 * width, width)
        self.context_gate = Linear(3 * width, width) if context_gate else None
        if self.external_memory:
            self.from_memory = Linear(self.external_memory.cell_width, width, bias=False)
        self.readout = Linear(3 * width, width)

    def encode(self, source: Features, noise: Noise | None = None) -> Memory:
        rows = self.embeddings.embed_source(source, noise)
        values, ahead, back = self.encoder(rows, source["segments"], noise)
        # Each direction's state once it has read the whole sentence.
        is_last = tf.expand_dims(tf.cast(tf.equal(source["ids"], END), tf.float32), 2)
        ends = tf.concat([tf.reduce_sum(ahead * is_last, 1), back[:, 0]], 1)
        memory = {"summary": tf.expand_dims(tf.tanh(self.summary_(ends)), 1)}
        if self.attention:
            is_source = tf.expand_dims(tf.cast(source["segments"] > 0, tf.float32), 1)
            memory |= self.attention.remember(dropout(values, self.dropout, noise), is_source)
        return memory

    def initial_state(self, memory: Memory, beam: Size, max_length: Size) -> State:
        summary = tf.tile(memory["summary"], [1, beam, 1])
        state = {"output": summary, "cell": summary}
        if self.attention:
            state |= self.attention.initial_state(memory, beam)
        if self.external_memory:
            state |= self.external_memory.initial_state(summary)
        return state

    def decode(
        self, target: Features, memory: Memory, state: State | None, noise: Noise | None = None
    ) -> Decoded:
        batch, beam, length = sizes_of(target["ids"])
        embedded = dropout(self.embeddings.embed_target(target["ids"]), self.dropout, noise)
        time = tf.cast(tf.reshape(target["positions"], [-1, 1]), tf.float32)
        inputs = [embedded, self.cell.project(embedded), time]
        if state is not None:
            inputs = [reshape(rows, [batch, beam, rows.shape[-1]]) for rows in inputs]
            results, state = self._step(inputs, memory, state)
        else:
            inputs = [reshape(rows, [batch, beam, length, rows.shape[-1]]) for rows in inputs]
            start = self.initial_state(memory, beam, length)
            like = [start["output"]] * 2
            if self.attention:
                like.append(tf.zeros([batch, beam, sizes_of(memory["is_source"])[2]]))
            results = run_over_time(
                lambda now, state: self._step(now, memory, state),
                [tf.transpose(steps, [2, 0, 1, 3]) for steps in inputs],
                start,
                like,
                training=True,
            )
            results = [tf.transpose(steps, [1, 2, 0, 3]) for steps in results]
        outputs, contexts, *attention = results
        everything = tf.concat([as_rows(outputs), as_rows(contexts), embedded], 1)
        top = self.readout(dropout(everything, self.dropout, noise))
        return self._decoded(top, attention[0] if attention else None, target, memory, state)

    def _step(
        self, inputs: list[tf.Tensor], memory: Memory, state: State
    ) -> tuple[list[tf.Tensor], State]:
        """Everything is [B, K, ...]. Returns the output, the context and any attention."""
        (embedded, projected, time), last = inputs, state["output"]
        next_state: State = {}
        attention = []
        if self.attention or self.external_memory:
            query = tf.tanh(self.query.over(tf.concat([last, embedded], 2)))
        if self.external_memory:
            read, addresses = self.external_memory(query, state)
            recalled = self.from_memory.over(read)
            query, last = query + recalled, last + recalled
        if self.attention:
            context, weights, next_state = self.attention(query, time, memory, state)
            attention = [weights]
        else:
            context = memory["summary"] + tf.zeros_like(last)

        projected, recurred = as_rows(projected), self.cell.recur(as_rows(last))
        from_context = self.from_context(as_rows(context))
        if self.context_gate is not None:
            gate = tf.sigmoid(self.context_gate(as_rows(tf.concat([embedded, last, context], 2))))
            gate = tf.tile(gate, [1, self.cell.gates])
            from_context *= gate
            projected, recurred = (1 - gate) * projected, (1 - gate) * recurred
        results = self.cell.update(projected + from_context, recurred, as_rows(state["cell"]))
        output, cell = (reshape(rows, sizes_of(last)) for rows in results)
        next_state |= {"output": output, "cell": cell}
        if self.external_memory:
            next_state |= self.external_memory.write(output, addresses, state)
        return [output, context, *attention], next_state

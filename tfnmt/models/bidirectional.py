"""Two LSTM decoders that run in step from a sentence's two ends, and attend to each other."""

from collections.abc import Mapping

import tensorflow as tf

from tfnmt.layers.embeddings import Embeddings, SourceEmbedding, VocabularySizes
from tfnmt.layers.embeddings.language_model import TargetElmo
from tfnmt.layers.masks import FORBIDDEN, padding_bias
from tfnmt.layers.noise import Noise
from tfnmt.layers.recurrent.lstm import Lstm
from tfnmt.layers.recurrent.one_way_decoder import STATE_NAMES, OneWayDecoder, Reading
from tfnmt.layers.recurrent.two_way_encoder import TwoWayEncoder
from tfnmt.layers.shapes import Size, reshape, sizes_of, write_slot
from tfnmt.models.interface import Decoded, Features, Memory, State, TwoWayModel
from tfnmt.models.settings import check_counts, check_rates


class Bidirectional(TwoWayModel):
    """Direction 0 writes from left to right, and direction 1 from right to left.

    Args:
        sizes: of the vocabularies.
        width: of the embeddings and the cells.
        encoder_layers: the encoder's depth.
        dropout: between layers.
        two_way: False leaves the first decoder alone, as an ordinary model.
        tie_embeddings: one table for the target, the output and a shared vocabulary's source.
        source_embedding: makes the source's vectors, in place of a plain look-up.
        target_embedding: adds a language model's view of what each decoder has written.
    """

    takes_packed_rows = False

    def __init__(
        self,
        sizes: VocabularySizes,
        width: int = 192,
        encoder_layers: int = 2,
        dropout: float = 0.3,
        two_way: bool = True,
        tie_embeddings: bool = True,
        source_embedding: type[SourceEmbedding] | None = None,
        target_embedding: type[TargetElmo] | None = None,
    ) -> None:
        super().__init__()
        check_counts(width=width, encoder_layers=encoder_layers)
        check_rates(dropout=dropout)
        self.width, self.two_way = width, two_way
        self.embeddings = Embeddings(sizes, width, tie_embeddings, source_embedding)
        self.target_elmo = (
            target_embedding(sizes.target_pieces, width) if target_embedding else None
        )
        self.encoder = TwoWayEncoder(Lstm, width, encoder_layers, dropout)
        self.decoders = [OneWayDecoder(width, dropout, two_way) for _ in range(1 + two_way)]

    def encode(self, source: Features, noise: Noise | None = None) -> Memory:
        rows = self.embeddings.embed_source(source, noise)
        values, _, _ = self.encoder(rows, source["segments"], noise)
        keys = {f"keys_{n}": d.attention.keys(values) for n, d in enumerate(self.decoders)}
        return {"values": values, "bias": padding_bias(source["segments"]), **keys}

    def initial_state(self, memory: Memory, beam: Size, max_length: Size) -> State:
        batch = sizes_of(memory["values"])[0]
        state = dict.fromkeys(STATE_NAMES, tf.zeros([batch, beam, self.width]))
        if self.target_elmo:
            state["elmo"] = self.target_elmo.initial_state(batch, beam)
        return state

    def decode(
        self, target: Features, memory: Memory, state: State | None, noise: Noise | None = None
    ) -> Decoded:
        reading = self._read(0, target, memory, state, noise)
        outputs = self.decoders[0].own_output(reading, noise)
        return self._decoded(outputs, reading.attention, target, memory, reading.state or None)

    def decode_both(
        self, target: Features, partner: Features, memory: Memory, noise: Noise | None
    ) -> tf.Tensor:
        positions = tf.range(sizes_of(target["ids"])[2])
        is_later = tf.cast(positions > tf.expand_dims(positions, 1), tf.float32)  # [T, T]
        # The partner's states are as the search will find them: without dropout.
        plain = noise and Noise(tf.constant(0), drops=False)
        outputs = []
        for direction, decoder in enumerate(self.decoders):
            own, other = _side(target, direction), _side(partner, 1 - direction)
            reading = self._read(direction, own, memory, None, noise)
            fixed = {name: tf.stop_gradient(value) for name, value in memory.items()}
            others = tf.stop_gradient(self._read(1 - direction, other, fixed, None, plain).outputs)
            has_ended = tf.expand_dims(tf.cast(tf.equal(other["segments"], 0), tf.float32), 2)
            bias = tf.maximum(has_ended, is_later) * FORBIDDEN  # [B, 1, T, T]
            found = decoder.partner_output(reading.outputs, tf.expand_dims(others, 1), bias, noise)
            outputs.append(decoder.own_output(reading, noise) + found[:, 0])
        return self._decoded(tf.stack(outputs, 1), None, target, memory, None).logits

    def initial_state_of_both(self, memory: Memory, beam: Size, max_length: Size) -> State:
        batch = sizes_of(memory["values"])[0]
        state = self.initial_state(memory, beam, max_length)
        state["history"] = tf.zeros([batch, beam, max_length, self.width])
        state["written"] = tf.zeros([batch, beam, max_length])
        return {name: tf.stack([value, value], 1) for name, value in state.items()}

    def step_both(self, target: Features, memory: Memory, state: State) -> Decoded:
        batch, _, beam = sizes_of(target["ids"])
        time = tf.reduce_max(target["positions"])
        readings, states = [], []
        for direction in range(2):
            own = {name: tf.expand_dims(value[:, direction], 2) for name, value in target.items()}
            before = {name: value[:, direction] for name, value in state.items()}
            reading = self._read(direction, own, memory, before, None)
            history = write_slot(before["history"], 2, time, tf.expand_dims(reading.outputs, 2))
            written = write_slot(before["written"], 2, time, tf.cast(own["segments"], tf.float32))
            readings.append(reading)
            states.append(reading.state | {"history": history, "written": written})
        outputs = []
        for decoder, reading, other in zip(self.decoders, readings, states[::-1], strict=True):
            bias = tf.expand_dims((1 - other["written"]) * FORBIDDEN, 2)
            found = decoder.partner_output(reading.outputs, other["history"], bias, None)
            found += tf.expand_dims(decoder.own_output(reading, None), 1)
            outputs.append(tf.transpose(found, [0, 2, 1, 3]))  # [B, own K, the other's K, D]
        (logits,) = self.embeddings.logits(tf.stack(outputs, 1), memory.get("output_rows"))
        return Decoded(
            reshape(logits, [batch, 2, beam, beam, sizes_of(logits)[-1]]),
            tf.stack([reading.attention for reading in readings], 1),
            {name: tf.stack([states[0][name], states[1][name]], 1) for name in state},
        )

    def _read(
        self,
        direction: int,
        target: Features,
        memory: Memory,
        state: Mapping[str, tf.Tensor] | None,
        noise: Noise | None,
    ) -> Reading:
        embedded, elmo = self.embeddings.embed_target(target["ids"]), None
        if self.target_elmo:
            rows, elmo = self.target_elmo(target, direction, state and state["elmo"], noise)
            embedded += rows
        source = memory[f"keys_{direction}"], memory["values"], memory["bias"]
        reading = self.decoders[direction](embedded, target["segments"], source, state, noise)
        return reading if elmo is None else reading._replace(state=reading.state | {"elmo": elmo})


def _side(features: Features, direction: int) -> Features:
    """[B, 2, T] to [B, 1, T]."""
    return {name: value[:, direction : direction + 1] for name, value in features.items()}

"""What the trainer, the search and the exporters ask of every model.

B is the batch, K the hypotheses per sentence, S and T the source and target lengths, and V the
target vocabulary.
"""

import abc
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from tfnmt.layers.embeddings import Embeddings
from tfnmt.layers.noise import Noise
from tfnmt.layers.recurrent.lstm_recurrence import clip
from tfnmt.layers.shapes import reshape, sizes_of
from tfnmt.models.base import Features, Model

# [B, ...] each. Read-only: never tiled or reordered.
Memory = dict[str, tf.Tensor]
# [B, K, ...] each, of the same shape after every step. The search reorders it.
State = dict[str, tf.Tensor]


class Decoded(NamedTuple):
    """The result of `decode`."""

    logits: tf.Tensor  # [B, K, T, V]
    attention: tf.Tensor | None  # [B, K, T, S]; None for a model without attention
    state: State | None
    # The same logits as [rows, some of V], each on the device that computed it.
    logit_shares: Sequence[tf.Tensor] = ()


class TranslationModel(Model):
    """An encoder-decoder. A subclass writes `encode`, `initial_state` and `decode`."""

    embeddings: Embeddings
    # Whether it has two decoders that are trained and searched together, as a `TwoWayModel`.
    two_way: bool = False
    # Whether it needs a dictionary, for the source's `terms`.
    reads_terms: bool = False
    # Whether it heeds the fuzzy matches that a source's features may hold.
    reads_matches: bool = False

    @abc.abstractmethod
    def encode(self, source: Features, noise: Noise | None = None) -> Memory:
        """Reads the source, whose sentences close with END. `noise` is given in training only."""

    @abc.abstractmethod
    def initial_state(
        self, memory: Memory, beam: int | tf.Tensor, max_length: int | tf.Tensor
    ) -> State:
        """The state before the first of at most `max_length` steps.

        Padded with zeros at the end of its axes, a state must serve for a longer search.
        """

    @abc.abstractmethod
    def decode(
        self, target: Features, memory: Memory, state: State | None, noise: Noise | None = None
    ) -> Decoded:
        """Predicts the piece after each of `target`, whose sentences open with START.

        With no state, `target` holds whole sentences. With one, it holds a single step (T = 1),
        at the same position in every row, and each row of `memory` is a single sentence.
        """

    def compute_logits(self, source: Features, target: Features, noise: Noise | None) -> tf.Tensor:
        target = {name: tf.expand_dims(feature, 1) for name, feature in target.items()}
        return tf.squeeze(self.decode(target, self.encode(source, noise), None, noise).logits, 1)

    def restricted_output(self, pieces: tf.Tensor) -> dict[str, tf.Tensor]:
        """What to add to the memory, for `decode` to score only `pieces` [N], in that order."""
        return {"output_rows": self.embeddings.output_rows(pieces)}

    def _logit_shares(self, outputs: tf.Tensor, memory: Memory) -> list[tf.Tensor]:
        return self.embeddings.logits(outputs, memory.get("output_rows"))

    def _decoded(
        self,
        outputs: tf.Tensor,
        attention: tf.Tensor | None,
        target: Features,
        memory: Memory,
        state: State | None,
        limit: float | None = None,
    ) -> Decoded:
        """From the top `outputs` and the `attention`, whose rows are [B, K, T] in any grouping."""
        shape = sizes_of(target["ids"])
        shares = [clip(share, limit) for share in self._logit_shares(outputs, memory)]
        logits = shares[0] if len(shares) == 1 else tf.concat(shares, 1)
        if attention is not None:
            attention = reshape(attention, [*shape, sizes_of(attention)[-1]])
        return Decoded(reshape(logits, [*shape, sizes_of(logits)[-1]]), attention, state, shares)


class TwoWayModel(TranslationModel):
    """Two decoders, left to right and right to left, that read each other's states so far.

    Its `decode` is the first decoder alone.
    """

    @abc.abstractmethod
    def decode_both(
        self, target: Features, partner: Features, memory: Memory, noise: Noise | None
    ) -> tf.Tensor:
        """The logits [B, 2, T, V] of `target` [B, 2, T], where each decoder reads the other's
        states on `partner` [B, 2, T].
        """

    @abc.abstractmethod
    def initial_state_of_both(
        self, memory: Memory, beam: int | tf.Tensor, max_length: int | tf.Tensor
    ) -> State:
        """[B, 2, K, ...] each."""

    @abc.abstractmethod
    def step_both(self, target: Features, memory: Memory, state: State) -> Decoded:
        """One step of `target` [B, 2, K], whose `segments` are 0 for a decoder that has ended.

        The logits are [B, 2, K, K, V]: for each hypothesis, beside each of the other decoder's.
        The attention is [B, 2, K, S].
        """

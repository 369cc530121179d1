"""What the trainer, the search and the exporters ask of every model.

B is the batch, K the hypotheses per sentence, S and T the source and target lengths, and V the
target vocabulary.
"""

import abc
from typing import NamedTuple

import keras
import tensorflow as tf

from tfnmt.layers.noise import Noise

# int32 `ids`, `positions` (from 0 in each sentence) and `segments` (0 on padding, else the
# sentence's number in its row, from 1). Source features are [B, S]; target features [B, K, T].
Features = dict[str, tf.Tensor]
# [B, ...] each. Read-only: never tiled or reordered.
Memory = dict[str, tf.Tensor]
# [B, K, ...] each, of the same shape after every step. The search reorders it.
State = dict[str, tf.Tensor]


class VocabularySizes(NamedTuple):
    """All that a model needs to know of its vocabularies."""

    source: int
    target: int
    shared: bool


class Decoded(NamedTuple):
    """The result of `decode`."""

    logits: tf.Tensor  # [B, K, T, V]
    attention: tf.Tensor | None  # [B, K, T, S]; None for a model without attention
    state: State | None


class TranslationModel(keras.Layer, abc.ABC):
    """An encoder-decoder that keeps nothing on `self` between calls.

    Its constructor takes `VocabularySizes` first, and creates every weight.
    """

    # Whether a training row may hold several sentences, told apart by `segments`.
    takes_packed_rows: bool = True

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

    def restricted_output(self, pieces: tf.Tensor) -> dict[str, tf.Tensor]:
        """What to add to the memory, for `decode` to score only `pieces` [N], in that order."""
        return {"output_rows": self.embeddings.output_rows(pieces)}

    def named_weights(self) -> dict[str, keras.Variable]:
        """Every weight, under the name that checkpoints store it by."""
        return dict(_named_weights(self))

    def hidden_matrices(self) -> list[keras.Variable]:
        """The weights that map one hidden vector to another: no embeddings, biases or gains."""
        return [weight for weight in self.trainable_weights if weight.name.endswith("kernel")]


def _named_weights(layer: keras.Layer, prefix: str = "") -> list[tuple[str, keras.Variable]]:
    # Names follow attributes, because Keras's own paths vary with the order of construction.
    found = []
    for name, value in vars(layer).items():
        if name.startswith("_"):
            continue
        parts = enumerate(value) if isinstance(value, list) else [(None, value)]
        for index, part in parts:
            path = prefix + name + ("" if index is None else f"/{index}")
            if isinstance(part, keras.Variable):
                found.append((path, part))
            elif isinstance(part, keras.Layer):
                found.extend(_named_weights(part, path + "/"))
    return found

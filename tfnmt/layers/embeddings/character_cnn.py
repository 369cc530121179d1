"""Builds a piece's vector from its spelling (Kim et al. 2016)."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.embeddings.tables import Embeddings, SourceEmbedding, rows_of
from tfnmt.layers.initializers import normal_with
from tfnmt.layers.layer_norm import LayerNorm
from tfnmt.layers.linear import Linear
from tfnmt.layers.noise import Noise

_LONGEST = 12  # A longer piece keeps its start and its end.
# Characters are hashed, so the weights serve any vocabulary. A script's own never collide.
_CHARACTER_ROWS = 2040
_CHARACTER_WIDTH = 16
_WINDOWS = (1, 2, 3, 4)


class Speller(Layer):
    """Convolutions over the characters, a maximum over positions, and a highway layer."""

    def __init__(self, pieces: Sequence[str], width: int) -> None:
        super().__init__()
        self._spellings = np.array(list(map(_spelling, pieces)), np.int16)
        filters = max(width // len(_WINDOWS), 1)
        shape = _CHARACTER_ROWS, _CHARACTER_WIDTH
        self.characters = self.add_weight(shape, normal_with(1.0), name="characters")
        self.filters = [Linear(window * _CHARACTER_WIDTH, filters) for window in _WINDOWS]
        self.highway = Linear(filters * len(_WINDOWS), 2 * filters * len(_WINDOWS))
        self.projection = Linear(filters * len(_WINDOWS), width)
        self.norm = LayerNorm(width)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        """Ids of any shape to [N, width]."""
        spellings = tf.cast(rows_of(self._spellings, ids), tf.int32)
        letters = tf.reshape(rows_of(self.characters, spellings), [-1, _LONGEST, _CHARACTER_WIDTH])
        pooled = []
        for window, filters in zip(_WINDOWS, self.filters, strict=True):
            count = _LONGEST - window + 1
            windows = tf.concat([letters[:, at : at + count] for at in range(window)], 2)
            pooled.append(tf.reduce_max(filters.over(windows), 1))
        features = tf.tanh(tf.concat(pooled, 1))
        gate, changed = tf.split(self.highway(features), 2, 1)
        features += tf.sigmoid(gate) * (tf.nn.relu(changed) - features)
        return self.norm(self.projection(features))


class CharacterCnn(SourceEmbedding):
    """Stands in for the source's table, so that pieces spelt alike start alike.

    Args:
        pieces: the text of each source piece.
        width: of a vector.
    """

    def __init__(self, pieces: Sequence[str], width: int) -> None:
        super().__init__()
        self.speller = Speller(pieces, width)

    def embed(
        self, source: Mapping[str, tf.Tensor], embeddings: Embeddings, noise: Noise | None
    ) -> tf.Tensor:
        return self.speller(source["ids"])


def _spelling(piece: str) -> list[int]:
    if len(piece) >= _LONGEST:
        piece = piece[: _LONGEST - 5] + piece[-4:]
    rows = [1 + ord(character) % (_CHARACTER_ROWS - 1) for character in piece]
    return rows + [0] * (_LONGEST - len(rows))

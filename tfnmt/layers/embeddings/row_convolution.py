"""Lets each character of unsegmented text see the few that follow it."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.embeddings.tables import Embeddings, SourceEmbedding
from tfnmt.layers.initializers import normal_with
from tfnmt.layers.noise import Noise
from tfnmt.layers.shapes import as_rows, reshape, shifted, sizes_of


class RowConvolution(SourceEmbedding):
    """Each channel mixes a piece with the next `ahead` of its sentence, by learnt weights.

    Args:
        pieces: the text of each source piece.
        width: of a vector.
        ahead: how many later pieces each one sees.
    """

    def __init__(self, pieces: Sequence[str], width: int, ahead: int = 3) -> None:
        super().__init__()
        if not 1 <= ahead <= 32:
            raise UserError(f"RowConvolution.ahead must be from 1 to 32, not {ahead}")
        self.mixing = self.add_weight((ahead + 1, width), normal_with(0.2), name="mixing")
        self.mixing.assign_add(np.eye(ahead + 1, 1, dtype=np.float32) + np.zeros(width, np.float32))

    def embed(
        self, source: Mapping[str, tf.Tensor], embeddings: Embeddings, noise: Noise | None
    ) -> tf.Tensor:
        segments = source["segments"]
        rows = embeddings.source_rows(source["ids"])
        rows = reshape(rows, [*sizes_of(segments), rows.shape[-1]])
        own, *others = tf.unstack(tf.convert_to_tensor(self.mixing))
        mixed = rows * own
        for offset, weights in enumerate(others, 1):
            same_sentence = tf.cast(tf.equal(shifted(segments, 1, -offset), segments), tf.float32)
            mixed += shifted(rows, 1, -offset) * weights * tf.expand_dims(same_sentence, 2)
        return as_rows(mixed)

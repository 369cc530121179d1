"""How a Transformer knows the order of its tokens: sinusoids, or biases for their distances."""

import numpy as np
import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.embeddings.tables import rows_of
from tfnmt.layers.shapes import reshape, sizes_of


def position_encoding(positions: tf.Tensor, width: int) -> tf.Tensor:
    """[N] to [N, width]: sines in the even channels, cosines in the odd (Vaswani et al. 2017)."""
    channels = np.arange(width)
    frequencies = (10_000.0 ** (-(channels // 2 * 2) / width)).astype(np.float32)
    phases = (channels % 2 * np.pi / 2).astype(np.float32)
    return tf.sin(tf.expand_dims(tf.cast(positions, tf.float32), 1) * frequencies + phases)


class RelativePositions(Layer):
    """A learnt attention bias for each head and distance (Raffel et al. 2020).

    Near distances have a bucket each. Far ones share buckets, which widen up to `max_distance`.
    A `causal` stack spends all its buckets on the keys before the query.
    """

    def __init__(self, heads: int, buckets: int, max_distance: int, causal: bool) -> None:
        super().__init__()
        self.max_distance, self.causal = max_distance, causal
        self.table = self.add_weight((buckets, heads), "zeros", name="table")

    def call(self, queries: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        """From positions [Q] and [S] to [H, Q, S]."""
        offsets, most = keys - tf.expand_dims(queries, 1), self.max_distance
        indices = tf.maximum(tf.minimum(offsets, most), -most) + most
        biases = tf.transpose(rows_of(self.table, rows_of(self._buckets(), indices)))
        return reshape(biases, [self.table.shape[1], *sizes_of(offsets)])

    def _buckets(self) -> np.ndarray:
        """For each offset of a key from its query, from -max_distance to max_distance."""
        offsets = np.arange(-self.max_distance, self.max_distance + 1)
        count = self.table.shape[0] // (1 if self.causal else 2)
        distances, exact = np.maximum(-offsets, 0) if self.causal else abs(offsets), count // 2
        far = np.log2(np.maximum(distances, exact) / exact) / np.log2(self.max_distance / exact)
        shared = np.minimum(exact + (far * (count - exact)).astype(int), count - 1)
        buckets = np.where(distances < exact, distances, shared)
        return (buckets + count * (offsets > 0) * (not self.causal)).astype(np.int32)

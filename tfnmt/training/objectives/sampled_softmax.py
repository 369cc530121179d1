"""Training against a sample of the vocabulary, since the output layer dominates a small model.

Priority sampling (Duffield, Lund and Thorup 2007) draws a fixed number of distinct pieces, with
weights that make any weighted sum over them an unbiased estimate of the sum over all pieces.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import read_shard
from tfnmt.layers.noise import Noise

_CERTAIN = 1e30


class Candidates(NamedTuple):
    """Without `pieces` and `weights`, the whole vocabulary."""

    pieces: tf.Tensor | None  # [C], for `restricted_output`
    weights: tf.Tensor | None  # [C], how many pieces each stands for; 1 for a label
    labels: tf.Tensor  # [N], each label's index in `pieces`


class SoftmaxSampler:
    def __init__(self, data: PreparedData, count: int | None) -> None:
        self._count = count
        # Shards are shuffled, so one of each corpus gives the frequencies well enough.
        shards = {shard.corpus: shard.path for shard in data.shards if count}
        records = (record for path in shards.values() for record in read_shard(path))
        labels = [piece for record in records for piece in record.target_ids or record.source_ids]
        self._piece_counts = np.bincount(
            np.array(labels, int), minlength=data.vocabulary.target.size
        )

    def candidates(self, labels: tf.Tensor, noise: Noise) -> Candidates:
        """For labels [N]."""
        count = max(self._count, labels.shape[0] + 1) if self._count else len(self._piece_counts)
        if count < len(self._piece_counts):
            return sample_candidates(labels, self._piece_counts, count, noise)
        return Candidates(None, None, labels)


def sample_candidates(
    labels: tf.Tensor, piece_counts: np.ndarray, count: int, noise: Noise
) -> Candidates:
    """Takes every piece in `labels` [N], and others by their frequency, `count` in all.

    `count` must exceed the number of distinct labels, and be below the vocabulary's size.
    """
    size = len(piece_counts)
    # The root flattens the distribution, so that no rare piece stands for very many.
    appeal = np.sqrt(piece_counts + 1.0).astype(np.float32)
    is_label = tf.scatter_nd(tf.expand_dims(labels, 1), tf.ones_like(labels), [size]) > 0
    appeal = tf.where(is_label, _CERTAIN, appeal)
    priorities, pieces = tf.math.top_k(appeal / noise.uniform([size]), count + 1)
    pieces, threshold = pieces[:count], priorities[count]
    weights = tf.maximum(threshold / tf.gather(appeal, pieces), 1.0)
    indices = tf.scatter_nd(tf.expand_dims(pieces, 1), tf.range(count), [size])
    return Candidates(pieces, weights, tf.gather(indices, labels))

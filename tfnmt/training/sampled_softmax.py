"""Training against a sample of the vocabulary, since the output layer dominates a small model.

Priority sampling (Duffield, Lund and Thorup 2007) draws a fixed number of distinct pieces, with
weights that make any weighted sum over them an unbiased estimate of the sum over all pieces.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfnmt.layers.noise import Noise

_CERTAIN = 1e30


class Candidates(NamedTuple):
    pieces: tf.Tensor  # [C], for `restricted_output`
    weights: tf.Tensor  # [C], how many pieces each stands for; 1 for a label
    labels: tf.Tensor  # [N], each label's place in `pieces`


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
    places = tf.scatter_nd(tf.expand_dims(pieces, 1), tf.range(count), [size])
    return Candidates(pieces, weights, tf.gather(places, labels))

"""GNMT's score of a hypothesis: log P / length normaliser + coverage term."""

import tensorflow as tf

from tfnmt.search.options import SearchOptions

# The score of an empty slot. It is finite, so that sums and masks of it make no NaN.
IMPOSSIBLE = -1e9
_LEAST_COVERAGE = 1e-10  # keeps the logarithm finite


def length_normaliser(length: tf.Tensor, options: SearchOptions) -> tf.Tensor:
    """`length` counts pieces, END included."""
    return ((5.0 + tf.cast(length, tf.float32)) / 6.0) ** options.length_penalty


def coverage_term(coverage: tf.Tensor, is_source: tf.Tensor, options: SearchOptions) -> tf.Tensor:
    """From summed attention [B, K, S] and a 0/1 mask [B, 1, S] to [B, K], never above 0."""
    covered = tf.maximum(tf.minimum(coverage, 1.0), _LEAST_COVERAGE)
    return options.coverage_penalty * tf.reduce_sum(tf.math.log(covered) * is_source, -1)


def length_caps(source_lengths: tf.Tensor, options: SearchOptions) -> tf.Tensor:
    """The most pieces in each sentence's translation, [B]."""
    if options.cap_ratio == 0:  # TFLite's converter crashes on a product with zero of open shape
        return tf.fill(tf.shape(source_lengths), max(options.length_margin, 1))
    scaled = tf.cast(tf.cast(source_lengths, tf.float32) * options.cap_ratio, tf.int32)
    return tf.maximum(scaled + options.length_margin, 1)


def impossible_where(condition: tf.Tensor) -> tf.Tensor:
    return tf.cast(condition, tf.float32) * IMPOSSIBLE

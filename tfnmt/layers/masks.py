"""Who may attend to whom, as biases to add to attention scores."""

import tensorflow as tf

FORBIDDEN = -1e9


def padding_bias(segments: tf.Tensor) -> tf.Tensor:
    """[B, S] to [B, 1, S]: every query sees the row's one sentence."""
    return tf.expand_dims(_bias(segments > 0), 1)


def segment_bias(query_segments: tf.Tensor, key_segments: tf.Tensor) -> tf.Tensor:
    """[B, Q] and [B, S] to [B, Q, S]: a query sees its own sentence only."""
    return _bias(tf.equal(tf.expand_dims(query_segments, 2), tf.expand_dims(key_segments, 1)))


def causal_bias(segments: tf.Tensor) -> tf.Tensor:
    """[B, T] to [B, T, T]: a query sees its own sentence up to itself."""
    positions = tf.range(tf.shape(segments)[1])
    return tf.minimum(
        segment_bias(segments, segments), _bias(tf.expand_dims(positions, 1) >= positions)
    )


def _bias(allowed: tf.Tensor) -> tf.Tensor:
    return tf.where(allowed, 0.0, FORBIDDEN)

"""Label-smoothed cross-entropy, without one-hot labels."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tfnmt.layers.hardware import on_device


def smoothed_cross_entropy(
    logits: tf.Tensor, labels: tf.Tensor, smoothing: float, weights: tf.Tensor | None = None
) -> tf.Tensor:
    """From logits [N, V] and labels [N] to each row's loss [N].

    The target gives the label 1 - smoothing, and spreads `smoothing` evenly over all pieces. If
    the columns are a sample, `weights` [V] says how many pieces each stands for.

    The gradient is written out, since each pass over [N, V] is a good part of a small model's step.
    """
    size = logits.shape[-1]
    multiples = tf.ones([size]) if weights is None else weights
    spread = smoothing * multiples / tf.reduce_sum(multiples)

    @tf.custom_gradient
    def loss(logits: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        largest = tf.reduce_max(logits, -1, keepdims=True)
        odds = tf.exp(logits - largest) * multiples
        total = tf.reduce_sum(odds, -1, keepdims=True)
        expected = (1 - smoothing) * tf.gather(logits, labels, batch_dims=1)
        expected += tf.reduce_sum(logits * spread, -1)

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            is_label = tf.equal(tf.range(size), tf.expand_dims(labels, 1))
            target = spread + tf.where(is_label, 1.0 - smoothing, 0.0)
            return (odds * (1 / total) - target) * tf.expand_dims(upstream, 1)

        return tf.squeeze(largest + tf.math.log(total), 1) - expected, gradient

    return loss(logits)


def shared_out_cross_entropy(
    shares: Sequence[tf.Tensor], labels: tf.Tensor, smoothing: float, weights: tf.Tensor | None
) -> tf.Tensor:
    """The same, for logits whose columns are shared out over devices. Only [N] sums leave one."""
    if len(shares) == 1:
        return smoothed_cross_entropy(shares[0], labels, smoothing, weights)
    multiples = tf.ones([sum(share.shape[1] for share in shares)]) if weights is None else weights
    spread = smoothing * multiples / tf.reduce_sum(multiples)
    normalisers, expected, start = [], [], 0
    for device, share in enumerate(shares):
        own = slice(start, start := start + share.shape[1])
        with on_device(device):
            normalisers.append(tf.reduce_logsumexp(share + tf.math.log(multiples[own]), 1))
            target = tf.one_hot(labels - own.start, share.shape[1], 1.0 - smoothing) + spread[own]
            expected.append(tf.reduce_sum(share * target, 1))
    return tf.reduce_logsumexp(normalisers, 0) - tf.add_n(expected)

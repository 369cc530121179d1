"""The loss of a Transformer's `MatchReader`, which leaves the translator's training as it is."""

import tensorflow as tf

from tfnmt.layers.noise import Noise
from tfnmt.models.matches import of_matches, prefixed
from tfnmt.models.transformer import Transformer
from tfnmt.training.objectives import Batch

# The reader has few weights, and each row that it learns from costs several passes of the model.
_ONE_ROW_IN = 3


def memory_gain(model: Transformer, batch: Batch, noise: Noise) -> tuple[tf.Tensor, tf.Tensor]:
    """By how much the matches raise the log-probability of the labels.

    Returns the sum over some of the rows, and an estimate of the sum over all.
    """
    count = -(-batch.labels.shape[0] // _ONE_ROW_IN)
    source, target, labels, extras = tf.nest.map_structure(lambda rows: rows[:count], batch)
    target = {name: feature[:, None] for name, feature in target.items()}
    # With dropout, as the translator knows its training pairs better than it will know new text.
    logits = model.decode(target, model.encode(source, noise), None, noise).logits[:, 0]
    gains = model.match_gains(source | prefixed(of_matches(extras)), target, logits, labels)
    total = tf.reduce_sum(gains * tf.cast(target["segments"][:, 0] > 0, tf.float32))
    return total, total * batch.labels.shape[0] / count

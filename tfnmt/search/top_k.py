"""Top-k over a vocabulary."""

import tensorflow as tf

from tfnmt.layers.shapes import Size, reshape, sizes_of

_GROUP_SIZES = (32, 40, 25, 20, 50, 16, 64)
_LEAST_GROUPS = 65  # more than the choices of the widest beam


def top_k_of_wide_rows(rows: tf.Tensor, count: Size) -> tuple[tf.Tensor, tf.Tensor]:
    """The result of `tf.math.top_k` on [N, V], from far fewer comparisons.

    The best `count` values lie in the `count` groups with the best maxima, and taking maxima is
    vectorised where top-k is not.
    """
    height, width = sizes_of(rows)
    sizes = _GROUP_SIZES if isinstance(width, int) else ()
    size = next((s for s in sizes if width % s == 0 and width // s >= _LEAST_GROUPS), None)
    if size is None:
        return tuple(tf.math.top_k(rows, count))
    groups = tf.reshape(rows, [-1, width // size, size])
    best_groups = tf.math.top_k(tf.reduce_max(groups, 2), count).indices  # [N, count]
    members = tf.gather(groups, best_groups, batch_dims=1)
    values, indices = tf.math.top_k(reshape(members, [height, count * size]), count)
    return values, tf.gather(best_groups, indices // size, batch_dims=1) * size + indices % size

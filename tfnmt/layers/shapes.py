"""Shapes that stay constants in the graph wherever they can.

XLA and LiteRT's fast kernels take a reshape only if its shape is known when the graph is built.
"""

from collections.abc import Sequence
from typing import TypeAlias

import tensorflow as tf

Size: TypeAlias = int | tf.Tensor


def sizes_of(tensor: tf.Tensor) -> list[Size]:
    """Each axis's size: an int if it is static, else a scalar tensor."""
    static = tensor.shape.as_list()
    if None not in static:
        return static
    dynamic = tf.shape(tensor)
    return [dynamic[axis] if size is None else size for axis, size in enumerate(static)]


def reshape(tensor: tf.Tensor, sizes: Sequence[Size]) -> tf.Tensor:
    """`tf.reshape`, with a lone dynamic size written as -1."""
    if sum(tf.is_tensor(size) for size in sizes) == 1:
        sizes = [-1 if tf.is_tensor(size) else size for size in sizes]
    return tf.reshape(tensor, sizes)


def as_rows(tensor: tf.Tensor) -> tf.Tensor:
    """[..., D] to [N, D]."""
    return tf.reshape(tensor, [-1, tensor.shape[-1]])


def shifted(tensor: tf.Tensor, axis: int, offset: int) -> tf.Tensor:
    """Moved later on `axis` by `offset`, or earlier if that is negative, with zeros at the edge."""
    padding = [[0, 0]] * tensor.shape.rank
    padding[axis] = [max(offset, 0), max(-offset, 0)]
    kept = slice(None, -offset) if offset > 0 else slice(-offset, None)
    return tf.pad(tensor, padding)[(slice(None),) * axis + (kept,)]


def write_slot(tensor: tf.Tensor, axis: int, index: tf.Tensor, value: tf.Tensor) -> tf.Tensor:
    """`tensor` with `value`, whose size on `axis` is 1, at `index` on that axis.

    Both TensorFlow and LiteRT do this in place. The TFLite export relies on `begin` being whole.
    """
    rank = tensor.shape.rank
    begin = index * tf.one_hot(axis, rank, dtype=tf.int32)
    return tf.raw_ops.TensorStridedSliceUpdate(
        input=tensor,
        begin=begin,
        end=begin + 1,
        strides=[1] * rank,
        value=value,
        end_mask=2**rank - 1 - 2**axis,
    )

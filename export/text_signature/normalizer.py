"""SentencePiece's own normaliser, which imported vocabularies have."""

import numpy as np
import tensorflow as tf

from export.text_signature.arrays import (
    SPACE,
    equals,
    look_up,
    mask,
    positions_of,
    single_spaced,
    slice_indices,
    sums_at,
)
from export.text_signature.trie import Trie


def normalized(data: tf.Tensor, character_map: bytes) -> tf.Tensor:
    """Replaces the longest key at each position of the bytes, from left to right.

    `character_map` is the trie's size, the trie, and the replacements, each closed by a zero.
    """
    end = 4 + int.from_bytes(character_map[:4], "little")
    trie, pool = Trie.of_darts(character_map[4:end]), np.frombuffer(character_map[end:], np.uint8)
    zeros, offsets = np.flatnonzero(pool == 0), np.arange(len(pool))
    pool_lengths = zeros[np.searchsorted(zeros, offsets)] - offsets

    positions, size = positions_of(data), tf.shape(data)[0]
    values = look_up(trie.values, trie.walk(data))  # [depth + 1, N]
    lengths = tf.reduce_max(tf.minimum(values, 1) * np.arange(1, trie.depth + 2)[:, None], 0)
    value = tf.gather(tf.reshape(values, [-1]), tf.maximum(lengths - 1, 0) * size + positions)
    is_covered = _covered(lengths)
    is_replaced, start = mask(lengths > 0), tf.maximum(value - 1, 0)

    # An index below `size` is of the text, and the others are of the pool.
    indices = slice_indices(
        positions + is_replaced * (size + start - positions),
        (1 - is_covered) * (1 + is_replaced * (look_up(pool_lengths, start) - 1)),
    )
    data = tf.where(
        indices < size,
        tf.gather(data, tf.minimum(indices, size - 1)),
        look_up(pool, tf.maximum(indices - size, 0)),
    )
    return single_spaced(data, equals(data, SPACE))


def _covered(lengths: tf.Tensor) -> tf.Tensor:
    """The positions inside a match that counts, which is one that starts inside no such match.

    Each round settles at least the first of a chain of overlapping matches.
    """
    positions, size = positions_of(lengths), tf.shape(lengths)[0]

    def step(_: tf.Tensor, is_covered: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        counts = mask(lengths > 1) * (1 - is_covered)
        closed = tf.cumsum(sums_at(positions + lengths * counts, counts, size))
        now = mask(tf.cumsum(counts, exclusive=True) > closed)
        return tf.reduce_min(equals(now, is_covered)), now

    return tf.while_loop(lambda settled, _: settled < 1, step, (0, tf.fill([size], 0)))[1]

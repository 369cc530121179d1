"""The cuts of `tfnmt.text.rules.cutting`, made in the graph for all lines at once."""

import tensorflow as tf

from tfnmt.text.rules.cutting import Cutter


def chunk_starts(cutter: Cutter, ids: tf.Tensor, line_splits: tf.Tensor) -> tf.Tensor:
    """Where in `ids` each chunk begins, ascending. An empty line has no chunk.

    `ids` holds the lines end to end; line i is `ids[line_splits[i]:line_splits[i + 1]]`.
    """
    limit = cutter.limit
    quality_before = tf.constant(cutter.quality_before)
    quality_after = tf.constant(cutter.quality_after)
    lengths = tf.range(1, limit + 1)

    def longer_than(length: int, starts: tf.Tensor, ends: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        chosen = tf.where(ends - starts > length)[:, 0]
        return tf.gather(starts, chosen), tf.gather(ends, chosen)

    def cut_once(found: tf.TensorArray, starts: tf.Tensor, ends: tf.Tensor) -> tuple:
        remaining = (ends - starts)[:, None]
        even_length = remaining // ((remaining + limit - 1) // limit)
        gaps = starts[:, None] + lengths  # [lines still too long, limit]
        quality = tf.gather(quality_after, tf.gather(ids, gaps - 1))
        quality += tf.gather(quality_before, tf.gather(ids, gaps))
        # Quality first, then nearness to the even length, then the later gap.
        score = 4 * limit * quality - 2 * tf.abs(lengths - even_length)
        score += tf.cast(lengths > even_length, tf.int32)
        starts += 1 + tf.argmax(score, axis=1, output_type=tf.int32)
        return found.write(found.size(), starts), *longer_than(limit, starts, ends)

    starts, ends = longer_than(0, line_splits[:-1], line_splits[1:])
    found = tf.TensorArray(tf.int32, 0, dynamic_size=True, infer_shape=False, element_shape=[None])
    found, _, _ = tf.while_loop(
        lambda found, starts, ends: tf.size(starts) > 0,
        cut_once,
        (found.write(0, starts), *longer_than(limit, starts, ends)),
    )
    return tf.sort(found.concat())

"""`tfnmt.text.rules.restoring` in the graph, for one sentence. H is its placeholders."""

import tensorflow as tf

from tfnmt.runtime.graph import strings
from tfnmt.runtime.graph.placeholders import filled, marks_of
from tfnmt.text.markers import DOT, SLOTS, VALUE
from tfnmt.text.rules import restoring as rules
from tfnmt.text.rules.placeholder_syntax import UNNUMBERED_FIELD
from tfnmt.text.rules.placeholders import SLOT


def put_back(source: tf.Tensor, translation: tf.Tensor, held: tf.Tensor) -> tf.Tensor:
    """From two scalars and [H]."""
    trimmed = tf.strings.regex_replace(translation, rules.APPENDED, r"\1")
    translation = tf.where(strings.holds(source, rules.APPENDED), translation, trimmed)
    units, words_before, indices = _units_of(" " + strings.normalize(translation))
    count, slots = tf.size(held), tf.gather(units, indices)
    spaces = tf.strings.regex_replace(slots, SLOT, "")
    is_named = slots[:, None] == spaces[:, None] + tf.constant(SLOTS)
    numbers = _numbers_of(tf.argmax(tf.cast(is_named, tf.int32), 1, tf.int32), count)
    marks = spaces + tf.where(numbers < 0, DOT, VALUE)
    units = tf.tensor_scatter_nd_update(units, indices[:, None], marks)

    index_of = tf.maximum(tf.math.unsorted_segment_max(indices, numbers, count), -1)  # [H]
    known, missing = (strings.indices_where(mask) for mask in (index_of >= 0, index_of < 0))
    known_indices = tf.gather(index_of, known)
    anchors = tf.pad(tf.gather(words_before, known_indices), [[1, 0]])
    positions, before = _positions(
        source, known, missing, tf.concat([anchors, words_before[-1:]], 0)
    )

    # The items are the units and then the missing placeholders, which a stable sort keeps in order.
    size = tf.size(units)
    is_word = tf.pad(words_before[1:] - words_before[:-1], [[0, tf.size(missing)]])
    follows = tf.concat([tf.range(size), tf.gather(tf.concat([[-1], known_indices], 0), before)], 0)
    major = 2 * tf.concat([words_before[:-1], positions], 0) + is_word
    order = tf.argsort(
        tf.cast(major, tf.int64) * tf.cast(size + 1, tf.int64) + tf.cast(follows, tf.int64),
        stable=True,
    )
    unit_numbers = tf.tensor_scatter_nd_update(tf.fill([size], -1), indices[:, None], numbers)
    numbers = tf.gather(tf.concat([unit_numbers, missing], 0), order)
    ordered = tf.gather(held, _in_safe_order(tf.boolean_mask(numbers, numbers >= 0), held))
    texts = tf.gather(tf.concat([units, tf.fill(tf.shape(missing), " " + VALUE)], 0), order)
    marked = filled(tf.strings.reduce_join(texts)[None], marks_of(ordered))
    return filled(strings.rewritten(marked, rules.AFTER_MODEL), ordered)[0]


def _units_of(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The units [U], the words before each and the end [U + 1], and the slots' indices."""
    units = strings.split_units(text[None]).values
    is_slot = strings.holds(units, SLOT)
    words_before = tf.cumsum(tf.pad(tf.cast(~is_slot, tf.int32), [[1, 0]]))
    return units, words_before, strings.indices_where(is_slot)


def _numbers_of(slots: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """-1 for a slot that stands for nothing."""
    indices = tf.range(tf.size(slots))
    is_own = (slots < count) & _is_first(slots)
    owns = tf.cumsum(tf.cast(is_own, tf.int32))
    offsets = tf.pad(tf.boolean_mask(slots - indices, is_own), [[1, 0]])
    numbers = indices + tf.gather(offsets, owns)
    is_free = _is_first(tf.concat([slots, numbers], 0))[tf.size(slots) :]
    return tf.where(is_own | (is_free & (numbers < count)), numbers, -1)


def _is_first(values: tf.Tensor) -> tf.Tensor:
    distinct, kinds = tf.unique(values)
    indices = tf.range(tf.size(values))
    return (
        tf.gather(tf.math.unsorted_segment_min(indices, kinds, tf.size(distinct)), kinds) == indices
    )


def _positions(
    source: tf.Tensor, known: tf.Tensor, missing: tf.Tensor, anchors: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """For each of `missing`, its words before it, and how many of `known` precede it.

    `anchors` are the translation's words before its start, each of `known`, and its end.
    """
    _, words_before, indices = _units_of(source)
    sources, length = tf.gather(words_before, indices), words_before[-1]
    old_anchors = tf.concat([[0], tf.gather(sources, known), [length]], 0)
    own, before = tf.gather(sources, missing), tf.searchsorted(known, missing)
    start, end, new_start, new_end = (
        tf.gather(values, before + step) for values in (old_anchors, anchors) for step in (0, 1)
    )
    span = tf.maximum(end - start, 1)
    offset, new_span, wide_span = (
        tf.cast(x, tf.int64) for x in (own - start, new_end - new_start, span)
    )
    positions = new_start + tf.cast(
        (2 * offset * new_span + wide_span) // (2 * wide_span), tf.int32
    )
    return tf.minimum(
        positions, tf.maximum(anchors[-1] - tf.cast(own < length, tf.int32), 0)
    ), before


def _in_safe_order(order: tf.Tensor, held: tf.Tensor) -> tf.Tensor:
    opens, closes, field_counts = (
        strings.count_of(held, pattern)
        for pattern in (rules.OPENING, rules.CLOSING, UNNUMBERED_FIELD)
    )
    depths = tf.cumsum(tf.pad(opens - closes, [[1, 0]]))
    is_field, is_tag = tf.gather(field_counts > 0, order), tf.gather(opens + closes > 0, order)
    fields, tags = tf.boolean_mask(order, is_field), tf.boolean_mask(order, is_tag)
    # Each tag's rank among the source's tags, from 1.
    ranks = tf.gather(tf.cumsum(tf.minimum(opens + closes, 1)), tags)
    keeps_neighbour = ranks == tf.pad(ranks, [[1, 0]])[:-1] + 1
    is_safe = tf.reduce_all(fields[1:] > fields[:-1]) & (tf.reduce_min(depths) == 0)
    is_safe &= (depths[-1] == 0) & tf.reduce_all((tf.gather(depths, tags) == 0) | keeps_neighbour)
    is_bound = is_field | is_tag
    in_order = tf.sort(tf.boolean_mask(order, is_bound))
    return tf.where(
        is_safe, order, tf.tensor_scatter_nd_update(order, tf.where(is_bound), in_order)
    )

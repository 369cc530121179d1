"""The functions of `tfnmt.text.placeholders`, in the graph."""

import tensorflow as tf

from tfnmt.runtime import graph_text
from tfnmt.text import placeholders as rules
from tfnmt.text.markers import SLOTS, VALUE


def hold_back(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """From [B] to the marked texts, and all their placeholders end to end."""
    fields = graph_text.split_around(
        graph_text.rewritten(text, rules.BEFORE_HOLDING), rules.PLACEHOLDER
    )
    values = graph_text.rewritten(fields.values, rules.AFTER_HOLDING)
    is_held = graph_text.places_in_rows(fields) % 2 == 1
    marked = fields.with_values(tf.where(is_held, _marks_of(values), values))
    return graph_text.joined_rows(marked), tf.boolean_mask(values, is_held)


def numbered(marked: tf.Tensor) -> tf.Tensor:
    text = graph_text.rewritten(marked, rules.BEFORE_MODEL)
    for slot in SLOTS:
        text = tf.strings.regex_replace(text, rules.MARK, slot, replace_global=slot == SLOTS[-1])
    return text


def put_back(translation: tf.Tensor, held: tf.Tensor) -> tf.Tensor:
    """For one sentence: a scalar, and its placeholders [H]."""
    fields, count = graph_text.split_around(translation[None], rules.SLOT).values, tf.size(held)
    is_slot = fields[1::2, None] == tf.constant(SLOTS)
    seen = tf.cumsum(tf.cast(is_slot, tf.int32), 0, exclusive=True)
    slots = tf.reduce_sum(tf.where(is_slot, tf.range(len(SLOTS)), 0), 1)
    numbers = slots + tf.reduce_sum(tf.where(is_slot, seen, 0), 1)
    is_kept = (numbers < count) & ((numbers == slots) | (slots == len(SLOTS) - 1))
    found = tf.boolean_mask(numbers, is_kept)
    missing = tf.raw_ops.ListDiff(x=tf.range(count), y=found).out
    held = tf.gather(held, _in_safe_order(tf.concat([found, missing], 0), held))

    marks = _marks_of(held)
    at_slots = tf.gather(
        tf.concat([[""], marks], 0), tf.where(is_kept, tf.cumsum(tf.cast(is_kept, tf.int32)), 0)
    )
    pieces = [fields[:1], at_slots + fields[2::2], " " + marks[tf.size(found) :]]
    marked = tf.strings.reduce_join(tf.concat(pieces, 0))
    marked = graph_text.rewritten(marked, [(" +", " "), *rules.AFTER_MODEL, ("^ | $", "")])
    return filled(marked, held)


def filled(marked: tf.Tensor, held: tf.Tensor) -> tf.Tensor:
    """For one text."""
    texts = graph_text.split_around(marked[None], rules.MARK).values[::2]
    return tf.strings.reduce_join(texts + tf.concat([held, [""]], 0))


def _marks_of(held: tf.Tensor) -> tf.Tensor:
    marks = tf.fill(tf.shape(held), VALUE)
    for mark, pattern in reversed(rules.KINDS):
        marks = tf.where(tf.strings.regex_full_match(held, pattern), mark, marks)
    return marks


def _in_safe_order(order: tf.Tensor, held: tf.Tensor) -> tf.Tensor:
    opens, closes, field_counts = (
        graph_text.count_of(held, pattern)
        for pattern in (rules.OPENING_TAG, rules.CLOSING_TAG, rules.UNNUMBERED_FIELD)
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

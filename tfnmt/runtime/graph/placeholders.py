"""The functions of `tfnmt.text.rules.placeholders`, in the graph."""

import tensorflow as tf

from tfnmt.runtime.graph import strings
from tfnmt.text.markers import SLOTS, VALUE
from tfnmt.text.rules import placeholders as rules
from tfnmt.text.rules.placeholder_syntax import MARK


def hold_back(
    wrapped: tf.Tensor, pattern: str = rules.NEIGHBOURS
) -> tuple[tf.Tensor, tf.RaggedTensor]:
    """From [N] to the marked texts, and the placeholders of each."""
    return strings.with_matches_changed(wrapped, pattern, marks_of)


def filled(marked: tf.Tensor, held: tf.Tensor) -> tf.Tensor:
    """`held` has the placeholders of all of `marked` [N], end to end."""
    return strings.with_matches_changed(marked, MARK, lambda _: held)[0]


def slotted(marked: tf.Tensor) -> tf.Tensor:
    text = strings.rewritten(marked, rules.BEFORE_MODEL)
    for slot in SLOTS:
        text = tf.strings.regex_replace(text, MARK, slot, replace_global=slot == SLOTS[-1])
    return text


def marks_of(held: tf.Tensor) -> tf.Tensor:
    marks = tf.fill(tf.shape(held), VALUE)
    for mark, pattern in reversed(rules.KINDS):
        marks = tf.where(tf.strings.regex_full_match(held, pattern), mark, marks)
    return marks

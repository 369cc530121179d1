"""Takes the spans that a client marked out of a source, and puts them into its translation."""

import sys
from typing import NamedTuple

import tensorflow as tf

from export.text_signature.arrays import (
    SPACE,
    equals,
    following,
    mask,
    matches,
    positions_of,
    previous,
    selected,
    slice_indices,
    sums_at,
)
from tfnmt.text.markers import RESERVED, SLOTS
from tfnmt.text.rules.placeholders import SLOT

OPENING, CLOSING = 0x02, 0x03
_FIRST_SLOT, _LAST = ord(SLOTS[0]), len(SLOTS) - 1
_FIRST_SPAN = sys.maxunicode + 1  # In a translation, this plus n stands for span n.


class Spans(NamedTuple):
    text: tf.Tensor  # all of them end to end, and then a space
    lengths: tf.Tensor  # of each, and then at least one 0
    count: tf.Tensor


def are_unpaired(codes: tf.Tensor) -> tf.Tensor:
    """1 if a span is left open, holds another, or closes without having opened."""
    depth = tf.cumsum(equals(codes, OPENING) - equals(codes, CLOSING))
    return mask(tf.reduce_max(depth * (depth - 1)) + depth[-1] > 0)


def slotted(codes: tf.Tensor) -> tuple[tf.Tensor, Spans]:
    """With a slot for each span. Neighbours with nothing between them share one."""
    opens, closes = equals(codes, OPENING), equals(codes, CLOSING)
    depth = tf.cumsum(opens - closes)
    is_first, is_content = opens * (1 - previous(closes)), depth - opens
    counts = tf.cumsum(is_first)
    number = tf.maximum(counts - 1, 0)
    spans = Spans(
        selected(codes, is_content + 1 - following(mask(codes >= 0))),
        sums_at(number, is_content, counts[-1] + 1),
        counts[-1],
    )
    codes += matches(codes, RESERVED) * (0xFFFD - codes)
    codes += is_first * (_FIRST_SLOT + tf.minimum(number, _LAST) - codes)
    return selected(codes, 1 - depth - closes + is_first), spans


def numbered(codes: tf.Tensor, spans: Spans) -> tuple[tf.Tensor, tf.Tensor]:
    """A translation that names each span once and has no other marker; and 1 if it had lost any.

    Those that it lost come last.
    """
    is_slot = matches(codes, SLOT)
    slot = (codes - _FIRST_SLOT) * is_slot
    which = tf.one_hot(slot + is_slot - 1, len(SLOTS), dtype=tf.int32)
    earlier = tf.reduce_sum(tf.cumsum(which, exclusive=True) * which, 1)
    number = slot + earlier  # The last slot also stands for any further.
    is_span = is_slot * mask(((earlier < 1) | (slot >= _LAST)) & (number < spans.count))
    is_dropped = matches(codes, RESERVED) - is_span
    is_dropped += (
        equals(codes, SPACE)
        * following(is_slot - is_span)
        * following(1 - matches(codes, r"[\p{L}\p{N}]"), 2)
    )
    codes += is_span * (_FIRST_SPAN + number - codes)

    numbers = positions_of(spans.lengths)
    arrived = sums_at(number * is_span, is_span, tf.shape(numbers)[0])
    is_lost = mask(numbers < spans.count) - arrived
    spaces = tf.fill(tf.shape(numbers), SPACE)
    lost = tf.stack([spaces + is_lost * (_FIRST_SPAN + numbers - SPACE), spaces], 1)
    codes = tf.concat([[SPACE], selected(codes, 1 - is_dropped), tf.reshape(lost, [-1])], 0)
    return codes, tf.reduce_max(is_lost)


def filled(codes: tf.Tensor, spans: Spans) -> tf.Tensor:
    """With the text of each span that `numbered` named."""
    is_span, number = codes >= _FIRST_SPAN, tf.maximum(codes - _FIRST_SPAN, 0)
    starts = tf.gather(tf.cumsum(spans.lengths, exclusive=True), number) + tf.shape(codes)[0]
    indices = slice_indices(
        tf.where(is_span, starts, positions_of(codes)),
        1 + mask(is_span) * (tf.gather(spans.lengths, number) - 1),
    )
    return tf.gather(tf.concat([codes, spans.text], 0), indices)

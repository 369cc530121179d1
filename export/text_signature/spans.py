"""Takes the spans that a client marked out of a source, and puts them into its translation.

A span that touches a word, as a tag does, is parted from it for the model, and touches a word on
that side again in the translation.
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from export.text_signature.arrays import (
    SPACE,
    equals,
    expanded,
    following,
    look_up,
    mask,
    matches,
    only_if,
    positions_of,
    previous,
    replaced,
    selected,
    slice_indices,
    sums_at,
)
from export.text_signature.utf8 import REPLACEMENT
from tfnmt.text.markers import RESERVED, SLOTS
from tfnmt.text.patterns import UNSPACED
from tfnmt.text.rules.placeholders import SLOT

_OPENING, _CLOSING = "\x02", "\x03"
_FIRST_SLOT, _LAST = ord(SLOTS[0]), len(SLOTS) - 1
_FIRST_SPAN = sys.maxunicode + 1  # In a translation, this plus n stands for span n.
_IN_WORD = rf"[^\P{{L}}{UNSPACED}]|[0-9]"


class Spans(NamedTuple):
    count: tf.Tensor
    text: tf.Tensor  # all of them end to end, and then a space
    # [count + 1] each
    lengths: tf.Tensor
    touches_left: tf.Tensor
    touches_right: tf.Tensor


def no_spans() -> Spans:
    return Spans(tf.constant(0), tf.constant([SPACE]), *[tf.constant([0])] * 3)


def slotted(codes: tf.Tensor) -> tuple[tf.Tensor, Spans, tf.Tensor]:
    """With a slot for each span; the spans; and 1 if their marks do not alternate.

    Neighbours with nothing between them share a slot. With bad marks, the text is left blank.
    """
    is_special = matches(codes, f"[{_OPENING}{_CLOSING}]|{RESERVED}")
    return only_if(tf.reduce_max(is_special), _slotted, codes, (codes, no_spans(), 0))


def _slotted(codes: tf.Tensor) -> tuple[tf.Tensor, Spans, tf.Tensor]:
    depth = tf.cumsum(equals(codes, ord(_OPENING)) - equals(codes, ord(_CLOSING)))
    is_unpaired = mask(tf.reduce_max(depth * (depth - 1)) + depth[-1] > 0)
    codes, depth = replaced(codes, is_unpaired, SPACE), depth * (1 - is_unpaired)

    opens, closes = equals(codes, ord(_OPENING)), equals(codes, ord(_CLOSING))
    is_first, is_content = opens * (1 - previous(closes)), depth - opens
    counts, in_word = tf.cumsum(is_first), matches(codes, _IN_WORD)
    number = tf.maximum(counts - 1, 0)
    by_position = is_content, is_first * previous(in_word), closes * following(in_word)
    spans = Spans(
        counts[-1],
        selected(codes, is_content + 1 - following(mask(codes >= 0))),
        *(sums_at(number, values, counts[-1] + 1) for values in by_position),
    )
    codes = replaced(codes, matches(codes, RESERVED), REPLACEMENT)
    codes = replaced(codes, is_first, _FIRST_SLOT + tf.minimum(number, _LAST))
    return selected(codes, 1 - depth - closes + is_first), spans, is_unpaired


def as_read(source: tf.Tensor, spans: Spans, names: Sequence[str]) -> tf.Tensor:
    """A slotted source as the model reads it. It knows the slots by `names`, all of one length."""

    def spelt(codes: tf.Tensor) -> tf.Tensor:
        is_slot, in_word = matches(codes, SLOT), matches(codes, _IN_WORD)
        opens = is_slot * following(in_word)
        if list(names) == SLOTS:  # It has learnt that an opening tag takes its word's space.
            opens *= previous(equals(codes, SPACE))
            is_moved = following(opens) * mask(positions_of(codes) > 0)
            return expanded((codes, 1 - is_moved), (SPACE, opens))
        slot = (codes - _FIRST_SLOT) * is_slot
        name = [(look_up(list(map(ord, own)), slot), is_slot) for own in zip(*names, strict=True)]
        closes = is_slot * previous(in_word)
        return expanded((codes, 1 - is_slot), (SPACE, closes), *name, (SPACE, opens))

    return only_if(spans.count, spelt, source, source)


def numbered(
    translation: tf.Tensor, source: tf.Tensor, spans: Spans, names: Sequence[str]
) -> tuple[tf.Tensor, tf.Tensor]:
    """A translation that names each span once and has no other marker; and 1 if it had lost any.

    Those that it lost come last.
    """

    def step(codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if list(names) == SLOTS:
            return _numbered(codes, spans)
        named = _named_slots(codes, spans, names)
        is_inside = sum(previous(named, distance) for distance in range(1, len(names[0])))
        codes = replaced(codes, mask(named > 0), _FIRST_SLOT + named - 1)
        codes, lost = _numbered(selected(codes, equals(is_inside, 0)), spans)
        # A word of the source that looks like a slot's name may have taken that span's position.
        return codes, tf.minimum(lost + tf.reduce_max(_named_slots(source, spans, names)), 1)

    wanted = spans.count + tf.reduce_max(matches(translation, RESERVED))
    return only_if(wanted, step, translation, (translation, 0))


def _named_slots(codes: tf.Tensor, spans: Spans, names: Sequence[str]) -> tf.Tensor:
    """1 + the slot whose name starts at each position, if that slot is in use, else 0."""
    is_named = mask(tf.range(len(names)) < spans.count)  # [N, slots] below
    for distance, column in enumerate(zip(*names, strict=True)):
        letters = tf.reshape(following(codes, distance) if distance else codes, [-1, 1])
        is_named *= equals(letters, tf.constant(list(map(ord, column))))
    return tf.reduce_max(is_named * tf.range(1, len(names) + 1), 1)


def _numbered(codes: tf.Tensor, spans: Spans) -> tuple[tf.Tensor, tf.Tensor]:
    is_slot = matches(codes, SLOT)
    slot = (codes - _FIRST_SLOT) * is_slot
    which = tf.one_hot(slot + is_slot - 1, len(SLOTS), dtype=tf.int32)
    earlier = tf.reduce_sum(tf.cumsum(which, exclusive=True) * which, 1)
    number = slot + earlier  # The last slot also stands for any further.
    is_span = is_slot * mask(((earlier < 1) | (slot >= _LAST)) & (number < spans.count))
    number *= is_span

    is_space, in_word = equals(codes, SPACE), matches(codes, _IN_WORD)
    left, right = (tf.gather(side, number) * is_span for side in spans[-2:])
    is_spare = (is_slot - is_span) * following(1 - in_word)
    is_kept = 1 - matches(codes, RESERVED) + is_span
    is_kept -= is_space * mask(previous(right) + following(left + is_spare) > 0)
    text = expanded(
        (SPACE, right * (1 - left) * following(is_space) * previous(matches(codes, r"[^(\[„«]"))),
        (replaced(codes, is_span, _FIRST_SPAN + number), is_kept),
        (SPACE, left * (1 - right) * previous(is_space) * following(in_word)),
        (SPACE, 1 - following(mask(codes >= 0))),
    )

    numbers = positions_of(spans.lengths)
    is_lost = mask(numbers < spans.count) - sums_at(number, is_span, spans.count + 1)
    lost = expanded((_FIRST_SPAN + numbers, is_lost), (SPACE, mask(numbers >= 0)))
    return tf.concat([[SPACE], text, lost], 0), tf.reduce_max(is_lost)


def filled(translation: tf.Tensor, spans: Spans) -> tf.Tensor:
    """With the text of each span that `numbered` named."""

    def step(codes: tf.Tensor) -> tf.Tensor:
        is_span, number = mask(codes >= _FIRST_SPAN), tf.maximum(codes - _FIRST_SPAN, 0)
        starts = tf.gather(tf.cumsum(spans.lengths, exclusive=True), number) + tf.shape(codes)[0]
        indices = slice_indices(
            replaced(positions_of(codes), is_span, starts),
            1 + is_span * (tf.gather(spans.lengths, number) - 1),
        )
        return tf.gather(tf.concat([codes, spans.text], 0), indices)

    return only_if(spans.count, step, translation, translation)

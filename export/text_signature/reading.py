"""From the input buffer to the bytes that the tokenizer gets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from export.text_signature import checks, spans, utf8
from export.text_signature.arrays import (
    BLANK,
    SPACE,
    equals,
    following,
    mask,
    matches,
    only_if,
    positions_of,
    previous,
    replaced,
    single_spaced,
)
from export.text_signature.status import Status, status_of
from tfnmt.text.patterns import LETTER
from tfnmt.text.vocabulary import Vocabulary

INPUT_BYTES = 4096
_LONGEST_TAG = 48
# A text of these alone, single-spaced and with at most a stop after them, is read as it stands.
_PLAIN = r"""[\p{L}\p{M} ,;:'"’()，、-]"""


class Source(NamedTuple):
    """A refused text is blank."""

    as_read: tf.Tensor  # bytes
    slotted: tf.Tensor  # code points
    held: spans.Spans
    language: tf.Tensor  # its index
    has_letters: tf.Tensor
    status: tf.Tensor
    is_plain: tf.Tensor  # 1 if it sets the translation no condition


def read(text: tf.Tensor, vocabulary: Vocabulary, slot_names: Sequence[str]) -> Source:
    length = tf.reduce_max(mask(tf.cast(text, tf.bool)) * np.arange(1, INPUT_BYTES + 1))
    zero = np.zeros(1, np.uint8)
    data = tf.cast(tf.concat([zero, text, zero], 0)[: length + 2], tf.int32)
    data += equals(data, 0) * SPACE
    codes, is_broken = utf8.decode(data)
    is_full = equals(length, INPUT_BYTES)

    def in_full(codes: tf.Tensor) -> Source:
        codes, language, is_unknown = _without_tag(codes, vocabulary)
        flags = {
            Status.INVALID_INPUT: is_broken * (1 - is_full),  # A cut may well split a character.
            Status.INPUT_FULL: is_full,
            Status.UNKNOWN_LANGUAGE: is_unknown * tf.minimum(length, 1),
        }
        codes, held, is_unpaired = spans.slotted(replaced(codes, mask(status_of(flags) > 0), SPACE))
        flags[Status.INVALID_INPUT] += is_unpaired
        flags[Status.SEVERAL_SENTENCES] = checks.may_be_several_sentences(codes)
        slotted = single_spaced(codes, matches(codes, BLANK))
        as_read = utf8.encode(spans.as_read(slotted, held, slot_names))
        has_letters = tf.reduce_max(matches(slotted, LETTER))
        return Source(as_read, slotted, held, language, has_letters, status_of(flags), 0)

    if vocabulary.is_multilingual:
        return in_full(codes)
    plain = Source(data, codes, spans.no_spans(), 0, 1, 0, 1)
    return only_if(_is_unusual(codes) + is_full, in_full, codes, plain)


def _is_unusual(codes: tf.Tensor) -> tf.Tensor:
    """Positive unless the text opens with a letter, and closes with one or with a full stop."""
    is_space = equals(codes, SPACE)
    is_odd = previous(1 - matches(codes, _PLAIN), 2) + is_space * following(is_space)
    return (
        tf.reduce_max(is_odd)
        + 2
        - matches(codes[1], LETTER)
        - matches(codes[-2], r"[\p{L}\p{M}.。]")
    )


def _without_tag(codes: tf.Tensor, vocabulary: Vocabulary) -> tuple[tf.Tensor, ...]:
    """The text after any `>>de<<`; the language's index; and 1 if the model cannot serve that."""
    head = tf.reshape(tf.pad(codes, [[0, _LONGEST_TAG]])[1 : _LONGEST_TAG + 1], [_LONGEST_TAG])
    head += matches(head, "[A-Z]") * (ord("a") - ord("A"))
    closes = equals(head, ord("<"))
    end = tf.argmax(closes, 0, tf.int32)
    is_inside = mask(tf.range(_LONGEST_TAG) < end)
    is_tagged = (
        equals(tf.reduce_sum(equals(head[:2], ord(">"))), 2)
        * tf.gather(closes * following(closes), end)
        * (1 - tf.reduce_max(is_inside * equals(head, SPACE)))
    )
    tags = [f">>{code}".lower().ljust(_LONGEST_TAG, "\0") for code in vocabulary.languages or [" "]]
    table = np.array([list(map(ord, tag[:_LONGEST_TAG])) for tag in tags], np.int32)
    is_asked = tf.reduce_min(equals(head * is_inside, table), 1) * is_tagged
    is_known = tf.reduce_max(is_asked) + (0 if vocabulary.is_multilingual else 1 - is_tagged)
    codes = replaced(codes, is_tagged * mask(positions_of(codes) < end + 3), SPACE)
    return codes, tf.argmax(is_asked, 0, tf.int32), 1 - is_known

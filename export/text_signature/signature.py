"""The signature as a whole, around a search over ids. docs/tflite.md describes it."""

import enum
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from export.text_signature import checks, pieces, spans, utf8
from export.text_signature.arrays import (
    SPACE,
    equals,
    following,
    look_up,
    mask,
    matches,
    positions_of,
    selected,
    single_spaced,
)
from tfnmt.runtime.trained import Trained
from tfnmt.runtime.translation import NO_TEXT
from tfnmt.text.normalize import BLANKS_PATTERN
from tfnmt.text.patterns import LETTER
from tfnmt.text.rules.cutting import Cutter
from tfnmt.text.rules.sentences import CLOSING_MARK
from tfnmt.text.special_ids import END
from tfnmt.text.vocabulary import Vocabulary

INPUT_BYTES, OUTPUT_BYTES = 4096, 8192
TEXT_INPUT = tf.TensorSpec([INPUT_BYTES], tf.uint8, "text")
_LONGEST_TAG = 48

# From one sentence's ids [1, S] to those of its best translation [L].
Search = Callable[[tf.Tensor], tf.Tensor]


class Status(enum.IntFlag):
    """With any of the first three, nothing is translated."""

    INVALID_INPUT = 1
    INPUT_FULL = 2
    UNKNOWN_LANGUAGE = 4
    OUTPUT_FULL = 8
    NUMBER_CHANGED = 16
    SPAN_LOST = 32
    UNFINISHED = 64
    SEVERAL_SENTENCES = 128


class TextOutputs(NamedTuple):
    translation: tf.Tensor  # uint8 [OUTPUT_BYTES]
    status: tf.Tensor  # int32 [1]


def why_not_served(run: Trained) -> str | None:
    """Why a run's export can have no `text` signature, or None if it can."""
    if run.vocabulary.terms:
        return "the model needs its dictionary's terms marked in the source"
    if run.search.copy_unknowns:
        return "the model copies unknown words from the source"
    return pieces.why_not_encodable(run.vocabulary.source)


def translate_text(text: tf.Tensor, run: Trained, search: Search) -> TextOutputs:
    vocabulary = run.vocabulary
    codes, language, refusals = _read(text, vocabulary)
    codes, held = spans.slotted(codes)
    source = _single_spaced(codes)

    has_letters = tf.reduce_max(matches(source, LETTER))
    ids = pieces.encode(vocabulary.source, utf8.encode(source))
    ids, unfinished = _search_chunks(ids, has_letters, language, run, search)
    translation = utf8.decode(pieces.decode(vocabulary.target, ids))[0]
    # The source stands in for a translation without text, as for one that was never searched for.
    is_blank = tf.reduce_min(matches(translation, NO_TEXT.removesuffix("*")))
    translation = tf.concat([_blanked(translation, is_blank), _blanked(source, 1 - is_blank)], 0)

    translation, lost = spans.numbered(translation, held)
    translation = _single_spaced(translation)
    if run.search.protect_placeholders:
        translation = _with_closing_mark(source, translation)
    output, overflows = _written(spans.filled(translation, held))
    flags = {
        **refusals,
        Status.OUTPUT_FULL: overflows,
        Status.NUMBER_CHANGED: checks.numbers_differ(source, translation),
        Status.SPAN_LOST: lost,
        Status.UNFINISHED: tf.maximum(unfinished, is_blank * has_letters),
        Status.SEVERAL_SENTENCES: checks.may_be_several_sentences(codes),
    }
    status = tf.stack(list(flags.values())) * list(map(int, flags))
    return TextOutputs(output, tf.reduce_sum(status, keepdims=True))


def _read(text: tf.Tensor, vocabulary: Vocabulary) -> tuple[tf.Tensor, tf.Tensor, dict]:
    """The code points, or only spaces if the text is refused; its language; and the reasons."""
    length = tf.reduce_max(mask(tf.cast(text, tf.bool)) * np.arange(1, INPUT_BYTES + 1))
    data = tf.cast(tf.concat([np.uint8([SPACE]), text, np.uint8([0])], 0)[: length + 2], tf.int32)
    codes, is_broken = utf8.decode(data + equals(data, 0) * SPACE)
    codes, language, is_known = _without_tag(codes, vocabulary)
    is_full = equals(length, INPUT_BYTES)
    refusals = {
        # A full buffer may well end inside a character or a span.
        Status.INVALID_INPUT: tf.maximum(is_broken, spans.are_unpaired(codes)) * (1 - is_full),
        Status.INPUT_FULL: is_full,
        Status.UNKNOWN_LANGUAGE: (1 - is_known) * tf.minimum(length, 1),
    }
    return _blanked(codes, tf.reduce_max(tf.stack(list(refusals.values())))), language, refusals


def _without_tag(codes: tf.Tensor, vocabulary: Vocabulary) -> tuple[tf.Tensor, ...]:
    """The text after any `>>de<<`; the language's index; and 1 if the model can serve that."""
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
    codes = _blanked(codes, is_tagged * mask(positions_of(codes) < end + 3))
    return codes, tf.argmax(is_asked, 0, tf.int32), is_known


def _search_chunks(
    ids: tf.Tensor, wanted: tf.Tensor, language: tf.Tensor, run: Trained, search: Search
) -> tuple[tf.Tensor, tf.Tensor]:
    """The translations of the chunks, with END around each; and 1 if one met its length cap.

    They are searched one at a time, so that a long text needs no more memory than a sentence.
    """
    vocabulary, count = run.vocabulary, (tf.shape(ids)[0] - 1) * wanted
    cutter = Cutter(vocabulary.source, run.max_source_length)
    prefixes = [vocabulary.language_ids(to) for to in vocabulary.languages or [None]]
    width = max(map(len, prefixes)) + 1
    prefix = look_up([[*own, *[0] * (width - len(own))] for own in prefixes], language)

    def step(start: tf.Tensor, found: tf.Tensor, unfinished: tf.Tensor) -> tuple:
        end = _chunk_end(cutter, ids, start, count)
        row = tf.concat([prefix, ids[start:end], [END]], 0)
        best = search(tf.reshape(selected(row, row), [1, -1]))
        unfinished = tf.maximum(unfinished, 1 - tf.reduce_max(equals(best, END)))
        return end, tf.concat([found, best, [END]], 0), unfinished

    shapes = tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape([])
    first = 0, tf.constant([END]), 0
    return tf.while_loop(lambda start, *_: start < count, step, first, shapes)[1:]


def _chunk_end(cutter: Cutter, ids: tf.Tensor, start: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """The cut of `Cutter`, from its tables."""
    limit, remaining = cutter.limit, count - start
    lengths = tf.range(1, limit + 1)
    gaps = tf.minimum(start + lengths, count)
    quality = look_up(cutter.quality_after, tf.gather(ids, gaps - 1))
    quality += look_up(cutter.quality_before, tf.gather(ids, gaps))
    beyond_even = lengths - remaining // ((remaining + limit - 1) // limit)
    score = 4 * limit * quality - tf.maximum(2 * beyond_even - 1, -2 * beyond_even)
    return tf.where(remaining > limit, start + 1 + tf.argmax(score, 0, tf.int32), count)


def _with_closing_mark(source: tf.Tensor, translation: tf.Tensor) -> tf.Tensor:
    """A model of statements ends a question with a full stop, which gives way to the source's."""
    mark = tf.pad(source, [[1, 0]])[-2:-1]
    ending = tf.pad(translation, [[2, 0]])[-3:-1]
    is_stop = matches(ending, "[.。]")
    changes = matches(mark, CLOSING_MARK.removesuffix("$")) * is_stop[1:] * (1 - is_stop[:1])
    is_last = equals(positions_of(translation), tf.shape(translation)[0] - 2)
    return translation + is_last * (changes * (mark - ending[1:]))


def _written(codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The whole characters that leave room for a closing zero; and 1 if there were more."""
    is_text = following(mask(codes >= 0))
    fits = mask(tf.cumsum(utf8.widths_of(codes)) <= OUTPUT_BYTES)  # with the opening space
    data = tf.cast(utf8.encode(selected(codes * is_text, fits)), tf.uint8)
    padded = tf.concat([data, np.zeros(OUTPUT_BYTES, np.uint8)], 0)[1 : OUTPUT_BYTES + 1]
    return tf.reshape(padded, [OUTPUT_BYTES]), tf.reduce_max(is_text * (1 - fits))


def _blanked(codes: tf.Tensor, where: tf.Tensor) -> tf.Tensor:
    return codes + where * (SPACE - codes)


def _single_spaced(codes: tf.Tensor) -> tf.Tensor:
    return single_spaced(codes, matches(codes, BLANKS_PATTERN.removesuffix("+")))

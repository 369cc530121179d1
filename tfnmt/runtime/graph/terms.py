"""`TermMatcher` and the glossary, in the graph and for all sentences at once."""

from typing import NamedTuple

import tensorflow as tf

from tfnmt.runtime.graph import strings
from tfnmt.text.markers import HELD_END, RESERVED, VALUE
from tfnmt.text.rules.glossary import (
    CASED_KEY,
    LINE_UNIT,
    MAX_FORCED_CHARACTERS,
    MAX_FORMS,
    NOT_PLAIN,
    SMALL_LETTER,
)
from tfnmt.text.rules.sentences import CAPITAL
from tfnmt.text.rules.term_matcher import MAX_TERM_CHARACTERS
from tfnmt.text.units import SPACES

OVERSIZED_ENTRY = f"a glossary entry has over {MAX_FORMS} forms or {MAX_TERM_CHARACTERS} characters"
_SPACE_BEFORE = f"^[{SPACES}]+"


class Units(NamedTuple):
    """Of all sentences, [U] each. Bytes are counted through them all, and one more between two."""

    text: tf.Tensor  # without its space
    sentence: tf.Tensor
    ends: tf.Tensor


class Matches(NamedTuple):
    """[M] each, from left to right."""

    key: tf.Tensor  # its index among the keys
    first: tf.Tensor  # in units
    stop: tf.Tensor


class GlossaryTable(NamedTuple):
    keys: tf.Tensor  # [E], each opened by `line_prefix`
    forms: tf.RaggedTensor  # [E, forms]


def sentence_starts(sentences: tf.Tensor) -> tf.Tensor:
    return tf.cumsum(tf.strings.length(sentences) + 1, exclusive=True)


def units_of(sentences: tf.Tensor) -> Units:
    units = strings.split_units(sentences)
    owners = units.value_rowids()
    ends = strings.sums_in_rows(units.with_values(tf.strings.length(units.values)))
    text = tf.strings.regex_replace(units.values, _SPACE_BEFORE, "")
    return Units(text, owners, ends + tf.gather(sentence_starts(sentences), owners))


def line_prefix(lines: tf.Tensor) -> tf.Tensor:
    """Keeps each line's glossary its own."""
    return tf.strings.as_string(lines) + "\t"


def read_glossaries(glossaries: tf.Tensor) -> tuple[GlossaryTable, tf.Tensor]:
    """[B] texts, in which a row is a term and its forms, with tabs between.

    The [B] flags mark those with a row over the limits, which the table leaves out.
    """
    text = tf.strings.regex_replace(strings.valid_utf8(glossaries), RESERVED, "\ufffd")
    rows = strings.split(text, "\n")
    cells = strings.split(rows.values, "\t")
    cells = cells.with_values(strings.normalize(cells.values))
    is_first = strings.indices_in_rows(cells) == 0
    forms = strings.kept_where(cells, ~is_first & (cells.values != ""))
    # Twice the limit, since a key has a space after each Chinese character.
    is_long = tf.strings.length(cells.values, unit="UTF8_CHAR") > 2 * MAX_TERM_CHARACTERS
    is_large = strings.kept_where(cells, is_long).row_lengths() > 0
    is_large |= forms.row_lengths() > MAX_FORMS
    forms = strings.kept_where(forms, ~tf.gather(is_large, forms.value_rowids()))
    terms = tf.where(is_large, "", tf.boolean_mask(cells.values, is_first))
    units = strings.split_units(terms)
    keys = strings.joined_rows(units.with_values(_cased(units.values)), " ")
    keys = tf.where(strings.holds(keys, SMALL_LETTER), tf.strings.lower(keys, "utf-8"), keys)
    keys = tf.where(forms.row_lengths() > 0, line_prefix(rows.value_rowids()) + keys, "")
    return GlossaryTable(keys, forms), strings.kept_where(rows, is_large).row_lengths() > 0


def find_terms(units: Units, keys: tf.Tensor, prefixes: tf.Tensor | str = "") -> Matches:
    """`prefixes` [U] open the keys that may match at each unit."""
    lower = tf.strings.lower(_cased(units.text), "utf-8")
    return _spans(lower[None], units.sentence, keys, prefixes)


def with_terms_held(
    wrapped: tf.Tensor, lines: tf.Tensor, table: GlossaryTable, held_forms: str | None
) -> tf.Tensor:
    """As `Glossary.with_terms_held`, for [N] texts and the numbers of their lines."""
    units = strings.split_units(wrapped, LINE_UNIT)
    text, owners = units.values, units.value_rowids()
    cased = tf.where(
        strings.holds(text, HELD_END), strings.rewritten(text, CASED_KEY), _cased(text)
    )
    spellings = tf.stack([cased, tf.strings.lower(cased, "utf-8")])
    key, first, stop = _spans(spellings, owners, table.keys, line_prefix(tf.gather(lines, owners)))

    odd_before = tf.cumsum(tf.pad(tf.cast(strings.holds(text, NOT_PLAIN), tf.int32), [[1, 0]]))
    forms = tf.gather(table.forms, key)
    lengths = tf.strings.length(forms.values, unit="UTF8_CHAR")
    longest = tf.math.unsorted_segment_max(lengths, forms.value_rowids(), tf.size(key))
    is_held = tf.gather(odd_before, stop) > tf.gather(odd_before, first)
    is_held |= strings.holds(tf.gather(table.keys, key), CAPITAL)
    is_held |= longest > MAX_FORCED_CHARACTERS
    form = tf.gather(forms.values, forms.row_starts())
    if held_forms:
        is_held |= strings.holds(form, held_forms)
    first, stop, form = (tf.boolean_mask(x, is_held) for x in (first, stop, form))
    space = tf.strings.regex_replace(tf.gather(text, first), f"[^{SPACES}](?s:.*)", "")
    text = tf.where(is_inside(tf.size(text), first, stop), "", text)
    text = tf.tensor_scatter_nd_update(text, first[:, None], space + VALUE + form + HELD_END)
    return strings.joined_rows(units.with_values(text))


def is_inside(count: tf.Tensor, first: tf.Tensor, stop: tf.Tensor) -> tf.Tensor:
    """For each of `count` positions, whether one of the ascending ranges holds it."""
    opened, closed = (tf.searchsorted(x, tf.range(count), "right") for x in (first, stop))
    return opened > closed


def _spans(
    spellings: tf.Tensor, owners: tf.Tensor, keys: tf.Tensor, prefixes: tf.Tensor | str
) -> Matches:
    """As `TermMatcher.spans`. `spellings` is [1 or 2, U], and no match spans two `owners`."""
    count = tf.size(owners)
    positions = tf.range(count)
    most = tf.reduce_max(tf.pad(strings.count_of(keys, " "), [[0, 1]])) + 1

    def lengthen(size: tf.Tensor, runs: tf.Tensor, sizes: tf.Tensor, found: tf.Tensor) -> tuple:
        last = tf.minimum(positions + size - 1, count - 1)
        runs += tf.gather(spellings, last, axis=1)
        key = tf.reshape(strings.look_up(keys, tf.reshape(runs, [-1])), tf.shape(runs))
        key = tf.where(key[0] >= 0, key[0], key[-1])
        matches = (positions + size <= count) & (tf.gather(owners, last) == owners) & (key >= 0)
        return size + 1, runs + " ", tf.where(matches, size, sizes), tf.where(matches, key, found)

    zeros = tf.zeros_like(positions)
    start = (1, tf.fill(tf.shape(spellings), "") + prefixes, zeros, zeros)
    shapes = [tf.TensorShape(shape) for shape in ([], [None, None], [None], [None])]
    _, _, sizes, found = tf.while_loop(
        lambda size, *_: size <= most, lengthen, start, tuple(shapes)
    )

    firsts = tf.boolean_mask(positions, sizes > 0)
    stops = firsts + tf.gather(sizes, firsts)
    # Where the text is free again, after each candidate has been taken or passed over.
    free = tf.scan(
        lambda free, candidate: tf.where(candidate[0] >= free, candidate[1], free),
        tf.pad(tf.stack([firsts, stops], 1), [[1, 0], [0, 0]]),
        tf.constant(0),
    )
    firsts, stops = (tf.boolean_mask(x, firsts >= free[:-1]) for x in (firsts, stops))
    return Matches(tf.gather(found, firsts), firsts, stops)


def _cased(units: tf.Tensor) -> tf.Tensor:
    return strings.rewritten(units, [(_SPACE_BEFORE, ""), ("’", "'")])

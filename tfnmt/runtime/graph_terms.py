"""`TermMatcher` and the glossary, in the graph and for all sentences at once."""

from typing import NamedTuple

import tensorflow as tf

from tfnmt.runtime import graph_text
from tfnmt.text.glossary import MAX_FORMS
from tfnmt.text.markers import RESERVED
from tfnmt.text.term_matcher import MAX_TERM_CHARACTERS
from tfnmt.text.units import SPACES

_SPACE_BEFORE = f"^[{SPACES}]+"


class Units(NamedTuple):
    """Of all sentences, [U] each. Bytes are counted through them all, and one more between two."""

    text: tf.Tensor  # without its space
    sentence: tf.Tensor
    ends: tf.Tensor


class Matches(NamedTuple):
    """[M] each, from left to right."""

    key: tf.Tensor  # its place among the keys
    start: tf.Tensor
    end: tf.Tensor


class GlossaryTable(NamedTuple):
    keys: tf.Tensor  # [E], each opened by `line_prefix`
    forms: tf.RaggedTensor  # [E, forms]


def sentence_starts(sentences: tf.Tensor) -> tf.Tensor:
    return tf.cumsum(tf.strings.length(sentences) + 1, exclusive=True)


def units_of(sentences: tf.Tensor) -> Units:
    units = graph_text.split_units(sentences)
    owners = units.value_rowids()
    ends = graph_text.sums_in_rows(units.with_values(tf.strings.length(units.values)))
    text = tf.strings.regex_replace(units.values, _SPACE_BEFORE, "")
    return Units(text, owners, ends + tf.gather(sentence_starts(sentences), owners))


def line_prefix(lines: tf.Tensor) -> tf.Tensor:
    """Keeps each line's glossary its own."""
    return tf.strings.as_string(lines) + "\t"


def read_glossaries(glossaries: tf.Tensor) -> GlossaryTable:
    """[B] texts, in which a row is a term and its forms, with tabs between."""
    text = tf.strings.regex_replace(graph_text.valid_utf8(glossaries), RESERVED, "\ufffd")
    rows = graph_text.split(text, "\n")
    cells = graph_text.split(rows.values, "\t")
    cells = cells.with_values(graph_text.normalize(cells.values))
    is_first = graph_text.places_in_rows(cells) == 0
    forms = graph_text.kept_where(cells, ~is_first & (cells.values != ""))
    is_small = tf.reduce_all(forms.row_lengths() <= MAX_FORMS)
    # Twice the limit, since a key has a space after each Chinese character.
    is_small &= tf.strings.length(cells.values, unit="UTF8_CHAR") <= 2 * MAX_TERM_CHARACTERS
    message = f"a glossary entry has over {MAX_FORMS} forms or {MAX_TERM_CHARACTERS} characters"
    terms = graph_text.require(is_small, message, tf.boolean_mask(cells.values, is_first))
    units = graph_text.split_units(terms)
    keys = graph_text.joined_rows(units.with_values(_keys_of(units.values)), " ")
    keys = tf.where(forms.row_lengths() > 0, line_prefix(rows.value_rowids()) + keys, "")
    return GlossaryTable(keys, forms)


def find_terms(units: Units, keys: tf.Tensor, prefixes: tf.Tensor | str = "") -> Matches:
    """`prefixes` [U] open the keys that may match at each unit."""
    count, unit_keys = tf.size(units.text), _keys_of(units.text)
    places = tf.range(count)
    most = tf.reduce_max(tf.pad(graph_text.count_of(keys, " "), [[0, 1]])) + 1

    def lengthen(size: tf.Tensor, runs: tf.Tensor, sizes: tf.Tensor, found: tf.Tensor) -> tuple:
        last = tf.minimum(places + size - 1, count - 1)
        runs += tf.gather(unit_keys, last)
        key = graph_text.look_up(keys, runs)
        fits = (places + size <= count) & (tf.gather(units.sentence, last) == units.sentence)
        matches = fits & (key >= 0)
        return size + 1, runs + " ", tf.where(matches, size, sizes), tf.where(matches, key, found)

    zeros = tf.zeros_like(places)
    start = (1, tf.fill([count], "") + prefixes, zeros, zeros)
    _, _, sizes, found = tf.while_loop(lambda size, *_: size <= most, lengthen, start)

    firsts = tf.boolean_mask(places, sizes > 0)
    stops = firsts + tf.gather(sizes, firsts)
    # Where the text is free again, after each candidate has been taken or passed over.
    free = tf.scan(
        lambda free, candidate: tf.where(candidate[0] >= free, candidate[1], free),
        tf.pad(tf.stack([firsts, stops], 1), [[1, 0], [0, 0]]),
        tf.constant(0),
    )
    firsts, stops = (tf.boolean_mask(x, firsts >= free[:-1]) for x in (firsts, stops))
    starts = tf.gather(units.ends - tf.strings.length(units.text), firsts)
    return Matches(tf.gather(found, firsts), starts, tf.gather(units.ends, stops - 1))


def _keys_of(units: tf.Tensor) -> tf.Tensor:
    return graph_text.rewritten(tf.strings.lower(units, "utf-8"), [(_SPACE_BEFORE, ""), ("’", "'")])

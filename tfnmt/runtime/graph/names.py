"""`tfnmt.text.rules.names` in the graph. W is the capitalised words of all the lines."""

from collections.abc import Collection

import tensorflow as tf

from tfnmt.runtime.graph import strings
from tfnmt.runtime.graph.strings import holds, rewritten
from tfnmt.text.markers import DERIVED, UNSEEN
from tfnmt.text.rules import names
from tfnmt.text.rules.names import LONGEST_WORD, NGRAM, NameRules


def with_names_wrapped(lines: tf.Tensor, rules: NameRules) -> tf.Tensor:
    marked = strings.with_matches_changed(
        lines, names.CAPITALISED, lambda words: _marked(words, rules)
    )[0]

    def wrapped() -> tf.Tensor:
        in_text, in_heading = (rewritten(marked, x) for x in (rules.in_text, rules.in_heading))
        return tf.where(holds(lines, names.RUNNING_TEXT), in_text, in_heading)

    return tf.cond(tf.reduce_any(holds(marked, names.UNLEARNT)), wrapped, lambda: lines)


def may_hold_names(lines: tf.Tensor, rules: NameRules) -> tf.Tensor:
    """Whether a capitalised word of each line is not in the lexicon."""
    words = strings.with_matches_changed(lines, names.CAPITALISED, tf.identity)[1]
    is_new = _kinds(tf.strings.lower(words.values, "utf-8"), rules.kinds) == ""
    is_new &= tf.strings.regex_full_match(words.values, names.NAME_SHAPE)
    return tf.reduce_any(words.with_values(is_new), 1)


def _marked(words: tf.Tensor, rules: NameRules) -> tf.Tensor:
    keys = tf.strings.lower(words, "utf-8")
    starts = tf.range(LONGEST_WORD - NGRAM + 1)
    padded = tf.tile((" " + keys + " " + "\0" * LONGEST_WORD)[:, None], [1, tf.size(starts)])
    ngrams = tf.strings.substr(padded, starts, tf.fill(tf.shape(starts), NGRAM), "UTF8_CHAR")
    is_shared = _positions(tf.reshape(ngrams, [-1]), sorted(rules.ngrams)) >= 0
    shared = tf.reduce_sum(tf.reshape(tf.cast(is_shared, tf.int32), tf.shape(ngrams)), 1)  # [W]
    marks = tf.where(shared >= rules.least_ngrams, DERIVED, UNSEEN)
    for found in _kinds(rewritten(keys, rules.stemming), rules.stems), _kinds(keys, rules.kinds):
        marks = tf.where(found == "", marks, found)
    return tf.where(tf.strings.regex_full_match(words, names.NAME_SHAPE), marks + words, words)


def _kinds(keys: tf.Tensor, table: dict[str, str]) -> tf.Tensor:
    """Empty for a key that the table lacks."""
    return tf.gather(tf.constant(["", *table.values()]), _positions(keys, table) + 1)


def _positions(keys: tf.Tensor, table: Collection[str]) -> tf.Tensor:
    return strings.look_up(tf.constant([*table], tf.string), keys)

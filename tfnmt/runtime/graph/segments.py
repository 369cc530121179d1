"""The functions of `tfnmt.runtime.python.segments`, in the graph and for all lines at once.

B is the lines, G their segments, and N the translations asked for.
"""

from typing import NamedTuple

import tensorflow as tf

from tfnmt.runtime.graph import placeholders as graph_placeholders
from tfnmt.runtime.graph import strings
from tfnmt.runtime.graph.names import may_hold_names, with_names_wrapped
from tfnmt.runtime.graph.search import distinct_best_first
from tfnmt.runtime.graph.strings import holds, indices_where, rewritten
from tfnmt.runtime.graph.terms import GlossaryTable, with_terms_held
from tfnmt.runtime.translation import BLANK_LINE
from tfnmt.search.options import SearchOptions
from tfnmt.text.markers import BREAK, EDGE
from tfnmt.text.patterns import LETTER
from tfnmt.text.rules import sentences
from tfnmt.text.rules.line_rules import CONTROLS, PLAIN_LINE, TRIMMING, LineRules
from tfnmt.text.rules.placeholder_syntax import WRAPPED
from tfnmt.text.rules.placeholders import UNWRAPPING


class Segments(NamedTuple):
    """[G] each. Those of a line stand together, in order."""

    text: tf.Tensor
    line: tf.Tensor
    is_sentence: tf.Tensor

    @property
    def goes_on(self) -> tf.Tensor:
        return self.line == tf.concat([self.line, [-1]], 0)[1:]


class Candidates(NamedTuple):
    """Of R stretches of text."""

    texts: tf.Tensor  # [R, N]
    totals: tf.Tensor  # [R, N]
    searches: tf.Tensor  # [R]
    has_terms: tf.Tensor  # [R]

    @classmethod
    def copied(cls, text: tf.Tensor, count: int | tf.Tensor) -> "Candidates":
        texts, zeros = tf.tile(text[:, None], [1, count]), tf.zeros_like(text, tf.int32)
        return cls(texts, tf.zeros_like(texts, tf.float32), zeros, zeros > 0)

    def updated(self, indices: tf.Tensor, new: "Candidates") -> "Candidates":
        pairs = zip(self, new, strict=True)
        return Candidates(*(tf.tensor_scatter_nd_update(a, indices[:, None], b) for a, b in pairs))

    def joined(self, owners: tf.Tensor, count: tf.Tensor, separator: str = "") -> "Candidates":
        """To `count` rows, each of the stretches that `owners` [R] give to it."""
        totals, searches, terms = (
            tf.math.unsorted_segment_sum(values, owners, count)
            for values in (self.totals, self.searches, tf.cast(self.has_terms, tf.int32))
        )
        texts = tf.strings.unsorted_segment_join(self.texts, owners, count, separator)
        return Candidates(texts, totals, searches, terms > 0)


def split_lines(
    lines: tf.Tensor, rules: LineRules, options: SearchOptions, table: GlossaryTable | None
) -> Segments:
    text = strings.composed(lines)
    numbers = tf.range(tf.size(text))
    if table is not None:
        return _split(text, numbers, rules, options, table)
    is_plain = tf.strings.regex_full_match(text, PLAIN_LINE) & ~holds(text, rules.unusual)
    if rules.names and options.protect_placeholders:
        is_plain &= ~may_hold_names(text, rules.names)
    plain = Segments(text, numbers, is_plain)

    def with_the_others() -> Segments:
        others = _split(tf.where(is_plain, "", text), numbers, rules, options, None)
        return _together(_kept(plain, is_plain), others)

    return tf.cond(tf.reduce_all(is_plain), lambda: plain, with_the_others)


def joined_lines(
    segments: Segments, translations: Candidates, line_count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """From each segment's translations to each line's texts and scores, [B, N]."""
    lines = translations.joined(segments.line, line_count)
    texts = rewritten(lines.texts, [*UNWRAPPING, *sentences.JOINS])
    scores = lines.totals / tf.cast(tf.maximum(lines.searches, 1), tf.float32)[:, None]
    return distinct_best_first(texts, scores, tf.shape(texts)[1])


def _split(
    text: tf.Tensor,
    numbers: tf.Tensor,
    rules: LineRules,
    options: SearchOptions,
    table: GlossaryTable | None,
) -> Segments:
    text = rewritten(text, [*CONTROLS, *TRIMMING, ("[ \t\n]+$", "")])
    text = tf.where(tf.strings.regex_full_match(text, BLANK_LINE), "", text)
    wrapped = rewritten(text, rules.wrapping) if options.protect_placeholders else text
    if rules.names and options.protect_placeholders:
        wrapped = with_names_wrapped(wrapped, rules.names)
    if table is not None:
        wrapped = with_terms_held(wrapped, numbers, table, rules.held_forms)
    wrapped = rewritten(wrapped, rules.joining_names)
    has_letters = holds(tf.strings.regex_replace(wrapped, WRAPPED, ""), LETTER)
    chosen = indices_where(has_letters)
    marked, held = graph_placeholders.hold_back(tf.gather(wrapped, chosen), WRAPPED)
    marked, edges = rewritten(marked, rules.cleaning), sentences.GAP_EDGES
    if options.split_sentences:
        has_capitals, edges = holds(marked, sentences.CAPITAL), sentences.EDGES
        marked = tf.where(
            has_capitals,
            rewritten(marked, sentences.BREAKS),
            rewritten(marked, sentences.BREAKS_WITHOUT_CAPITALS),
        )
    stretches = strings.split(marked, BREAK)
    thinned = strings.for_some(
        holds(stretches.values, sentences.CROWDED),
        stretches.values,
        lambda text: rewritten(text, sentences.THINNING),
    )
    stretches = strings.split(strings.joined_rows(stretches.with_values(thinned), BREAK), BREAK)
    fields = strings.split(rewritten(EDGE + stretches.values + BREAK, edges), BREAK)
    segments = Segments(
        graph_placeholders.filled(fields.values, held.values),
        tf.gather(chosen, tf.gather(stretches.value_rowids(), fields.value_rowids())),
        holds(fields.values, LETTER),
    )
    copied = _kept(Segments(wrapped, numbers, has_letters), ~has_letters & (wrapped != ""))
    return _together(copied, _kept(segments, fields.values != ""))


def _kept(segments: Segments, mask: tf.Tensor) -> Segments:
    return Segments(*(tf.boolean_mask(values, mask) for values in segments))


def _together(some: Segments, others: Segments) -> Segments:
    """They are of different lines."""
    return Segments(*(tf.concat(pair, 0) for pair in zip(some, others, strict=True)))

"""`tfnmt.runtime.python.attempts` in the graph, for all sentences at once.

S is the sentences of one round of attempts, and N the translations asked for.
"""

from collections.abc import Callable

import tensorflow as tf

from tfnmt.runtime.graph import placeholders as graph_placeholders
from tfnmt.runtime.graph import strings
from tfnmt.runtime.graph.restoring import put_back
from tfnmt.runtime.graph.segments import Candidates, Segments
from tfnmt.runtime.graph.strings import for_some, holds, indices_where, rewritten
from tfnmt.search.options import SearchOptions
from tfnmt.text.patterns import LETTER
from tfnmt.text.rules import capitals, numbers, placeholders, sentences
from tfnmt.text.rules.folding import FOLDED
from tfnmt.text.rules.line_rules import LineRules

_HASHES = 2**40  # A line's numbers are few enough for a sum of these to fit in 63 bits.


class GraphAttempts:
    def __init__(
        self,
        translate: Callable[[tf.Tensor, tf.Tensor], Candidates],
        rules: LineRules,
        options: SearchOptions,
        width: int | tf.Tensor,
    ) -> None:
        """`translate` takes texts as a model reads them, and their lines. `width` is N."""
        self._translate, self._rules, self._options, self._width = translate, rules, options, width

    def translate(self, segments: Segments, dotless: tf.Tensor) -> Candidates:
        """For every segment: those that are no sentences are copied."""
        columns = segments.text, segments.line, segments.goes_on, dotless

        def attempt(pending: tf.Tensor, is_second: tf.Tensor, results: Candidates) -> tuple:
            found, kept = self._attempt(is_second, *(tf.gather(x, pending) for x in columns))
            failed = tf.boolean_mask(pending, ~kept & ~is_second)
            return failed, tf.constant(True), results.updated(pending, found)

        pending = indices_where(segments.is_sentence)
        start = pending, tf.constant(False), Candidates.copied(segments.text, self._width)
        # A loop, so that the graph holds the search once.
        return tf.while_loop(
            lambda pending, *_: tf.size(pending) > 0,
            attempt,
            start,
            tf.nest.map_structure(lambda x: tf.TensorShape([None] * x.shape.rank), start),
            parallel_iterations=1,
        )[2]

    def _attempt(
        self,
        holds_numbers: tf.Tensor,
        wrapped: tf.Tensor,
        lines: tf.Tensor,
        goes_on: tf.Tensor,
        dotless: tf.Tensor,
    ) -> tuple[Candidates, tf.Tensor]:
        """The translations, and whether each sentence's best has kept its numbers."""
        text, held = graph_placeholders.hold_back(
            tf.cond(holds_numbers, lambda: rewritten(wrapped, numbers.HOLDING), lambda: wrapped)
        )
        has_held = held.row_lengths() > 0
        text = for_some(holds(text, FOLDED), text, self._folded)
        shouts = holds(text, capitals.SHOUTING) & ~holds(text, capitals.NOT_CAPITALS)
        shouts &= self._options.restore_capitals
        text = for_some(shouts, text, self._in_sentence_case)
        text = rewritten(text, self._rules.spacing)
        source = strings.normalize(for_some(has_held, text, graph_placeholders.slotted))

        chosen = indices_where(holds(source, LETTER))
        as_read = rewritten(tf.gather(source, chosen), self._rules.writing_slots)
        found = self._translate(as_read, tf.gather(lines, chosen))
        found = Candidates.copied(source, self._width).updated(chosen, found)

        # From here on, [S * N].
        text = tf.reshape(found.texts, [-1])
        source, has_held, is_free = map(self._spread, (source, has_held, ~found.has_terms))
        if self._rules.reading_slots:
            text = tf.where(has_held, rewritten(text, self._rules.reading_slots), text)
        kept = tf.ones_like(is_free)
        if self._options.protect_placeholders:
            mended = self._without_inventions(source, text, has_held, self._spread(goes_on))
            text, has_digits = tf.where(is_free, mended, text), holds(source, numbers.DIGIT)
            kept = tf.cond(
                tf.reduce_any(has_digits),
                lambda: ~has_digits | _has_numbers_of(source, text),
                lambda: ~has_digits,
            )
        shouts, dotless = self._spread(shouts) & is_free, self._spread(dotless)
        text = for_some(shouts, text, lambda text: _in_capitals(text, dotless))
        text = self._put_back(source, text, held, has_held | holds(text, placeholders.SLOT))

        texts, kept = (tf.reshape(x, tf.shape(found.texts)) for x in (text, kept))
        texts, totals = (tf.where(kept, x, x[:, :1]) for x in (texts, found.totals))
        return found._replace(texts=texts, totals=totals), kept[:, 0]

    def _spread(self, values: tf.Tensor) -> tf.Tensor:
        """[R] to [R * N]."""
        return tf.reshape(tf.tile(values[:, None], [1, self._width]), [-1])

    def _folded(self, text: tf.Tensor) -> tf.Tensor:
        keys, plain = (tf.constant([*x]) for x in zip(*self._rules.folds.items(), strict=True))

        def change(matches: tf.Tensor) -> tf.Tensor:
            found = strings.look_up(keys, matches)
            return tf.where(found < 0, matches, tf.gather(plain, tf.maximum(found, 0)))

        return strings.with_matches_changed(text, FOLDED, change)[0]

    def _in_sentence_case(self, text: tf.Tensor) -> tf.Tensor:
        tail = tf.strings.regex_replace(text, capitals.UP_TO_FIRST_LETTER, "")
        head_length = tf.strings.length(text) - tf.strings.length(tail)
        head = tf.strings.substr(text, tf.zeros_like(head_length), head_length)
        tail = rewritten(tail, capitals.before_lower(self._rules.profile.dotless_source))
        return head + tf.strings.lower(tail, "utf-8")

    def _without_inventions(
        self, source: tf.Tensor, text: tf.Tensor, has_held: tf.Tensor, goes_on: tf.Tensor
    ) -> tf.Tensor:
        text = for_some(has_held, text, lambda text: rewritten(text, [(placeholders.INVENTED, "")]))
        invents = holds(text, numbers.DIGIT) & ~holds(source, self._rules.has_numbers)
        text = for_some(invents, text, lambda text: rewritten(text, numbers.WITHOUT_LONG_NUMBERS))
        text = tf.where(invents & ~holds(text, LETTER), source, text)
        start = tf.strings.length(tf.strings.regex_replace(source, sentences.CLOSING_MARK, ""))
        closing = tf.strings.substr(source + " ", start, tf.strings.length(source) - start)
        bare = rewritten(text, sentences.WITHOUT_FULL_STOP)
        is_added = (closing != "") | (goes_on & ~holds(source, sentences.FULL_STOP))
        return tf.where(is_added & (bare != text), bare + closing, text)

    def _put_back(
        self, source: tf.Tensor, text: tf.Tensor, held: tf.RaggedTensor, needed: tf.Tensor
    ) -> tf.Tensor:
        chosen, splits = indices_where(needed), held.row_splits

        def one(index: tf.Tensor) -> tf.Tensor:
            row = index // self._width
            return put_back(source[index], text[index], held.values[splits[row] : splits[row + 1]])

        restored = tf.map_fn(one, chosen, fn_output_signature=tf.TensorSpec([], tf.string))
        return tf.tensor_scatter_nd_update(text, chosen[:, None], restored)


def _in_capitals(text: tf.Tensor, dotless: tf.Tensor) -> tf.Tensor:
    text = tf.where(dotless, rewritten(text, capitals.DOTTED_BEFORE_UPPER), text)
    return tf.strings.upper(text, "utf-8")


def _has_numbers_of(source: tf.Tensor, translation: tf.Tensor) -> tf.Tensor:
    shortest = tf.where(holds(source, numbers.BINDING_DIGIT), 1, 2)

    def digest(text: tf.Tensor) -> tf.Tensor:
        text = rewritten(text, numbers.ONE_SEPARATOR)
        found = strings.with_matches_changed(text, numbers.NUMBER, tf.identity)[1]
        owners, hashes = found.value_rowids(), tf.strings.to_hash_bucket_fast(found.values, _HASHES)
        counts = tf.strings.length(found.values) >= tf.gather(shortest, owners)
        return tf.math.unsorted_segment_sum(
            hashes * tf.cast(counts, tf.int64), owners, tf.size(text)
        )

    return digest(source) == digest(translation)

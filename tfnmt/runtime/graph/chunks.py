"""`Chunker` in the graph, for all sentences at once. P is the chunks."""

from typing import NamedTuple

import tensorflow as tf

from tfnmt.runtime.graph import terms as graph_terms
from tfnmt.runtime.graph.cutting import chunk_starts
from tfnmt.runtime.graph.tokenizer import GraphTokenizer
from tfnmt.runtime.python.chunks import CLOSING_ORDER, OPENING_ORDER, ORDERS, PIECE_ORDER, TAG_ORDER
from tfnmt.search.options import SearchOptions
from tfnmt.text.markers import TERM_CLOSE, TERM_OPEN, TERM_TARGET
from tfnmt.text.rules.cutting import Cutter
from tfnmt.text.term_flags import flag_of
from tfnmt.text.vocabulary import Vocabulary


class Chunks(NamedTuple):
    ids: tf.RaggedTensor  # [P, pieces], without END
    own_ids: tf.RaggedTensor  # without tags, flags and annotations
    sentence: tf.Tensor  # [P]
    terms: tf.RaggedTensor | None  # [P, terms, forms, pieces]
    words: tf.RaggedTensor | None  # like `ids`: the word to copy


class _Items(NamedTuple):
    """Pieces that join the source, [I] each."""

    position: tf.Tensor  # of the source piece that each goes with
    order: int
    ids: tf.Tensor


class GraphChunker:
    """Like its tokenizers, it is made inside the function that uses it."""

    def __init__(self, vocabulary: Vocabulary, options: SearchOptions, cutter: Cutter) -> None:
        self._vocabulary, self._options, self._cutter = vocabulary, options, cutter
        self.source = GraphTokenizer(vocabulary.source)
        self.target = self.source if vocabulary.shared else GraphTokenizer(vocabulary.target)

    def chunks(
        self,
        sentences: tf.Tensor,
        lines: tf.Tensor,
        to: tf.Tensor,
        table: graph_terms.GlossaryTable | None,
    ) -> Chunks:
        """`lines` gives each sentence's line; the `table`'s entries are by line.

        So is `to`, the number of the language to translate into.
        """
        tokens = self.source.encode(sentences)
        ids, splits = tokens.values, tokens.row_splits
        starts = chunk_starts(self._cutter, ids, splits)
        chunk_splits = tf.concat([starts, splits[-1:]], 0)
        own_ids = tf.RaggedTensor.from_row_splits(ids, chunk_splits, validate=False)
        sentence = tf.searchsorted(splits, starts, side="right") - 1
        chunk_of = own_ids.value_rowids()

        # A graph keeps only what its outputs need, so a plain model pays for none of this.
        units = graph_terms.units_of(sentences)
        ends = self.source.piece_ends(sentences, tokens)
        ends += tf.gather(graph_terms.sentence_starts(sentences), tokens.value_rowids())
        if self._vocabulary.terms:
            matches = graph_terms.find_terms(units, tf.constant(self._vocabulary.terms))
            first, last = _pieces_of(matches, units, ends)
            is_flagged = graph_terms.is_inside(tf.size(ids), first, last + 1)
            flags = tf.gather(list(map(flag_of, self._vocabulary.marks.values())), matches.key)
            latest = tf.searchsorted(first, tf.range(tf.size(ids)), "right")
            ids += tf.gather(tf.pad(flags, [[1, 0]]), latest) * tf.cast(is_flagged, tf.int32)

        items, terms = [_Items(tf.range(tf.size(ids)), PIECE_ORDER, ids)], None
        if (tags := self.tags(tf.gather(to, tf.gather(lines, sentence)))) is not None:
            items.append(_Items(tf.gather(starts, tags.value_rowids()), TAG_ORDER, tags.values))
        if table is not None:
            prefixes = graph_terms.line_prefix(tf.gather(lines, units.sentence))
            matches = graph_terms.find_terms(units, table.keys, prefixes)
            first, last = _pieces_of(matches, units, ends)
            owners, forms = tf.gather(chunk_of, first), tf.gather(table.forms, matches.key)
            encoded = forms.with_values(self.target.encode_term(forms.values))
            terms = tf.RaggedTensor.from_value_rowids(
                encoded, owners, tf.size(starts), validate=False
            )
            if self._options.annotate_terms:
                last = tf.minimum(last, tf.gather(chunk_splits, owners + 1) - 1)
                items += self._annotations(first, last, tf.gather(forms.values, forms.row_starts()))

        order = tf.argsort(
            tf.concat([ORDERS * i.position + i.order for i in items], 0), stable=True
        )
        owners = tf.gather(chunk_of, tf.gather(tf.concat([i.position for i in items], 0), order))
        values = tf.gather(tf.concat([i.ids for i in items], 0), order)
        rows = tf.RaggedTensor.from_value_rowids(values, owners, tf.size(starts), validate=False)
        words = None
        if self._options.copy_unknowns:
            own = tf.gather(units.text, tf.searchsorted(units.ends, ends))
            words = rows.with_values(
                tf.gather(tf.concat([own, [""]], 0), tf.minimum(order, tf.size(own)))
            )
        return Chunks(rows, own_ids, sentence, terms, words)

    def tags(self, to: tf.Tensor) -> tf.RaggedTensor | None:
        """What opens a source for each of these languages, unless the model needs nothing."""
        by_language = list(map(self._vocabulary.language_ids, self._vocabulary.languages))
        if not any(by_language):
            return None
        return tf.gather(tf.ragged.constant(by_language, tf.int32, row_splits_dtype=tf.int32), to)

    def _annotations(self, first: tf.Tensor, last: tf.Tensor, forms: tf.Tensor) -> list[_Items]:
        marker_ids = self._vocabulary.source.ids
        opening, middle, closing = (
            tf.fill([tf.size(first), 1], marker_ids[marker])
            for marker in (TERM_OPEN, TERM_TARGET, TERM_CLOSE)
        )
        tails = tf.concat([middle, self.source.encode_term(forms), closing], 1)
        return [
            _Items(first, OPENING_ORDER, opening[:, 0]),
            _Items(tf.gather(last, tails.value_rowids()), CLOSING_ORDER, tails.values),
        ]


def _pieces_of(
    matches: graph_terms.Matches, units: graph_terms.Units, ends: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each match's first and last piece. `ends` are the pieces'."""
    start = tf.gather(units.ends - tf.strings.length(units.text), matches.first)
    end = tf.gather(units.ends, matches.stop - 1)
    return tf.searchsorted(ends, start, "right"), tf.searchsorted(ends, end)

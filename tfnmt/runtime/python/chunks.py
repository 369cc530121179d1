"""Turns a sentence into the rows that a search takes. `graph_chunks` does the same in the graph."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

from tfnmt.search.options import SearchOptions
from tfnmt.text.markers import TERM_CLOSE, TERM_OPEN, TERM_TARGET
from tfnmt.text.parallel import Pair
from tfnmt.text.rules.cutting import Cutter
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.rules.match_texts import MAX_MATCH_PIECES
from tfnmt.text.special_ids import END
from tfnmt.text.term_flags import flag_of
from tfnmt.text.units import SPACES, byte_ends, split_units
from tfnmt.text.vocabulary import Vocabulary

# Whatever joins a source sorts by ORDERS * a piece's position + one of these.
ORDERS = 4
TAG_ORDER, OPENING_ORDER, PIECE_ORDER, CLOSING_ORDER = range(ORDERS)


class Chunk(NamedTuple):
    """A sentence, or some of one that is too long."""

    ids: list[int]  # without END
    own_ids: list[int]  # without tags, flags and annotations
    terms: list[list[list[int]]]  # the target ids of each form of each glossary term
    words: list[str]  # for each of `ids`, the word to copy; empty if the model copies none
    matches: Sequence[list[list[int]]] = ()  # the ids of each fuzzy match's source and target


class Chunker:
    def __init__(self, vocabulary: Vocabulary, options: SearchOptions, max_length: int) -> None:
        self._vocabulary, self._options = vocabulary, options
        self._cutter = Cutter(vocabulary.source, max_length)

    def chunks(self, sentence: str, tags: list[int], glossary: Glossary | None) -> list[Chunk]:
        """`sentence` is normalised, and `tags` open each of its chunks."""
        vocabulary = self._vocabulary
        ids = vocabulary.source.encode(sentence)
        matches = glossary.find(sentence) if glossary else []
        if not (matches or vocabulary.terms or self._options.copy_unknowns):
            return [Chunk(tags + own, own, [], []) for own in self._cutter.cut(ids)]

        ends = vocabulary.source.piece_ends(sentence, ids)
        flags = {at: flag_of(mark) for at, mark in vocabulary.term_marks(sentence, ids).items()}
        units = split_units(sentence)
        unit_ends = byte_ends(units)
        words = [units[bisect.bisect_left(unit_ends, end)].lstrip(SPACES) for end in ends]
        waiting = [(m.pieces(ends), glossary.forms[m.key]) for m in reversed(matches) if glossary]
        chunks, start = [], 0
        for own in self._cutter.cut(ids):
            stop, terms = start + len(own), []
            items = [(ORDERS * start + TAG_ORDER, tag, "") for tag in tags]
            items += (
                (ORDERS * at + PIECE_ORDER, ids[at] + flags.get(at, 0), words[at])
                for at in range(start, stop)
            )
            while waiting and waiting[-1][0].start < stop:
                positions, forms = waiting.pop()
                terms.append(list(map(vocabulary.target.encode_term, forms)))
                if self._options.annotate_terms:
                    items += self._annotation(
                        positions.start, min(positions.stop, stop) - 1, forms[0]
                    )
            items.sort(key=lambda item: item[0])
            chunks.append(Chunk([item[1] for item in items], own, terms, [i[2] for i in items]))
            start = stop
        return chunks

    def match_ids(self, match: Pair, tags: list[int]) -> list[list[int]]:
        """`match` is as the model reads it."""
        source, target = self._vocabulary.source, self._vocabulary.target
        sides = tags + source.encode(match[0]), target.encode(match[1])
        return [[*ids, END][:MAX_MATCH_PIECES] for ids in sides]

    def _annotation(self, first: int, last: int, form: str) -> list[tuple[int, int, str]]:
        source = self._vocabulary.source
        closing = [source.ids[TERM_TARGET], *source.encode_term(form), source.ids[TERM_CLOSE]]
        return [
            (ORDERS * first + OPENING_ORDER, source.ids[TERM_OPEN], ""),
            *((ORDERS * last + CLOSING_ORDER, piece, "") for piece in closing),
        ]

"""Finds terms in a sentence. `tfnmt.runtime.graph.terms` finds the same ones in the graph."""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tfnmt.text.units import SPACES, byte_ends, split_units, unit_key

MAX_TERM_CHARACTERS = 500


class Match(NamedTuple):
    key: str  # the term's `term_key`
    start: int  # in the sentence's UTF-8
    end: int

    def pieces(self, piece_ends: Sequence[int]) -> range:
        """The positions of the pieces that hold some of it."""
        first = bisect.bisect_right(piece_ends, self.start)
        return range(first, bisect.bisect_left(piece_ends, self.end) + 1)


class Span(NamedTuple):
    key: str
    first: int  # in units
    stop: int


class TermMatcher:
    """Ignores case, and matches whole words in the scripts that mark them."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = set(keys)
        # For each first unit, the most units of a term. The cost does not grow with the terms.
        self._longest: dict[str, int] = {}
        for key in self._keys:
            first = key.partition(" ")[0]
            self._longest[first] = max(self._longest.get(first, 0), key.count(" ") + 1)

    def find(self, text: str) -> list[Match]:
        """From left to right, the longest term at each position that no earlier one covers."""
        units = split_units(text)
        ends = byte_ends(units)
        return [
            Match(key, ends[first] - len(units[first].lstrip(SPACES).encode()), ends[stop - 1])
            for key, first, stop in self.spans(list(map(unit_key, units)))
        ]

    def keys_in(self, text: str) -> set[str]:
        """Of `occurrences`."""
        return {span.key for span in self.occurrences(list(map(unit_key, split_units(text))))}

    def spans(self, *spellings: Sequence[str]) -> list[Span]:
        """As `find`, over the units' keys. Of two `spellings` of them, the first is preferred."""
        spans, free = [], 0
        for span in self.occurrences(*spellings):
            if span.first >= free:
                spans.append(span)
                free = span.stop
        return spans

    def occurrences(self, *spellings: Sequence[str]) -> Iterator[Span]:
        """Every term that occurs, also inside or across another."""
        for first, openings in enumerate(zip(*spellings, strict=True)):
            longest = max(self._longest.get(key.partition(" ")[0], 0) for key in openings)
            for stop in range(min(first + longest, len(spellings[0])), first, -1):
                for keys in spellings:
                    if (key := " ".join(keys[first:stop])) in self._keys:
                        yield Span(key, first, stop)

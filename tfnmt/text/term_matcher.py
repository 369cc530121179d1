"""Finds terms in a sentence. `tfnmt.runtime.graph_terms` finds the same ones in the graph."""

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
        """The places of the pieces that hold some of it."""
        first = bisect.bisect_right(piece_ends, self.start)
        return range(first, bisect.bisect_left(piece_ends, self.end) + 1)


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
        """From left to right, the longest term at each place that no earlier one covers."""
        units = split_units(text)
        matches, ends, free = [], byte_ends(units), 0
        for first, count, key in self._occurrences(units):
            if first >= free:
                free = first + count
                start = ends[first] - len(units[first].lstrip(SPACES).encode())
                matches.append(Match(key, start, ends[free - 1]))
        return matches

    def keys_in(self, text: str) -> set[str]:
        """Every term that occurs, also inside or across another."""
        return {key for _, _, key in self._occurrences(split_units(text))}

    def _occurrences(self, units: list[str]) -> Iterator[tuple[int, int, str]]:
        keys = list(map(unit_key, units))
        for first, opening in enumerate(keys):
            for count in range(min(self._longest.get(opening, 0), len(keys) - first), 0, -1):
                if (key := " ".join(keys[first : first + count])) in self._keys:
                    yield first, count, key

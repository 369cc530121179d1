"""What every form of a model returns, and the rules that they share. No TensorFlow."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from tfnmt.text.markers import RESERVED, SLOTS, TERM_OPEN
from tfnmt.text.parallel import Pair
from tfnmt.text.rules.checks import Thresholds
from tfnmt.text.rules.glossary import Glossary

# A line of nothing but these has nothing to translate. For both Python's `re` and RE2.
_BLANKS = " \t\n\u00a0\u1680\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff"
BLANK_LINE = f"[{_BLANKS}]*"
# A hypothesis of nothing but blanks and slots is no translation.
NO_TEXT = f"[{_BLANKS}{SLOTS[0]}-{SLOTS[-1]}]*"
# Of the markers, only slots mean anything in a translation.
STRAY_MARKER = RESERVED.replace(SLOTS[0], TERM_OPEN)
# A slot of an n-best list that holds no translation has the first, so it is below the second.
NO_SCORE = -1e9
LOWEST_SCORE = -1e8
# The score of text that was copied because the model gave nothing but blanks for it.
COPIED_SCORE = -100.0

# Bounds the memory of one search: its sentences, times the beam, times the longest source.
MAX_BATCH_PIECES = 8192


class Translation(NamedTuple):
    """One line of text, and the search's score for it: at most 0, and higher is better."""

    text: str
    score: float


class Request(NamedTuple):
    """How to translate."""

    beam: int
    n_best: int
    batch_size: int
    to: str | None = None  # one of the engine's languages
    glossary: Glossary | None = None
    matches: Sequence[Sequence[Pair]] = ()  # a translation memory's for each line, or none at all

    def matches_of(self, line: int) -> Sequence[Pair]:
        return self.matches[line] if self.matches else ()


# Like the built-in `map`, but it may run the calls on several threads.
ParallelMap = Callable[[Callable, list], Iterable]


class Engine(Protocol):
    """One form of a model, from raw text to raw text."""

    default_beam: int
    default_batch_size: int
    languages: tuple[str, ...]
    takes_glossary: bool
    takes_matches: bool
    thresholds: Thresholds

    def translate(
        self, lines: list[str], request: Request, parallel_map: ParallelMap
    ) -> list[list[Translation]]:
        """For each line, from 1 to `request.n_best` translations, best first."""

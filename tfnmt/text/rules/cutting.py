"""Cuts a line of more pieces than a model has seen into chunks that it can translate.

Every gap between two pieces has a quality, the sum of what the piece before it and the piece
after it contribute. `tfnmt.runtime.graph.cutting` makes the same cuts from the same tables.
"""

import functools
import re
import unicodedata

from tfnmt.text.tokenizers.tokenizer import WORD_START, Tokenizer
from tfnmt.text.tokenizers.words import FIRST

_CONTINUATION_BYTE = re.compile("<0x[89AB][0-9A-F]>")
# A full stop also stands inside numbers and addresses, so alone it counts for less than a space.
_SENTENCE_END = re.compile("[.!?…؟۔।][\"'”“’»«)]*$")
_UNSPACED_SENTENCE_END = re.compile("[。！？][”’」』）]*$")


class Cutter:
    """Prefers the end of a sentence, then a space, then any gap between whole characters."""

    def __init__(self, tokenizer: Tokenizer, limit: int) -> None:
        """No chunk will hold more than `limit` pieces."""
        self.limit = limit
        self._tokenizer = tokenizer

    @functools.cached_property
    def quality_before(self) -> list[int]:
        """For each id, how good a cut just before that piece is."""
        return list(map(_quality_before, self._tokenizer.pieces))

    @functools.cached_property
    def quality_after(self) -> list[int]:
        """For each id, what that piece adds to a cut just after it."""
        return list(map(_quality_after, self._tokenizer.pieces))

    def cut(self, ids: list[int]) -> list[list[int]]:
        """The chunks of a line, in order. An empty line has none."""
        chunks = []
        start = 0
        while len(ids) - start > self.limit:
            end = start + self._chunk_length(ids, start)
            chunks.append(ids[start:end])
            start = end
        return [*chunks, ids[start:]] if ids else []

    def _chunk_length(self, ids: list[int], start: int) -> int:
        # Among equally good gaps, aim at chunks of equal length: a stray word translates badly.
        remaining = len(ids) - start
        even_length = remaining // -(-remaining // self.limit)

        def score(length: int) -> tuple[int, int, int]:
            before, after = ids[start + length - 1 : start + length + 1]
            quality = self.quality_after[before] + self.quality_before[after]
            return quality, -abs(length - even_length), length

        return max(range(1, self.limit + 1), key=score)


def _quality_before(piece: str) -> int:
    if piece.startswith((WORD_START, FIRST)):
        return 3
    if _CONTINUATION_BYTE.fullmatch(piece):
        return -4
    # Combining marks, closing brackets and closing quotes belong to what precedes them.
    return -1 if unicodedata.category(piece[0]) in ("Mn", "Mc", "Me", "Pe", "Pf") else 1


def _quality_after(piece: str) -> int:
    if _UNSPACED_SENTENCE_END.search(piece):
        return 3
    return 1 if _SENTENCE_END.search(piece) else 0

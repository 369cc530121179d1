"""Teaches a model to follow glossary terms and to carry placeholders, from word alignments.

A few words of a source, and the target's words that they align with, stand in for a term or a
placeholder (Dinu et al. 2019). They are drawn anew in each epoch.
"""

import bisect
import itertools
from collections import deque
from typing import NamedTuple

import numpy as np

from tfnmt.config.options import Annotation
from tfnmt.data.alignment.folder import Link
from tfnmt.text.markers import SLOTS, TERM_CLOSE, TERM_OPEN, TERM_TARGET
from tfnmt.text.patterns import UNSPACED, compiled
from tfnmt.text.special_ids import TERM_FLAG
from tfnmt.text.term_flags import unflagged
from tfnmt.text.tokenizers.tokenizer import Tokenizer
from tfnmt.text.vocabulary import Vocabulary

Ids = list[int]

_MOST_PIECES = 10
# Cumulative chances: of a span's one, two or three words, and of the kinds of placeholder.
_WORD_CHANCES = tuple(itertools.accumulate((0.7, 0.2)))
_KIND_CHANCES = tuple(itertools.accumulate((0.5, 0.35)))
_REMEMBERED_TERMS = 1000
_TERM_SPANS = 3


class _Span(NamedTuple):
    source: slice
    target: slice


class _Side:
    """What is known of one tokenizer's pieces."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        texts = [surface.decode(errors="ignore") for surface in tokenizer.surfaces]
        opens = compiled(rf" [\p{{L}}\p{{N}}]|[{UNSPACED}]").match
        self.opens_word = [bool(opens(text)) for text in texts]
        self.is_spaced = [text.startswith(" ") for text in texts]
        self.slots = [tokenizer.ids[slot] for slot in SLOTS]
        self._spaced_slots = [tokenizer.encode(slot) for slot in SLOTS]

    def word_end(self, ids: Ids, position: int) -> int:
        """The position after the word that holds `position`."""
        continues = self.tokenizer.continues_word
        position += 1
        while position < len(ids) and continues[ids[position]]:
            position += 1
        return position

    def slot(self, number: int, spaced: bool) -> Ids:
        return self._spaced_slots[number] if spaced else [self.slots[number]]


class Annotator:
    def __init__(self, vocabulary: Vocabulary, options: Annotation, sample: np.ndarray) -> None:
        """`sample` is the ids of some sources, which tell the rare pieces from the common."""
        self._options, self._shared = options, vocabulary.shared
        self._term_share = options.term_share if vocabulary.target.is_lossless else 0.0
        self._source, self._target = _Side(vocabulary.source), _Side(vocabulary.target)
        counts = np.bincount(sample, minlength=vocabulary.source.size).tolist()
        # Terms are mostly rare words.
        self._appeal = [
            opens * (count + 5) ** -0.5
            for opens, count in zip(self._source.opens_word, counts, strict=True)
        ]
        self._slots = set(self._source.slots)

    def choose(self, count: int, random: np.random.Generator) -> dict[int, bool]:
        """Which of `count` pairs to change: True for terms, and False for placeholders."""
        self._seen: deque[Ids] = deque(maxlen=_REMEMBERED_TERMS + 1)
        draws = random.random(count)
        chosen = np.flatnonzero(draws < self._term_share + self._options.placeholder_share)
        return dict(zip(chosen.tolist(), (draws[chosen] < self._term_share).tolist(), strict=True))

    def changed(
        self, source: Ids, target: Ids, links: list[Link], terms: bool, random: np.random.Generator
    ) -> tuple[Ids, Ids]:
        """`source` may have flags, and no tags. A pair with no clean span stays as it is."""
        plain = [piece if piece < TERM_FLAG else unflagged(piece)[0] for piece in source]
        if not terms and not self._slots.isdisjoint(plain):
            return source, target
        spans: list[_Span] = []
        appeal = list(itertools.accumulate([self._appeal[piece] for piece in plain]))
        for _ in range(
            random.integers(1, 1 + (_TERM_SPANS if terms else self._options.placeholder_spans))
        ):
            span = self._span(plain, target, links, appeal, random)
            if span and not any(map(_overlap, spans, [span] * len(spans))):
                spans.append(span)
        sources, targets, slots = [], [], 0
        for span in sorted(spans, key=lambda span: span.source.start):
            if slots + 2 > len(SLOTS):
                break
            old = source[span.source], target[span.target]
            new = (
                self._as_term(*old, random) if terms else self._as_placeholder(*old, slots, random)
            )
            slots += sum(map(self._slots.__contains__, new[0]))
            sources.append((span.source, new[0]))
            targets.append((span.target, new[1]))
        return _replaced(source, sources), _replaced(target, targets)

    def _span(
        self,
        source: Ids,
        target: Ids,
        links: list[Link],
        appeal: list[float],
        random: np.random.Generator,
    ) -> _Span | None:
        """Whole words on both sides, which are linked to each other and to nothing else.

        `appeal` is the running sum of each source position's chance to open the span.
        """
        start = stop = bisect.bisect_left(appeal, (1 - random.random()) * appeal[-1])
        for _ in range(1 + bisect.bisect_left(_WORD_CHANCES, random.random())):
            if stop < len(source) and self._source.opens_word[source[stop]]:
                stop = self._source.word_end(source, stop)
        if not (linked := [j for i, j in links if start <= i < stop]):
            return None
        first, end = min(linked), self._target.word_end(target, max(linked))
        opens, continues = self._target.opens_word, self._target.tokenizer.continues_word
        while first and continues[target[first]]:
            first -= 1
        is_clean = (
            max(stop - start, end - first) <= _MOST_PIECES
            and opens[target[first]]
            and not [i for i, j in links if first <= j < end and not start <= i < stop]
            and all(opens[p] or continues[p] for p in target[first:end])
        )
        return _Span(slice(start, stop), slice(first, end)) if is_clean else None

    def _as_term(self, source: Ids, target: Ids, random: np.random.Generator) -> tuple[Ids, Ids]:
        self._seen.append(target)
        # A model that knows the word could ignore the annotation, unless it sometimes surprises.
        if random.random() < self._options.surprise_share:
            target = self._seen[random.integers(len(self._seen))]
        tokenizer = self._source.tokenizer
        offered = (
            target if self._shared else tokenizer.encode_term(self._target.tokenizer.decode(target))
        )
        opening, middle, closing = (tokenizer.ids[m] for m in (TERM_OPEN, TERM_TARGET, TERM_CLOSE))
        # A small model learns to place one known piece long before it learns to copy a new word.
        cue = self._target.tokenizer.ids[TERM_OPEN]
        return [opening, *source, middle, *offered, closing], [cue, *target]

    def _as_placeholder(
        self, source: Ids, target: Ids, number: int, random: np.random.Generator
    ) -> tuple[Ids, Ids]:
        """A value in place of the words, tags around them, or an emoji after them."""
        kind = bisect.bisect(_KIND_CHANCES, random.random())

        def rewritten(side: _Side, ids: Ids) -> Ids:
            spaced = side.is_spaced[unflagged(ids[0])[0]]
            if kind == 0:
                return side.slot(number, spaced)
            if kind == 1:
                return [side.slots[number], *ids, side.slots[number + 1]]
            return ids + side.slot(number, spaced)

        return rewritten(self._source, source), rewritten(self._target, target)


def _overlap(one: _Span, other: _Span) -> bool:
    (a, b), (c, d) = one, other
    return (a.start < c.stop and c.start < a.stop) or (b.start < d.stop and d.start < b.stop)


def _replaced(ids: Ids, changes: list[tuple[slice, Ids]]) -> Ids:
    result = ids.copy()
    for position, new in sorted(changes, key=lambda change: -change[0].start):
        result[position] = new
    return result

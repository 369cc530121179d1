"""Teaches a model to follow glossary terms and to carry placeholders, from word alignments.

A few words of a source, and the target's words that they align with, stand in for a term or a
placeholder (Dinu et al. 2019). They are drawn anew in each epoch.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfnmt.config.options import Annotation
from tfnmt.data.alignment.folder import Link
from tfnmt.text.markers import SLOTS, TERM_CLOSE, TERM_OPEN, TERM_TARGET
from tfnmt.text.patterns import UNSPACED, compiled
from tfnmt.text.special_ids import TERM_FLAG
from tfnmt.text.tokenizers.tokenizer import Tokenizer
from tfnmt.text.vocabulary import Vocabulary

Ids = list[int]

_MOST_PIECES = 10
_WORDS, _WORD_CHANCES = (1, 2, 3), (0.7, 0.2, 0.1)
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

    def word_end(self, ids: Ids, position: int) -> int:
        """The position after the word that holds `position`."""
        continues = self.tokenizer.continues_word
        return next(
            (at for at in range(position + 1, len(ids)) if not continues[ids[at]]), len(ids)
        )

    def slot(self, number: int, spaced: bool) -> Ids:
        return self.tokenizer.encode(SLOTS[number]) if spaced else [self.slots[number]]


class Annotator:
    def __init__(self, vocabulary: Vocabulary, options: Annotation, sample: Sequence[Ids]) -> None:
        """`sample` is some sources, which tell the rare pieces from the common."""
        self._options, self._shared = options, vocabulary.shared
        self._term_share = options.term_share if vocabulary.target.is_lossless else 0.0
        self._source, self._target = _Side(vocabulary.source), _Side(vocabulary.target)
        counts = Counter(piece for ids in sample for piece in ids)
        # Terms are mostly rare words.
        self._appeal = [(counts[piece] + 5) ** -0.5 for piece in range(vocabulary.source.size)]

    def choose(self, count: int, random: np.random.Generator) -> dict[int, bool]:
        """Which of `count` pairs to change: True for terms, and False for placeholders."""
        self._seen: list[Ids] = []
        draws = random.random(count)
        chosen = np.flatnonzero(draws < self._term_share + self._options.placeholder_share)
        return dict(zip(chosen.tolist(), (draws[chosen] < self._term_share).tolist(), strict=True))

    def changed(
        self, source: Ids, target: Ids, links: list[Link], terms: bool, random: np.random.Generator
    ) -> tuple[Ids, Ids]:
        """`source` may have flags, and no tags. A pair with no clean span stays as it is."""
        plain = [piece % TERM_FLAG for piece in source]
        if not terms and not set(self._source.slots).isdisjoint(plain):
            return source, target
        spans: list[_Span] = []
        for _ in range(
            random.integers(1, 1 + (_TERM_SPANS if terms else self._options.placeholder_spans))
        ):
            span = self._span(plain, target, links, random)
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
            slots += sum(piece in self._source.slots for piece in new[0])
            sources.append((span.source, new[0]))
            targets.append((span.target, new[1]))
        return _replaced(source, sources), _replaced(target, targets)

    def _span(
        self, source: Ids, target: Ids, links: list[Link], random: np.random.Generator
    ) -> _Span | None:
        """Whole words on both sides, which are linked to each other and to nothing else."""
        appeal = np.cumsum([self._source.opens_word[p] * self._appeal[p] for p in source])
        start = stop = int(np.searchsorted(appeal, (1 - random.random()) * appeal[-1]))
        for _ in range(_WORDS[np.searchsorted(np.cumsum(_WORD_CHANCES[:-1]), random.random())]):
            if stop < len(source) and self._source.opens_word[source[stop]]:
                stop = self._source.word_end(source, stop)
        if not (linked := [j for i, j in links if start <= i < stop]):
            return None
        first, end = min(linked), self._target.word_end(target, max(linked))
        while first and self._target.tokenizer.continues_word[target[first]]:
            first -= 1
        continues = self._target.tokenizer.continues_word
        is_clean = all(start <= i < stop for i, j in links if first <= j < end)
        is_clean &= all(self._target.opens_word[p] or continues[p] for p in target[first:end])
        fits = (
            max(stop - start, end - first) <= _MOST_PIECES
            and self._target.opens_word[target[first]]
        )
        return _Span(slice(start, stop), slice(first, end)) if is_clean and fits else None

    def _as_term(self, source: Ids, target: Ids, random: np.random.Generator) -> tuple[Ids, Ids]:
        self._seen = [*self._seen[-_REMEMBERED_TERMS:], target]
        # A model that knows the word could ignore the annotation, unless it sometimes surprises.
        if random.random() < self._options.surprise_share:
            target = self._seen[random.integers(len(self._seen))]
        tokenizer = self._source.tokenizer
        offered = (
            target if self._shared else tokenizer.encode_term(self._target.tokenizer.decode(target))
        )
        opening, middle, closing = (tokenizer.ids[m] for m in (TERM_OPEN, TERM_TARGET, TERM_CLOSE))
        # A small model learns to position one known piece long before it learns to copy a new word.
        cue = self._target.tokenizer.ids[TERM_OPEN]
        return [opening, *source, middle, *offered, closing], [cue, *target]

    def _as_placeholder(
        self, source: Ids, target: Ids, number: int, random: np.random.Generator
    ) -> tuple[Ids, Ids]:
        """A value in place of the words, tags around them, or an emoji after them."""
        kind = random.choice(3, p=(0.5, 0.35, 0.15))

        def rewritten(side: _Side, ids: Ids) -> Ids:
            spaced = side.is_spaced[ids[0] % TERM_FLAG]
            if kind == 0:
                return side.slot(number, spaced)
            if kind == 1:
                return [side.slots[number], *ids, side.slots[number + 1]]
            return ids + side.slot(number, spaced)

        return rewritten(self._source, source), rewritten(self._target, target)


def _overlap(one: _Span, other: _Span) -> bool:
    return any(a.start < b.stop and b.start < a.stop for a, b in zip(one, other, strict=True))


def _replaced(ids: Ids, changes: list[tuple[slice, Ids]]) -> Ids:
    result = ids.copy()
    for position, new in sorted(changes, key=lambda change: -change[0].start):
        result[position] = new
    return result

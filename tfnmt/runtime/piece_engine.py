"""The text graph's rules in Python, around a model that takes and gives ids. No TensorFlow."""

import itertools
import re
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from tfnmt.runtime.source_spaces import unknown_spaces
from tfnmt.runtime.translation import (
    BLANK_LINE,
    COPIED_SCORE,
    LOWEST_SCORE,
    MAX_BATCH_PIECES,
    ParallelMap,
    Request,
    Translation,
)
from tfnmt.search.options import SearchOptions
from tfnmt.text.cutting import Cutter
from tfnmt.text.normalize import normalize
from tfnmt.text.special_ids import END, PAD
from tfnmt.text.vocabulary import Vocabulary

MAX_BATCH_HYPOTHESES = 256  # sentences times beam
_is_blank = re.compile(BLANK_LINE).fullmatch
# A batch takes no sentence shorter than this share of its longest: padding costs as text does.
_LEAST_FILL = 0.8


class PieceModel(Protocol):
    """A whole search behind one call, as in a .tflite file."""

    vocabulary: Vocabulary
    options: SearchOptions
    max_source_length: int

    def search(
        self, source_ids: np.ndarray, beam: int, n_best: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """[B, S] ids to [B, K, L] ids and [B, K] scores, best first. Safe on several threads."""


class PieceEngine:
    """Normalises, tokenises, cuts, searches in small batches and rejoins."""

    default_batch_size = 8

    def __init__(self, model: PieceModel) -> None:
        self.default_beam = model.options.beam
        self._model = model
        self._cutter = Cutter(model.vocabulary.source, model.max_source_length)
        self._unknown_spaces = re.compile(unknown_spaces(model.vocabulary.source))

    def translate(
        self, lines: list[str], request: Request, parallel_map: ParallelMap
    ) -> list[list[Translation]]:
        """See `Engine`."""
        parts_by_line = [self._parts(line) for line in lines]
        parts = list(itertools.chain.from_iterable(parts_by_line))
        order = sorted(range(len(parts)), key=lambda number: -len(parts[number]))
        batches = list(_batches([parts[number] for number in order], request))
        results = parallel_map(lambda batch: self._search(batch, request), batches)
        by_number = dict(zip(order, itertools.chain.from_iterable(results), strict=True))
        in_order = (by_number[number] for number in range(len(parts)))
        return [_rejoin([next(in_order) for _ in line_parts]) for line_parts in parts_by_line]

    def _parts(self, line: str) -> list[list[int]]:
        line = normalize(self._unknown_spaces.sub(" ", line))
        if _is_blank(line):
            return []
        return self._cutter.cut(self._model.vocabulary.source.encode(line))

    def _search(self, parts: list[list[int]], request: Request) -> list[list[Translation]]:
        width = len(parts[0])
        rows = [[*part, END, *[PAD] * (width - len(part))] for part in parts]
        ids, scores = self._model.search(np.array(rows, np.int32), request.beam, request.n_best)
        return [
            self._usable(hypotheses, row_scores, request.n_best) or [self._copy(part)]
            for part, hypotheses, row_scores in zip(parts, ids, scores.tolist(), strict=True)
        ]

    def _usable(self, ids: np.ndarray, scores: list[float], n_best: int) -> list[Translation]:
        """The `n_best` best that are neither blank nor repeats."""
        found: dict[str, float] = {}
        for hypothesis, score in zip(ids, scores, strict=True):
            if score < LOWEST_SCORE or len(found) == n_best:
                break
            text = self._model.vocabulary.target.decode(hypothesis.tolist())
            if not _is_blank(text):
                found.setdefault(text, score)
        return [Translation(*item) for item in found.items()]

    def _copy(self, part: list[int]) -> Translation:
        return Translation(self._model.vocabulary.source.decode(part), COPIED_SCORE)


def _batches(longest_first: list[list[int]], request: Request) -> Iterator[list[list[int]]]:
    start = 0
    while start < len(longest_first):
        longest = len(longest_first[start])
        room = min(MAX_BATCH_HYPOTHESES, MAX_BATCH_PIECES // (longest + 1))
        size = max(min(request.batch_size, room // request.beam), 1)
        batch = [p for p in longest_first[start : start + size] if len(p) >= _LEAST_FILL * longest]
        yield batch
        start += len(batch)


def _rejoin(parts: list[list[Translation]]) -> list[Translation]:
    """A part with no n-th translation lends its best; scores are averaged."""
    if len(parts) <= 1:
        return parts[0] if parts else [Translation("", 0.0)]
    joined = []
    for rank in range(max(map(len, parts))):
        chosen = [part[rank] if rank < len(part) else part[0] for part in parts]
        text = " ".join(translation.text for translation in chosen if translation.text)
        joined.append(Translation(text, sum(t.score for t in chosen) / len(chosen)))
    return joined

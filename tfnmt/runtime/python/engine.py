"""The text graph's rules in Python, around a model that takes and gives ids. No TensorFlow."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Protocol, cast, runtime_checkable

import numpy as np

from tfnmt.runtime.python.attempts import translate_sentences
from tfnmt.runtime.python.chunks import Chunk, Chunker
from tfnmt.runtime.python.segments import Candidates, joined_line, split_line
from tfnmt.runtime.translation import (
    COPIED_SCORE,
    LOWEST_SCORE,
    MAX_BATCH_PIECES,
    NO_TEXT,
    STRAY_MARKER,
    ParallelMap,
    Request,
    Translation,
)
from tfnmt.search.options import SearchOptions
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import compiled
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.match_texts import as_read
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.special_ids import COPY, END, PAD
from tfnmt.text.tokenizers.tokenizer import spelt
from tfnmt.text.vocabulary import Vocabulary

MAX_BATCH_HYPOTHESES = 256  # sentences times beam
# A batch takes no sentence shorter than this share of its longest: padding costs as text does.
_LEAST_FILL = 0.8


class PieceModel(Protocol):
    """A whole search behind one call, as in a .tflite file."""

    vocabulary: Vocabulary
    options: SearchOptions
    max_source_length: int
    profile: CorpusProfile
    takes_glossary: bool

    def search(
        self, source_ids: np.ndarray, beam: int, n_best: int, terms: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """[B, S] ids to [B, K, L] ids and [B, K] scores, best first. Safe on several threads.

        `terms` [B, C, A, P] holds the pieces of each form of each sentence's glossary terms.
        """


@runtime_checkable
class MatchingModel(Protocol):
    """What a `PieceModel` may add."""

    takes_matches: bool

    def search_with_matches(
        self,
        source_ids: np.ndarray,
        beam: int,
        n_best: int,
        terms: np.ndarray | None,
        matches: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """`matches` [B, M, 2, L] holds the source and target of each sentence's fuzzy matches."""


class PieceEngine:
    """Splits, tokenises, cuts, searches in small batches and rejoins."""

    default_batch_size = 8

    def __init__(self, model: PieceModel) -> None:
        self.default_beam = model.options.beam
        self.languages = model.vocabulary.languages
        self.takes_glossary = model.takes_glossary
        self.takes_matches = isinstance(model, MatchingModel) and model.takes_matches
        self.thresholds = model.profile.thresholds
        self._model = model
        self._rules = LineRules(model.profile)
        self._maker = Chunker(model.vocabulary, model.options, model.max_source_length)

    def translate(
        self, lines: list[str], request: Request, parallel_map: ParallelMap
    ) -> list[list[Translation]]:
        """See `Engine`."""
        rules, options = self._rules, self._model.options
        layouts = [split_line(line, rules, options, request.glossary) for line in lines]
        found = translate_sentences(
            [
                segment._replace(line=line) if request.matches else segment
                for line, layout in enumerate(layouts)
                for segment in layout
                if segment.is_sentence
            ],
            lambda texts: self._translate_texts(texts, request, parallel_map),
            rules,
            options,
            rules.is_dotless(request.to),
            request.n_best,
        )
        in_order = iter(found)
        return [joined_line(layout, in_order, request.n_best) for layout in layouts]

    def _translate_texts(
        self, texts: list[tuple[str, int]], request: Request, parallel_map: ParallelMap
    ) -> list[Candidates]:
        """`texts` are as the model reads them, each with its line."""
        tags = self._model.vocabulary.language_ids(request.to)
        by_text = [self._maker.chunks(text, tags, request.glossary) for text, _ in texts]
        with_slots = self._model.options.protect_placeholders
        for own, (_, line) in zip(by_text, texts, strict=True):
            if matches := request.matches_of(line):
                ids = [
                    self._maker.match_ids(as_read(match, self._rules, with_slots), tags)
                    for match in matches
                ]
                own[:] = [chunk._replace(matches=ids) for chunk in own]
        chunks = [chunk for own in by_text for chunk in own]
        order = sorted(range(len(chunks)), key=lambda n: (_kind(chunks[n]), -len(chunks[n].ids)))
        batches = list(_batches([chunks[number] for number in order], request))
        results = parallel_map(lambda batch: self._search(batch, request), batches)
        by_number = dict(zip(order, itertools.chain.from_iterable(results), strict=True))
        in_order = (by_number[number] for number in range(len(chunks)))
        return [Candidates.joined([next(in_order) for _ in own], " ") for own in by_text]

    def _search(self, chunks: list[Chunk], request: Request) -> list[Candidates]:
        width = len(chunks[0].ids)
        rows = np.array([[*p.ids, END, *[PAD] * (width - len(p.ids))] for p in chunks], np.int32)
        is_forced = chunks[0].terms and self._model.options.force_terms
        terms = _padded([chunk.terms for chunk in chunks]) if is_forced else None
        inputs = rows, request.beam, request.n_best, terms
        if chunks[0].matches:
            matches = _padded([chunk.matches for chunk in chunks])
            ids, scores = cast(MatchingModel, self._model).search_with_matches(*inputs, matches)
        else:
            ids, scores = self._model.search(*inputs)
        results = []
        for chunk, hypotheses, row_scores in zip(chunks, ids, scores.tolist(), strict=True):
            found = self._usable(chunk, hypotheses, row_scores, request.n_best) or [
                self._copy(chunk)
            ]
            found += found[:1] * (request.n_best - len(found))
            texts, totals = zip(*found, strict=True)
            results.append(Candidates(texts, totals, 1, bool(chunk.terms)))
        return results

    def _usable(
        self, chunk: Chunk, ids: np.ndarray, scores: list[float], n_best: int
    ) -> list[Translation]:
        """The `n_best` best that are neither blank nor repeats."""
        surfaces = self._model.vocabulary.target.surfaces
        found: dict[str, float] = {}
        for hypothesis, score in zip(ids, scores, strict=True):
            if score < LOWEST_SCORE or len(found) == n_best:
                break
            text = spelt(
                surfaces[piece] if piece < COPY else f" {chunk.words[piece - COPY]}".encode()
                for piece in hypothesis.tolist()
            )
            if compiled(STRAY_MARKER).search(text):
                text = normalize(compiled(STRAY_MARKER).sub("", text))
            if not compiled(NO_TEXT).fullmatch(text):
                found.setdefault(text, score)
        return [Translation(*item) for item in found.items()]

    def _copy(self, chunk: Chunk) -> Translation:
        return Translation(self._model.vocabulary.source.decode(chunk.own_ids), COPIED_SCORE)


def _kind(chunk: Chunk) -> tuple[bool, bool]:
    """Each has a search of its own."""
    return not chunk.terms, not chunk.matches


def _batches(in_order: list[Chunk], request: Request) -> Iterator[list[Chunk]]:
    """The kinds come one after another, and each one's longest first."""
    start = 0
    while start < len(in_order):
        first = in_order[start]
        room = min(MAX_BATCH_HYPOTHESES, MAX_BATCH_PIECES // (len(first.ids) + 1))
        size = max(min(request.batch_size, room // request.beam), 1)
        batch = [
            chunk
            for chunk in in_order[start : start + size]
            if len(chunk.ids) >= _LEAST_FILL * len(first.ids) and _kind(chunk) == _kind(first)
        ]
        yield batch
        start += len(batch)


def _padded(rows: Sequence[Sequence[list[list[int]]]]) -> np.ndarray:
    lists = {
        (row, group, number): ids
        for row, groups in enumerate(rows)
        for group, own in enumerate(groups)
        for number, ids in enumerate(own)
    }
    shape = np.max([(*index, len(ids) - 1) for index, ids in lists.items()], axis=0) + 1
    padded = np.zeros(shape, np.int32)
    for index, ids in lists.items():
        padded[index][: len(ids)] = ids
    return padded

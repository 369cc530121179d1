"""Learns to align a stream of token pairs. The `align` job, the pair filter and `terms` use it."""

from collections.abc import Iterable, Iterator

import numpy as np

from beam_pipelines import align_passes
from beam_pipelines.workspace import Workspace
from tfnmt.data.alignment.links import SOURCE, TARGET, Chunk
from tfnmt.data.alignment.words import word_type
from tfnmt.errors import UserError

MAX_TOKENS = 1000  # a side; the work on a pair grows with the product of its lengths
CHUNK_LINKS = 500_000

TokenPair = tuple[list[str], list[str]]


class Aligner:
    """Trains on construction. When `pooled`, tokens of one word type count as one word."""

    def __init__(
        self, pairs: Iterable[TokenPair], pooled: bool, iterations: int, workspace: Workspace
    ) -> None:
        self._workspace = workspace
        numberings = [_Numbering(pooled) for _ in (SOURCE, TARGET)]
        self._chunks = _store_chunks(pairs, numberings, workspace)
        self.words = [list(numbering.types) for numbering in numberings]
        if not self.words[SOURCE]:
            raise UserError(f"nothing to align: no pair has 1 to {MAX_TOKENS} words on each side")
        self.keys = align_passes.find_word_pairs(self._chunks, workspace)
        sizes = [len(side) for side in self.words]
        self.model, self.counts = align_passes.train(
            self._chunks, self.keys, sizes, iterations, workspace
        )

    def decode(self, method: str) -> Iterator[tuple[str, float]]:
        """Each pair's links in Pharaoh format and its score, in order; -inf if it was skipped."""
        return align_passes.decode(self._chunks, self.model, method, self._workspace)

    def chance_scores(self) -> np.ndarray:
        """Each pair's score if its words were drawn by their frequency alone."""
        counts = [np.zeros(len(side)) for side in self.words]
        for chunk in map(self._workspace.load, self._chunks):
            for side, ids in zip(counts, chunk.ids, strict=True):
                np.add.at(side, ids, 1)
        logs = [np.log(side / side.sum()) for side in counts]
        scores = []
        for chunk in map(self._workspace.load, self._chunks):
            means = [
                np.bincount(np.repeat(np.arange(len(n)), n), side[ids], len(n)) / np.maximum(n, 1)
                for side, ids, n in zip(logs, chunk.ids, chunk.lengths, strict=True)
            ]
            scores.append(np.mean(means, axis=0))
        return np.concatenate(scores)


class _Numbering(dict[str, int]):
    """Token -> id, given at first sight."""

    def __init__(self, pooled: bool) -> None:
        self._pooled = pooled
        self.types: dict[str, int] = {}

    def __missing__(self, token: str) -> int:
        name = word_type(token) if self._pooled else token
        self[token] = number = self.types.setdefault(name, len(self.types))
        return number


def _store_chunks(
    pairs: Iterable[TokenPair], numberings: list[_Numbering], workspace: Workspace
) -> list[str]:
    names: list[str] = []
    waiting, links = [], 0
    for source, target in pairs:
        if not (0 < len(source) <= MAX_TOKENS and 0 < len(target) <= MAX_TOKENS):
            source = target = []
        waiting.append(
            ([numberings[SOURCE][t] for t in source], [numberings[TARGET][t] for t in target])
        )
        links += 1 + len(source) * len(target)
        if links >= CHUNK_LINKS:
            names.append(workspace.store(f"chunk-{len(names)}", Chunk.of(waiting)))
            waiting, links = [], 0
    if waiting:
        names.append(workspace.store(f"chunk-{len(names)}", Chunk.of(waiting)))
    return names

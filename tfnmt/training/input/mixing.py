"""Draws rounds of pairs from one corpus or several, for one worker."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfnmt.data.alignment.folder import Alignments
from tfnmt.data.matches import StoredMatches
from tfnmt.data.prepared import PreparedData, Shard
from tfnmt.data.records import read_serialized

_MOST_PAIRS_A_ROUND = 100_000
_MOST_SHARDS_IN_MEMORY = 4

# A serialised record, its line of alignments and its fuzzy matches. The last two may be empty.
Drawn = tuple[bytes, bytes, bytes]


class Worker(NamedTuple):
    number: int = 0
    total: int = 1


class _Portion(NamedTuple):
    shard: Shard
    records: range


def corpus_shares(data: PreparedData, temperature: float) -> np.ndarray:
    """By the weights, if any corpus has one; else by size to the power of 1 / temperature."""
    if any(corpus.weight for corpus in data.corpora):
        amounts = np.array([corpus.weight or 1.0 for corpus in data.corpora])
    else:
        corpora, pairs = zip(*((shard.corpus, shard.pairs) for shard in data.shards), strict=True)
        amounts = np.bincount(corpora, pairs) ** (1 / temperature)
    return amounts / amounts.sum()


class Mixture:
    """Each corpus is an endless stream of epochs, and a round takes its share from each.

    A round follows from its number alone, so a run can go on from anywhere.

    A corpus is cut into an equal slice for each worker, and the workers pass the slices on after
    each epoch. So every pair is seen equally often, however the shards or pairs divide.
    """

    def __init__(
        self,
        data: PreparedData,
        temperature: float,
        seed: int,
        worker: Worker,
        alignments: Alignments | None,
        matches: StoredMatches | None = None,
    ) -> None:
        self._matches = matches
        self._seed, self._worker, self._alignments = seed, worker, alignments
        self._shards = [
            [shard for shard in data.shards if shard.corpus == corpus]
            for corpus in range(len(data.corpora))
        ]
        self._sizes = [sum(shard.pairs for shard in shards) for shards in self._shards]
        own = max(sum(len(_slice(size, *worker)) for size in self._sizes), 1)
        size = own / math.ceil(own / _MOST_PAIRS_A_ROUND)
        self._counts = [max(round(share * size), 1) for share in corpus_shares(data, temperature)]
        held = min(len(data.corpora), _MOST_SHARDS_IN_MEMORY)
        self._read = functools.lru_cache(held)(self._read_shard)

    def round(self, number: int) -> list[Drawn]:
        return [
            drawn
            for corpus, count in enumerate(self._counts)
            for shard, records in self._stretch(corpus, number * count, count)
            for drawn in self._read(shard)[records.start : records.stop]
        ]

    def _stretch(self, corpus: int, start: int, count: int) -> Iterator[_Portion]:
        number, workers = self._worker
        passes, skip = divmod(start, self._sizes[corpus])
        epoch = passes * workers
        while count:
            pairs = _slice(self._sizes[corpus], (number + epoch) % workers, workers)
            portions = _portions(self._shards[corpus], pairs)
            random = np.random.default_rng([self._seed, corpus, epoch])
            for index in random.permutation(len(portions)):
                shard, records = portions[index]
                if taken := records[skip : skip + count]:
                    yield _Portion(shard, taken)
                skip, count = max(skip - len(records), 0), count - len(taken)
            epoch += 1

    def _read_shard(self, shard: Shard) -> list[Drawn]:
        lines = self._alignments.lines_of(shard.path) if self._alignments else [b""] * shard.pairs
        matches = self._matches.of_shard(shard.path) if self._matches else [b""] * shard.pairs
        return list(zip(read_serialized(shard.path), lines, matches, strict=True))


def _slice(size: int, number: int, total: int) -> range:
    return range(size * number // total, size * (number + 1) // total)


def _portions(shards: list[Shard], pairs: range) -> list[_Portion]:
    """Where `pairs` lie, if they are counted through the shards in order."""
    portions, first = [], 0
    for shard in shards:
        if records := range(max(pairs.start - first, 0), min(pairs.stop - first, shard.pairs)):
            portions.append(_Portion(shard, records))
        first += shard.pairs
    return portions

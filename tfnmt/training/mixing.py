"""Draws rounds of pairs from one corpus or several, for one worker."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfnmt.data.alignments import Alignments
from tfnmt.data.prepared import PreparedData, Shard
from tfnmt.data.records import Record, read_shard

_MOST_PAIRS_A_ROUND = 100_000
_MOST_SHARDS_IN_MEMORY = 4

# A record, and its line of alignments if there are any.
Drawn = tuple[Record, bytes]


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
    """

    def __init__(
        self,
        data: PreparedData,
        temperature: float,
        seed: int,
        worker: Worker,
        alignments: Alignments | None,
    ) -> None:
        self._seed, self._alignments = seed, alignments
        self._portions = [
            _own_portions([shard for shard in data.shards if shard.corpus == corpus], worker)
            for corpus in range(len(data.corpora))
        ]
        self._sizes = [sum(len(portion.records) for portion in own) for own in self._portions]
        size = sum(self._sizes) / math.ceil(sum(self._sizes) / _MOST_PAIRS_A_ROUND)
        self._counts = [max(round(share * size), 1) for share in corpus_shares(data, temperature)]
        held = min(len(data.corpora), _MOST_SHARDS_IN_MEMORY)
        self._read = functools.lru_cache(held)(self._read_shard)

    def round(self, number: int) -> list[Drawn]:
        return [
            drawn
            for corpus, count in enumerate(self._counts)
            for shard, records in self._stretch(corpus, number * count, count)
            for drawn in self._read(shard)[records.start : records.stop : records.step]
        ]

    def _stretch(self, corpus: int, start: int, count: int) -> Iterator[_Portion]:
        epoch, skip = divmod(start, self._sizes[corpus])
        while count:
            random = np.random.default_rng([self._seed, corpus, epoch])
            for place in random.permutation(len(self._portions[corpus])):
                shard, records = self._portions[corpus][place]
                if taken := records[skip : skip + count]:
                    yield _Portion(shard, taken)
                skip, count = max(skip - len(records), 0), count - len(taken)
            epoch += 1

    def _read_shard(self, shard: Shard) -> list[Drawn]:
        lines = self._alignments.lines_of(shard.path) if self._alignments else [b""] * shard.pairs
        return list(zip(read_shard(shard.path), lines, strict=True))


def _own_portions(shards: list[Shard], worker: Worker) -> list[_Portion]:
    """Whole shards, if there are enough for every worker; else every n-th record."""
    if len(shards) >= worker.total:
        return [_Portion(s, range(s.pairs)) for s in shards[worker.number :: worker.total]]
    return [_Portion(s, range(worker.number % s.pairs, s.pairs, worker.total)) for s in shards]

"""What translating needs to know of prepared data. Shards are shuffled, so one is a fair sample."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import read_shard
from tfnmt.text.parallel import Pair
from tfnmt.text.rules.lexicon import Lexicon
from tfnmt.text.rules.profile import CorpusProfile

_PROFILED_PAIRS = 30_000  # of each corpus
_LEXICON_PAIRS = 500_000


def length_ratio(data: PreparedData, margin: int) -> float:
    """A cap on translations that leaves room above all but the oddest training pairs.

    A fixed ratio would cut some languages short, and size the cache too large for the rest.
    """
    ratios: list[float] = []
    for path in _a_shard_of_each_corpus(data):
        lengths = [(len(r.source_ids), len(r.target_ids)) for r in read_shard(path)]
        source, target = np.array(lengths).T + 1
        nearly_all = np.quantile((target - margin) / source, 0.999)
        ratios += 1.1 * nearly_all, 1.4 * target.sum() / source.sum()
    return round(float(max(ratios)), 2)


def profile_of(data: PreparedData) -> CorpusProfile:
    shards = _a_shard_of_each_corpus(data)
    pairs = (p for path in shards for p in itertools.islice(_pairs(data, path), _PROFILED_PAIRS))
    return CorpusProfile.of_pairs(list(dict.fromkeys(pairs)))


def lexicon_of(data: PreparedData) -> Lexicon | None:
    """It reads further than a profile, since a word that it misses may be taken for a name."""

    def of_corpus(corpus: int) -> Iterator[Pair]:
        paths = (shard.path for shard in data.shards if shard.corpus == corpus)
        return itertools.islice((p for path in paths for p in _pairs(data, path)), most)

    most = _LEXICON_PAIRS // len(data.corpora)
    return Lexicon.of_pairs({p for corpus in range(len(data.corpora)) for p in of_corpus(corpus)})


def _pairs(data: PreparedData, shard: Path) -> Iterator[Pair]:
    """From the ids, since what stood inside placeholders was never read."""
    source, target = data.vocabulary.source, data.vocabulary.target
    for record in read_shard(shard):
        yield source.decode(record.source_ids), target.decode(record.target_ids)


def _a_shard_of_each_corpus(data: PreparedData) -> list[Path]:
    return list({shard.corpus: shard.path for shard in data.shards}.values())

"""What translating needs to know of prepared data. Shards are shuffled, so one is a fair sample."""

import itertools
from pathlib import Path

import numpy as np

from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import read_shard
from tfnmt.text.rules.profile import CorpusProfile

_PROFILED_PAIRS = 30_000  # of each corpus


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
    """From the ids, since what stood inside placeholders was never read."""
    source, target = data.vocabulary.source, data.vocabulary.target
    pairs = (
        (source.decode(record.source_ids), target.decode(record.target_ids))
        for path in _a_shard_of_each_corpus(data)
        for record in itertools.islice(read_shard(path), _PROFILED_PAIRS)
    )
    return CorpusProfile.of_pairs(list(dict.fromkeys(pairs)))


def _a_shard_of_each_corpus(data: PreparedData) -> list[Path]:
    return list({shard.corpus: shard.path for shard in data.shards}.values())

"""Normalises the pairs, shuffles them into buckets, and drops those unfit for training.

A pair's hash picks its bucket and its place there. So duplicates meet, and the order depends
neither on the input's order nor on how the runner divides the work.
"""

import hashlib
import math
import statistics
from collections import Counter
from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from beam_pipelines.blocks import Blocks
from beam_pipelines.regroup import Regroup
from beam_pipelines.workspace import Workspace
from tfnmt.data.options import PrepareOptions
from tfnmt.text.markers import SYNTHETIC_LABEL
from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.tokenizers.learn_wordpieces import MAX_PIECE_CHARACTERS

BUCKET_PAIRS = 100_000
_BUCKET_CHARACTERS = 32_000_000
_RATIO_SLACK_BYTES = 10  # added to both sides, so that "Go!" may be "Gehen Sie!"
_HELD_OUT_SHARE = 20


@dataclass(frozen=True)
class Proportion:
    """Compares lengths in UTF-8 bytes, which need no spaces and weigh 字 about as a short word."""

    typical_ratio: float  # target over source
    max_ratio: float

    def allows(self, source: str, target: str) -> bool:
        scale = math.sqrt(self.typical_ratio)
        expected = len(source.encode()) * scale + _RATIO_SLACK_BYTES
        found = len(target.encode()) / scale + _RATIO_SLACK_BYTES
        return max(expected, found) <= self.max_ratio * min(expected, found)


@dataclass(frozen=True)
class Buckets:
    count: int
    proportion: Proportion


def shuffle_distinct(
    blocks: Blocks, options: PrepareOptions, workspace: Workspace, dropped: Counter[str]
) -> Buckets:
    """Stores the buckets, less the blank, plainly over-long and repeated pairs, which it counts."""
    count = math.ceil(
        max(blocks.pair_count / BUCKET_PAIRS, blocks.character_count / _BUCKET_CHARACTERS)
    )
    with workspace.pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create(list(enumerate(blocks.names)))
            | beam.Map(_normalize_block, count, options, workspace)
            | Regroup(workspace, "pairs", count)
            | beam.Map(_store_distinct, workspace)
        )
    for number in range(len(blocks.names)):
        dropped.update(workspace.load(f"block-dropped-{number}"))
    duplicates, medians = zip(
        *(workspace.load(f"distinct-metadata-{n}") for n in range(count)), strict=True
    )
    dropped["duplicate"] += sum(duplicates)
    # Each bucket is a random sample of the corpus, so their medians all but agree.
    typical_ratio = statistics.median([median for median in medians if median] or [1.0])
    return Buckets(count, Proportion(typical_ratio, options.max_ratio))


def hold_out(buckets: Buckets, pair_count: int, most: int, workspace: Workspace) -> list[Pair]:
    """A random dev set of real pairs, from the `pair_count` that the buckets hold."""
    wanted = min(most, max(1, pair_count // _HELD_OUT_SHARE))
    dev: list[Pair] = []
    for bucket in range(buckets.count):
        if len(dev) < wanted:
            pairs = workspace.load(f"distinct-{bucket}")
            real = (pair for pair in pairs if not pair[0].startswith(SYNTHETIC_LABEL))
            dev += [pair for pair in real if buckets.proportion.allows(*pair)]
    return dev[:wanted]


def drop_unfit(
    buckets: Buckets, dev: list[Pair], held_out: bool, workspace: Workspace, dropped: Counter[str]
) -> list[str]:
    """Stores the pairs that are well proportioned and share no sentence with `dev`."""
    workspace.store("dev", dev)
    with workspace.pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create(list(range(buckets.count)))
            | beam.Map(_store_fit, buckets.proportion, held_out, workspace)
        )
    for bucket in range(buckets.count):
        dropped.update(workspace.load(f"dropped-{bucket}"))
    return [f"kept-{bucket}" for bucket in range(buckets.count)]


def _store_fit(bucket: int, proportion: Proportion, held_out: bool, workspace: Workspace) -> None:
    dev = set(workspace.load("dev"))
    sentences = {sentence for pair in dev for sentence in pair}
    kept, dropped = [], Counter[str]()
    for pair in workspace.load(f"distinct-{bucket}"):
        if pair[0] in sentences or pair[1] in sentences:
            dropped["held_out" if held_out and pair in dev else "dev_overlap"] += 1
        elif not proportion.allows(*pair):
            dropped["bad_ratio"] += 1
        else:
            kept.append(pair)
    workspace.store(f"kept-{bucket}", kept)
    workspace.store(f"dropped-{bucket}", dropped)


def _normalize_block(
    block: tuple[int, str], bucket_count: int, options: PrepareOptions, workspace: Workspace
) -> tuple[int, Any]:
    number, name = block
    # Sets, so that a pair repeated a million times does not swell its bucket.
    buckets: list[set[tuple[int, str, str]]] = [set() for _ in range(bucket_count)]
    dropped = Counter[str]()
    salt = options.seed.to_bytes(8)
    for raw_source, raw_target in workspace.load(name):
        source, target = normalize(raw_source), normalize(raw_target)
        if not source.strip() or not target.strip():
            dropped["blank"] += 1
        elif max(_fewest_pieces(source), _fewest_pieces(target)) > options.max_length:
            dropped["too_long"] += 1
        else:
            digest = hashlib.blake2b(f"{source}\n{target}".encode(), digest_size=8, salt=salt)
            rank, bucket = divmod(int.from_bytes(digest.digest()), bucket_count)
            dropped["duplicate"] += (rank, source, target) in buckets[bucket]
            buckets[bucket].add((rank, source, target))
    workspace.store(f"block-dropped-{number}", dropped)
    return number, buckets


def _fewest_pieces(text: str) -> float:
    """A bound under any vocabulary. The exact length is checked when there is one."""
    return max(text.count(" ") + 1, len(text) / MAX_PIECE_CHARACTERS)


def _store_distinct(group: tuple[int, Any], workspace: Workspace) -> None:
    bucket, ranked = group
    pairs = [(source, target) for _, source, target in sorted(set(ranked))]
    ratios = [len(target.encode()) / len(source.encode()) for source, target in pairs]
    median = statistics.median(ratios) if ratios else None
    workspace.store(f"distinct-{bucket}", pairs)
    workspace.store(f"distinct-metadata-{bucket}", (len(ranked) - len(pairs), median))

"""A shuffle through files: Beam groups the names of the files, and never holds the items.

Each file is read once and whole, because a bucket's reader fetches megabytes at every opening. A
file for each block and bucket would make their number grow with the square of the corpus, so a
large shuffle takes two steps: to groups of buckets, and from there to the buckets.
"""

import math
import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from beam_pipelines.workspace import Workspace

ONE_STEP_BUCKETS = 32


class Regroup(beam.PTransform):
    """From (number, [items for bucket 0, for bucket 1, ...]) to (bucket, all of its items).

    There are `count` buckets. The items come in no fixed order, and every step holds about one
    block or bucket at a time.
    """

    def __init__(self, workspace: Workspace, name: str, count: int) -> None:
        super().__init__(f"Regroup {name}")
        self._workspace = workspace.within(f"regroup-{name}")
        self._width = 1 if count <= ONE_STEP_BUCKETS else math.ceil(math.sqrt(count))

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        files = blocks | beam.FlatMap(_scatter, self._width, self._workspace)
        if self._width > 1:
            files |= "ByGroup" >> beam.GroupByKey()
            files |= beam.FlatMap(_split, self._workspace)
        return files | "ByBucket" >> beam.GroupByKey() | beam.Map(_gather, self._workspace)


def _scatter(block: tuple[int, Any], width: int, workspace: Workspace) -> Iterator[tuple[Any, str]]:
    """A file holds a list for each of `width` buckets, of pickled collections of items."""
    number, buckets = block
    for first in range(0, len(buckets), width):
        group = [[pickle.dumps(b, pickle.HIGHEST_PROTOCOL)] for b in buckets[first : first + width]]
        name = workspace.store(f"block-{number}-to-{first}", group)
        # The files of `width` blocks are together about as large as one block.
        yield (first if width == 1 else (first, number // width)), name


def _split(keyed: tuple[Any, Iterable[str]], workspace: Workspace) -> Iterator[tuple[int, str]]:
    (first, blocks), names = keyed
    for bucket, lists in enumerate(zip(*map(workspace.load, names), strict=True), first):
        joined = [pickled for own in lists for pickled in own]
        yield bucket, workspace.store(f"blocks-{blocks}-to-{bucket}", [joined])


def _gather(keyed: tuple[int, Iterable[str]], workspace: Workspace) -> tuple[int, Any]:
    bucket, names = keyed
    items = []
    for name in names:
        for pickled in workspace.load(name)[0]:
            items += pickle.loads(pickled)
    return bucket, items


def stable_hash(text: str) -> int:
    """The same in every process, unlike `hash`."""
    return zlib.crc32(text.encode())

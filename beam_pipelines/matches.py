"""Finds the fuzzy matches of each training pair, among the other pairs of its corpus.

A task takes a group of shards as a memory of its own. So no index is shipped, and time grows in
proportion to the corpus. Shards are shuffled, so a group is a fair sample.
"""

import logging
import os
from collections.abc import Iterator, Sequence

import apache_beam as beam

from beam_pipelines.workspace import Workspace, open_workspace
from tfnmt.atomic import writing_folder
from tfnmt.data.manifest import write_manifest
from tfnmt.data.matches import FORMAT_VERSION, KIND, serialized_matches
from tfnmt.data.prepared import PreparedData, Shard
from tfnmt.data.records import Record, read_serialized
from tfnmt.data.tfrecord import frame_tfrecord
from tfnmt.text.normalize import normalize
from tfnmt.text.rules.memory_index import MemoryIndex

GROUP_PAIRS = 100_000

logger = logging.getLogger(__name__)


def match_prepared(
    data: PreparedData, out: str | os.PathLike[str], beam_options: Sequence[str] = ()
) -> None:
    """Writes a file for each shard, with a record for each of its pairs."""
    logger.info("Finding the fuzzy matches of %s pairs.", f"{data.pair_count:,}")
    with open_workspace(out, beam_options) as workspace, writing_folder(out) as folder:
        groups = [
            [workspace.store(shard.path.name, read_serialized(shard.path)) for shard in group]
            for group in _groups(data)
        ]
        with workspace.pipeline() as pipeline:
            _ = pipeline | beam.Create(groups) | beam.Map(_match, workspace)
        for name in (shard.path.name for shard in data.shards):
            workspace.storage.download(workspace.path(f"matches-{name}"), folder / name)
        write_manifest(folder, KIND, FORMAT_VERSION, data_fingerprint=data.fingerprint)


def _groups(data: PreparedData) -> Iterator[list[Shard]]:
    """Of about equal size, within each corpus."""
    for corpus in range(len(data.corpora)):
        shards = [shard for shard in data.shards if shard.corpus == corpus]
        count = min(max(sum(shard.pairs for shard in shards) // GROUP_PAIRS, 1), len(shards))
        yield from (shards[first::count] for first in range(count))


def _match(names: list[str], workspace: Workspace) -> None:
    shards = {name: list(map(Record.parse, workspace.load(name))) for name in names}
    # A memory has one entry for a source.
    entries = list({_pair(r)[0]: r for records in shards.values() for r in records}.values())
    index = MemoryIndex.build((_pair(record), ()) for record in entries)

    def matches_of(record: Record) -> list[Record]:
        source, target = _pair(record)
        found = index.nearest(source, lambda m: m.source != source and m.target != target)
        return [entries[match.number] for match in found]

    for name, records in shards.items():
        with workspace.storage.create(workspace.path(f"matches-{name}")) as file:
            for record in records:
                file.write(frame_tfrecord(serialized_matches(matches_of(record))))


def _pair(record: Record) -> tuple[str, str]:
    return normalize(record.source_text), normalize(record.target_text)

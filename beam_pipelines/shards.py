"""Encodes each bucket of pairs as one TFRecord shard."""

import dataclasses
import hashlib
from collections import Counter
from dataclasses import dataclass, field

import apache_beam as beam

from beam_pipelines.workspace import Workspace
from tfnmt.data.encoding import encode_pair
from tfnmt.data.options import PrepareOptions
from tfnmt.data.prepared import CorpusMetadata
from tfnmt.data.tfrecord import frame_tfrecord
from tfnmt.text.vocabulary import Vocabulary


@dataclass
class WrittenShard:
    path: str  # in the workspace
    corpus: int
    digest: str = ""
    too_long: int = 0
    longest_source: int = 0
    length_counts: Counter[int] = field(default_factory=Counter)

    @property
    def pair_count(self) -> int:
        return self.length_counts.total()


def write_shards(
    buckets: dict[str, int],
    corpora: list[CorpusMetadata],
    vocabulary: Vocabulary,
    options: PrepareOptions,
    workspace: Workspace,
) -> list[WrittenShard]:
    """`buckets` gives the corpus of each stored list of pairs. Over-long pairs are left out."""
    workspace.store("vocabulary", (vocabulary, corpora))
    with workspace.pipeline() as pipeline:
        _ = pipeline | beam.Create(list(buckets.items())) | beam.Map(_write, options, workspace)
    return [workspace.load(f"{bucket}-shard") for bucket in buckets]


def _write(bucket: tuple[str, int], options: PrepareOptions, workspace: Workspace) -> None:
    name, number = bucket
    vocabulary, corpora = workspace.load("vocabulary")
    shard, digest = WrittenShard(workspace.path(f"{name}.tfrecord"), number), hashlib.sha256()
    masked, language = options.mask_placeholders, corpora[number].language
    with workspace.storage.create(shard.path) as file:
        for source, target in workspace.load(name):
            record = encode_pair((source, target), vocabulary, masked, str(number), language)
            length = max(len(record.tags) + len(record.source_ids), len(record.target_ids))
            if length > options.max_length:
                shard.too_long += 1
                continue
            if options.monolingual:
                record = dataclasses.replace(record, target_text="", target_ids=[])
            shard.length_counts[length] += 1
            shard.longest_source = max(shard.longest_source, len(record.source_ids))
            file.write(frame_tfrecord(record.serialize()))
            # The text, since protobuf does not promise the same bytes from release to release.
            digest.update(f"{source}\n{target}\n".encode())
    shard.digest = digest.hexdigest()
    workspace.store(f"{name}-shard", shard)

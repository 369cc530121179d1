"""The folder that `prepare` writes and training reads."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from tfnmt.data.bucket_folders import BucketFolder, LocalCopy
from tfnmt.data.dataset import batched_dataset
from tfnmt.data.dev_set import DevPair
from tfnmt.data.encoding import encode_pair
from tfnmt.data.manifest import MANIFEST, read_manifest
from tfnmt.data.records import Record, read_shard
from tfnmt.errors import UserError
from tfnmt.storage.files import Storage
from tfnmt.storage.urls import url_of
from tfnmt.text.lines import read_lines
from tfnmt.text.parallel import pair_lines
from tfnmt.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    import tensorflow as tf

KIND = "prepared data"
FORMAT_VERSION = 1
DEV_FILES = ("dev.source.txt", "dev.target.txt")
REPORT_FILE = "report.json"
_LONGEST_DEV_PAIR = 256  # pieces; a batch's logits grow with its longest row


class Shard(NamedTuple):
    """A TFRecord file, shuffled and small enough to hold in memory."""

    path: Path
    pairs: int
    corpus: int = 0  # its index in `PreparedData.corpora`


class CorpusMetadata(NamedTuple):
    name: str = "train"
    weight: float | None = None
    language: str | None = None  # of its targets


@dataclass(frozen=True)
class PreparedData:
    folder: Path
    vocabulary: Vocabulary
    shards: list[Shard]
    corpora: list[CorpusMetadata]
    fingerprint: str  # of the vocabulary, the shards and the dev set; not of paths or times
    inputs_fingerprint: str  # of the text and the options that they were made from
    length_counts: dict[int, int] = field(repr=False)  # pieces of the longer side -> pairs
    longest_source: int  # in pieces
    is_masked: bool  # whether the ids spell slots in place of placeholders
    is_monolingual: bool
    dev_languages: list[tuple[str | None, int]]  # each with its number of pairs, in their order
    # If the data lives in a bucket, this keeps `folder` for as long as it is needed.
    copy: LocalCopy | None = field(default=None, compare=False, repr=False, kw_only=True)

    @property
    def pair_count(self) -> int:
        return sum(shard.pairs for shard in self.shards)

    @classmethod
    def open(
        cls, folder: str | os.PathLike[str], beam_options: Sequence[str] = ()
    ) -> "PreparedData":
        """Data in a bucket is fetched into a temporary folder, which lasts as long as the result.

        Args:
            folder: a local folder, or a URL such as s3://bucket/data.
            beam_options: a bucket's endpoint and keys, unless the environment has them.
        """
        if url := url_of(folder):
            bucket = BucketFolder(url, KIND, FORMAT_VERSION, Storage(beam_options))
            copy = LocalCopy(bucket.url)
            bucket.download(copy.folder)
            return cls.of_copy(copy)
        folder = Path(folder)
        manifest = read_manifest(folder, KIND, FORMAT_VERSION)
        try:
            for name in [*(shard["file"] for shard in manifest["shards"]), *DEV_FILES]:
                path = folder / name
                if not path.is_file() or path.stat().st_size != manifest["files"][name]:
                    raise UserError(f"{path} is missing or has changed; prepare the data again")
            data = cls(
                folder=folder,
                vocabulary=Vocabulary.load(folder),
                shards=[Shard(folder / shard.pop("file"), **shard) for shard in manifest["shards"]],
                corpora=[CorpusMetadata(**metadata) for metadata in manifest.get("corpora", [{}])],
                fingerprint=manifest["fingerprint"],
                inputs_fingerprint=manifest["inputs_fingerprint"],
                length_counts={int(n): pairs for n, pairs in manifest["length_counts"].items()},
                longest_source=manifest["longest_source"],
                is_masked=manifest.get("masked", False),
                is_monolingual=manifest.get("monolingual", False),
                dev_languages=manifest.get("dev_languages", []),
            )
            if data.vocabulary.fingerprint != manifest["vocabulary_fingerprint"]:
                raise UserError(f"the vocabulary in {folder} has changed; prepare the data again")
        except (AttributeError, KeyError, TypeError, ValueError):
            raise UserError(f"{folder / MANIFEST} is damaged; prepare the data again") from None
        return data

    @classmethod
    def of_copy(cls, copy: LocalCopy) -> "PreparedData":
        try:
            return replace(cls.open(copy.folder), copy=copy)
        except UserError as error:
            raise UserError(str(error).replace(str(copy.folder), copy.url)) from None

    def dev_pairs(self) -> list[DevPair]:
        """Normalised, with neither side blank. Monolingual text is its own reference."""
        source, target = (str(self.folder / name) for name in DEV_FILES)
        pairs = pair_lines(read_lines(source), read_lines(target), (source, target))
        languages = (language for language, count in self.dev_languages for _ in range(count))
        return [DevPair(*pair, next(languages, None)) for pair in pairs]

    def dataset(
        self,
        batch_size: int = 64,
        split: Literal["train", "dev"] = "train",
        seed: int | None = None,
    ) -> "tf.data.Dataset":
        """Batches for a model's `fit` and `evaluate`. An epoch has each pair once, shuffled anew.

        Args:
            batch_size: the pairs in a batch.
            split: "dev" leaves out a pair that is longer than 256 pieces and every training pair.
            seed: makes the order repeatable.

        Returns:
            A dataset of ({"source_ids": [B, S], "target_ids": [B, T]}, labels [B, T], weights
            [B, T]), where the weights are 0 on padding.
        """
        if split not in ("train", "dev"):
            raise UserError(f"split must be 'train' or 'dev'; received {split!r}")
        if batch_size < 1:
            raise UserError(f"batch_size must be at least 1; received {batch_size!r}")
        if self.is_monolingual:
            raise UserError(f"{self.folder} holds monolingual text, and a dataset needs pairs")
        random = np.random.default_rng(seed)
        if split == "train":
            return batched_dataset(lambda: self._epoch(random), self.pair_count, batch_size, random)
        longest = max(_LONGEST_DEV_PAIR, *self.length_counts)
        pairs = self.dev_pairs()
        dev = [encode_pair(p[:2], self.vocabulary, self.is_masked, "0", p.language) for p in pairs]
        dev = [r for r in dev if max(len(r.source_ids), len(r.target_ids)) <= longest]
        return batched_dataset(lambda: dev, len(dev), batch_size, random)

    def _epoch(self, random: np.random.Generator) -> Iterator[Record]:
        """The corpora are interleaved, each with one shard in memory."""

        def records_of(corpus: int) -> Iterator[Record]:
            paths = [shard.path for shard in self.shards if shard.corpus == corpus]
            for index in random.permutation(len(paths)):
                records = read_shard(paths[index])
                yield from (records[at] for at in random.permutation(len(records)))

        streams = [records_of(corpus) for corpus in range(len(self.corpora))]
        corpora = np.array([shard.corpus for shard in self.shards], np.int16)
        order = random.permutation(corpora.repeat([shard.pairs for shard in self.shards]))
        return (next(streams[corpus]) for corpus in order)

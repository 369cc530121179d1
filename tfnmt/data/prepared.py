"""The folder that `prepare` writes and training reads."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tfnmt.data.dev_set import DevPair
from tfnmt.data.manifest import MANIFEST, read_manifest
from tfnmt.errors import UserError
from tfnmt.text.lines import read_lines
from tfnmt.text.parallel import pair_lines
from tfnmt.text.vocabulary import Vocabulary

KIND = "prepared data"
FORMAT_VERSION = 1
DEV_FILES = ("dev.source.txt", "dev.target.txt")
REPORT_FILE = "report.json"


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

    @property
    def pair_count(self) -> int:
        return sum(shard.pairs for shard in self.shards)

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> "PreparedData":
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

    def dev_pairs(self) -> list[DevPair]:
        """Normalised, with neither side blank. Monolingual text is its own reference."""
        source, target = (str(self.folder / name) for name in DEV_FILES)
        pairs = pair_lines(read_lines(source), read_lines(target), (source, target))
        languages = (language for language, count in self.dev_languages for _ in range(count))
        return [DevPair(*pair, next(languages, None)) for pair in pairs]

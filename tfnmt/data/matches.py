"""The stored fuzzy matches of prepared data: for each shard a TFRecord file of the same name."""

from array import array
from collections.abc import Sequence
from pathlib import Path

from tfnmt.data.manifest import read_manifest
from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import Record, read_serialized
from tfnmt.errors import UserError
from tfnmt.text.rules.memory_index import MATCHES
from tfnmt.text.special_ids import END

KIND = "fuzzy matches"
FORMAT_VERSION = 1


class StoredMatches:
    def __init__(self, folder: Path, data: PreparedData) -> None:
        if read_manifest(folder, KIND, FORMAT_VERSION).get("data_fingerprint") != data.fingerprint:
            raise UserError(f"{folder} does not match the pairs in {data.folder}; delete it")
        self._folder = folder

    def of_shard(self, shard: Path) -> list[bytes]:
        return read_serialized(self._folder / shard.name)


def serialized_matches(matches: Sequence[Record]) -> bytes:
    """As int32: each match's source and target, closed by END. Those that are missing are empty."""
    ids = [p for m in matches for p in (*m.tags, *m.source_ids, END, *m.target_ids, END)]
    return array("i", ids + [END] * 2 * (MATCHES - len(matches))).tobytes()

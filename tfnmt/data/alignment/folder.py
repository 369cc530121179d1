"""Reads the links that the aligner found between the pieces of prepared data."""

import itertools
from pathlib import Path

from tfnmt.data.alignment.lexicon import FORMAT_VERSION, KIND
from tfnmt.data.manifest import read_manifest
from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError

LINKS_FILE = "alignments.txt"

Link = tuple[int, int]  # a source position and a target position


class Alignments:
    def __init__(self, folder: Path, data: PreparedData) -> None:
        if read_manifest(folder, KIND, FORMAT_VERSION).get("data_fingerprint") != data.fingerprint:
            raise UserError(f"{folder} does not align the pairs in {data.folder}; delete it")
        self._path = folder / LINKS_FILE
        self._spans: dict[Path, tuple[int, int]] = {}  # each shard's first byte, and its lines
        with open(self._path, "rb") as file:
            for shard in data.shards:
                self._spans[shard.path] = file.tell(), shard.pairs
                for _ in range(shard.pairs):
                    file.readline()

    def lines_of(self, shard: Path) -> list[bytes]:
        """One for each record. Most are never needed, so `parse_links` is left to the caller."""
        start, count = self._spans[shard]
        with open(self._path, "rb") as file:
            file.seek(start)
            return list(itertools.islice(file, count))


def parse_links(line: bytes) -> list[Link]:
    positions = list(map(int, line.replace(b"-", b" ").split()))
    return list(zip(positions[::2], positions[1::2], strict=True))

"""A shuffle through files: Beam groups the locations of the items, and never holds the items."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems

from beam_pipelines.workspace import Workspace

Location = tuple[str, int, int]  # file, offset, length


class Regroup(beam.PTransform):
    """From (number, [items for bucket 0, for bucket 1, ...]) to (bucket, all of its items).

    The items come in no fixed order. The next step holds one bucket at a time.
    """

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(f"Regroup {name}")
        self._workspace, self._name = workspace, name

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        return (
            parts
            | beam.FlatMap(_scatter, self._workspace, self._name)
            | beam.GroupByKey()
            | beam.MapTuple(_gather)
        )


def _scatter(
    part: tuple[int, Any], workspace: Workspace, name: str
) -> Iterator[tuple[int, Location]]:
    number, buckets = part
    path = workspace.path(f"{name}-scattered-{number}")
    locations, offset = [], 0
    with FileSystems.create(path) as file:
        for items in buckets:
            content = pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
            file.write(content)
            locations.append((path, offset, len(content)))
            offset += len(content)
    yield from enumerate(locations)


def _gather(bucket: int, locations: Iterable[Location]) -> tuple[int, Any]:
    items = []
    for path, offset, length in locations:
        with FileSystems.open(path) as file:
            file.seek(offset)
            items += pickle.loads(file.read(length))
    return bucket, items


def stable_hash(text: str) -> int:
    """The same in every process, unlike `hash`."""
    return zlib.crc32(text.encode())

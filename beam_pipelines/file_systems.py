"""Lets the readers of corpora reach buckets."""

from collections.abc import Sequence
from typing import BinaryIO

from tfnmt.files.catalogue import LocalFiles
from tfnmt.storage.files import Storage
from tfnmt.storage.urls import joined, url_of


class BeamFiles(LocalFiles):
    def __init__(self, beam_options: Sequence[str] = ()) -> None:
        self._storage = Storage(beam_options)

    def open(self, path: str) -> BinaryIO:
        return self._storage.open(path) if url_of(path) else super().open(path)

    def inside(self, path: str) -> list[str] | None:
        if not (url := url_of(path)):
            return super().inside(path)
        is_folder = url.endswith("/")
        if not is_folder and self._storage.exists(url):
            return None
        names = self._storage.sizes(url)
        visible = [joined(url, n) for n in names if "/." not in f"/{n}" and "/~$" not in f"/{n}"]
        return visible if names or is_folder else None

"""Opens, lists and copies files, wherever they are."""

import contextlib
import importlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, cast

from tfnmt.storage.options import split_s3_options
from tfnmt.storage.store import StorageError, Store
from tfnmt.storage.urls import joined, url_of

# For a scheme, the module that it needs and the extra that brings it.
_EXTRAS = {"s3": ("boto3", "s3"), "gs": ("google.cloud.storage", "gcs")}
_TRANSFERS_AT_ONCE = 4
_BYTES_IN_MEMORY = 64 << 20


class Storage:
    """Buckets, as Beam's options and the environment give access to them. It can be pickled.

    `open` and `create` take local paths too; the other methods take URLs.
    """

    def __init__(self, beam_options: Sequence[str] = ()) -> None:
        self._s3_settings, self.beam_options = split_s3_options(beam_options)

    def open(self, path: str) -> BinaryIO:
        return self._store(url).open(url) if (url := url_of(path)) else open(path, "rb")

    def read(self, url: str) -> bytes:
        with self.open(url) as file:
            return file.read()

    @contextlib.contextmanager
    def create(self, path: str) -> Iterator[BinaryIO]:
        """A bucket gets the file only if the block succeeds."""
        if not (url := url_of(path)):
            with open(path, "wb") as file:
                yield file
            return
        with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as spooled:
            yield cast(BinaryIO, spooled)
            spooled.seek(0)
            self._store(url).upload(cast(BinaryIO, spooled), url)

    def write(self, url: str, content: bytes) -> None:
        with self.create(url) as file:
            file.write(content)

    def upload(self, local: Path, url: str) -> None:
        with open(local, "rb") as file:
            self._store(url).upload(file, url)

    def download(self, path: str, local: Path) -> None:
        with self.open(path) as source, open(local, "wb") as copy:
            shutil.copyfileobj(source, copy)

    def exists(self, url: str) -> bool:
        return self._store(url).exists(url)

    def sizes(self, folder: str) -> dict[str, int]:
        """Of the files in `folder` and below it, by their names within it, which are sorted."""
        prefix = joined(folder, "")
        found = sorted(self._store(folder).sizes(prefix).items())
        named = ((url.removeprefix(prefix), size) for url, size in found)
        # A web console marks a folder by an empty file whose name ends with a slash.
        return {name: size for name, size in named if is_plain_name(name)}

    def delete(self, folder: str, names: Iterable[str]) -> None:
        if urls := [joined(folder, name) for name in names]:
            self._store(folder).delete(urls)

    def delete_folder(self, folder: str) -> None:
        self._store(folder).delete_folder(joined(folder, ""))

    def _store(self, url: str) -> Store:
        scheme = url.partition(":")[0]
        if scheme in _EXTRAS:
            module, extra = _EXTRAS[scheme]
            try:
                importlib.import_module(module)
            except ImportError:
                raise StorageError(
                    f"{url} needs the package {module}; install tfnmt's {extra} extra, "
                    f"as with pip install '.[{extra}]'"
                ) from None
        if scheme == "s3":
            from tfnmt.storage.s3 import S3Store

            return S3Store(self._s3_settings)
        from tfnmt.storage.beam_store import BeamStore

        return BeamStore(self.beam_options)


def is_plain_name(name: str) -> bool:
    """Whether it names a file that stays inside any local folder that it is joined to."""
    return not {"", ".", ".."} & set(name.replace(os.sep, "/").split("/"))


def transfer_all(transfer: Callable[[str], None], names: Iterable[str]) -> None:
    """A few at a time, since one connection does not fill a link. A failure ends the rest."""
    failures: list[BaseException] = []

    def attempt(name: str) -> None:
        try:
            if not failures:
                transfer(name)
        except BaseException as error:
            failures.append(error)

    with ThreadPoolExecutor(_TRANSFERS_AT_ONCE) as pool:
        list(pool.map(attempt, names))
    if failures:
        raise failures[0]

"""Google Cloud Storage, and any other file system that Beam has."""

import contextlib
import glob
import shutil
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from tfnmt.storage.quiet import beam_logs_hidden
from tfnmt.storage.store import StorageError

with beam_logs_hidden():
    from apache_beam.io.filesystem import CompressionTypes
    from apache_beam.io.filesystems import FileSystems
    from apache_beam.options.pipeline_options import PipelineOptions

_RAW = CompressionTypes.UNCOMPRESSED


class BeamStore:
    """A `Store`."""

    def __init__(self, beam_options: Sequence[str]) -> None:
        # Beam does this only when a pipeline starts, and never on a Dask worker.
        FileSystems.set_options(PipelineOptions(list(beam_options)))

    def open(self, url: str) -> BinaryIO:
        with _reported(f"cannot read {url}"):
            return FileSystems.open(url, compression_type=_RAW)

    def upload(self, file: BinaryIO, url: str) -> None:
        with _reported(f"cannot write {url}"):
            writer = FileSystems.create(url, compression_type=_RAW)
            try:
                with writer:
                    shutil.copyfileobj(file, writer)
            except BaseException:  # Closing a writer stores what it has got so far.
                with contextlib.suppress(Exception):
                    FileSystems.delete([url])
                raise

    def exists(self, url: str) -> bool:
        with _reported(f"cannot reach {url}"):
            return FileSystems.exists(url)

    def sizes(self, prefix: str) -> dict[str, int]:
        with _reported(f"cannot list {prefix}"):
            (match,) = FileSystems.match([f"{glob.escape(prefix)}**"])
        return {found.path: found.size_in_bytes for found in match.metadata_list}

    def delete(self, urls: list[str]) -> None:
        with _reported(f"cannot delete {urls[0]}"):
            FileSystems.delete(urls)

    def delete_folder(self, prefix: str) -> None:
        if self.sizes(prefix):
            self.delete([prefix])


@contextlib.contextmanager
def _reported(what: str) -> Iterator[None]:
    try:
        with beam_logs_hidden():
            yield
    except Exception as error:  # Each file system raises its own client's errors.
        raise StorageError(f"{what}: {' '.join(str(error).split())}") from None

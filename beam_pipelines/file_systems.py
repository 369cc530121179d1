"""Reads and writes the jobs' files on any of Beam's file systems."""

import contextlib
import glob
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems

from tfnmt.atomic import temporary_folder
from tfnmt.data.manifest import MANIFEST, check_replaceable
from tfnmt.errors import UserError
from tfnmt.files.catalogue import LocalFiles

_RAW = CompressionTypes.UNCOMPRESSED


class BeamFiles(LocalFiles):
    """A remote folder is named with a closing slash."""

    def open(self, path: str) -> BinaryIO:
        if not is_remote(path):
            return super().open(path)
        with _reported(f"cannot read {path}"):
            return FileSystems.open(path, compression_type=_RAW)

    def inside(self, path: str) -> list[str] | None:
        if not is_remote(path):
            return super().inside(path)
        return _files_under(path) if path.endswith("/") else None


def is_remote(path: str) -> bool:
    return FileSystems.get_scheme(path) is not None


@contextlib.contextmanager
def fetched(folder: str) -> Iterator[Path]:
    """A job's output folder, or a local copy of it."""
    if not is_remote(folder):
        yield Path(folder)
        return
    with temporary_folder() as local:
        for name in _names_in(folder):
            _copy(FileSystems.join(folder, name), str(Path(local, name)))
        yield local


@contextlib.contextmanager
def published(out: str, kind: str, version: int) -> Iterator[Path]:
    """Yields where to write a job's folder. A remote one is then uploaded, its manifest last."""
    if not is_remote(out):
        yield Path(out)
        return
    with temporary_folder() as scratch:
        # Empty stand-ins let the local rule decide whether the remote files may be replaced.
        outline, local, old = Path(scratch, "old"), Path(scratch, "new"), _names_in(out)
        for name in old:
            (outline / name).parent.mkdir(parents=True, exist_ok=True)
            (outline / name).touch()
        if MANIFEST in old:
            _copy(FileSystems.join(out, MANIFEST), str(outline / MANIFEST))
        try:
            check_replaceable(outline, kind, version)
        except UserError as error:
            raise UserError(str(error).replace(str(outline), out)) from None
        yield local
        new = [*json.loads((local / MANIFEST).read_bytes())["files"], MANIFEST]
        for name in new:
            _copy(str(local / name), FileSystems.join(out, name))
        if stale := set(old) - set(new):
            FileSystems.delete([FileSystems.join(out, name) for name in stale])


@contextlib.contextmanager
def published_file(out: str) -> Iterator[Path]:
    """Yields where to write a file, which is uploaded if `out` is remote."""
    if not is_remote(out):
        yield Path(out)
        return
    with temporary_folder() as scratch:
        yield Path(scratch, "file")
        _copy(str(Path(scratch, "file")), out)


def exists(path: str) -> bool:
    with _reported(f"cannot reach {path}"):
        return FileSystems.exists(path)


def _names_in(folder: str) -> list[str]:
    prefix = f"{folder.rstrip('/')}/"
    names = (path.removeprefix(prefix) for path in _files_under(prefix))
    return [name for name in names if name and ".." not in name.split("/") and name[0] != "/"]


def _files_under(folder: str) -> list[str]:
    pattern = f"{glob.escape(folder)}**"
    with _reported(f"cannot list {folder}"):
        return sorted(found.path for found in FileSystems.match([pattern])[0].metadata_list)


def _copy(source: str, target: str) -> None:
    with (
        _reported(f"cannot copy {source} to {target}"),
        FileSystems.open(source, compression_type=_RAW) as reader,
        FileSystems.create(target, compression_type=_RAW) as writer,
    ):
        shutil.copyfileobj(reader, writer)


@contextlib.contextmanager
def _reported(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise UserError(f"{what}: {error}") from None

"""A job's output folder in a bucket, where a folder cannot be renamed into place.

The manifest stands in for the rename: it is marked as incomplete before the first file goes up,
and replaced by the real one after the last.
"""

import contextlib
import json
import os
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfnmt.atomic import temporary_folder, writing_folder
from tfnmt.data.manifest import (
    INCOMPLETE,
    MANIFEST,
    check_only_ours,
    check_replaceable,
    checked_manifest,
)
from tfnmt.errors import UserError
from tfnmt.storage.files import Storage, is_plain_name, transfer_all
from tfnmt.storage.urls import joined, split, url_of


class BucketFolder:
    """`kind` and `version` are those of the manifest that it holds, or is to hold."""

    def __init__(self, url: str, kind: str, version: int, storage: Storage) -> None:
        self.url, self._format, self._storage = url.rstrip("/"), (kind, version), storage

    def manifest(self) -> dict[str, Any]:
        """Raises UserError unless the bucket has every file that the manifest lists."""
        sizes, content = self._contents()
        if not sizes:
            kind = self._format[0]
            raise UserError(f"cannot open the {kind} in {self.url}: there is no such folder")
        manifest = checked_manifest(content, self.url, *self._format)
        for name, size in manifest["files"].items():
            if not is_plain_name(name) or sizes.get(name) != size:
                raise UserError(f"{joined(self.url, name)} is missing or has changed")
        return manifest

    def check_replaceable(self) -> None:
        split(self.url)
        check_only_ours(self.url, *self._contents(), *self._format)

    def download(self, local: Path) -> None:
        """`local` appears whole or not at all."""
        manifest = self.manifest()
        check_replaceable(local, *self._format)
        with writing_folder(local) as staging:
            transfer_all(
                lambda name: self._storage.download(joined(self.url, name), staging / name),
                [*manifest["files"], MANIFEST],
            )
            if self.manifest() != manifest:
                raise UserError(f"{self.url} was replaced while it was being read; try again")

    def upload(self, local: Path) -> None:
        old, content = self._contents()
        check_only_ours(self.url, old, content, *self._format)
        manifest = json.loads((local / MANIFEST).read_bytes())
        new, address = manifest["files"], joined(self.url, MANIFEST)
        # It lists both the old files and the new, so that a rerun knows them all as ours.
        marked = {name: manifest[name] for name in ("format", "format_version")}
        marked |= {INCOMPLETE: True, "files": old | new}
        self._storage.write(address, json.dumps(marked).encode())
        transfer_all(lambda name: self._storage.upload(local / name, joined(self.url, name)), new)
        self._storage.delete(self.url, old.keys() - {MANIFEST, *new})
        self._storage.upload(local / MANIFEST, address)

    def _contents(self) -> tuple[dict[str, int], bytes]:
        sizes = self._storage.sizes(self.url)
        return sizes, self._storage.read(joined(self.url, MANIFEST)) if MANIFEST in sizes else b""


class LocalCopy:
    """A temporary folder for the files of `url`, which goes when this object does."""

    def __init__(self, url: str) -> None:
        cleanup = contextlib.ExitStack()
        self.url, self.folder = url, cleanup.enter_context(temporary_folder()) / "copy"
        self.remove = weakref.finalize(self, cleanup.close)


class Output:
    """Where a job's folder is to go. Making one refuses a folder that holds anything else."""

    def __init__(
        self, out: str | os.PathLike[str], kind: str, version: int, storage: Storage
    ) -> None:
        self._out, self._format, url = out, (kind, version), url_of(out)
        self.bucket = BucketFolder(url, kind, version, storage) if url else None
        self.copy: LocalCopy | None = None  # of what was written to the bucket
        if self.bucket:
            self.bucket.check_replaceable()
        else:
            check_replaceable(out, kind, version)

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        """Yields an empty local folder, which becomes the output if the block succeeds."""
        if not self.bucket:
            with writing_folder(self._out) as staging:
                yield staging
                check_replaceable(self._out, *self._format)  # Files may have come meanwhile.
            return
        self.copy = copy = LocalCopy(self.bucket.url)
        try:
            copy.folder.mkdir()
            yield copy.folder
            self.bucket.upload(copy.folder)
        except BaseException:
            copy.remove()
            raise

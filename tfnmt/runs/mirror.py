"""Keeps a run folder in a bucket. Training works in a local copy, and sends it after each save.

The bucket holds the same files as the folder, and an index. That names the files of an upload
that has not ended, which no reader takes, and has a revision that changes with every upload, by
which a trainer notices another.
"""

import contextlib
import dataclasses
import hashlib
import json
import logging
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfnmt.atomic import writing_file
from tfnmt.errors import UserError
from tfnmt.formats import check_version
from tfnmt.runs.run import MANIFEST, Run, read_manifest
from tfnmt.runs.writing import LOCK, trainer_lock
from tfnmt.storage.files import Storage, transfer_all
from tfnmt.storage.store import StorageError
from tfnmt.storage.urls import joined, split, url_of

FORMAT_VERSION = 1
INDEX = "uploads.json"
DATA = "data"
_RECORD = ".uploads.json"  # in the local copy

_logger = logging.getLogger(__name__)


@dataclass
class _Index:
    revision: str = ""
    # For each file, the size and the time in nanoseconds that its local copies have.
    stamps: dict[str, list[int]] = field(default_factory=dict)
    unsettled: list[str] = field(default_factory=list)  # being added or removed
    format_version: int = FORMAT_VERSION


class RunMirror:
    """`folder` is the local copy of the run at `url`."""

    def __init__(self, url: str, beam_options: Sequence[str] = ()) -> None:
        self.url, self._storage = url.rstrip("/"), Storage(beam_options)
        name = re.sub(r"[^\w.]+", "-", split(url)[1]).lstrip(".")[:60]
        self.folder = Path("runs", f"{name}-{hashlib.sha256(self.url.encode()).hexdigest()[:6]}")
        self._revisions: list[str] = []  # those of the bucket that the local copy has all of

    def pull(self) -> None:
        """Brings the local copy up to the bucket. One that is ahead keeps what it has."""
        index, sizes = self._look()
        self._revisions = [index.revision]
        names = {name for name in sizes.keys() - index.unsettled if _is_kept(name)}
        if not names:
            return
        if MANIFEST not in names:
            raise UserError(f"{self.url} exists and is not a run folder; choose another with --run")
        self.folder.mkdir(parents=True, exist_ok=True)
        with trainer_lock(self.folder):
            record, local = self._record(), self._local_stamps()
            if index.revision and index.revision in record["revisions"]:
                wanted = names - local.keys()
            else:
                wanted = {n for n in names if n not in local or local[n] != index.stamps.get(n)}
                # Weights that were never sent belong to a history that the run did not take.
                for name in local.keys() - names:
                    if name in record["names"] or re.fullmatch(r"checkpoints/.*|weights.npz", name):
                        (self.folder / name).unlink()
            if wanted:
                _logger.info("Fetching %s into %s.", self.url, self.folder)
            # With run.json last, a first copy that broke off is not taken for a run.
            for group in (wanted - {MANIFEST}, wanted & {MANIFEST}):
                transfer_all(lambda name: self._fetch(name, index.stamps.get(name)), sorted(group))
            if self._look()[0].revision != index.revision:
                raise UserError(f"a trainer saved to {self.url} while it was being read; try again")
            self._write_record(sorted(names))

    def pull_existing(self) -> Path:
        self.pull()
        if not (self.folder / MANIFEST).exists():
            raise UserError(f"{self.url} is not a run folder: it does not exist")
        return self.folder

    @contextlib.contextmanager
    def following(self, run: Run) -> Iterator[None]:
        """Pushes after each checkpoint that the block saves, and at its end."""
        if run.has_weights():
            self.push()  # A trainer that is still at work elsewhere stops at its next save.
        run.checkpoints.after_save = self.push
        yield
        self.push()

    def push(self) -> None:
        """Makes the bucket like the local copy. Until it ends, readers get the earlier state."""
        try:
            self._push()
        except StorageError as error:
            raise StorageError(
                f"{error}. The run is whole in {self.folder}, and the same command goes on"
            ) from None

    def _push(self) -> None:
        index, sizes = self._look_for_own()
        local = self._local_stamps()
        if data_url(read_manifest(self.folder)):  # A bucket has it already.
            local = {name: s for name, s in local.items() if not name.startswith(f"{DATA}/")}
        same = {n: s for n, s in local.items() if s == index.stamps.get(n) and s[0] == sizes.get(n)}
        changed, settled = local.keys() - same.keys(), sizes.keys() - index.unsettled
        stale = {*index.stamps, *index.unsettled} & sizes.keys() - local.keys()
        kept = {name: stamp for name, stamp in index.stamps.items() if name not in changed}
        self._write_index(kept, (changed | stale) - settled, index.revision)
        transfer_all(
            lambda name: self._storage.upload(self.folder / name, joined(self.url, name)),
            sorted(changed),
        )
        self._write_index(local, stale, self._look_for_own()[0].revision)
        self._storage.delete(self.url, sorted(stale))

    def _look(self) -> tuple[_Index, dict[str, int]]:
        """A run that was copied to the bucket by hand has no index."""
        index, address = _Index(), joined(self.url, INDEX)
        try:
            if self._storage.exists(address):
                fields = json.loads(self._storage.read(address))
                check_version(fields["format_version"], FORMAT_VERSION, self.url)
                index = _Index(**fields)
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{address} is damaged; delete it, and run again") from None
        return index, self._storage.sizes(self.url)

    def _look_for_own(self) -> tuple[_Index, dict[str, int]]:
        index, sizes = self._look()
        if index.revision not in self._revisions:
            raise UserError(f"another trainer has taken over {self.url}, so this one stops")
        return index, sizes

    def _write_index(self, stamps: dict[str, list[int]], unsettled: set[str], old: str) -> None:
        # Both count as ours, since a request that fails may have arrived or not.
        self._revisions = [old, secrets.token_hex(8)]
        self._write_record(sorted(stamps))
        index = _Index(self._revisions[1], stamps, sorted(unsettled))
        self._storage.write(joined(self.url, INDEX), json.dumps(dataclasses.asdict(index)).encode())

    def _fetch(self, name: str, stamp: list[int] | None) -> None:
        with writing_file(self.folder / name) as temporary:
            self._storage.download(joined(self.url, name), temporary)
            if stamp:
                os.utime(temporary, ns=(stamp[1], stamp[1]))

    def _local_stamps(self) -> dict[str, list[int]]:
        paths = {path.relative_to(self.folder).as_posix(): path for path in self.folder.rglob("*")}
        stats = {n: path.stat() for n, path in paths.items() if _is_kept(n) and path.is_file()}
        return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}

    def _record(self) -> dict[str, list[str]]:
        with contextlib.suppress(FileNotFoundError, ValueError):
            return json.loads((self.folder / _RECORD).read_bytes())
        return {"revisions": [], "names": []}

    def _write_record(self, names: list[str]) -> None:
        with writing_file(self.folder / _RECORD) as temporary:
            temporary.write_text(json.dumps({"revisions": self._revisions, "names": names}))


def mirror_of(folder: str | os.PathLike[str], beam_options: Sequence[str]) -> RunMirror | None:
    """None for a local folder."""
    return RunMirror(url, beam_options) if (url := url_of(folder)) else None


def data_url(manifest: dict[str, Any]) -> str | None:
    """Where a run fetched its prepared data from, if that was a bucket."""
    corpus = manifest.get("corpus")
    is_prepared = corpus and corpus["identity"] == manifest["data_fingerprint"]
    return url_of(corpus["description"]) if corpus and is_prepared else None


def is_same_run(path: str | None, run: Run) -> bool:
    """A bucket's run has a local copy of the same name on every machine."""
    is_copy = (run.folder / _RECORD).exists() and Path(path or "").name == run.folder.name
    return is_copy or path == str(run.folder.resolve())


def _is_kept(name: str) -> bool:
    return name not in (LOCK, INDEX) and "/." not in f"/{name}"

"""Keeps the index of a translation memory's files between commands, in the user's own cache."""

import contextlib
import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import platformdirs

from tfnmt.atomic import writing_folder
from tfnmt.text.parallel import Pair
from tfnmt.text.rules.memory import TranslationMemory
from tfnmt.text.rules.memory_index import MemoryIndex
from tfnmt.version import __version__

FORMAT_VERSION = 1
VARIABLE = "TFNMT_CACHE"
_MANIFEST = "tfnmt.json"
_LEAST_BYTES = 100_000  # Smaller files are indexed in a moment, and leave no copy behind.
_KEPT_SECONDS = 30 * 24 * 3600  # after its last use

logger = logging.getLogger(__name__)


def cached_memory(
    files: Sequence[str], reading: Any, pairs: Callable[[], Iterable[Pair]]
) -> TranslationMemory:
    """`pairs` reads `files`, and `reading` is whatever else decides what it gives."""
    paths = [Path(name).resolve() for name in files]
    if "-" in files or not all(path.is_file() for path in paths):  # A pipe is never the same.
        return TranslationMemory(pairs())
    stamps = [[s.st_size, s.st_mtime_ns, s.st_ctime_ns] for s in map(Path.stat, paths)]
    if sum(size for size, *_ in stamps) < _LEAST_BYTES or os.environ.get(VARIABLE) == "":
        return TranslationMemory(pairs())
    # The text rules of another release may make other keys.
    state = {"format_version": FORMAT_VERSION, "tfnmt": __version__, "stamps": stamps}
    state["files"] = list(map(str, paths))
    name = hashlib.sha256(ascii([*map(os.path.abspath, files), reading]).encode()).hexdigest()[:32]
    try:
        folder = _private_root() / name
        if not (memory := _stored(folder, state)):
            logger.info("Indexing the memory, for later commands too, in %s.", folder)
            with writing_folder(folder) as temporary:
                TranslationMemory(pairs(), temporary)
                _write_manifest(temporary, state)
            memory = TranslationMemory(MemoryIndex.open(folder))
        _remove_stale(folder.parent)
    except (OSError, ValueError) as error:  # Tantivy reports a full disk as the latter.
        logger.warning("The memory's index cannot be kept, so each command makes it: %s", error)
        return TranslationMemory(pairs())
    return memory


def _private_root() -> Path:
    root = Path(os.environ.get(VARIABLE) or platformdirs.user_cache_dir("tfnmt", False), "memories")
    root.mkdir(0o700, parents=True, exist_ok=True)
    if hasattr(os, "getuid") and root.stat().st_uid != os.getuid():
        raise PermissionError(f"{root} belongs to another user")
    root.chmod(0o700)
    return root


def _stored(folder: Path, state: dict[str, Any]) -> TranslationMemory | None:
    """None if it is absent, damaged, or of other files or another version."""
    with contextlib.suppress(OSError, ValueError):
        if json.loads((folder / _MANIFEST).read_bytes()) == state | {"sizes": _sizes(folder)}:
            (folder / _MANIFEST).touch()
            return TranslationMemory(MemoryIndex.open(folder))
    return None


def _write_manifest(folder: Path, state: dict[str, Any]) -> None:
    (folder / _MANIFEST).write_text(json.dumps(state | {"sizes": _sizes(folder)}))


def _sizes(folder: Path) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in folder.glob("[0-9a-f]*")}


def _remove_stale(root: Path) -> None:
    """A copy of the user's text should not long outlast the files, or their use."""
    for manifest in root.glob(f"[0-9a-f]*/{_MANIFEST}"):
        with contextlib.suppress(OSError, ValueError, KeyError):
            is_old = time.time() - manifest.stat().st_mtime > _KEPT_SECONDS
            if is_old or not all(map(os.path.exists, json.loads(manifest.read_bytes())["files"])):
                shutil.rmtree(manifest.parent)

"""The JSON file that says what a job's output folder is, and which of its files are ours."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tfnmt.errors import UserError
from tfnmt.formats import check_version

MANIFEST = "manifest.json"
INCOMPLETE = "incomplete"  # marks that of a folder whose upload has not ended
_FILE_BROWSER_LITTER = {".DS_Store", "Thumbs.db"}


def write_manifest(folder: Path, kind: str, version: int, **metadata: Any) -> None:
    """Call it last: it lists the files that the folder holds, with their sizes."""
    files = {path.name: path.stat().st_size for path in sorted(folder.iterdir())}
    manifest = {"format": f"tfnmt {kind}", "format_version": version, **metadata, "files": files}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def read_manifest(folder: Path, kind: str, newest: int) -> dict[str, Any]:
    """Raises UserError unless the folder is of that kind, in a version that we can read."""
    if not folder.is_dir():
        raise UserError(f"cannot open the {kind} in {folder}: there is no such folder")
    return checked_manifest(_content(folder), str(folder), kind, newest)


def checked_manifest(content: bytes, folder: str, kind: str, newest: int) -> dict[str, Any]:
    manifest = _parse(content, folder, kind, newest)
    if manifest is None:
        raise UserError(f"{folder} holds no {kind}: it has no valid {MANIFEST} for that")
    if manifest.get(INCOMPLETE):
        raise UserError(f"the upload of {folder} has not ended; if it failed, run its job again")
    return manifest


def check_replaceable(out: str | os.PathLike[str], kind: str, newest: int) -> None:
    """Raises UserError unless `out` is new, empty, or an earlier output with nothing added."""
    folder = Path(out)
    if not folder.exists():
        return
    if not folder.is_dir():
        raise UserError(f"{out} is a file; the output needs a folder")
    if folder.samefile(".") or os.path.ismount(folder.resolve()):
        raise UserError(f"{folder} is the current folder or a mount point; name a folder inside it")
    names = (path.name for path in folder.iterdir())
    check_only_ours(os.fspath(out), names, _content(folder), kind, newest)


def check_only_ours(out: str, names: Iterable[str], content: bytes, kind: str, newest: int) -> None:
    """`names` are the files in `out`, and `content` is that of its manifest."""
    ours = set(_FILE_BROWSER_LITTER)
    if manifest := _parse(content, out, kind, newest):
        ours |= {MANIFEST, *manifest["files"]}
    if foreign := sorted(set(names) - ours):
        raise UserError(
            f"will not replace {out}: it holds {foreign[0]}, which is no part of the {kind}; "
            "name a new or empty folder"
        )


def _content(folder: Path) -> bytes:
    return (folder / MANIFEST).read_bytes() if (folder / MANIFEST).is_file() else b""


def _parse(content: bytes, folder: str, kind: str, newest: int) -> dict[str, Any] | None:
    try:
        manifest = json.loads(content)
    except ValueError:
        return None
    if not isinstance(manifest, dict) or manifest.get("format") != f"tfnmt {kind}":
        return None
    check_version(manifest.get("format_version"), newest, folder)
    return manifest if isinstance(manifest.setdefault("files", {}), dict) else None

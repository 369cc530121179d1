"""The JSON file that says what a job's output folder is, and which of its files are ours."""

import json
import os
from pathlib import Path
from typing import Any

from tfnmt.errors import UserError
from tfnmt.formats import check_version

MANIFEST = "manifest.json"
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
    manifest = _parse(folder, kind)
    if manifest is None:
        raise UserError(f"{folder} holds no {kind}: it has no valid {MANIFEST} for that")
    check_version(manifest.get("format_version"), newest, str(folder))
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
    ours = set(_FILE_BROWSER_LITTER)
    if _parse(folder, kind) is not None:
        ours |= {MANIFEST, *read_manifest(folder, kind, newest)["files"]}
    if foreign := sorted(path.name for path in folder.iterdir() if path.name not in ours):
        raise UserError(
            f"will not replace {out}: it holds {foreign[0]}, which is no part of the {kind}; "
            "name a new or empty folder"
        )


def _parse(folder: Path, kind: str) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, IsADirectoryError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.get("format") != f"tfnmt {kind}":
        return None
    return manifest if isinstance(manifest.setdefault("files", {}), dict) else None

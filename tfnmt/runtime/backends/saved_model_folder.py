"""The layout of an exported SavedModel, and the metadata stored beside its graph. No TensorFlow.

A base folder holds numbered version folders, of which TF Serving serves the highest.
"""

import json
from pathlib import Path

from tfnmt.errors import UserError
from tfnmt.runtime.export_metadata import METADATA_FILE, ExportMetadata

GRAPH_FILE = "saved_model.pb"
EXTRA_FOLDER = "assets.extra"
MODEL_CONFIG = "models.config"
BATCHING_CONFIG = "batching.config"
_METADATA_FILE = f"{EXTRA_FOLDER}/{METADATA_FILE}"


def versions(base: Path) -> list[Path]:
    """The numbered entries of a base folder, oldest first."""
    numbered = [path for path in base.iterdir() if path.name.isdecimal()]
    return sorted(numbered, key=lambda path: int(path.name))


def find_version(folder: Path) -> Path | None:
    """The folder itself if it is a SavedModel, else its newest version, if it has one."""
    candidates = [folder, *reversed(versions(folder))]
    return next((path for path in candidates if (path / GRAPH_FILE).is_file()), None)


def is_ours(version: Path) -> bool:
    """Whether tfnmt exported this version folder."""
    return (version / _METADATA_FILE).is_file()


def write_metadata(version: Path, metadata: ExportMetadata) -> None:
    """Records what is fixed inside the graph."""
    (version / EXTRA_FOLDER).mkdir(exist_ok=True)
    (version / _METADATA_FILE).write_bytes(metadata.to_json())


def read_metadata(version: Path) -> ExportMetadata:
    if not is_ours(version):
        raise UserError(f"{version} is a SavedModel, but not tfnmt's: it has no {_METADATA_FILE}")
    try:
        stored = json.loads((version / _METADATA_FILE).read_bytes())
        return ExportMetadata.of_json(stored, f"the SavedModel {version}")
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{version / _METADATA_FILE} is damaged; export the run again") from error

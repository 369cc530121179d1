"""Refuses an --out that would cost the user something that tfnmt did not write. No TensorFlow."""

from pathlib import Path

from export.web import users_files
from tfnmt.errors import UserError
from tfnmt.runtime.backends import saved_model_folder
from tfnmt.runtime.backends.tflite_model import TfliteModel


def check_saved_model_destination(base: Path) -> None:
    """A new or empty folder will do, and so will the base folder of earlier exports."""
    if not _holds_anything(base):
        return
    if saved_model_folder.is_ours(base):
        raise UserError(f"{base} is one version of a SavedModel; export to the folder above it")
    configs = (saved_model_folder.MODEL_CONFIG, saved_model_folder.BATCHING_CONFIG)
    has_versions = any(map(saved_model_folder.is_ours, saved_model_folder.versions(base)))
    if not has_versions and any(entry.name not in configs for entry in _visible_entries(base)):
        raise UserError(f"{base} holds other files; choose a new or empty folder for --out")


def check_tflite_destination(path: Path) -> None:
    """Only an earlier export may be replaced."""
    if path.is_dir():
        raise UserError(f"{path} is a folder; give --out a file name, such as model.tflite")
    if path.is_file() and path.stat().st_size:
        try:
            TfliteModel(path)
        except UserError as error:
            raise UserError(
                f"{path} exists and does not open as a tfnmt export; "
                "delete it, or choose another --out"
            ) from error


def check_web_destination(folder: Path) -> None:
    """An earlier page is replaced whole, so nothing in it may have been changed or added."""
    if folder.is_file():
        raise UserError(f"{folder} is a file, but a page is a folder; choose another --out")
    if names := users_files(folder):
        raise UserError(
            f"{folder / names[0]} is not as tfnmt exported it, and would be lost; "
            "choose a new or empty folder for --out"
        )


def check_ctranslate2_destination(folder: Path) -> None:
    """Other tools write the same files, so not even an earlier export is replaced."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise UserError(f"{folder} exists; choose a new or empty folder for --out")


def _holds_anything(folder: Path) -> bool:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file, but a SavedModel is a folder; choose another --out")
    return folder.exists() and bool(_visible_entries(folder))


def _visible_entries(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if not entry.name.startswith(".")]

"""Checkpoint files: NumPy archives of named arrays, with one JSON member. No TensorFlow."""

import json
import logging
import re
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfnmt.atomic import writing_file
from tfnmt.errors import UserError
from tfnmt.formats import check_version

FORMAT_VERSION = 1

Arrays = dict[str, np.ndarray]

_logger = logging.getLogger(__name__)


class Checkpoint(NamedTuple):
    """A file of weights alone has no `slots` and no `average`."""

    metadata: dict[str, Any]
    weights: Arrays
    slots: Arrays
    average: Arrays


_GROUPS = Checkpoint._fields[1:]


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Writes the whole file or nothing, and never a NaN."""
    arrays: dict[str, Any] = {
        f"{group}/{name}": array
        for group in _GROUPS
        for name, array in getattr(checkpoint, group).items()
    }
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise UserError(
                f"training diverged ({name} is not finite), so {path.name} was not saved; "
                "try a lower Training.learning_rate"
            )
    header = json.dumps({"format_version": FORMAT_VERSION, "facts": checkpoint.metadata})
    try:
        with writing_file(path) as temporary, temporary.open("wb") as file:
            np.savez(file, allow_pickle=False, json=np.array(header.encode()), **arrays)
    except OSError as error:
        raise UserError(
            f"could not save {path}: {error.strerror or error}. Earlier checkpoints are whole, "
            "and the same command goes on from the last one"
        ) from error


def read_checkpoint(
    path: Path, *, weights_only: bool = False, metadata_only: bool = False
) -> Checkpoint:
    """Reads a file; the archive's checksums reveal damage."""
    groups: dict[str, Arrays] = {group: {} for group in _GROUPS}
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            header = json.loads(archive["json"].item())
            check_version(header["format_version"], FORMAT_VERSION, str(path))
            for member in () if metadata_only else archive.files:
                group, _, name = member.partition("/")
                if group == "weights" or (group in groups and not weights_only):
                    groups[group][name] = archive[member]
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise _DamagedError(f"{path} is damaged or is not a checkpoint") from error
    return Checkpoint(header["facts"], **groups)


def values_of(variables: Mapping[str, Any]) -> Arrays:
    """Copies of the values of TensorFlow or Keras variables."""
    return {name: np.array(variable.numpy()) for name, variable in variables.items()}


def assign(variables: Mapping[str, Any], arrays: Arrays, origin: Path) -> None:
    """Sets every variable, or refuses if names or shapes differ."""
    for name in sorted(variables.keys() | arrays.keys()):
        stored = arrays[name].shape if name in arrays else "absent"
        needed = tuple(variables[name].shape) if name in variables else "absent"
        if stored != needed:
            raise UserError(
                f"{origin} holds another model: {name} is {stored} there and {needed} here"
            )
    for name, variable in variables.items():
        variable.assign(arrays[name])


class CheckpointFolder:
    """The checkpoints of a run, named by step."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.best = folder / "best.npz"
        self.start = folder / "start.npz"
        self.after_save: Callable[[], None] = lambda: None

    def paths(self) -> list[Path]:
        """Newest first."""
        return [path for _, path in sorted(self._by_step().items(), reverse=True)]

    def newest(self, *, weights_only: bool = False) -> Checkpoint | None:
        """The newest one that opens; None if none was ever written."""
        paths = self.paths()
        for path in paths:
            try:
                return read_checkpoint(path, weights_only=weights_only)
            except _DamagedError as error:
                if path == paths[-1]:
                    raise
                _logger.warning("%s; taking the one before it", error)
        return None

    def save(self, checkpoint: Checkpoint, step: int, keep: int) -> None:
        """Older ones are removed only once the new one is whole."""
        self.folder.mkdir(exist_ok=True)
        write_checkpoint(self.folder / f"step-{step:08d}.npz", checkpoint)
        by_step = self._by_step()
        # One with a later step can only be a damaged one that this run has gone back behind.
        kept = sorted(other for other in by_step if other <= step)[-keep:]
        for other, path in by_step.items():
            if other not in kept:
                path.unlink()
        self.after_save()

    def _by_step(self) -> dict[int, Path]:
        matches = {
            path: re.fullmatch(r"step-(\d+)", path.stem) for path in self.folder.glob("*.npz")
        }
        return {int(match[1]): path for path, match in matches.items() if match}


class _DamagedError(UserError):
    pass

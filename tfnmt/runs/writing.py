"""Takes a folder for training, and ties it to one recipe and one corpus."""

import contextlib
import dataclasses
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from tfnmt.atomic import writing_file, writing_folder
from tfnmt.config.bindings import Bindings, differences, format_bindings
from tfnmt.data.prepared import PreparedData
from tfnmt.data.statistics import length_ratio, lexicon_of, profile_of
from tfnmt.errors import UserError
from tfnmt.runs.checkpoints import Arrays, Checkpoint, write_checkpoint
from tfnmt.runs.run import (
    CONFIG,
    DEV_PAIRS,
    FORMAT_VERSION,
    MANIFEST,
    VOCABULARY,
    Run,
    read_manifest,
)
from tfnmt.text.rules.checks import Thresholds
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.vocabulary import Vocabulary

LOCK = "train.lock"
_SHORTEST_SOURCE_LIMIT = 32
# What stands for the statistics of a corpus that is not at hand.
_IMPORTED_LIMITS = {"max_source_length": 200, "length_ratio": 2.5}
# The configurables of a recipe that a rerun may change: none of them enters an update.
_FREE_CONFIGURABLES = ("Budget", "Validation", "Saving", "Search", "Export")
# These suit a run to its machine, which may change.
_FREE_SETTINGS = ("Training.layout", "Training.device_tokens", "Training.precision")
_MEMORY_WEIGHT = "memory_weight"  # enters no update, but 0 takes weights away


@contextlib.contextmanager
def locked_run_folder(folder: Path) -> Iterator[Run | None]:
    """Keeps other trainers out of `folder`. Yields the run in it, if that has saved weights."""
    created = not folder.exists()
    if not created and not (folder / MANIFEST).exists() and not _holds_only(folder, LOCK):
        raise UserError(f"{folder} exists and is not a run folder; choose another with --run")
    if (folder / MANIFEST).exists():
        read_manifest(folder)
    folder.mkdir(parents=True, exist_ok=True)
    lock = trainer_lock(folder).lock
    try:
        if not (folder / MANIFEST).exists():
            _write_manifest(folder, {})
        _remove_partial_writes(folder)
        run = Run(folder)
        if run.manifest.get("data", "") is None:
            raise UserError(f"{folder} was imported; give it as --init-from, with a new --run")
        yield run if run.has_weights() else None
    finally:
        if created and _holds_only(folder, LOCK, MANIFEST):  # The input was refused.
            shutil.rmtree(folder)
        lock.release()


def trainer_lock(folder: Path) -> filelock.AcquireReturnProxy:
    """Takes the lock, which a `with` block then lets go of."""
    try:
        return filelock.FileLock(folder / LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise UserError(f"another trainer is running in {folder}") from None


def start_run(
    folder: Path, bindings: Bindings, data: PreparedData, parent: Run | None = None, **origin: Any
) -> Run:
    """Writes all that a run holds before its first step. `origin` goes into run.json.

    A run that starts from `parent` can still read all that that one could.
    """
    profile, longest = profile_of(data), _SHORTEST_SOURCE_LIMIT
    ratio = length_ratio(data, bindings["Search"]["length_margin"])
    if bindings["Annotation"]["placeholder_share"]:  # Else it would not carry a name's slot.
        profile = dataclasses.replace(profile, lexicon=lexicon_of(data))
    if parent:
        profile = profile.with_that_of(parent.profile, data.vocabulary.source)
        if parent.profile.stand_ins and not bindings["Annotation"]["placeholder_share"]:
            profile = dataclasses.replace(profile, stand_ins=True)
        longest = parent.max_source_length
        ratio = max(ratio, parent.manifest["length_ratio"])
    with writing_folder(folder / VOCABULARY) as temporary:
        data.vocabulary.save(temporary)
    _write_text(folder / DEV_PAIRS, json.dumps(data.dev_pairs(), ensure_ascii=False))
    _write_text(folder / CONFIG, format_bindings(bindings))
    manifest = {
        "data": _stored_path(data.folder, folder),
        "data_fingerprint": data.fingerprint,
        "vocabulary_fingerprint": data.vocabulary.fingerprint,
        "max_source_length": max(data.longest_source, longest),
        "length_ratio": ratio,
        "profile": dataclasses.asdict(profile),
        "init_from": str(parent.folder.resolve()) if parent else None,
        "pretrained": parent.manifest.get("pretrained") if parent else None,
        "started_as_imported": bool(parent and parent.profile.stand_ins),
    }
    _write_manifest(folder, manifest | origin)
    return Run.open(folder)


def write_imported_run(
    folder: Path,
    bindings: Bindings,
    vocabulary: Vocabulary,
    weights: Arrays,
    profile: CorpusProfile,
    pretrained: dict[str, str | None],
) -> None:
    """Fills an empty folder with a finished run, which has neither data nor a dev set."""
    vocabulary.save(folder / VOCABULARY)
    _write_text(folder / DEV_PAIRS, "[]")
    _write_text(folder / CONFIG, format_bindings(bindings))
    manifest = {
        "data": None,
        "data_fingerprint": None,
        "vocabulary_fingerprint": vocabulary.fingerprint,
        **_IMPORTED_LIMITS,
        "profile": dataclasses.asdict(profile),
        "init_from": None,
        "pretrained": pretrained,
    }
    _write_manifest(folder, manifest)
    checkpoint = Checkpoint({"step": 0, "chosen": "imported"}, weights, {}, {})
    write_checkpoint(Run.open(folder).chosen_weights, checkpoint)


def check_same_recipe(run: Run, bindings: Bindings) -> None:
    """Refuses to go on with `run` under settings that would make it another run."""
    free = list(_FREE_SETTINGS)
    weights = [own.get("Transformer", {}).get(_MEMORY_WEIGHT) for own in (run.bindings, bindings)]
    if all(weights):
        free.append(f"Transformer.{_MEMORY_WEIGHT}")
    changed = [
        phrase
        for name, phrase in differences(run.bindings, bindings).items()
        if name.partition(".")[0] not in _FREE_CONFIGURABLES and name not in free
    ]
    if changed:
        raise other_run_error(run, f"another recipe: {'; '.join(changed)}")


def resume_run(run: Run, bindings: Bindings, data: PreparedData) -> Run:
    """Checks that `data` is the run's, and stores the settings that a rerun may change."""
    check_same_recipe(run, bindings)
    if data.vocabulary.fingerprint != run.vocabulary.fingerprint:
        raise other_run_error(run, f"another corpus: the vocabulary of {data.folder} differs")
    if data.fingerprint != run.manifest["data_fingerprint"]:
        raise other_run_error(run, f"another corpus: the pairs in {data.folder} differ")
    if bindings != run.bindings:
        _write_text(run.folder / CONFIG, format_bindings(bindings))
    if (location := _stored_path(data.folder, run.folder)) != run.manifest["data"]:
        _write_manifest(run.folder, run.manifest | {"data": location})
    return Run.open(run.folder)


def store_thresholds(run: Run, thresholds: Thresholds) -> None:
    run.profile = dataclasses.replace(run.profile, thresholds=thresholds)
    stored = run.manifest.get("profile") or dataclasses.asdict(run.profile)
    run.manifest["profile"] = stored | {"thresholds": dataclasses.asdict(thresholds)}
    _write_manifest(run.folder, run.manifest)


def other_run_error(run: Run, difference: str) -> UserError:
    """The refusal of a rerun that differs from `run`."""
    return UserError(
        f"{run.folder} was trained with {difference}. Nothing was changed. "
        "Choose a new folder with --run; --init-from starts it from these weights."
    )


def _stored_path(data: Path, run: Path) -> str:
    # Data inside the run moves with it; data elsewhere stays where it is.
    data, run = data.resolve(), run.resolve()
    return data.relative_to(run).as_posix() if data.is_relative_to(run) else str(data)


def _holds_only(folder: Path, *names: str) -> bool:
    return folder.is_dir() and all(entry.name in names for entry in folder.iterdir())


def _remove_partial_writes(folder: Path) -> None:
    # A killed trainer leaves them, and on a full disk they hold the room that a rerun needs.
    for path in [*folder.glob(".*.npz"), *folder.glob("checkpoints/.*.npz")]:
        if re.search(r"\.partial-[0-9a-f]{8}\.npz$", path.name):
            path.unlink()


def _write_manifest(folder: Path, fields: dict[str, Any]) -> None:
    manifest = fields | {"format_version": FORMAT_VERSION}
    _write_text(folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")


def _write_text(path: Path, text: str) -> None:
    with writing_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8")

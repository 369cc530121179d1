"""`tfnmt info`: what a run or an export holds. It does not load TensorFlow."""

import argparse
import dataclasses
import json
from pathlib import Path
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a run, SavedModel or .tflite file"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    from tfnmt.runtime.loading import is_run

    path = arguments.model
    metadata = _run_metadata(path) if is_run(path) else _export_metadata(path)
    if arguments.json:
        print(json.dumps(metadata, ensure_ascii=False))
        return
    width = max(map(len, metadata))
    for name, value in metadata.items():
        print(f"{name.replace('_', ' '):{width}}  {_in_words(value)}")


def _export_metadata(path: Path) -> dict[str, Any]:
    from tfnmt.runtime.backends import saved_model_folder
    from tfnmt.runtime.backends.tflite_model import TfliteModel
    from tfnmt.runtime.export_metadata import FORMAT_VERSION

    version = saved_model_folder.find_version(path) if path.is_dir() else None
    metadata = saved_model_folder.read_metadata(version) if version else TfliteModel(path).metadata
    files = version.rglob("*") if version else [path]
    return {
        "form": f"SavedModel in {version}" if version else "TFLite",
        "format_version": FORMAT_VERSION,
        "bytes": sum(file.stat().st_size for file in files if file.is_file()),
        **dataclasses.asdict(metadata),
    }


def _run_metadata(folder: Path) -> dict[str, Any]:
    from tfnmt.commands.job_ending import EXPORTS
    from tfnmt.runs.checkpoints import read_checkpoint
    from tfnmt.runs.run import Run

    run = Run.open(folder)
    architecture, vocabulary = run.bindings["Recipe"]["model"].name, run.vocabulary
    is_finished = run.chosen_weights.exists()
    checkpoint = (
        read_checkpoint(run.chosen_weights)
        if is_finished
        else run.checkpoints.newest(weights_only=True)
    )
    progress = checkpoint.metadata if checkpoint else {}
    return {
        "form": "run" if is_finished else "run, not finished",
        "format_version": run.manifest["format_version"],
        "architecture": architecture,
        "settings": {name: repr(value) for name, value in run.bindings[architecture].items()},
        "weight_count": sum(x.size for x in checkpoint.weights.values()) if checkpoint else 0,
        "objective": run.bindings["Recipe"]["objective"].name,
        "corpus": run.manifest.get("corpus", {}).get("description"),
        "started_from": run.manifest.get("init_from"),
        "steps": progress.get("step", 0),
        "chosen_weights": progress.get("chosen"),
        "validation": progress.get("dev", {}).get(progress.get("chosen")),
        "source_pieces": vocabulary.source.size,
        "target_pieces": vocabulary.target.size,
        "dictionary_terms": len(vocabulary.terms),
        "languages": vocabulary.languages,
        "max_source_length": run.max_source_length,
        "search": dataclasses.asdict(run.search),
        "exports": [name for name in EXPORTS.values() if (folder / name).exists()],
    }


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_in_words(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(value) or "none"
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "none"}[value]
    return (
        f"{value:.4g}"
        if isinstance(value, float)
        else f"{value:,}"
        if isinstance(value, int)
        else value
    )

"""What a run or an export holds. It does not load TensorFlow."""

import dataclasses
from pathlib import Path
from typing import Any

from tfnmt.runtime.loading import is_run
from tfnmt.workflows.arguments import PathLike
from tfnmt.workflows.exporting import EXPORTS


def info(model: PathLike) -> dict[str, Any]:
    """The architecture, vocabulary, search settings and more, by name.

    Args:
        model: a run, a SavedModel or a .tflite file.
    """
    path = Path(model)
    return _run_metadata(path) if is_run(path) else _export_metadata(path)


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
        "settings": {
            name: repr(value) for name, value in run.bindings.get(architecture, {}).items()
        },
        "weight_count": sum(x.size for x in checkpoint.weights.values()) if checkpoint else 0,
        "objective": run.bindings["Recipe"]["objective"].name,
        "corpus": run.manifest.get("corpus", {}).get("description"),
        "started_from": run.manifest.get("init_from"),
        **({"pretrained": origin} if (origin := run.manifest.get("pretrained")) else {}),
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

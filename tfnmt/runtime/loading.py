"""Tells the forms of a model apart, and imports only what the one at hand needs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tfnmt.errors import UserError
from tfnmt.quiet import start_tensorflow
from tfnmt.runtime.backends import saved_model_folder
from tfnmt.runtime.graph.engine import GLOSSARY_SIGNATURE, GraphEngine
from tfnmt.runtime.trained import Trained
from tfnmt.runtime.translation import Engine
from tfnmt.search.options import Sampling
from tfnmt.text.rules.checks import Thresholds

if TYPE_CHECKING:
    from tfnmt.runs.ensemble import EnsembleRun
    from tfnmt.runs.run import Run
    from tfnmt.runtime.graph.text_graph import TextGraph
    from tfnmt.search.shortlist import Shortlist


def open_engine(paths: Sequence[Path], sampling: Sampling | None = None) -> Engine:
    """Opens run folders, a SavedModel's base or version folder, or a .tflite file."""
    if sampling:
        return _sampling_engine(open_runs(paths, "sampling"), sampling)
    if len(paths) > 1 or is_run(paths[0]):
        return trained_engine(open_runs(paths, "an ensemble"))
    if version := paths[0].is_dir() and saved_model_folder.find_version(paths[0]):
        return _open_saved_model(version)
    return _open_tflite(paths[0])


def is_run(path: Path) -> bool:
    """Whether it is no export. Raises UserError if it does not exist."""
    if not path.exists():
        raise UserError(f"{path} does not exist; name a run, a SavedModel or a .tflite file")
    return path.is_dir() and not saved_model_folder.find_version(path)


def open_runs(paths: Sequence[Path], purpose: str) -> "Run | EnsembleRun":
    """One run, or several as an ensemble. `purpose` is for the refusal of an export."""
    for path in paths:
        if not is_run(path):
            raise UserError(f"{purpose} needs run folders, and {path} is an export")
    from tfnmt.runs.ensemble import EnsembleRun
    from tfnmt.runs.run import Run

    runs = list(map(Run.open, paths))
    return runs[0] if len(runs) == 1 else EnsembleRun(runs)


def trained_engine(trained: Trained) -> Engine:
    return graph_engine(text_graph(trained))


def text_graph(trained: Trained, shortlist: "Shortlist | None" = None) -> "TextGraph":
    model = trained.load_model()
    from tfnmt.runtime.graph.text_graph import TextGraph

    return TextGraph(model, trained, shortlist=shortlist)


def graph_engine(graph: "TextGraph") -> Engine:
    """An engine that follows the live weights of the graph's model."""
    languages, takes_glossary = graph.vocabulary.languages, GLOSSARY_SIGNATURE in graph.inputs
    thresholds = graph.trained.profile.thresholds
    return GraphEngine(
        graph.signature,
        graph.options.beam,
        languages,
        takes_glossary,
        thresholds,
        graph.model.reads_matches,
    )


def _sampling_engine(trained: Trained, sampling: Sampling) -> Engine:
    start_tensorflow()
    from tfnmt.runtime.backends.sampling_model import SamplingModel
    from tfnmt.runtime.python.engine import PieceEngine

    engine = PieceEngine(SamplingModel(trained, sampling))
    engine.default_batch_size = GraphEngine.default_batch_size
    return engine


def _open_tflite(path: Path) -> Engine:
    from tfnmt.runtime.backends.tflite_model import TfliteModel
    from tfnmt.runtime.python.engine import PieceEngine

    return PieceEngine(TfliteModel(path))


def _open_saved_model(version: Path) -> Engine:
    metadata = saved_model_folder.read_metadata(version)
    start_tensorflow()
    from tfnmt.runtime.backends.saved_model_session import SavedModelSession

    signature = SavedModelSession(version).signature
    thresholds = metadata.profile.thresholds if metadata.profile else Thresholds()
    return GraphEngine(
        signature,
        metadata.search.beam,
        metadata.languages,
        metadata.takes_glossary,
        thresholds,
        metadata.takes_matches,
    )

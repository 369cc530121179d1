"""Writes a run's text graph as a SavedModel for stock TF Serving."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf

from export.metadata import metadata_of
from export.serving_files import write_missing_configs, write_warmup_requests
from export.serving_ops import check_serving_ops
from tfnmt.atomic import writing_folder
from tfnmt.runtime.backends import saved_model_folder
from tfnmt.runtime.graph.text_graph import TextGraph


def write_saved_model(graph: TextGraph, version: Path) -> None:
    """Fills one version folder, and checks that the server has its ops."""
    root = tf.Module()
    # TensorFlow's own variables, not Keras's wrappers: only those reach the session-based loader.
    root.weights = [weight.value for weight in graph.model.weights]
    signatures = {name: graph.signature(name) for name in graph.inputs}
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, str(version), signatures, options)
    check_serving_ops(version)
    metadata = metadata_of(graph.model, graph.trained, int8=False, shortlist=bool(graph.shortlist))
    write_warmup_requests(version, graph.inputs, metadata)
    saved_model_folder.write_metadata(version, metadata)


@contextlib.contextmanager
def adding_version(base: Path) -> Iterator[Path]:
    """Yields an empty folder that becomes the newest version in `base` if the block succeeds.

    Until then its name is no number, so a server that watches `base` does not load it.
    """
    if not base.exists():
        with writing_folder(base) as new_base:
            (new_base / "1").mkdir()
            yield new_base / "1"
            write_missing_configs(new_base)
        return
    newest = max((int(version.name) for version in saved_model_folder.versions(base)), default=0)
    with writing_folder(base / str(newest + 1)) as version:
        yield version
        write_missing_configs(base)

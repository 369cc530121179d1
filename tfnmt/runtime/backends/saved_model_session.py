"""Opens a SavedModel with the session-based loader, as TF Serving does.

It also loads faster than `tf.saved_model.load`, which rebuilds every function in Python.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the text ops)

from tfnmt.atomic import temporary_folder
from tfnmt.errors import UserError
from tfnmt.runtime.graph.engine import Signature


class SavedModelSession:
    """The signatures of one version folder."""

    def __init__(self, version: Path) -> None:
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        with _plain_path(version) as path, self._session.graph.as_default():
            try:
                loaded = tf.compat.v1.saved_model.load(self._session, ["serve"], str(path))
            except (OSError, RuntimeError, ValueError, IndexError, tf.errors.OpError) as error:
                message = f"the SavedModel {version} is damaged or incomplete; export the run again"
                raise UserError(message) from error
        self._tensor_names = {
            name: [{key: t.name for key, t in side.items()} for side in (s.inputs, s.outputs)]
            for name, s in loaded.signature_def.items()
        }

    def signature(self, name: str) -> Signature:
        """A function from named arrays to named arrays."""
        inputs, outputs = self._tensor_names[name]

        def call(**arrays: np.ndarray) -> dict[str, np.ndarray]:
            return self._session.run(outputs, {inputs[key]: a for key, a in arrays.items()})

        return call


@contextlib.contextmanager
def _plain_path(folder: Path) -> Iterator[Path]:
    """TensorFlow reads the weights' path both as a pattern and as it is, so no escape serves."""
    if not set(str(folder)) & set("[*?\\"):
        yield folder
        return
    with temporary_folder() as scratch:
        (scratch / "model").symlink_to(folder.resolve())
        yield scratch / "model"

"""Keeps the native libraries' start-up messages off the terminal."""

import contextlib
import importlib.util
import logging
import os
import sys
from collections.abc import Iterator

from tfnmt.errors import UserError


@contextlib.contextmanager
def native_messages_hidden() -> Iterator[None]:
    """Discards what C++ code writes to standard error, unless TFNMT_VERBOSE is set."""
    if os.environ.get("TFNMT_VERBOSE"):
        yield
        return
    sys.stderr.flush()
    terminal = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        sys.stderr.flush()
        os.dup2(terminal, 2)
        os.close(terminal)


def start_tensorflow() -> None:
    """Imports TensorFlow silently. Call it before importing any module that needs it."""
    if importlib.util.find_spec("tensorflow") is None:
        raise UserError(
            "this needs TensorFlow, and only the runtime for .tflite files is installed; "
            "install tfnmt with its dependencies"
        )
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # Otherwise each step's scratch memory goes back to the system, and is faulted in again.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    if not os.environ.get("TFNMT_VERBOSE"):
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Some messages come before the log level is read, and some with the first look at devices.
    with native_messages_hidden():
        import tensorflow as tf

        tf.config.list_physical_devices()
    if not os.environ.get("TFNMT_VERBOSE"):
        for library in ("tensorflow", "absl"):
            logging.getLogger(library).setLevel(logging.ERROR)

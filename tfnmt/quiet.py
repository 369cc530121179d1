"""Keeps the libraries' messages off the terminal, and a caller's process as it was."""

import contextlib
import importlib.util
import logging
import os
import random
import sys
import threading
from collections.abc import Callable, Iterator

from tfnmt.errors import UserError

_VARIABLES = (
    "KERAS_BACKEND",
    "TF_CPU_ALLOCATOR_USE_BFC",
    "TF_CPP_MIN_LOG_LEVEL",
    "TF_FORCE_GPU_ALLOW_GROWTH",
)
_LOGGERS = ("tensorflow", "absl")


class _SharedChange:
    """A change to the whole process: the first thread in makes it, and the last out undoes it."""

    def __init__(self, change: Callable[[contextlib.ExitStack], None]) -> None:
        self._change, self._lock = change, threading.Lock()
        self.users, self.undo = 0, contextlib.ExitStack()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self.users and not os.environ.get("TFNMT_VERBOSE"):
                self._change(self.undo)
            self.users += 1
        try:
            yield
        finally:
            with self._lock:
                self.users -= 1
                if not self.users:
                    self.undo.close()


@_SharedChange
def native_messages_hidden(undo: contextlib.ExitStack) -> None:
    """Discards what C++ code writes to standard error, unless TFNMT_VERBOSE is set."""
    flush = getattr(sys.stderr, "flush", lambda: None)
    flush()
    terminal = os.dup(2)
    undo.callback(os.close, terminal)
    undo.callback(os.dup2, terminal, 2)
    undo.callback(flush)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)


@_SharedChange
def quietly(undo: contextlib.ExitStack) -> None:
    """Decorates what users call. At its end, what `start_tensorflow` changed is put back."""
    # Without a handler here, Python prints warnings, and absl installs one of its own for good.
    logging.root.addHandler(silence := logging.NullHandler())
    undo.callback(logging.root.removeHandler, silence)


def start_tensorflow() -> None:
    """Imports TensorFlow silently. Call it before importing any module that needs it."""
    if importlib.util.find_spec("tensorflow") is None:
        raise UserError(
            "this needs TensorFlow, and only the runtime for .tflite files is installed; "
            "install tfnmt with its dependencies"
        )
    undo = quietly.undo if quietly.users else contextlib.ExitStack()
    for name in _VARIABLES:
        undo.callback(_put_back, name, os.environ.get(name))
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # Otherwise each step's scratch memory goes back to the system, and is faulted in again.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if not os.environ.get("TFNMT_VERBOSE"):
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Some messages come before the log level is read, and some with the first look at devices.
    with native_messages_hidden():
        import numpy as np
        import tensorflow as tf

        tf.config.list_physical_devices()
    # Building a model seeds these, which would make the caller draw the same numbers each time.
    undo.callback(random.setstate, random.getstate())
    undo.callback(np.random.set_state, np.random.get_state())
    if not os.environ.get("TFNMT_VERBOSE"):
        for logger in map(logging.getLogger, _LOGGERS):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)


def _put_back(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value

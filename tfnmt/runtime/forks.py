"""TensorFlow's threads do not survive a fork, and a child would wait for them for ever."""

import os
import sys

from tfnmt.errors import UserError

_owner: int | None = None  # the process in which TensorFlow's threads were started


def claim_tensorflow() -> None:
    """Call it before running a graph. Raises UserError where that would hang."""
    global _owner
    _owner = _owner or os.getpid()
    if _owner != os.getpid():
        raise UserError(
            "a run or a SavedModel cannot translate in a process that was forked after TensorFlow "
            'started. Use a .tflite file, or multiprocessing\'s "spawn" method, or fork first'
        )


def _note_other_use() -> None:
    """Importing TensorFlow starts no threads; a program's first operation does."""
    global _owner
    module = sys.modules.get("tensorflow.python.eager.context")
    if module and getattr(module.context_safe(), "_context_handle", None) is not None:
        _owner = _owner or os.getpid()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_note_other_use)

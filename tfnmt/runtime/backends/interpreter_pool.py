"""LiteRT interpreters for one model: one for each busy thread, and some for recent shapes."""

import os
import threading

import numpy as np
from ai_edge_litert.interpreter import Interpreter, SignatureRunner

from tfnmt.quiet import native_messages_hidden

# Each interpreter keeps its own repacked weights, so a large model gets no spare ones.
_MODEL_BYTES_IN_SPARES = 22_000_000
_MOST_SPARES = 8

# Held across a fork, or the child could inherit it from a thread that the child does not have.
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class InterpreterPool:
    """A change of input shape makes LiteRT plan its whole graph anew.

    For a small model and one sentence, that is a fifth of the work.
    """

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._spares = min(_MODEL_BYTES_IN_SPARES // len(content), _MOST_SPARES)
        first = _Prepared(content)
        # LiteRT announces its CPU kernels when a process first prepares a model.
        with native_messages_hidden():
            first.interpreter.allocate_tensors()
        self._idle = [first]  # least recently used first

    def run(
        self, signature: str, inputs: dict[str, np.ndarray], keep_shape: bool
    ) -> dict[str, np.ndarray]:
        """With `keep_shape`, a new shape may get an interpreter of its own."""
        shape = (signature, *(array.shape for array in inputs.values()))
        prepared = self._take(shape, keep_shape) or _Prepared(self._content)
        if signature not in prepared.runners:
            prepared.runners[signature] = prepared.interpreter.get_signature_runner(signature)
        outputs = prepared.runners[signature](**inputs)
        prepared.shape, prepared.keeps_shape = shape, keep_shape
        with _lock:
            self._idle.append(prepared)
        return outputs

    def _take(self, shape: tuple, keep_shape: bool) -> "_Prepared | None":
        with _lock:
            for index, prepared in enumerate(self._idle):
                if prepared.shape in (shape, None):
                    return self._idle.pop(index)
            # An interpreter never gives back the memory of a large batch, so spares get none.
            alike = [p for p in self._idle if p.keeps_shape == keep_shape or self._spares <= 1]
            if not alike or (keep_shape and len(alike) < self._spares):
                return None
            chosen = alike[0 if keep_shape else -1]
            self._idle.remove(chosen)
            return chosen


class _Prepared:
    def __init__(self, content: bytes) -> None:
        self.interpreter = Interpreter(model_content=content, num_threads=1)
        self.runners: dict[str, SignatureRunner] = {}
        self.shape: tuple | None = None
        self.keeps_shape = False

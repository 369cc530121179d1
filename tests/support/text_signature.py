"""Runs the `text` signature, or some of its steps, in the real interpreter."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from export import flatbuffer
from export.text_signature.reading import INPUT_BYTES
from export.tflite import convert


def interpreted(function, inputs):
    """`function` returns a named tuple."""
    model = flatbuffer.join({"text": convert(function, inputs, int8=False)})
    return Interpreter(model_content=flatbuffer.pack(model)).get_signature_runner("text")


def client_of(runner):
    """From a text or its bytes to the translation and the status, as docs/tflite.md says."""

    def translate(text):
        data = text if isinstance(text, bytes) else text.encode()
        outputs = runner(text=np.frombuffer(data.ljust(INPUT_BYTES, b"\0"), np.uint8))
        translation, zero, padding = outputs["translation"].tobytes().partition(b"\0")
        assert zero and not any(padding)
        return translation.decode(), int(outputs["status"][0])

    return translate


def text_client(path):
    return client_of(Interpreter(str(path)).get_signature_runner("text"))

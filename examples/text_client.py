"""Translates with a .tflite file's `text` signature, using only LiteRT and NumPy.

Usage: text_client.py MODEL SENTENCE...
"""

import sys
import unicodedata

import numpy as np
from ai_edge_litert.interpreter import Interpreter

path, *sentences = sys.argv[1:]
signature = Interpreter(path).get_signature_runner("text")
(size,) = signature.get_input_details()["text"]["shape"]

for sentence in sentences:
    # A text that does not fit fills the buffer, which the status reports.
    text = unicodedata.normalize("NFC", sentence).encode()[:size].ljust(size, b"\0")
    outputs = signature(text=np.frombuffer(text, np.uint8))
    if status := outputs["status"][0]:
        sys.exit(f"status {status} for {sentence!r}; docs/tflite.md says what it means")
    print(outputs["translation"].tobytes().rstrip(b"\0").decode())

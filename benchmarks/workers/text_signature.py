"""Runs a .tflite file's `text` signature on the JSON list of lines on standard input.

It needs only NumPy and the runtime, whose module the settings name.
"""

import importlib
import json
import operator
import sys
import time
from collections.abc import Callable
from types import ModuleType

import numpy as np

from benchmarks.workers.protocol import Channel, peak_mb

_INPUT_BYTES, _OUTPUT_BYTES = 4096, 8192

Signature = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def _interpreted(module: ModuleType, path: str) -> Signature:
    runner = module.Interpreter(path, num_threads=1).get_signature_runner("text")
    return lambda text: operator.itemgetter("translation", "status")(runner(text=text))


def _compiled(module: ModuleType, path: str) -> Signature:
    """The calls of examples/TextClient.kt, whose library wraps the same C++ class."""
    model = module.CompiledModel.from_file(path)
    inputs = {"text": model.create_input_buffer_by_name("text", "text")}
    outputs = {n: model.create_output_buffer_by_name("text", n) for n in ("translation", "status")}

    def run(text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs["text"].write(text)
        model.run_by_name("text", inputs, outputs)
        translation = outputs["translation"].read(_OUTPUT_BYTES, np.uint8)
        return translation, outputs["status"].read(1, np.int32)

    return run


def main() -> None:
    channel, lines = Channel(), json.load(sys.stdin)
    module = importlib.import_module(channel.settings["module"])
    before_mb, began = peak_mb(), time.process_time()
    load = _compiled if hasattr(module, "CompiledModel") else _interpreted
    signature = load(module, channel.settings["model"])

    def translate(line: str) -> tuple[str, int]:
        text = line.encode()[:_INPUT_BYTES].ljust(_INPUT_BYTES, b"\0")
        translation, status = signature(np.frombuffer(text, np.uint8))
        return translation.tobytes().rstrip(b"\0").decode(), int(status[0])

    # A runtime packs the weights in its first call, so that counts as loading.
    translate(lines[0])
    loaded = time.process_time()
    results = [translate(line) for line in lines]
    channel.reply(
        {
            "version": sys.modules[module.__name__.partition(".")[0]].__version__,
            "results": results,
            "load_seconds": loaded - began,
            "seconds": time.process_time() - loaded,
            "before_mb": before_mb,
        }
    )


if __name__ == "__main__":
    main()

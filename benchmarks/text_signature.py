"""What the `text` signature adds to the time of a sentence.

The other side is the fastest client without it: SentencePiece around `usual_beam`. The two take
turns of a few sentences, each in its own interpreter on one thread, and CPU time is counted.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import TEST, find_corpus
from benchmarks.workers.protocol import Message
from tfnmt.runtime.backends.tflite_model import GREEDY, TEXT, USUAL_BEAM, TfliteModel
from tfnmt.text.special_ids import END

_TURN = 20  # sentences


def measure(arguments: argparse.Namespace) -> Message:
    model = TfliteModel(arguments.model)
    vocabulary = model.vocabulary
    by_text, by_ids = (
        Interpreter(str(arguments.model), num_threads=1).get_signature_runner(name)
        for name in (TEXT, USUAL_BEAM if model.options.beam > 1 else GREEDY)
    )
    (size,), prefix = by_text.get_input_details()["text"]["shape"], vocabulary.language_ids(None)

    def with_text(line: str) -> str:
        outputs = by_text(text=np.frombuffer(line.encode().ljust(size, b"\0"), np.uint8))
        return outputs["translation"].tobytes().rstrip(b"\0").decode()

    def with_ids(line: str) -> str:
        source_ids = np.array([[*prefix, *vocabulary.source.encode(line), END]], np.int32)
        return vocabulary.target.decode(by_ids(source_ids=source_ids)["ids"][0, 0])

    lines = find_corpus(arguments.corpus).lines(TEST)[: _TURN if arguments.quick else None]
    sides = with_text, with_ids
    seconds, translations = [0.0, 0.0], (list[str](), list[str]())
    for translate in sides:
        translate(lines[-1])
    for start in range(0, len(lines), _TURN):
        for side, translate in enumerate(sides):
            before = time.process_time()
            translations[side].extend(map(translate, lines[start : start + _TURN]))
            seconds[side] += time.process_time() - before
    return {
        "sentences": len(lines),
        "translated_alike": sum(a == b for a, b in zip(*translations, strict=True)),
        "text_ms": round(1000 * seconds[0] / len(lines), 2),
        "ids_ms": round(1000 * seconds[1] / len(lines), 2),
        "ratio": round(seconds[0] / seconds[1], 3),
    }


if __name__ == "__main__":
    parser = new_parser("text_signature", __doc__)
    parser.add_argument("model", type=Path, help="a .tflite file from English into one language")
    run_benchmark(parser, measure)

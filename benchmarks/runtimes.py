"""A .tflite file's `text` signature in each runtime that apps ship, against tfnmt's own LiteRT.

Times are CPU time, for single sentences on one thread.
"""

import argparse
import logging
from pathlib import Path

import sacrebleu

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import TARGET, TEST, find_corpus
from benchmarks.devices.browser import Chromium
from benchmarks.devices.native import NATIVE_RUNTIMES, REFERENCE, EmulatedArm, NativeRuntime
from benchmarks.machine import hardware
from benchmarks.workers.protocol import Message
from tfnmt.errors import UserError

RUNTIMES: dict[str, NativeRuntime | Chromium] = {r.name: r for r in NATIVE_RUNTIMES}
RUNTIMES[Chromium.name] = Chromium()
_QUICK_LINES = 3

_logger = logging.getLogger("benchmarks.runtimes")


def measure(arguments: argparse.Namespace) -> Message:
    machine, corpus = hardware(), find_corpus(arguments.corpus)
    if not arguments.model.is_file():
        raise UserError(f"{arguments.model} is not a file")
    count = _QUICK_LINES if arguments.quick else arguments.lines
    lines, references = corpus.lines(TEST)[:count], corpus.lines(TEST, TARGET)
    ours = REFERENCE.translate(arguments.model, lines)
    results = {REFERENCE.name: _figures(ours, ours, references)}
    for name in arguments.runtimes:
        runtime = RUNTIMES[name]
        if reason := runtime.missing():
            results[name] = {"not_run": reason}
            continue
        _logger.info("Running %s.", name)
        is_emulated = isinstance(runtime, EmulatedArm)
        asked = lines[: arguments.emulated_lines] if is_emulated else lines
        results[name] = _figures(runtime.translate(arguments.model, asked), ours, references)
    return {"results": results, "hardware": machine}


def _figures(theirs: Message, ours: Message, references: list[str]) -> Message:
    count = len(theirs["results"])
    pairs = list(zip(theirs["results"], ours["results"], strict=False))
    bleu, our_bleu = (
        sacrebleu.corpus_bleu([text for text, _ in side], [references[:count]]).score
        for side in zip(*pairs, strict=True)
    )
    return {
        "version": theirs["version"],
        "lines": count,
        "equal_lines": sum(result == expected for result, expected in pairs),
        "bleu": round(bleu, 2),
        "bleu_change": round(bleu - our_bleu, 2),
        "load_seconds": round(theirs["load_seconds"], 2),
        "ms_a_sentence": round(1000 * theirs["seconds"] / count, 1),
        "peak_mb": theirs["peak_mb"],
        "added_mb": round(theirs["peak_mb"] - theirs["before_mb"], 1),
    }


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def main() -> None:
    parser = new_parser("runtimes", __doc__)
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="an English-German .tflite file")
    add("--runtimes", nargs="*", choices=RUNTIMES, default=list(RUNTIMES), help="(default: all)")
    add("--lines", type=_positive, default=200, help="of the test set (default: %(default)s)")
    add("--emulated-lines", type=_positive, default=40, help="under QEMU (default: %(default)s)")
    run_benchmark(parser, measure)


if __name__ == "__main__":
    main()

"""Times the trainer's input alone, annotations included, in real target tokens a second."""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import DEV, TRAIN, find_corpus
from benchmarks.machine import hardware
from benchmarks.places import CHECKOUT
from benchmarks.trained_runs import run_tfnmt
from benchmarks.workers.protocol import Message
from tfnmt.config.bindings import read_bindings
from tfnmt.config.options import Annotation, Training
from tfnmt.data.alignment.folder import Alignments
from tfnmt.data.prepared import PreparedData
from tfnmt.quiet import start_tensorflow
from tfnmt.runs.run import Run

_TOKENS, _QUICK_TOKENS = 10_000_000, 100_000


def measure(arguments: argparse.Namespace) -> Message:
    machine = hardware()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.run:
            run = Run.open(arguments.run)
            data, links = run.prepared_data(), run.alignment
        else:
            corpus = find_corpus(arguments.corpus)
            folder, links = Path(scratch, "data"), Path(scratch, "links")
            pairs = "--train", *corpus.pair(TRAIN), "--dev", *corpus.pair(DEV)
            run_tfnmt("prepare", *pairs, "--out", folder)
            run_tfnmt("align", "--data", folder, "--out", links)
            data = PreparedData.open(folder)
        results = _timed(data, links, _QUICK_TOKENS if arguments.quick else _TOKENS)
    return results | {"pairs": data.pair_count, "hardware": machine}


def _timed(data: PreparedData, links: Path, least_tokens: int) -> Message:
    """From a cold start, so that reading the shards counts and nothing is built beforehand."""
    start_tensorflow()
    from tfnmt.training.distribute.memory import peak_host_memory
    from tfnmt.training.input.batches import BatchStream, Position

    recipe = read_bindings([CHECKOUT / "configs" / "transformer.gin"], [])
    options, annotation = Training(**recipe["Training"]), Annotation(**recipe["Annotation"])
    alignments = Alignments(links, data)
    stream = BatchStream(
        data, options, True, options.cpu_replicas, annotation=annotation, alignments=alignments
    )
    tokens, began, cpu_began = 0, time.perf_counter(), time.process_time()
    with contextlib.closing(stream.starting_at(Position())) as batches:
        while tokens < least_tokens:
            tokens += next(batches).target_tokens
    return {
        "tokens_per_second": round(tokens / (time.perf_counter() - began)),
        "tokens_per_cpu_second": round(tokens / (time.process_time() - cpu_began)),
        "tokens": tokens,
        "peak_mb": round(peak_host_memory() / 1e6),
    }


def main() -> None:
    parser = new_parser("input", __doc__)
    parser.add_argument(
        "--run", type=Path, help="take this run's data and alignments (default: prepare the corpus)"
    )
    run_benchmark(parser, measure)


if __name__ == "__main__":
    main()

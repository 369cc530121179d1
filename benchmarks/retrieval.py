"""The time and memory that a translation memory of a given size takes: to index, open and search.

Its entries are made of a corpus's sentences: the first half of one and the second half of another.
So they have real words at real frequencies, and many near neighbours.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import find_corpus
from benchmarks.machine import hardware
from benchmarks.workers.protocol import Message, write_lines
from tfnmt.errors import UserError
from tfnmt.files.memory_cache import VARIABLE
from tfnmt.files.memory_files import MemoryFiles
from tfnmt.runtime.remembering import translate_with_memory
from tfnmt.runtime.translation import Request, Translation
from tfnmt.text.lines import read_lines
from tfnmt.text.units import split_units

_QUERIES = 1000


class _NoModel:
    takes_matches = True
    matched = 0

    def translate(self, lines: list[str], request: Request, _: Callable) -> list[list[Translation]]:
        self.matched += sum(map(bool, request.matches))
        return [[Translation(line, 0)] for line in lines]


def measure(arguments: argparse.Namespace) -> Message:
    text = (
        read_lines(arguments.text)
        if arguments.text
        else find_corpus(arguments.corpus).distinct_sources()
    )
    sentences = list(dict.fromkeys(text))
    if len(sentences) < 3 * _QUERIES:
        raise UserError(f"the text needs at least {3 * _QUERIES:,} different lines")
    random.Random(0).shuffle(sentences)
    queries, count = sentences[:_QUERIES], 5000 if arguments.quick else arguments.entries
    if not 0 < count <= (most := (len(sentences) - _QUERIES) ** 2 // 20):
        raise UserError(f"this text gives from 1 to {most:,} entries")
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, "source.txt"), Path(scratch, "target.txt")]
        write_lines(files[0], itertools.islice(_spliced(sentences[_QUERIES:]), count))
        write_lines(files[1], (line.upper() for line in read_lines(files[0])))
        os.environ[VARIABLE] = str(cache := Path(scratch, "cache"))
        results = {}
        for name in "first_command", "later_command":
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                results[name] = process.submit(_command, files, queries).result()
        size = sum(file.stat().st_size for file in cache.rglob("*"))
    return {**results, "index_mb": round(size / 1e6), "hardware": hardware()}


def _spliced(sentences: list[str]) -> Iterator[str]:
    draw, seen = random.Random(0), set[str]()
    units = [split_units(sentence) for sentence in sentences]
    while True:
        first, second = draw.choices(units, k=2)
        line = "".join(first[: len(first) // 2] + second[len(second) // 2 :]).strip()
        if line and line not in seen:
            seen.add(line)
            yield line


def _command(files: list[Path], queries: list[str]) -> Message:
    """All that a translator does with its memory, on one thread."""
    began = time.perf_counter()
    memory = MemoryFiles(files).into(None)
    opening, times = time.perf_counter() - began, []
    engine: Any = _NoModel()
    for query in queries:
        began = time.perf_counter()
        translate_with_memory(memory, engine, Request(1, 1, 1), map, [query])
        times.append(1000 * (time.perf_counter() - began))
    status = Path("/proc/self/status").read_text()  # getrusage would count the parent's peak
    return {
        "entries": len(memory),
        "seconds_to_open": round(opening, 2),
        "mean_ms_a_sentence": round(statistics.fmean(times), 2),
        "99th_percentile_ms": round(statistics.quantiles(times, n=100)[-1], 2),
        "share_with_fuzzy_matches": engine.matched / len(queries),
        "peak_mb": round(int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6),
    }


if __name__ == "__main__":
    parser = new_parser("retrieval", __doc__)
    parser.add_argument("--entries", type=int, default=1_000_000, help="(default: a million)")
    parser.add_argument("--text", type=Path, metavar="FILE", help="sentences, in place of --corpus")
    run_benchmark(parser, measure)

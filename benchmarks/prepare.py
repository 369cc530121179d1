"""The time and peak memory of `tfnmt prepare` on 300,000 pairs, and on ten times as many."""

import argparse
import contextlib
import logging
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import SOURCE, TARGET, TRAIN, find_corpus
from benchmarks.machine import hardware, versions
from benchmarks.workers.protocol import Message
from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError

_LOOK_EVERY_SECONDS = 0.05

_logger = logging.getLogger("benchmarks.prepare")


def measure(arguments: argparse.Namespace) -> Message:
    machine, corpus = hardware(), find_corpus(arguments.corpus)
    pairs = list(zip(corpus.lines(TRAIN, SOURCE), corpus.lines(TRAIN, TARGET), strict=True))
    counts, results = [3000, 30_000] if arguments.quick else [300_000, 3_000_000], []
    for count in counts:
        _logger.info("Preparing %s pairs.", f"{count:,}")
        with tempfile.TemporaryDirectory() as scratch:
            files = _write_distinct(pairs, count, Path(scratch))
            seconds, peak = _watched("prepare", "--train", *files, "--out", f"{scratch}/data")
            results.append((seconds, peak, PreparedData.open(f"{scratch}/data").pair_count))
    times, peaks, kept = map(list, zip(*results, strict=True))
    return {
        "pairs": counts,
        "pairs_kept": kept,
        "seconds": times,
        "peak_mb": peaks,
        "time_ratio": round(times[1] / times[0], 2),
        "most_mb": max(peaks),
        "hardware": machine,
        "versions": versions(),
    }


def _write_distinct(pairs: list[tuple[str, str]], count: int, folder: Path) -> list[str]:
    """Each joins a real pair to the start of another, so that few are dropped as repeats."""
    names, draw = [str(folder / "source"), str(folder / "target")], random.Random(0).choice
    with (
        open(names[0], "w", encoding="utf-8") as sources,
        open(names[1], "w", encoding="utf-8") as targets,
    ):
        for number in range(count):
            for file, first, second in zip(
                (sources, targets), draw(pairs), draw(pairs), strict=True
            ):
                # The number makes the count of distinct words grow, as it does in real text.
                file.write(f"{first} {' '.join(second.split()[:4])} {number // 10}\n")
    return names


def _watched(*words: str) -> tuple[float, float]:
    """The seconds, and the largest sum of the resident memory of the command and its children."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "tfnmt", *words], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(_LOOK_EVERY_SECONDS)
    if process.returncode:
        raise UserError("tfnmt prepare failed, as it says above")
    return round(time.perf_counter() - began, 1), round(peak / 1e6)


if __name__ == "__main__":
    run_benchmark(new_parser("prepare", __doc__), measure)

"""Measures `tfnmt serve` from outside: its speed beside the command's, its fairness, its memory."""

import argparse
import asyncio
import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from pathlib import Path

import psutil

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import find_corpus
from benchmarks.worker import environment_with
from benchmarks.workers.protocol import Message
from tfnmt.atomic import temporary_folder
from tfnmt.errors import UserError

CLIENTS = 16
REQUEST_LINES = (1, 20)
PARTS = ("speed", "fairness", "memory")
_TFNMT = [sys.executable, "-m", "tfnmt"]


def measure(arguments: argparse.Namespace) -> Message:
    lines = find_corpus(arguments.corpus).distinct_sources()[: 40 if arguments.quick else 2000]
    results = {}
    with serving(arguments.model) as (process, port):
        if "speed" in arguments.parts:
            results["speed"] = _speed(
                arguments.model, process, port, lines, 1 if arguments.quick else 2
            )
        if "fairness" in arguments.parts:
            results["small_request_ms"] = asyncio.run(_fairness(port, lines))
        if "memory" in arguments.parts:
            count = 200 if arguments.quick else 100_000
            results["mb_after_requests"] = asyncio.run(_memory(process, port, lines, count))
    return results


@contextlib.contextmanager
def serving(model: Path) -> Iterator[tuple[psutil.Process, int]]:
    command = [*_TFNMT, "serve", str(model), "--languages", "en", "de", "--port", "0"]
    environment = environment_with({"TFNMT_API_KEY": ""})
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stderr
        try:
            if not (line := process.stderr.readline()).startswith("Serving"):
                raise UserError(f"tfnmt serve failed: {line}")
            yield psutil.Process(process.pid), int(line.rpartition(":")[2])
        finally:
            process.terminate()


@contextlib.asynccontextmanager
async def _client(port: int) -> AsyncIterator[Callable[[list[str]], Awaitable[list[str]]]]:
    """Bare HTTP on one connection, since the clients share the cores with the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def translate(lines: list[str]) -> list[str]:
        body = json.dumps({"q": lines, "source": "en", "target": "de"})
        head = "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
        writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        headers = await reader.readuntil(b"\r\n\r\n")
        size = int(headers.partition(b"Content-Length:")[2].split()[0])
        return json.loads(await reader.readexactly(size))["translatedText"]

    with contextlib.closing(writer):
        yield translate


async def _send(port: int, requests: Iterable[list[str]]) -> None:
    """Each client sends its next request once it has its answer."""
    shared = iter(requests)

    async def client() -> None:
        async with _client(port) as translate:
            for request in shared:
                await translate(request)

    await asyncio.gather(*(client() for _ in range(CLIENTS)))


def _speed(
    model: Path, server: psutil.Process, port: int, lines: list[str], rounds: int
) -> Message:
    """The sides take turns. The command's start-up, its time for one line, is taken off."""

    def command(own: list[str]) -> tuple[float, float]:
        with temporary_folder() as folder:
            (source := folder / "source.txt").write_text("".join(f"{x}\n" for x in own), "utf-8")
            words = [*_TFNMT, "translate", str(model), "--input", str(source)]
            began, cpu = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])
            subprocess.run(words, check=True, capture_output=True, env=environment_with({}))
            return time.perf_counter() - began, sum(psutil.Process().cpu_times()[2:4]) - cpu

    def clients(size: int) -> tuple[float, float]:
        began, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        asyncio.run(_send(port, (lines[n : n + size] for n in range(0, len(lines), size))))
        return time.perf_counter() - began, sum(server.cpu_times()[:2]) - cpu

    asyncio.run(_send(port, ([line] for line in lines[:100])))
    trials = [
        [command(lines[:1]), command(lines), *map(clients, REQUEST_LINES)] for _ in range(rounds)
    ]
    start, whole, *served = (
        [*map(min, zip(*side, strict=True))] for side in zip(*trials, strict=True)
    )
    seconds, cpu = (max(total - own, 0.001) for total, own in zip(whole, start, strict=True))
    results: Message = {
        "command": {
            "lines_per_second": round(len(lines) / seconds),
            "with_start_up": round(len(lines) / whole[0]),
            "cpu_ms_per_line": round(1000 * cpu / len(lines), 2),
        }
    }
    for size, (own_seconds, own_cpu) in zip(REQUEST_LINES, served, strict=True):
        results[f"requests_of_{size}"] = {
            "lines_per_second": round(len(lines) / own_seconds),
            "share_of_command": round(seconds / own_seconds, 2),
            "share_with_start_up": round(whole[0] / own_seconds, 2),
            "cpu_ms_per_line": round(1000 * own_cpu / len(lines), 2),
        }
    return results


async def _fairness(port: int, lines: list[str]) -> Message:
    """One sentence at a time: alone, beside a request of many lines, and beside one long line."""
    results = {}
    larger = {"alone": [], "beside_many_lines": lines, "beside_one_line": [" ".join(lines[:500])]}
    for name, large_request in larger.items():
        async with _client(port) as small, _client(port) as large:
            other, times = asyncio.ensure_future(large(large_request)), []
            for line in itertools.cycle(lines):
                began = time.perf_counter()
                await small([line])
                times.append(1000 * (time.perf_counter() - began))
                if other.done() and (large_request or len(times) == min(len(lines), 100)):
                    break
            await other
        results[name] = {"median": round(statistics.median(times)), "most": round(max(times))}
    return results


async def _memory(server: psutil.Process, port: int, lines: list[str], count: int) -> Message:
    """One request in 100 needs the model. The others are distinct numbers, which it copies."""
    step, sizes = count // 5, {}
    for start in range(0, count, step):
        numbers = range(start, start + step)
        await _send(port, ([str(n) if n % 100 else lines[n // 100 % len(lines)]] for n in numbers))
        sizes[str(start + step)] = round(server.memory_info().rss / 1e6, 1)
    return sizes


if __name__ == "__main__":
    parser = new_parser("serve", __doc__)
    parser.add_argument("model", type=Path, metavar="MODEL", help="from English to German")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    run_benchmark(parser, measure)

"""A worker's end of the conversation: settings as its argument, then a line of JSON each way."""

import json
import os
import re
import resource
import sys
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any

Message = dict[str, Any]


class Channel:
    """Takes standard output for itself, so that a library's prints cannot garble a reply."""

    def __init__(self) -> None:
        self.settings: Message = json.loads(sys.argv[1])
        self._replies = open(os.dup(1), "w", encoding="utf-8")  # noqa: SIM115
        os.dup2(2, 1)

    def reply(self, message: Message) -> None:
        print(json.dumps(message | {"peak_mb": peak_mb()}), file=self._replies, flush=True)

    def requests(self) -> Iterator[Message]:
        return map(json.loads, sys.stdin)


def peak_mb(pid: int | str = "self") -> float:
    """A process's largest resident size so far, in millions of bytes. Only Linux takes a `pid`."""
    if sys.platform == "darwin":
        return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 1)
    # On Linux, ru_maxrss would start from the size of the parent.
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return round(int(kibibytes) * 1024 / 1e6, 1)


def read_lines(path: str | Path) -> list[str]:
    return Path(path).read_text(encoding="utf-8").split("\n")[:-1]


def write_lines(path: str | Path, lines: Iterable[str]) -> None:
    with open(path, "w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def serve_translations(
    channel: Channel,
    translate: Callable[[list[str]], Iterable[str]],
    output_lengths: Callable[[list[str]], list[int]] | None = None,
) -> None:
    """Times every engine alike: from opening the input file to closing the output file."""
    channel.reply({})
    for request in channel.requests():
        if output_lengths and "lengths_of" in request:
            channel.reply({"lengths": output_lengths(request["lengths_of"])})
            continue
        began = time.perf_counter()
        write_lines(request["output"], translate(read_lines(request["input"])))
        channel.reply({"seconds": time.perf_counter() - began})


class TrainingRounds:
    """Pauses a training loop between rounds, each of a requested number of target tokens.

    The clock runs from the end of one step to the end of the next, so it takes in the input
    pipeline and all else that the loop does. Each shape's first step compiles, and is left out.
    """

    def __init__(self, channel: Channel, metadata: Message) -> None:
        self._channel = channel
        self._requests = channel.requests()
        self._compiled: set[Hashable] = set()
        self._last = 0.0
        channel.reply(metadata)
        self._begin_round()

    def step_done(self, tokens: int, shape: Hashable) -> None:
        now = time.perf_counter()
        if shape in self._compiled:
            self._round["seconds"] += now - self._last
            self._round["tokens"] += tokens
            self._round["steps"] += 1
        self._compiled.add(shape)
        self._last = now
        if self._round["tokens"] >= self._wanted:
            self._channel.reply(self._round)
            self._begin_round()

    def _begin_round(self) -> None:
        request = next(self._requests, None)
        if request is None:
            sys.exit(0)
        self._wanted = request["tokens"]
        self._round: Message = {"seconds": 0.0, "tokens": 0, "steps": 0}
        self._last = time.perf_counter()

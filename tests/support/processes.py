"""Processes that talk to each other on loopback, and that end with the test."""

import contextlib
import json
import os
import socket
import subprocess
import time
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{bound.getsockname()[1]}" for bound in sockets]


@contextlib.contextmanager
def running(command, log, environment=(), cwd=CHECKOUT):
    plain = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    with open(log, "w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=output,
            cwd=cwd,
            env=plain | dict(environment),
        )
        process.log = Path(log)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


@contextlib.contextmanager
def tensorflow_cluster(folder, command_of, **counts):
    """Starts `command_of(number)` for each task, and yields the processes."""
    addresses = iter(free_addresses(sum(counts.values())))
    jobs = {job: [next(addresses) for _ in range(count)] for job, count in counts.items()}
    tasks = [{"type": job, "index": index} for job in jobs for index in range(counts[job])]
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(
                running(
                    command_of(n),
                    folder / f"{n}.log",
                    {"TF_CONFIG": json.dumps({"cluster": jobs, "task": task})},
                )
            )
            for n, task in enumerate(tasks)
        ]


def assert_succeeds(*processes):
    for process in processes:
        assert process.wait(400) == 0, process.log.read_text()[-1500:]


def wait_until(condition, *processes):
    for _ in range(3000):
        if condition():
            return
        for process in processes:
            assert process.poll() is None, process.log.read_text()[-1500:]
        time.sleep(0.1)
    raise AssertionError("it never happened")

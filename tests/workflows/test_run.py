"""Training inside somebody's program."""

import logging
import os
import random
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import tfnmt
from tests.support.processes import CHECKOUT
from tests.support.training import QUICK, TINY_TRANSFORMER
from tfnmt.data.sample_corpus import write_sample
from tfnmt.quiet import native_messages_hidden, start_tensorflow

# As a notebook runs a cell: in a running loop, and with streams that are no files.
NOTEBOOK = """
import asyncio, io, logging, os, random, signal, sys
import numpy as np

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    levels = [logging.getLogger(name).level for name in ("", "tfnmt", "tensorflow")]
    ours = {k: v for k, v in os.environ.items() if k.startswith(("KERAS", "TF_CP", "no_grpc"))}
    return handlers, levels, logging.root.handlers[:], ours, np.random.get_state()[1].tolist()

async def cell():
    before, printed, sys.stderr = state(), [], io.StringIO()
    sys.stdout = sys.stderr
    try:
        exec(open("examples.py").read(), {"print": lambda *values: printed.append(values)})
    finally:
        said, sys.stderr, sys.stdout = sys.stderr.getvalue(), sys.__stderr__, sys.__stdout__
    assert not said, said
    assert state() == before, (state()[:4], before[:4])
    assert len(printed) > 10

asyncio.run(cell())
"""


def test_ctrl_c_saves_and_another_thread_goes_on(sample_files, tmp_path, capfd, monkeypatch):
    start_tensorflow()
    import keras

    monkeypatch.delenv("KERAS_BACKEND")
    monkeypatch.setattr(logging.getLogger("tensorflow"), "level", logging.WARNING)
    sides = [Path(name).read_text().splitlines() for name in sample_files.dev]
    lines = [
        *TINY_TRANSFORMER,
        *QUICK,
        "Prepare.vocabulary_size = 400",
        "Training.cpu_replicas = 1",
    ]
    job = {"bind": lines, "steps": 3, "folder": tmp_path / "run", "export": False}
    before = dict(os.environ), signal.getsignal(signal.SIGINT), logging.root.handlers[:]

    def interrupt(batch, logs):
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        callbacks = [keras.callbacks.LambdaCallback(on_train_batch_end=interrupt)]
        tfnmt.Run.train(train=zip(*sides, strict=True), callbacks=callbacks, **job)
    assert tfnmt.Run(job["folder"]).info()["steps"] == 1
    with pytest.raises(tfnmt.UserError, match="another corpus"):
        tfnmt.Run.train(train=zip(*sides[::-1], strict=True), **job)

    drawn = random.getstate()
    job["train"] = zip(*sides, strict=True)
    thread = threading.Thread(target=tfnmt.Run.train, kwargs=job)
    thread.start()
    thread.join()
    assert tfnmt.Run(job["folder"]).info()["steps"] == 3
    assert (dict(os.environ), signal.getsignal(signal.SIGINT), logging.root.handlers) == before
    assert logging.getLogger("tensorflow").level == logging.WARNING
    assert random.getstate() == drawn
    assert capfd.readouterr() == ("", "")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_standard_error_comes_back_when_two_threads_hide_it_in_turn(capfd):
    first, second = native_messages_hidden(), native_messages_hidden()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    os.write(2, b"hidden")
    second.__exit__(None, None, None)
    os.write(2, b"shown")
    assert capfd.readouterr().err == "shown"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"train": [("trian.en", "trian.de")]}, "trian.en does not exist"),
        ({"dev": "dev.tsv"}, "dev goes with --train"),
        ({"train": "a.tsv", "data": "data"}, "not both"),
        ({"train": "a.tsv", "languages": "en"}, "the source's and the target's"),
        ({"steps": 0}, "steps must be positive"),
        ({"steps": 1, "minutes": 1}, "not both"),
        ({"train": []}, "no text"),
    ],
)
def test_bad_arguments_leave_nothing(arguments, message, tmp_path):
    with pytest.raises(tfnmt.UserError, match=message):
        tfnmt.Run.train(bind=TINY_TRANSFORMER, folder=tmp_path / "run", **arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_examples_run_in_a_notebook_and_leave_it_as_it_was(tmp_path):
    write_sample(tmp_path, pairs=400)
    for path in tmp_path.glob("generated-*"):
        path.rename(tmp_path / path.name.removeprefix("generated-"))
    (tmp_path / "configs").mkdir()
    tiny = [
        *TINY_TRANSFORMER,
        *QUICK,
        "Prepare.vocabulary_size = 500",
        "Training.warmup_steps = 20",
    ]
    (tmp_path / "configs/transformer.gin").write_text("\n".join(tiny))
    blocks = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.S)
    (tmp_path / "examples.py").write_text("".join(blocks).replace("steps=2000", "steps=100"))
    unset = ("KERAS", "TF_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(unset)}
    done = subprocess.run(
        [sys.executable, "-c", NOTEBOOK],
        cwd=tmp_path,
        env=environment | {"PYTHONPATH": str(CHECKOUT)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")

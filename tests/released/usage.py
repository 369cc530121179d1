"""Uses tfnmt by its documented names alone, so the same code drives the release and today's."""

import contextlib
import io
import json
import shlex
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import tfnmt
from tests.released.runs import RUNS, STEPS
from tfnmt.commands.main import main

RESUMED_STEPS = STEPS + 10


def command(line, text=""):
    """Runs `tfnmt LINE` in this process with `text` as its input, and returns its output."""
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as given:
        given.write(text)
        given.seek(0)
        with mock.patch("sys.stdin", given), contextlib.redirect_stdout(output):
            status = main(shlex.split(line))
    assert status == 0, f"tfnmt {line}"
    return output.buffer.getvalue().decode()


def lines_of(path):
    return Path(path).read_text(encoding="utf-8").splitlines()


def best_translations(model, sources, **arguments):
    """Each source's translation and score."""
    found = tfnmt.Translator(model, threads=1).n_best(list(sources), 1, **arguments)
    return {source: list(best) for source, (best,) in zip(sources, found, strict=True)}


def matrices(path):
    """Vectors are left out: Adam turns the rounding noise of an idle bias into whole steps."""
    with np.load(path) as archive:
        arrays = {name: archive[name] for name in archive.files if name.startswith("weights/")}
    return {name: array for name, array in arrays.items() if array.ndim > 1}


def newest_checkpoint(run):
    return max(Path(run, "checkpoints").glob("step-*.npz"))


def resume(name):
    """Gives the run's own command a larger budget, and returns figures of the steps it took."""
    before = matrices(newest_checkpoint(name))
    command(f"{RUNS[name]} --run {name} --steps {RESUMED_STEPS}")
    after = matrices(newest_checkpoint(name))
    last = last_training_record(name)
    changes = {key: (after[key] - before[key]).ravel() for key in before}
    return {
        "figures": {key: last[key] for key in ("step", "loss", "gradient_norm", "learning_rate")},
        "distances": {key: float(np.linalg.norm(change)) for key, change in changes.items()},
        "directions": {key: _direction(change) for key, change in changes.items()},
    }


def _direction(change):
    """A projection of the unit vector. Unrelated changes differ in it by about 1."""
    return float(change @ np.cos(np.arange(change.size) ** 2) / np.linalg.norm(change))


def last_training_record(run):
    records = map(json.loads, lines_of(Path(run, "history.jsonl")))
    return [record for record in records if "loss" in record][-1]

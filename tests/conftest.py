"""The generated sample, and two tiny models trained on it. Tests must not change them."""

import logging
import os
import shutil

import filelock
import pytest

from tests.support.training import QUICK, TINY_GNMT, TINY_TRANSFORMER, train_run
from tfnmt.data.options import PrepareOptions
from tfnmt.data.prepared import PreparedData
from tfnmt.data.sample_corpus import write_sample
from tfnmt.runs.run import Run

_FAST_LEARNING = [*QUICK, "Training.learning_rate = 0.015", "Training.warmup_steps = 30"]


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """Calls `build(folder)` in the first process that asks for `name`; the others wait for it."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent

    def built(name, build):
        folder, done = root / name, root / f"{name}.done"
        with filelock.FileLock(root / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                build(folder)
                done.touch()
        return folder

    return built


@pytest.fixture(scope="session")
def sample_files(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("sample"), pairs=6000)


@pytest.fixture(scope="session")
def sample_data(build_once, sample_files):
    def build(folder):
        from tests.support.corpora import prepare_files

        prepare_files(
            sample_files.train, sample_files.dev, folder, PrepareOptions(vocabulary_size=1000)
        )

    return PreparedData.open(build_once("sample-data", build))


@pytest.fixture(scope="session")
def transformer_run(build_once, sample_data):
    lines = [*TINY_TRANSFORMER, *_FAST_LEARNING, "Budget.steps = 160"]
    return Run.open(build_once("transformer-run", lambda at: train_run(at, sample_data, *lines)))


@pytest.fixture(scope="session")
def gnmt_run(build_once, sample_data):
    lines = [*TINY_GNMT, *_FAST_LEARNING, "Budget.steps = 180"]
    return Run.open(build_once("gnmt-run", lambda at: train_run(at, sample_data, *lines)))


@pytest.fixture(autouse=True)
def loggers_restored():
    """`main` points the loggers at its standard error, which pytest closes after each test."""
    loggers = [logging.getLogger(name) for name in ("tfnmt", "beam_pipelines", "export")]
    before = [(logger.handlers[:], logger.propagate) for logger in loggers]
    yield
    for logger, (handlers, propagate) in zip(loggers, before, strict=True):
        logger.handlers, logger.propagate = handlers, propagate

"""Prepares and trains what a benchmark was not given, and keeps it for the next time."""

import hashlib
import logging
import subprocess
import sys
from pathlib import Path

from benchmarks.corpus import DEV, TRAIN, Corpus
from benchmarks.places import CHECKOUT, WORK
from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError
from tfnmt.runs.run import Run

_MINUTES = 8
_QUICK_STEPS = 100

_logger = logging.getLogger(__name__)


def prepared_data(corpus: Corpus) -> PreparedData:
    folder = WORK / "data"
    if not folder.exists():
        _logger.info("Preparing Multi30k in %s.", folder)
        run_tfnmt(
            "prepare", "--train", *corpus.pair(TRAIN), "--dev", *corpus.pair(DEV), "--out", folder
        )
    return PreparedData.open(folder)


def teacher_run(given: Path | None, corpus: Corpus, quick: bool) -> Run:
    if given:
        return Run.open(given.resolve())
    config, data = CHECKOUT / "configs" / "transformer.gin", prepared_data(corpus).folder
    return _trained("transformer", "--run", quick, "train", "--config", config, "--data", data)


def student_run(given: Path | None, teacher: Run, quick: bool) -> Run:
    if given:
        return Run.open(given.resolve())
    config, name = CHECKOUT / "configs" / "student.gin", f"student-{weights_digest(teacher)[:8]}"
    return _trained(name, "--student", quick, "distill", teacher.folder, "--config", config)


def weights_digest(run: Run) -> str:
    digest = hashlib.sha256()
    for _, weight in sorted(run.weights().items()):
        digest.update(weight.tobytes())
    return digest.hexdigest()


def _trained(name: str, option: str, quick: bool, *command: str | Path) -> Run:
    folder = WORK / (f"{name}-quick" if quick else name)
    if not (folder.is_dir() and Run(folder).chosen_weights.exists()):
        amount, unit = (_QUICK_STEPS, "steps") if quick else (_MINUTES, "minutes")
        _logger.info("No %s given: training %s for %d %s, once.", option, folder, amount, unit)
        run_tfnmt(*command, "--run", folder, f"--{unit}", str(amount), "--no-export")
    return Run.open(folder)


def run_tfnmt(*words: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "tfnmt", *words], stdout=sys.stderr).returncode:
        raise UserError(f"tfnmt {words[0]} failed")

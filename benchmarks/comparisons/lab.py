"""Trains and translates for the comparisons, once each."""

import dataclasses
import fnmatch
import hashlib
import json
import logging
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from tfnmt.atomic import writing_file
from tfnmt.errors import UserError
from tfnmt.runs.run import Run
from tfnmt.runtime.loading import trained_engine
from tfnmt.runtime.translator import Translator
from tfnmt.text.lines import read_lines
from tfnmt.text.rules.glossary import Glossary

_QUICK_LINES = {"train": 600, "dev": 12, "test": 12}
_QUICK_TRAINING = [
    "Training.batch_tokens = 256",
    "Training.length_buckets = 1",
    "Validation.sentences = 0",
]
_TIMED_LINES, _TIMED_ROUNDS = 192, 3
_MULTI30K_PARTS = {"dev": "val", "test": "test_2016_flickr"}

_logger = logging.getLogger(__name__)


class TestSet(NamedTuple):
    name: str
    sources: list[str]
    references: list[list[str]]
    to: str | None = None


class Output(NamedTuple):
    """A run's translations of a test set."""

    run: Path
    test: TestSet
    lines: list[str]
    sentences_per_second: float


@dataclass
class Lab:
    """A method returns None for a run that is neither stored nor asked for."""

    corpora: Path
    work: Path
    only: Sequence[str] | None = None
    quick: bool = False

    def file(self, corpus: str, part: str, language: str) -> Path:
        stem = _MULTI30K_PARTS.get(part, part) if corpus == "multi30k" else part
        path = self.corpora / corpus / f"{stem}.{language}.gz"
        if not path.is_file():
            raise UserError(f"{path} is missing; docs/performance.md lists the corpora")
        if not self.quick:
            return path
        return self.written(
            f"{corpus}.{part}.{language}", list(read_lines(path))[: _QUICK_LINES.get(part, 600)]
        )

    def files(self, corpus: str, part: str, languages: Sequence[str]) -> list[Path]:
        return [self.file(corpus, part, language) for language in languages]

    def text(self, corpus: str, languages: Sequence[str]) -> list[Any]:
        """The arguments that name a corpus's training and dev files."""
        return [
            "--train",
            *self.files(corpus, "train", languages),
            "--dev",
            *self.files(corpus, "dev", languages),
        ]

    def test_set(self, corpus: str, languages: Sequence[str], part: str = "test") -> TestSet:
        """`languages` is the source's file ending, then each reference's."""
        sources, *references = (
            list(read_lines(path)) for path in self.files(corpus, part, languages)
        )
        return TestSet(f"{corpus}-{part}-{languages[1]}", sources, references)

    def written(self, name: str, lines: Sequence[str]) -> Path:
        with writing_file(self.work / "text" / name) as temporary:
            temporary.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return self.work / "text" / name

    def is_wanted(self, name: str) -> bool:
        return self.only is None or any(fnmatch.fnmatch(name, pattern) for pattern in self.only)

    def train(
        self,
        name: str,
        configs: Sequence[str],
        *arguments: Any,
        steps: int | None = None,
        minutes: float | None = None,
        bindings: Sequence[str] = (),
    ) -> Path | None:
        """The run's folder. An argument of None is another run that is missing."""
        folder = self.work / "runs" / name
        if (folder / "weights.npz").exists():
            return folder
        if not self.is_wanted(name) or None in arguments:
            return None
        _logger.info("Training %s.", name)
        budget = (
            ["--steps", 2 if self.quick else steps]
            if steps or self.quick
            else ["--minutes", minutes]
        )
        bindings = [*bindings, *(_QUICK_TRAINING if self.quick else [])]
        self.command(
            *("train", "--run", folder, "--no-export", *budget, *arguments),
            *(f"--config=configs/{config}.gin" for config in configs),
            *(f"--bind={line}" for line in bindings),
        )
        return folder

    def command(self, *words: Any) -> None:
        command = [sys.executable, "-m", "tfnmt", *map(str, words)]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise UserError(f"tfnmt {words[0]} failed, as it says above")

    def translate(
        self, run: Path | None, test: TestSet, glossary: Glossary | None = None, **search: Any
    ) -> Output | None:
        """In TensorFlow, on every core. `search` overrides the run's search settings."""
        if run is None:
            return None

        def measure() -> dict[str, Any]:
            translator = _warm_translator(run, test, glossary, **search)
            began = time.perf_counter()
            lines = translator.translate(test.sources)
            return {
                "lines": lines,
                "sentences_per_second": len(lines) / (time.perf_counter() - began),
            }

        digest = _digest(_trained_at(run), test.sources, search, glossary and glossary.forms)
        return Output(run, test, **self.stored(f"{run.name}.{test.name}.{digest}", measure))

    def relative_speeds(self, outputs: Sequence[Output]) -> list[float]:
        """Each run's translation speed over the first's.

        They take turns, since a shared machine's pace drifts over the hours of a comparison.
        """

        def measure() -> dict[str, Any]:
            translators = [_warm_translator(output.run, output.test) for output in outputs]
            lines = outputs[0].test.sources[:_TIMED_LINES]
            rounds = [
                [timeit.timeit(partial(t.translate, lines), number=1) for t in translators]
                for _ in range(_TIMED_ROUNDS)
            ]
            return {"seconds": [statistics.median(own) for own in zip(*rounds, strict=True)]}

        digest = _digest(*(_trained_at(output.run) for output in outputs))
        seconds = self.stored(f"speeds.{outputs[0].test.name}.{digest}", measure)["seconds"]
        return [seconds[0] / own for own in seconds]

    def stored(self, name: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        path = self.work / "results" / f"{name}.json"
        if not path.exists():
            result = measure()
            with writing_file(path) as temporary:
                temporary.write_text(json.dumps(result, ensure_ascii=False), encoding="utf-8")
        return json.loads(path.read_bytes())


def _warm_translator(
    run: Path, test: TestSet, glossary: Glossary | None = None, **search: Any
) -> Translator:
    stored = Run.open(run)
    trained = SimpleNamespace(
        vocabulary=stored.vocabulary,
        search=dataclasses.replace(stored.search, **search),
        max_source_length=stored.max_source_length,
        profile=stored.profile,
        load_model=stored.load_model,
    )
    translator = Translator(trained_engine(trained), to=test.to, glossary=glossary)
    translator.translate(test.sources[:40])
    return translator


def _trained_at(run: Path) -> float:
    return (run / "weights.npz").stat().st_mtime


def _digest(*metadata: Any) -> str:
    return hashlib.sha256(json.dumps(metadata).encode()).hexdigest()[:8]

"""Urdu-English from 13,400 pairs: two decoders against one, ELMo, and back-translation."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.comparisons.lab import Lab, Output, TestSet
from benchmarks.comparisons.tables import Row, Tables, percent, scored_rows
from tfnmt.runs.history import read_history
from tfnmt.text.lines import read_lines
from tfnmt.text.units import term_key

_CORPORA, _OUTSIDE = ("umc005-quran", "umc005-bible"), "indic-ur-en"
_STEPS = 1500
_ONE_WAY = "--bind=Bidirectional.two_way = False"
_ITS_BEST_PENALTY = "--bind=Search.length_penalty = 0.2"  # On the Urdu-English dev set.
_OFTEN_VALIDATED = "Validation.time_share = 0.2"  # The default would give the plot two points.
_EDGE_WORDS = 4


def compare(lab: Lab) -> Tables:
    def train(name: str, config: str, *arguments: Any) -> Path | None:
        return lab.train(name, [config], *arguments, steps=_STEPS, bindings=[_OFTEN_VALIDATED])

    tests = [lab.test_set(corpus, ("ur", "en")) for corpus in _CORPORA]
    tests.append(lab.test_set(_OUTSIDE, ("ur", "en", "en.1", "en.2", "en.3")))
    text, mono = _text(lab, "ur", "en"), _monolingual(lab, tests)
    one_way = train("ur-one_way", "bidirectional", *text, _ONE_WAY, _ITS_BEST_PENALTY)
    source_elmo, target_elmo = (
        lab.train(f"elmo-{name}", ["elmo"], "--train", path, "--vocabulary", one_way, steps=_STEPS)
        for name, path in mono.items()
    )
    elmo = "--elmo", source_elmo, "--target-elmo", target_elmo
    runs = {
        "one-way decoder": one_way,
        "bidirectional": train("ur-bidirectional", "bidirectional", *text),
        "bidirectional, ELMo": train("ur-elmo", "bidirectional", *text, *elmo),
        "Transformer": train("ur-transformer", "transformer", *text),
    }
    synthetic = "--train", *_synthetic(lab, tests)
    runs["Transformer, back-translation"] = train(
        "ur-backtranslated", "transformer", *text, *synthetic
    )
    runs["the same, a fifth of the pairs"] = train(
        "ur-backtranslated-fifth", "transformer", *text, *synthetic, "--weight", 0.5
    )
    _plot(runs, lab.work / "low_resource.svg")
    tables = {test.name: _rows(lab, runs, test) for test in tests}
    text, test = lab.text("multi30k", ("en", "de")), lab.test_set("multi30k", ("en", "de"))
    runs = {
        "one-way decoder": train("de-one_way", "bidirectional", *text, _ONE_WAY),
        "bidirectional": train("de-bidirectional", "bidirectional", *text),
    }
    return tables | {test.name: _rows(lab, runs, test)}


def _rows(lab: Lab, runs: dict[str, Path | None], test: TestSet) -> list[Row]:
    return scored_rows({name: lab.translate(run, test) for name, run in runs.items()}, _edges)


def _text(lab: Lab, *languages: str) -> list[Any]:
    return [word for corpus in _CORPORA for word in lab.text(corpus, languages)]


def _unseen(lab: Lab, name: str, files: list[Path], tests: list[TestSet]) -> Path:
    """Their lines, less any that a test or dev set holds."""
    dev = [path for corpus in _CORPORA for path in lab.files(corpus, "dev", ("ur", "en"))]
    held = [
        *map(read_lines, dev),
        *(side for test in tests for side in (test.sources, *test.references)),
    ]
    keys = {term_key(line) for side in held for line in side}
    return lab.written(
        name, [line for path in files for line in read_lines(path) if term_key(line) not in keys]
    )


def _monolingual(lab: Lab, tests: list[TestSet]) -> dict[str, Path]:
    """There is no Urdu but the parallel side."""
    urdu, english = (
        [lab.file(corpus, "train", code) for corpus in _CORPORA] for code in ("ur", "en")
    )
    english.append(lab.file(_OUTSIDE, "mono-train", "en"))
    return {
        "ur": _unseen(lab, "mono.ur", urdu, tests),
        "en": _unseen(lab, "mono.en", english, tests),
    }


def _synthetic(lab: Lab, tests: list[TestSet]) -> list[Path | None]:
    files = [lab.work / "text" / f"synthetic.{code}" for code in ("ur", "en")]
    if not all(path.exists() for path in files):
        reverse = lab.train(
            "en-ur-transformer", ["transformer"], *_text(lab, "en", "ur"), steps=_STEPS
        )
        if reverse is None:
            return [None]
        english = _unseen(lab, "outside.en", [lab.file(_OUTSIDE, "mono-train", "en")], tests)
        lab.command("backtranslate", reverse, "--beam", 1, "--input", english, "--output", *files)
    return [*files]


def _edges(output: Output) -> Row:
    """The share of the first reference's first and last words that stand at the same place."""
    row: Row = {}
    for name, order in ("first", 1), ("last", -1):
        right = total = 0
        for texts in zip(output.test.references[0], output.lines, strict=True):
            wanted, found = (
                [w for w in term_key(t).split() if w.isalnum()][::order] for t in texts
            )
            right += sum(a == b for a, b in zip(wanted[:_EDGE_WORDS], found, strict=False))
            total += len(wanted[:_EDGE_WORDS])
        row[f"{name} {_EDGE_WORDS} words"] = percent(right, total)
    return row | {"ms a sentence": round(1000 / output.sentences_per_second, 1)}


def _plot(runs: dict[str, Path | None], path: Path) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, run in runs.items():
        if points := [
            (r["step"], r["dev_bleu"])
            for r in (read_history(run) if run else [])
            if "dev_bleu" in r
        ]:
            axes.plot(*zip(*points, strict=True), marker="o", label=name)
    if axes.lines:
        axes.set(xlabel="step", ylabel="greedy dev BLEU")
        axes.legend()
        figure.savefig(path)

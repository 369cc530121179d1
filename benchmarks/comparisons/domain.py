"""The domain-knowledge Transformer under its paper's conditions, with and without translations.

It trains on general and domain text together, with a screened dictionary, and is scored in the
domain. A run is named mix-SOURCE-TARGET-SYSTEM-SEED.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.comparisons.lab import Lab, Output, TestSet
from benchmarks.comparisons.standard_runs import MONOLINGUAL_TERMS, SOFTWARE, SOFTWARE_STEPS
from benchmarks.comparisons.tables import Row, Tables, percent, scored_rows, spread
from tfnmt.files.term_lists import read_glossary
from tfnmt.text.lines import read_lines
from tfnmt.text.normalize import normalize
from tfnmt.text.units import term_key

SEEDS = (1, 2, 3)
_GENERAL = "everyday-zh-vi"
_DICTIONARIES = Path(__file__).parents[1] / "dictionaries"
# By the run's name: its name in the tables, its recipe, and other settings.
_SYSTEMS = {
    "transformer": ("Transformer", "transformer", []),
    "paper": ("the paper's form", "domain_transformer", [MONOLINGUAL_TERMS]),
    "translations": ("with translations", "domain_transformer", []),
}


def compare(lab: Lab) -> Tables:
    tables = {}
    for languages in ("zh", "vi"), ("vi", "zh"):
        direction = "-".join(languages)
        dictionary = _DICTIONARIES / f"software-{direction}.model-labelled.tsv"
        text = [*lab.text(SOFTWARE, languages), "--train", *_general_text(lab, languages)]
        runs = {
            seed: {
                title: _run(lab, direction, system, seed, text, dictionary)
                for system, (title, *_) in _SYSTEMS.items()
            }
            for seed in SEEDS
        }
        for part in "dev", "test":
            test = lab.test_set(SOFTWARE, languages, part)
            tables[f"{direction}, {part}"] = rows_by_seed(
                lab, runs, test, term_accuracy(dictionary)
            )
    return tables


def rows_by_seed(
    lab: Lab,
    runs: Mapping[int, Mapping[str, Path | None]],
    test: TestSet,
    more: Callable[[Output], Row],
) -> list[Row]:
    """Each seed's systems; then each system's mean, and its gain over the first, seed by seed."""
    rows = []
    for seed, own in runs.items():
        outputs = {name: lab.translate(run, test) for name, run in own.items()}
        rows += [{"seed": seed, **row} for row in scored_rows(outputs, more)]
    names = list(next(iter(runs.values())))
    scores = [{row["seed"]: row["BLEU"] for row in rows if row["system"] == n} for n in names]
    for name, bleu in zip(names, scores, strict=True):
        gains = [bleu[seed] - scores[0][seed] for seed in bleu if seed in scores[0]]
        if bleu:
            gain = spread(gains) if gains and name != names[0] else None
            mean = spread(list(bleu.values()))
            rows.append({"seed": "mean", "system": name, "BLEU": mean, "gain": gain})
    return rows


def term_accuracy(dictionary: Path) -> Callable[[Output], Row]:
    """Of the terms whose translation the reference has, the share that the output has too."""
    glossary = read_glossary(dictionary)

    def accuracy(output: Output) -> Row:
        verdicts = Counter[bool]()
        for source, *texts in zip(
            output.test.sources, output.test.references[0], output.lines, strict=True
        ):
            reference, translation = (f" {term_key(text)} " for text in texts)
            for match in glossary.find(normalize(source)):
                if (wanted := f" {term_key(glossary.forms[match.key][0])} ") in reference:
                    verdicts[wanted in translation] += 1
        return {"terms right": percent(verdicts[True], verdicts.total())}

    return accuracy


def _run(
    lab: Lab, direction: str, system: str, seed: int, text: list[Any], dictionary: Path
) -> Path | None:
    _, recipe, bindings = _SYSTEMS[system]
    terms = [] if recipe == "transformer" else ["--terms", dictionary]
    return lab.train(
        f"mix-{direction}-{system}-{seed}",
        [recipe],
        *text,
        *terms,
        steps=SOFTWARE_STEPS,
        bindings=[f"Training.seed = {seed}", *bindings],
    )


def _general_text(lab: Lab, languages: Sequence[str]) -> list[Path]:
    """Without its word segmentation, so that it shares its pieces with the domain's text."""
    files = []
    for language, path in zip(languages, lab.files(_GENERAL, "train", languages), strict=True):
        spaces = " " if language == "zh" else r" (?=[.,;:!?])"
        lines = [re.sub(spaces, "", line).replace("_", " ") for line in read_lines(path)]
        files.append(lab.written(f"{_GENERAL}.unsegmented.{language}", lines))
    return files

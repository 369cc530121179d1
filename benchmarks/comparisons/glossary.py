"""What annotations cost, and how a glossary of terms that training never saw is followed."""

import statistics
import time
from pathlib import Path

from benchmarks.comparisons.lab import Lab, Output, TestSet
from benchmarks.comparisons.standard_runs import MULTI30K_STEPS, NO_ANNOTATION, multi30k_run
from benchmarks.comparisons.tables import Row, Tables, percent, scored_rows
from tfnmt.data.alignment.folder import LINKS_FILE, parse_links
from tfnmt.evaluation.terms import term_use
from tfnmt.runtime.translator import Translator
from tfnmt.text.lines import read_lines
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.units import split_units, unit_key

_LANGUAGES = ("en", "de")
_LARGE = 100_000
_ROUNDS = 3


def compare(lab: Lab) -> Tables:
    test = lab.test_set("multi30k", _LANGUAGES)
    glossary = unseen_terms(lab, test)
    chosen = [n for n, source in enumerate(test.sources) if glossary.find(source)]
    sources, references = ([side[n] for n in chosen] for side in (test.sources, test.references[0]))
    with_terms = TestSet("terms", sources, [references])

    def used(output: Output) -> Row:
        matched, found = term_use(sources, output.lines, glossary)
        return {"terms used": f"{found} of {matched}, {percent(found, matched)}"}

    tables = {}
    for model, steps in MULTI30K_STEPS.items():
        run, text = multi30k_run(lab, model, "de"), lab.text("multi30k", _LANGUAGES)
        plain = lab.train(
            f"{model}-en-de-plain", [model], *text, steps=steps, bindings=NO_ANNOTATION
        )
        tables[f"{model}, no glossary"] = scored_rows(
            {"trained plainly": lab.translate(plain, test), "annotated": lab.translate(run, test)}
        )
        outputs = {
            "no glossary": lab.translate(run, with_terms),
            "annotations alone": lab.translate(run, with_terms, glossary, force_terms=False),
            "search alone": lab.translate(run, with_terms, glossary, annotate_terms=False),
            "both": lab.translate(run, with_terms, glossary),
        }
        tables[f"{model}, the {len(chosen)} lines with a term"] = scored_rows(outputs, used)
        if run and lab.is_wanted("glossary-speed"):
            tables[f"{model}, time beside no glossary"] = [
                _speed(lab, run, glossary, sources, test.sources)
            ]
    return tables


def unseen_terms(lab: Lab, test: TestSet) -> Glossary:
    """The test set's words that training never saw, each with the word that it aligns with."""

    train = [list(read_lines(path)) for path in lab.files("multi30k", "train", _LANGUAGES)]
    folder = lab.work / "alignments" / test.name
    if not folder.exists():
        sides = zip(_LANGUAGES, (test.sources, test.references[0]), train, strict=True)
        files = [lab.written(f"{test.name}.{name}", own + others) for name, own, others in sides]
        lab.command("align", "--train", *files, "--method", "intersection", "--out", folder)
    known = {unit_key(unit) for line in train[0] for unit in split_units(line)}
    glossary, names = Glossary(), ("tokens.source.txt", "tokens.target.txt", LINKS_FILE)
    for _, source, target, links in zip(
        test.sources, *(read_lines(folder / n) for n in names), strict=False
    ):
        for i, j in parse_links(links.encode()):
            words = [
                line.split(" ")[at].strip('.,;:!?"„“”') for line, at in ((source, i), (target, j))
            ]
            if all(map(str.isalpha, words)) and words[0].lower() not in known:
                glossary.add(words[0], words[1:])
    return glossary


def _speed(lab: Lab, run: Path, glossary: Glossary, with_terms: list[str], every: list[str]) -> Row:
    """In int8, on one thread."""
    if not (model := run / "model.tflite").exists():
        lab.command("export", run, "--format", "tflite", "--out", model)
    large = Glossary(
        {**{f"made{n} up{n % 97}": f"Wort{n}" for n in range(_LARGE)}, **glossary.forms}
    )
    translator = Translator(model, threads=1)

    def ratio(lines: list[str], one: Glossary | None, other: Glossary | None) -> float:
        def seconds(terms: Glossary | None) -> float:
            translator.translate(lines[:8], glossary=terms)
            began = time.perf_counter()
            translator.translate(lines, glossary=terms)
            return time.perf_counter() - began

        return round(statistics.median(seconds(one) / seconds(other) for _ in range(_ROUNDS)), 2)

    return {
        "lines with a term": ratio(with_terms, glossary, None),
        f"{_LARGE:,} more entries, beside the few": ratio(every[:500], large, glossary),
    }

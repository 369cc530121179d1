"""Translates a test set, and scores the result against references."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tfnmt.errors import UserError
from tfnmt.evaluation.metrics import corpus_scores
from tfnmt.evaluation.report import System, render_report
from tfnmt.evaluation.significance import compare_systems
from tfnmt.evaluation.terms import term_use
from tfnmt.quiet import quietly
from tfnmt.runtime.loading import is_run, open_runs
from tfnmt.runtime.translator import Translator
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import choose_language
from tfnmt.text.normalize import is_blank
from tfnmt.workflows.arguments import EncodingNames, PathLike, Paths, encodings_in, paths_in
from tfnmt.workflows.given_text import Text, corpus, line_sets, only_lines, pairs_in
from tfnmt.workflows.output import opened_output
from tfnmt.workflows.overwriting import check_report_replaceable

_HEAT_MAPS = 3
_HEAT_MAP_CHARACTERS = 70  # about the length that is shown


class Evaluation(System):
    """One model's `translations` and `scores`, its use of `terms`, and its `estimates`."""

    @property
    def bleu(self) -> float:
        return self.scores.bleu

    @property
    def chrf(self) -> float:
        return self.scores.chrf

    def __repr__(self) -> str:
        return f"Evaluation({self.name!r}, bleu={self.bleu:.2f}, chrf={self.chrf:.2f})"


def evaluate(
    model: Paths, source: Text | None = None, reference: Text | None = None, **options: Any
) -> Evaluation:
    """Translates a test set, and gives its BLEU and chrF.

    Args:
        model: a run, a SavedModel or a .tflite file; several runs are an ensemble.
        source, reference, **options: as for `tfnmt.compare`.
    """
    return compare([model], source, reference, **options)[0]


@quietly()
def compare(
    models: Iterable[Paths],
    source: Text | None = None,
    reference: Text | None = None,
    *,
    tokenize: str | None = None,
    lowercase: bool = False,
    report: PathLike | None = None,
    encoding: EncodingNames = None,
    **options: Any,
) -> list[Evaluation]:
    """Evaluates each model, with margins and p-values against the first in its `estimates`.

    Args:
        models: each as `tfnmt.evaluate` takes it.
        source: a file or sentences. Without `reference`, a corpus; by default the run's dev set.
        reference: a file or sentences, line for line, or several of them.
        tokenize: sacreBLEU's tokenizer. By default it suits the references' script.
        lowercase: whether to ignore letter case.
        report: an HTML page to write, with charts.
        encoding: of the files that are not UTF-8.
        **options: those of `Translator`, such as `beam`, `to` and `glossary`.
    """
    groups = [paths_in(model) for model in models]
    if source is None and reference is None:
        source = _dev_set(groups[0], options.get("to"))
    names, sources, references = _read_texts(source, reference, encodings_in(encoding))
    scoring: dict[str, Any] = {"tokenizer": tokenize, "lowercase": lowercase}
    inputs: dict[str, Any] = {"input": names, "model": [path for g in groups for path in g]}
    report = os.fspath(report) if report else None
    with opened_output(report, inputs) if report else contextlib.nullcontext() as page:
        check_report_replaceable(report)
        systems = [_evaluation(group, sources, references, scoring, options) for group in groups]
        if page or len(systems) > 1:
            estimates = compare_systems([s.translations for s in systems], references, **scoring)
            for system, own in zip(systems, estimates, strict=True):
                system.estimates = own
        if page:
            for system, group in zip(systems, groups, strict=True):
                if is_run(group[0]):
                    _look_inside(system, group, sources, options.get("to"))
            title = f"Translations of {Path(names[0]).name}"
            page.write(
                render_report(title, sources, references, systems, scoring).encode(errors="replace")
            )
    return systems


def _dev_set(runs: list[Path], to: str | None) -> Text:
    trained = open_runs(runs, "evaluating without a test set")
    language = choose_language(to, trained.vocabulary.languages)
    return corpus(sentences=(p[:2] for p in trained.dev_pairs() if p.language in (None, language)))


def _read_texts(
    source: Text | None, reference: Text | None, encoding: Encoding
) -> tuple[list[str], list[str], list[list[str]]]:
    """What to call the source and each reference, and their lines."""
    if source is None:
        raise UserError("a reference needs its source")
    if reference is None:
        pairs = list(pairs_in(source, encoding))
        texts = [("the test set", [pair[side] for pair in pairs]) for side in (0, 1)]
    else:
        found = only_lines(source, encoding), *line_sets(reference, encoding)
        texts = [(name, list(lines)) for name, lines in found]
    names, (sources, *references) = [name for name, _ in texts], [lines for _, lines in texts]
    for name, lines in texts[1:]:
        # Blank lines at the end of the longer file shift nothing.
        if not all(map(is_blank, sources[len(lines) :] + lines[len(sources) :])):
            raise UserError(
                f"{names[0]} has {len(sources):,} lines but {name} has "
                f"{len(lines):,}; a reference needs one line for each source line"
            )
        lines[:] = (lines + [""] * len(sources))[: len(sources)]
    if all(map(is_blank, sources)):
        raise UserError(f"{names[0]} holds no text to translate")
    if all(is_blank(line) for lines in references for line in lines):
        raise UserError(f"no text to score against in {', '.join(names[1:])}")
    return names, sources, references


def _evaluation(
    models: list[Path],
    sources: list[str],
    references: list[list[str]],
    scoring: dict[str, Any],
    options: dict[str, Any],
) -> Evaluation:
    translator = Translator(models, **options)
    translations = translator.translate(sources)
    scores = corpus_scores(translations, references, **scoring)
    system = Evaluation(" + ".join(map(str, models)), translations, scores)
    if glossary := translator.glossary_for():
        system.terms = term_use(sources, translations, glossary)
    return system


def _look_inside(system: System, runs: list[Path], sources: list[str], to: str | None) -> None:
    from tfnmt.runs.history import read_history
    from tfnmt.runtime.pair_scorer import PairScorer

    system.history = read_history(runs[0]) if len(runs) == 1 else []
    pairs = [pair for pair in zip(sources, system.translations, strict=True) if pair[1]]
    pairs.sort(key=lambda pair: abs(len(pair[0].encode()) - _HEAT_MAP_CHARACTERS))
    with contextlib.suppress(UserError):  # It has no attention to show, as the page then says.
        system.attention = PairScorer(open_runs(runs, "a heat map"), to).word_attention(
            pairs[:_HEAT_MAPS]
        )

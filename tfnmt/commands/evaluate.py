"""`tfnmt evaluate`: translates a file, and scores the result against references."""

import argparse
import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfnmt.commands.translator_options import add_translator_options, open_translator
from tfnmt.errors import UserError
from tfnmt.text.lines import read_lines
from tfnmt.text.normalize import is_blank
from tfnmt.workflows.output import opened_output
from tfnmt.workflows.overwriting import check_report_replaceable

if TYPE_CHECKING:
    from tfnmt.evaluation.report import System

# Those of sacreBLEU's tokenizers that need no download and no other package.
_TOKENIZERS = ("13a", "intl", "zh", "char", "none")
_HEAT_MAPS = 3
_HEAT_MAP_CHARACTERS = 70  # about the length that is shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_translator_options(parser, several="are compared with the first")
    add = parser.add_argument
    add("--source", required=True, metavar="FILE", help="the text to translate")
    add(
        "--reference",
        required=True,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="one or more translations of it, line for line",
    )
    add("--ensemble", action="store_true", help="join the runs, and do not compare them")
    add("--tokenize", choices=_TOKENIZERS, help="for BLEU (default: by the references' script)")
    add("--lowercase", action="store_true", help="ignore letter case")
    add("--json", action="store_true", help="print one JSON object")
    add("--report", metavar="FILE", help="also write an HTML page, with charts")


def run(arguments: argparse.Namespace) -> None:
    sources, references = _read_texts(arguments)
    from tfnmt.evaluation.report import render_report
    from tfnmt.evaluation.significance import compare_systems

    scoring = {"tokenizer": arguments.tokenize, "lowercase": arguments.lowercase}
    groups = [arguments.model] if arguments.ensemble else [[model] for model in arguments.model]
    inputs = {
        "input": [arguments.source, *arguments.reference, arguments.glossary],
        "model": arguments.model,
    }
    with (
        opened_output(arguments.report, inputs)
        if arguments.report
        else contextlib.nullcontext() as page
    ):
        check_report_replaceable(arguments.report)
        systems = [_system(models, sources, references, scoring, arguments) for models in groups]
        if page or len(systems) > 1:
            estimates = compare_systems([s.translations for s in systems], references, **scoring)
            for system, own in zip(systems, estimates, strict=True):
                system.estimates = own
        if page:
            title = f"Translations of {Path(arguments.source).name}"
            page.write(
                render_report(title, sources, references, systems, scoring).encode(errors="replace")
            )
    if arguments.json:
        figures = list(map(_figures, systems))
        print(
            json.dumps(
                {
                    **figures[0],
                    "lines": len(sources),
                    **({"models": figures} if figures[1:] else {}),
                }
            )
        )
    else:
        for system in systems:
            _print(system, with_name=len(systems) > 1)


def _read_texts(arguments: argparse.Namespace) -> tuple[list[str], list[list[str]]]:
    sources = list(read_lines(arguments.source, arguments.encoding))
    references = [list(read_lines(path, arguments.encoding)) for path in arguments.reference]
    for path, reference in zip(arguments.reference, references, strict=True):
        # Blank lines at the end of the longer file shift nothing.
        if not all(map(is_blank, sources[len(reference) :] + reference[len(sources) :])):
            raise UserError(
                f"{arguments.source} has {len(sources):,} lines but {path} has "
                f"{len(reference):,}; a reference needs one line for each source line"
            )
        reference[:] = (reference + [""] * len(sources))[: len(sources)]
    if all(map(is_blank, sources)):
        raise UserError(f"{arguments.source} holds no text to translate")
    if all(is_blank(line) for reference in references for line in reference):
        raise UserError(f"no text to score against in {', '.join(arguments.reference)}")
    return sources, references


def _system(
    models: list[Path],
    sources: list[str],
    references: list[list[str]],
    scoring: dict[str, Any],
    arguments: argparse.Namespace,
) -> "System":
    from tfnmt.evaluation.metrics import corpus_scores
    from tfnmt.evaluation.report import System
    from tfnmt.evaluation.terms import term_use
    from tfnmt.runtime.loading import is_run

    translator = open_translator(arguments, models)
    translations = translator.translate(sources)
    scores = corpus_scores(translations, references, **scoring)
    system = System(" + ".join(map(str, models)), translations, scores)
    if glossary := translator.glossary_for(arguments.to):
        system.terms = term_use(sources, translations, glossary)
    if arguments.report and is_run(models[0]):
        _look_inside(system, models, sources, arguments.to)
    return system


def _look_inside(system: "System", runs: list[Path], sources: list[str], to: str | None) -> None:
    from tfnmt.runs.history import read_history
    from tfnmt.runtime.loading import open_runs
    from tfnmt.runtime.pair_scorer import PairScorer

    system.history = read_history(runs[0]) if len(runs) == 1 else []
    pairs = [pair for pair in zip(sources, system.translations, strict=True) if pair[1]]
    pairs.sort(key=lambda pair: abs(len(pair[0].encode()) - _HEAT_MAP_CHARACTERS))
    with contextlib.suppress(UserError):  # It has no attention to show, as the page then says.
        system.attention = PairScorer(open_runs(runs, "a heat map"), to).word_attention(
            pairs[:_HEAT_MAPS]
        )


def _figures(system: "System") -> dict[str, Any]:
    figures: dict[str, Any] = {"model": system.name, **system.scores._asdict()}
    for name, (_, margin, p_value) in system.estimates.items():
        figures |= {f"{name}_margin": margin, f"{name}_p_value": p_value}
    if terms := system.terms:
        figures |= {
            "term_accuracy": terms.accuracy,
            "terms_matched": terms.matched,
            "terms_used": terms.used,
        }
    return figures


def _print(system: "System", with_name: bool) -> None:
    figures = _figures(system)
    if with_name:
        print(system.name)
    for title, name in (("BLEU", "bleu"), ("chrF", "chrf")):
        line = f"{title} {figures[name]:6.2f}"
        if estimate := system.estimates.get(name):
            line += f" ± {estimate.margin:.2f}"
            line += "" if estimate.p_value is None else f"  p = {estimate.p_value:.3f}"
        print(f"{line}  {figures[f'{name}_signature']}")
    if terms := system.terms:
        share = "" if terms.accuracy is None else f"{terms.accuracy:.1%}  "
        print(f"terms {share}{terms.used:,} used of {terms.matched:,} matched")

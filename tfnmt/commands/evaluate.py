"""`tfnmt evaluate`: translates a file, and scores the result against references."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from tfnmt.commands.translator_options import add_translator_options, translator_options
from tfnmt.workflows.given_text import corpus

if TYPE_CHECKING:
    from tfnmt.evaluation.report import System

# Those of sacreBLEU's tokenizers that need no download and no other package.
_TOKENIZERS = ("13a", "intl", "zh", "char", "none")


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
    options = translator_options(arguments)
    from tfnmt.workflows.evaluating import compare

    systems = compare(
        [arguments.model] if arguments.ensemble else arguments.model,
        arguments.source,
        corpus(*arguments.reference),
        **{name: getattr(arguments, name) for name in ("tokenize", "lowercase", "report")},
        encoding=arguments.encoding,
        **options,
    )
    if arguments.json:
        figures = list(map(_figures, systems))
        print(
            json.dumps(
                {
                    **figures[0],
                    "lines": len(systems[0].translations),
                    **({"models": figures} if figures[1:] else {}),
                }
            )
        )
    else:
        for system in systems:
            _print(system, with_name=len(systems) > 1)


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

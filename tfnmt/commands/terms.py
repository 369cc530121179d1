"""tfnmt terms: ranks a domain's words, for a person to screen."""

import argparse

from tfnmt.commands.corpus_arguments import add_corpus_arguments, only_train, passed_on
from tfnmt.data.options import LEAST_PAIRS
from tfnmt.workflows.given_text import corpus
from tfnmt.workflows.preparing import TERM_COUNT, terms


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = parser.add_mutually_exclusive_group(required=True)
    text.add_argument("--text", nargs="+", metavar="FILE", help="the domain's text, untranslated")
    add_corpus_arguments(parser, text, several=False)
    add = parser.add_argument
    add("--general", nargs="+", metavar="FILE", help="everyday text in the source's language")
    add("--count", type=int, default=TERM_COUNT, metavar="N", help="default: %(default)s")
    add(
        "--keep-rare",
        action="store_true",
        help=f"also list words of under {LEAST_PAIRS} sentences, which may be people's names",
    )
    add("--out", metavar="FILE", required=True, help="a new TSV file")


def run(arguments: argparse.Namespace) -> None:
    terms(
        only_train(arguments),
        text=arguments.text and corpus(*arguments.text),
        general=arguments.general and corpus(*arguments.general),
        **passed_on(arguments, "count", "keep_rare", "out"),
    )

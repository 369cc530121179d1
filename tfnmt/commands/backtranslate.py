"""`tfnmt backtranslate`: synthetic sources for monolingual target text."""

import argparse

from tfnmt.commands.translator_options import add_translator_options, translator_options
from tfnmt.workflows.backtranslating import backtranslate
from tfnmt.workflows.given_text import corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_translator_options(parser)
    add = parser.add_argument
    add("--input", required=True, nargs="+", metavar="FILE", help="text in the target's language")
    add("--output", required=True, nargs=2, metavar=("SRC", "TGT"), help="the files for --train")
    add("--exclude", nargs="+", default=[], metavar="FILE", help="lines to leave out: test sets")
    parser.epilog = "MODEL translates the other way: from the target's language to the source's."


def run(arguments: argparse.Namespace) -> None:
    backtranslate(
        arguments.model,
        corpus(*arguments.input),
        arguments.output,
        exclude=corpus(*arguments.exclude) if arguments.exclude else (),
        encoding=arguments.encoding,
        **translator_options(arguments),
    )

"""tfnmt align: links the words, or the wordpieces, of parallel text."""

import argparse
import dataclasses

from tfnmt.commands.corpus_arguments import add_corpus_arguments, only_train, passed_on
from tfnmt.data.alignment.options import METHODS, SPLITS, AlignOptions
from tfnmt.workflows.preparing import align


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = parser.add_mutually_exclusive_group(required=True)
    text.add_argument("--data", metavar="DIR", help="align the wordpieces of prepared data")
    add_corpus_arguments(parser, text, several=False)
    add = parser.add_argument
    add("--out", metavar="DIR", required=True, help="a new folder, or one that align wrote")
    add("--method", choices=METHODS, help="joins the two directions (default: %(default)s)")
    add("--split", choices=SPLITS, help="for Chinese and Japanese text (default: %(default)s)")
    add("--iterations", type=int, metavar="N", help="passes of training (default: %(default)s)")
    parser.set_defaults(**dataclasses.asdict(AlignOptions()))


def run(arguments: argparse.Namespace) -> None:
    options = passed_on(arguments, "data", "out", "iterations", "method", "split")
    align(only_train(arguments), **options)

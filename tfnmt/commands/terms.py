"""tfnmt terms: ranks a domain's words, for a person to screen."""

import argparse

from tfnmt.commands.corpus_arguments import add_corpus_arguments, only_corpus
from tfnmt.data.options import LEAST_PAIRS
from tfnmt.errors import UserError

_MOST_TERMS = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = parser.add_mutually_exclusive_group(required=True)
    text.add_argument("--text", nargs="+", metavar="FILE", help="the domain's text, untranslated")
    add_corpus_arguments(parser, text, several=False)
    add = parser.add_argument
    add("--general", nargs="+", metavar="FILE", help="everyday text in the source's language")
    add("--count", type=int, default=10_000, metavar="N", help="default: %(default)s")
    add(
        "--keep-rare",
        action="store_true",
        help=f"also list words of under {LEAST_PAIRS} sentences, which may be people's names",
    )
    add("--out", metavar="FILE", required=True, help="a new TSV file")


def run(arguments: argparse.Namespace) -> None:
    if not 1 <= arguments.count <= _MOST_TERMS:
        raise UserError(f"--count must be from 1 to {_MOST_TERMS:,}, not {arguments.count}")

    from beam_pipelines.file_systems import exists, published_file
    from beam_pipelines.terms import find_terms
    from tfnmt.files.corpus_files import CorpusFiles

    if exists(arguments.out):  # It may hold hours of a person's screening.
        raise UserError(f"{arguments.out} exists; delete it, or choose another --out")
    with published_file(arguments.out) as out:
        find_terms(
            only_corpus(arguments) if arguments.train else CorpusFiles(tuple(arguments.text)),
            bool(arguments.train),
            arguments.general and CorpusFiles(tuple(arguments.general)),
            out,
            arguments.count,
            rare=arguments.keep_rare,
            encoding=arguments.encoding,
            beam_options=arguments.beam_options,
        )

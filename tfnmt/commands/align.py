"""tfnmt align: links the words, or the wordpieces, of parallel text."""

import argparse
import dataclasses

from tfnmt.commands.corpus_arguments import add_corpus_arguments, only_corpus
from tfnmt.data.alignment.options import METHODS, SPLITS, AlignOptions
from tfnmt.errors import UserError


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
    options = AlignOptions(arguments.iterations, arguments.method, arguments.split)
    if not arguments.train and (arguments.encoding or options.split != AlignOptions().split):
        raise UserError("--encoding and --split are for --train; prepared data needs neither")

    from beam_pipelines.align import align_prepared, align_text
    from beam_pipelines.file_systems import fetched, published
    from tfnmt.data.alignment.lexicon import FORMAT_VERSION, KIND
    from tfnmt.data.prepared import PreparedData

    beam_options = arguments.beam_options
    with published(arguments.out, KIND, FORMAT_VERSION) as out:
        if arguments.train:
            corpus = only_corpus(arguments)
            align_text(corpus, out, beam_options, options=options, encoding=arguments.encoding)
        else:
            with fetched(arguments.data) as folder:
                align_prepared(PreparedData.open(folder), out, beam_options, options=options)

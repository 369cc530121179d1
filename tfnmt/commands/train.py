"""`tfnmt train`: from parallel text to a trained, checked and exported translator."""

import argparse
from pathlib import Path

from tfnmt.commands.corpus_arguments import add_corpus_arguments, corpora_of, passed_on
from tfnmt.commands.job_arguments import add_job_arguments, job_options
from tfnmt.commands.job_ending import printing_results
from tfnmt.workflows.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--data", type=Path, metavar="DIR", help="the output of tfnmt prepare")
    add_corpus_arguments(parser, source)
    add = parser.add_argument
    add("--vocabulary", type=Path, metavar="DIR", help="keep that of this run or prepared data")
    add(
        "--init-from",
        type=Path,
        metavar="RUN|NAME",
        help="start from this run, whose recipe and data are the defaults, or pretrained model",
    )
    add("--elmo", type=Path, metavar="RUN", help="embed the source with this language model too")
    add("--target-elmo", type=Path, metavar="RUN", help="and the bidirectional model's target")
    add_job_arguments(parser)
    parser.epilog = f"With no text or data, it trains on a generated sample. {parser.epilog}"


def run(arguments: argparse.Namespace) -> None:
    train, dev = corpora_of(arguments)
    names = "data", "terms", "vocabulary", "init_from", "elmo", "target_elmo"
    options = passed_on(arguments, *names) | job_options(arguments)
    if not train:  # Otherwise the corpora have them.
        options["languages"] = arguments.languages
    with printing_results(not arguments.no_export) as on_trained:
        Run.train(train=train or None, dev=dev or None, on_trained=on_trained, **options)

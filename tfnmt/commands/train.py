"""`tfnmt train`: from parallel text to a trained, checked and exported translator."""

import argparse
from pathlib import Path

from tfnmt.commands.corpora import (
    Corpus,
    prepared_corpus,
    sample_corpus,
    text_corpus,
    vocabulary_in,
)
from tfnmt.commands.corpus_arguments import add_corpus_arguments, corpora_of, dictionary_of
from tfnmt.commands.job_arguments import add_job_arguments, given_bindings, run_folder
from tfnmt.commands.training_job import TrainingJob
from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError
from tfnmt.runs.run import MANIFEST, Run

_WITH_TEXT = ("dev", "encoding", "languages", "columns", "weight", "terms", "vocabulary")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--data", type=Path, metavar="DIR", help="the output of tfnmt prepare")
    add_corpus_arguments(parser, source)
    add = parser.add_argument
    add("--vocabulary", type=Path, metavar="DIR", help="keep that of this run or prepared data")
    add(
        "--init-from",
        type=Path,
        metavar="RUN",
        help="start from this run's weights and vocabulary; its recipe and data are the defaults",
    )
    add("--elmo", type=Path, metavar="RUN", help="embed the source with this language model too")
    add("--target-elmo", type=Path, metavar="RUN", help="and the bidirectional model's target")
    add_job_arguments(parser)
    parser.epilog = f"With no text or data, it trains on a generated sample. {parser.epilog}"


def run(arguments: argparse.Namespace) -> None:
    if not arguments.train and (stray := [n for n in _WITH_TEXT if getattr(arguments, n)]):
        raise UserError(f"--{stray[0]} goes with --train; prepared data has settled that")
    resuming = arguments.run is not None and (arguments.run / MANIFEST).exists()
    if not (arguments.config or arguments.bind or arguments.init_from or resuming):
        raise UserError("choose a recipe, such as --config configs/transformer.gin")
    given = given_bindings(arguments)
    parent = Run.open(arguments.init_from) if arguments.init_from else None
    if parent and not parent.has_weights():
        raise UserError(f"{parent.folder} has no checkpoint to start from")
    named = {"ElmoEmbedding": arguments.elmo, "TargetElmo": arguments.target_elmo}
    language_models = {configurable: folder for configurable, folder in named.items() if folder}
    corpus = _corpus(arguments, parent)
    starts = [*([parent.folder] if parent else []), *language_models.values()]
    TrainingJob(
        run_folder(arguments, given, corpus, starts),
        given,
        corpus,
        only_if_new=not (arguments.train or arguments.data),
        inherited=parent.settings_to_hand_on() if parent else None,
        parent=parent,
        language_models=language_models,
        export=not arguments.no_export,
        beam_options=arguments.beam_options,
    ).run()


def _corpus(arguments: argparse.Namespace, parent: Run | None) -> Corpus:
    if arguments.train:
        train, dev = corpora_of(arguments)
        return text_corpus(
            train,
            dev,
            arguments.encoding,
            arguments.vocabulary and vocabulary_in(arguments.vocabulary),
            dictionary_of(arguments, train),
            arguments.beam_options,
        )
    if arguments.data:
        return prepared_corpus(PreparedData.open(arguments.data))
    if parent:
        return prepared_corpus(parent.prepared_data())
    return sample_corpus(arguments.beam_options)

"""tfnmt prepare: cleans corpora, learns a vocabulary and writes training shards."""

import argparse
import dataclasses
import json
from pathlib import Path

from tfnmt.commands.corpus_arguments import add_corpus_arguments, corpora_of, passed_on
from tfnmt.data.options import VOCABULARY_KINDS, PrepareOptions
from tfnmt.workflows.preparing import prepare


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add = parser.add_argument
    add("--out", metavar="DIR", required=True, help="a new folder, or one that prepare wrote")
    add("--vocabulary", type=Path, metavar="DIR", help="keep that of this run or prepared data")
    for flag, kind, meaning in [
        ("--vocabulary-size", int, "the most pieces"),
        ("--new-pieces", int, "the most pieces to add to --vocabulary"),
        ("--dictionary-size", int, "how many terms to find, without --terms"),
        ("--max-length", int, "drop pairs with more pieces than this on a side"),
        ("--max-ratio", float, "drop pairs this many times off the typical length ratio"),
        ("--misaligned-caught", float, "the share of false pairs that --drop-misaligned aims at"),
        ("--held-out-pairs", int, "the most pairs to hold out when there is no --dev"),
        ("--seed", int, "decides the order of the pairs and which are held out"),
    ]:
        add(flag, type=kind, metavar="N", help=f"{meaning} (default: %(default)s)")
    add("--vocabulary-kind", choices=VOCABULARY_KINDS, help="default: %(default)s")
    for side in ("source", "target"):
        add(
            f"--{side}-kind", choices=VOCABULARY_KINDS, metavar="KIND", help=f"for the {side} alone"
        )
    for flag, name, meaning in [
        ("--separate-vocabularies", "shared_vocabulary", "learn one vocabulary for each side"),
        ("--no-placeholders", "mask_placeholders", "train on tags and format fields as text"),
    ]:
        add(flag, dest=name, action="store_false", help=meaning)
    add("--term-translations", action="store_true", help="the dictionary also has translations")
    add("--drop-misaligned", action="store_true", help="drop pairs by their alignment score")
    add("--monolingual", action="store_true", help="plain text, for a language model")
    parser.set_defaults(**dataclasses.asdict(PrepareOptions()))


def run(arguments: argparse.Namespace) -> None:
    names = [field.name for field in dataclasses.fields(PrepareOptions)]
    options = passed_on(arguments, "out", "terms", "vocabulary", *names)
    train, dev = corpora_of(arguments)
    print(json.dumps(prepare(train, dev or None, **options).report, indent=2))

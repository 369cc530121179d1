"""`tfnmt import`: writes a pretrained translator as a run."""

import argparse
import shlex
from pathlib import Path

from tfnmt.workflows.run import import_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="NAME|FOLDER", help="a T5 or Marian model, such as google-t5/t5-small")
    add(
        "--languages",
        nargs=2,
        metavar=("SOURCE", "TARGET"),
        help="keep this direction alone; by default, all that the model has",
    )
    add("--out", required=True, type=Path, metavar="RUN", help="a new folder")


def run(arguments: argparse.Namespace) -> None:
    imported = import_model(arguments.model, arguments.out, arguments.languages)
    origin, languages = imported.manifest["pretrained"], imported.vocabulary.languages
    print(f"Imported {origin['name']} (licence: {origin['licence'] or 'not stated'}).")
    command = ["tfnmt", "translate", str(arguments.out)]
    command += ["--to", languages[0]] if len(languages) > 1 else []
    print(f"Translate with:\n  {shlex.join(command)}")

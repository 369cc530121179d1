"""`tfnmt export`: writes a run in another form."""

import argparse
import shlex
from pathlib import Path

from tfnmt.workflows.describing import info
from tfnmt.workflows.exporting import FORMATS, export


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN", help="a run folder, or several as an ensemble")
    add("--format", required=True, choices=FORMATS)
    add("--out", required=True, metavar="PATH", help="a file for tflite, else a folder")
    add("--float", action="store_true", help="keep float32 weights, as a SavedModel always does")
    add(
        "--shortlist",
        action="store_true",
        help="search only the pieces likely for each sentence; needs the run's prepared data",
    )
    add(
        "--trim-to",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="UTF-8 text of both languages; a pretrained model keeps only the pieces that it uses",
    )


def run(arguments: argparse.Namespace) -> None:
    out = Path(arguments.out)
    export(
        arguments.runs,
        arguments.format,
        out,
        int8=not arguments.float,
        shortlist=arguments.shortlist,
        trim_to=arguments.trim_to,
    )
    if arguments.format == "savedmodel":
        from export.serving_files import serving_commands

        commands = serving_commands(out, info(out)["languages"])
        print("To serve it:\n  {}\nTo query it:\n  {}".format(*commands))
    elif arguments.format == "web":
        folder = shlex.quote(str(out.resolve()))
        print(f"To try it:\n  python -m http.server --bind 127.0.0.1 --directory {folder}")

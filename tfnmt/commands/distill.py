"""`tfnmt distill`: trains a student on a teacher's translations."""

import argparse
from pathlib import Path

from tfnmt.commands.encoding_option import add_encoding_option
from tfnmt.commands.job_arguments import add_job_arguments, job_options
from tfnmt.commands.job_ending import printing_results
from tfnmt.workflows.distilling import STUDENT_CONFIG
from tfnmt.workflows.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("teacher", type=Path, metavar="TEACHER", help="a run folder")
    parser.add_argument(
        "--text",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="source text for the teacher to translate, in place of its own training sources",
    )
    parser.add_argument("--to", metavar="LANGUAGE", help="for --text, if the teacher has several")
    add_encoding_option(parser)
    add_job_arguments(parser)
    parser.epilog = f"Without --config, the student is {STUDENT_CONFIG}."


def run(arguments: argparse.Namespace) -> None:
    with printing_results(not arguments.no_export) as on_trained:
        Run(arguments.teacher).distill(
            text=arguments.text,
            to=arguments.to,
            encoding=arguments.encoding,
            **job_options(arguments),
            on_trained=on_trained,
        )

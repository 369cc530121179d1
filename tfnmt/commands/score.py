"""`tfnmt score`: how likely a model finds translations that it is given."""

import argparse
from pathlib import Path

from tfnmt.commands.encoding_option import add_encoding_option
from tfnmt.workflows.output import opened_output
from tfnmt.workflows.overwriting import check_scores_replaceable
from tfnmt.workflows.scoring import stream_scores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN", help="a run folder, or several as an ensemble")
    add("--source", required=True, metavar="FILE", help="one sentence a line")
    add("--target", required=True, metavar="FILE", help="their translations, line for line")
    add("--to", metavar="CODE", help="the target's language, if the model knows several")
    add("--alignments", action="store_true", help="add the words' links, from the attention")
    add("--output", default="-", metavar="FILE", help="(default: standard output)")
    add_encoding_option(parser)
    parser.epilog = (
        "A row holds the log-probability, and its mean for each piece, with tabs between."
    )


def run(arguments: argparse.Namespace) -> None:
    names = arguments.source, arguments.target
    scores = stream_scores(
        arguments.runs, *names, arguments.to, arguments.alignments, arguments.encoding
    )
    with opened_output(arguments.output, {"input": names}) as output:
        check_scores_replaceable(arguments.output)
        for total, mean, links in scores:
            columns = f"{total:.4f}", f"{mean:.4f}", *[links] * arguments.alignments
            output.write(("\t".join(columns) + "\n").encode())

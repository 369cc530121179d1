"""`tfnmt score`: how likely a model finds translations that it is given."""

import argparse
import itertools
from pathlib import Path

from tfnmt.commands.encoding_option import add_encoding_option
from tfnmt.text.lines import read_lines
from tfnmt.text.parallel import pair_lines
from tfnmt.workflows.output import opened_output
from tfnmt.workflows.overwriting import check_scores_replaceable

_PAIRS_AT_ONCE = 2048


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
    from tfnmt.quiet import start_tensorflow
    from tfnmt.runtime.loading import open_runs

    names = arguments.source, arguments.target
    pairs = pair_lines(
        read_lines(names[0], arguments.encoding), read_lines(names[1], arguments.encoding), names
    )
    with opened_output(arguments.output, {"input": names}) as output:
        check_scores_replaceable(arguments.output)
        trained = open_runs(arguments.runs, "scoring")
        start_tensorflow()
        from tfnmt.runtime.pair_scorer import PairScorer

        scorer = PairScorer(trained, arguments.to)
        while window := list(itertools.islice(pairs, _PAIRS_AT_ONCE)):
            totals = [(s.log_probability, len(s.target_ids) + 1) for s in scorer.score(window)]
            rows = [f"{total:.4f}\t{total / pieces:.4f}" for total, pieces in totals]
            if arguments.alignments:
                found = zip(rows, scorer.word_attention(window), strict=True)
                rows = [f"{row}\t{attention.links()}" for row, attention in found]
            output.write("".join(f"{row}\n" for row in rows).encode())

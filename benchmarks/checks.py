"""How many of a model's worst translations are among those that the checks put first."""

import argparse
import json
from pathlib import Path

import sacrebleu

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.workers.protocol import Message
from tfnmt.runtime.translator import Translator
from tfnmt.text.lines import read_lines


def measure(arguments: argparse.Namespace) -> Message:
    if arguments.source.suffix == ".arb":
        ours, theirs = (json.loads(p.read_bytes()) for p in (arguments.source, arguments.reference))
        pairs = [(ours[key], theirs[key]) for key in ours if key in theirs and key[0] != "@"]
    else:
        pairs = list(zip(*map(read_lines, (arguments.source, arguments.reference)), strict=True))
    pairs = pairs[: 50 if arguments.quick else arguments.lines]
    reviews = Translator(arguments.model).review([source for source, _ in pairs])
    quality = [
        sacrebleu.sentence_chrf(review.text, [reference]).score
        for review, (_, reference) in zip(reviews, pairs, strict=True)
    ]
    tenth, lines = len(pairs) // 10, range(len(pairs))
    worst = set(sorted(lines, key=quality.__getitem__)[:tenth])
    first = set(sorted(lines, key=lambda line: -reviews[line].risk)[:tenth])
    return {
        "lines": len(pairs),
        "flagged": sum(bool(review.flags) for review in reviews),
        "times_its_share_of_the_worst_tenth": round(len(worst & first) * len(pairs) / tenth**2, 2),
    }


if __name__ == "__main__":
    parser = new_parser("checks", __doc__)
    parser.add_argument("model", type=Path)
    for side in ("source", "reference"):
        parser.add_argument(side, type=Path, help="a line each, or a Flutter ARB file")
    parser.add_argument("--lines", type=int, metavar="N", help="only the first N")
    run_benchmark(parser, measure)

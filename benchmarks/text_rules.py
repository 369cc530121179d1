"""Whether a model's translations of news keep their numbers, and how time grows with a line."""

import argparse
import re
import time
from collections import Counter
from pathlib import Path

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import find_corpus
from benchmarks.workers.protocol import Message
from tfnmt.runtime.translator import Translator
from tfnmt.text.lines import read_lines

# Not the product's own patterns, which would agree with the product whatever it did.
_NUMBER = re.compile(r"\d{2,}")
_LAST_NUMBERS = re.compile(r"\d[\d\W]*$")
_REPEATED = ["\u0301\u0323", "<b>", "<b></b>", "<!--", "{a, plural, one {", "a/", "a 12 ", "a *b* "]
_LENGTH = 10_000


def measure(arguments: argparse.Namespace) -> Message:
    news = arguments.news or find_corpus(arguments.corpus).folder.with_name("ntrex") / "test.en.gz"
    sources = list(read_lines(news))[: 50 if arguments.quick else None]
    translator = Translator(arguments.model)
    counts = Counter[str]()
    for pair in zip(sources, translator.translate(sources), strict=True):
        had, has = (Counter(_NUMBER.findall(text)) for text in pair)
        ended, ends = (Counter(_NUMBER.findall(" ".join(_LAST_NUMBERS.findall(t)))) for t in pair)
        counts.update(
            in_sources=had.total(),
            arrived=(had & has).total(),
            invented=(has - had).total(),
            moved_to_the_end=(ends - ended).total(),
        )
    length = _LENGTH // 10 if arguments.quick else _LENGTH
    growth = {
        ascii(text): round(
            _seconds(translator, text, 10 * length) / _seconds(translator, text, length), 1
        )
        for text in _REPEATED
    }
    return {"numbers": dict(counts), "time_for_ten_times_the_length": growth}


def _seconds(translator: Translator, repeated: str, length: int) -> float:
    start = time.process_time()
    translator.translate([f"A dog {repeated * (length // len(repeated))} runs %s."])
    return time.process_time() - start


if __name__ == "__main__":
    parser = new_parser("text_rules", __doc__)
    parser.add_argument("model", type=Path, help="a run, a SavedModel or a .tflite file")
    parser.add_argument(
        "--news", type=Path, metavar="FILE", help="(default: NTREX, beside --corpus)"
    )
    run_benchmark(parser, measure)

"""What becomes of the placeholders in the system's English gettext messages, under any model."""

import argparse
import random
from collections import Counter
from pathlib import Path

import polib

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.comparisons.placeholders import PLACEHOLDER
from benchmarks.pretrained import CATALOGUES
from benchmarks.workers.protocol import Message
from tfnmt import Translator

_MESSAGES, _LONGEST = 200, 80


def _at_the_end(text: str) -> int:
    """How many placeholders no letter follows."""
    return sum(
        not any(map(str.isalpha, PLACEHOLDER.sub("", text[match.end() :])))
        for match in PLACEHOLDER.finditer(text)
    )


def _measure(arguments: argparse.Namespace) -> Message:
    files = Path(CATALOGUES).glob("*.mo")
    messages = {entry.msgid.strip() for file in files for entry in polib.mofile(str(file))}
    fitting = [
        m for m in messages if len(m) <= _LONGEST and "\n" not in m and PLACEHOLDER.search(m)
    ]
    sources = random.Random(0).sample(sorted(fitting), 10 if arguments.quick else _MESSAGES)
    pairs = list(zip(sources, Translator(arguments.model).translate(sources), strict=True))
    found = [[Counter(PLACEHOLDER.findall(text)) for text in pair] for pair in pairs]
    return {
        "messages": len(pairs),
        "placeholders": sum(source.total() for source, _ in found),
        "lost": sum((source - translation).total() for source, translation in found),
        # The appended ones, and those that the target language's word order puts there.
        "moved_to_the_end": sum(max(_at_the_end(b) - _at_the_end(a), 0) for a, b in pairs),
        "unknown_signs": sum(translation.count("\u2047") for _, translation in pairs),
        "translations": pairs,
    }


if __name__ == "__main__":
    parser = new_parser("pretrained_placeholders", __doc__)
    parser.add_argument("model", type=Path)
    run_benchmark(parser, _measure)

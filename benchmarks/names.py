"""The share of unseen names that a Multi30k model keeps, in news and in made-up captions."""

import argparse
import itertools
import re
from collections import Counter
from pathlib import Path

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import TRAIN, find_corpus
from benchmarks.workers.protocol import Message
from tfnmt.runtime.translator import Translator
from tfnmt.text.lines import read_lines

# Not the product's own patterns, which would agree with the product whatever it did.
_CAPITALISED = re.compile(r"\b[A-ZÀ-Þ][a-zß-ÿ]{2,}\b")
_CAPTIONS = {
    "en": [
        "{} is playing the guitar in a park.",
        "{} and a little girl sit on a bench.",
        "A man talks to {} in front of a building.",
        "A woman named {} is reading a book.",
        "Two children watch {} ride a bike down the street.",
        "A dog runs through {} with a red ball.",
    ],
    "de": [
        "{} spielt in einem Park Gitarre.",
        "{} und ein kleines Mädchen sitzen auf einer Bank.",
        "Ein Mann spricht mit {} vor einem Gebäude.",
        "Eine Frau namens {} liest ein Buch.",
        "Zwei Kinder beobachten {} auf einem Fahrrad.",
        "Ein Hund rennt durch {} und trägt einen roten Ball.",
    ],
}


def measure(arguments: argparse.Namespace) -> Message:
    corpus, language = find_corpus(arguments.corpus), arguments.source
    folder = arguments.news or corpus.folder.with_name("ntrex")
    most = 50 if arguments.quick else None
    news = {
        side: list(read_lines(folder / f"{arguments.part}.{side}.gz"))[:most]
        for side in ("en", "de", "fr")
    }
    seen = set(re.findall(r"\w+", " ".join(corpus.lines(TRAIN, language)).lower()))
    # A name is a capitalised word that all three languages spell alike.
    names = [
        sorted(w for w in set.intersection(*map(_words, lines)) if w.lower() not in seen)
        for lines in zip(*news.values(), strict=True)
    ]
    distinct = sorted({name for own in names for name in own})
    captions = [*map(str.format, itertools.cycle(_CAPTIONS[language]), distinct)]
    translator = Translator(arguments.model)
    return {
        "news": _counts(translator, news[language], names),
        "captions": _counts(translator, captions, [[name] for name in distinct]),
    }


def _words(line: str) -> set[str]:
    return set(_CAPITALISED.findall(line))


def _counts(translator: Translator, sources: list[str], names: list[list[str]]) -> dict[str, int]:
    chosen = [(source, own) for source, own in zip(sources, names, strict=True) if own]
    counts = Counter[str]()
    translations = translator.translate([source for source, _ in chosen])
    for (source, own), translation in zip(chosen, translations, strict=True):
        for name in own:
            arrived = name in _words(translation)
            # Only capitalised words, such as the rest of the name, follow it.
            was_last, is_last = (
                bool(re.search(rf"{name}(?:\W+[A-ZÀ-Þ]\w*)*\W*$", t)) for t in (source, translation)
            )
            kept, is_first = arrived and (was_last or not is_last), source.startswith(name)
            counts.update(names=1, arrived=arrived, arrived_and_not_moved_to_the_end=kept)
            counts.update(first_words=is_first, first_words_kept=is_first and kept)
    return {key: int(count) for key, count in counts.items()}


if __name__ == "__main__":
    parser = new_parser("names", __doc__)
    add = parser.add_argument
    add("model", type=Path, help="a run, a SavedModel or a .tflite file")
    add("--source", choices=_CAPTIONS, default="en", help="the model's source language")
    add("--part", choices=("dev", "test"), default="test")
    add("--news", type=Path, metavar="DIR", help="(default: NTREX, beside --corpus)")
    run_benchmark(parser, measure)

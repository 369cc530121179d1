"""The share of unseen names that a Multi30k model keeps, in news and in made-up captions."""

import argparse
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import TRAIN, find_corpus
from benchmarks.workers.protocol import Message
from tfnmt.runtime.translator import Translator
from tfnmt.text.lines import read_lines

# Not the product's own patterns, which would agree with the product whatever it did.
_CAPITALISED = re.compile(r"\b[A-ZÀ-Þ][a-zß-ÿ]{2,}\b")
_ANYWHERE_BUT_LAST = r"{}(?!(?:\W+[A-ZÀ-Þ]\w*)*\W*$)"  # The rest of a name may follow it.
# Each caption, and a pattern for the name's place in its translation.
_CAPTIONS = {
    "en": [
        ("{} is playing the guitar in a park.", "^{} spielt"),
        ("{} and a little girl sit on a bench.", "^{} und"),
        ("A man talks to {} in front of a building.", "(mit|zu) {}"),
        ("A woman named {} is reading a book.", "(namens|Namen) {}"),
        ("Two children watch {} ride a bike down the street.", "(beobachten|sehen|schauen),? {}"),
        ("A dog runs through {} with a red ball.", "durch {}"),
    ],
    "de": [
        ("{} spielt in einem Park Gitarre.", "^{} (is )?play"),
        ("{} und ein kleines Mädchen sitzen auf einer Bank.", "^{} and"),
        ("Ein Mann spricht mit {} vor einem Gebäude.", "(to|with) {}"),
        ("Eine Frau namens {} liest ein Buch.", "(named|called) {}"),
        ("Zwei Kinder beobachten {} auf einem Fahrrad.", "(watch|observ)[a-z]* {}"),
        ("Ein Hund rennt durch {} und trägt einen roten Ball.", "through {}"),
    ],
}


class _Case(NamedTuple):
    source: str
    name: str
    place: str  # a pattern, with {} for the name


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
    in_news = [
        _Case(
            source, name, _ANYWHERE_BUT_LAST if _holds(source, _ANYWHERE_BUT_LAST, name) else "{}"
        )
        for source, *lines in zip(news[language], *news.values(), strict=True)
        for name in sorted(set.intersection(*map(_words, lines)))
        if name.lower() not in seen
    ]
    names = sorted({case.name for case in in_news})
    in_captions = [
        _Case(caption.format(name), name, place)
        for (caption, place), name in zip(itertools.cycle(_CAPTIONS[language]), names)
    ]
    translator = Translator(arguments.model)
    return {"news": _counts(translator, in_news), "captions": _counts(translator, in_captions)}


def _words(line: str) -> set[str]:
    return set(_CAPITALISED.findall(line))


def _holds(text: str, place: str, name: str) -> bool:
    return re.search(place.format(name), text) is not None


def _counts(translator: Translator, cases: list[_Case]) -> dict[str, int]:
    counts = Counter[str]()
    for case, text in zip(cases, translator.translate([c.source for c in cases]), strict=True):
        arrived, is_first = case.name in _words(text), case.source.startswith(case.name)
        in_place = arrived and _holds(text, case.place, case.name)
        counts.update(names=1, arrived=arrived, in_place=in_place)
        counts.update(first_words=is_first, first_words_in_place=is_first and in_place)
    return {key: int(count) for key, count in counts.items()}


if __name__ == "__main__":
    parser = new_parser("names", __doc__)
    add = parser.add_argument
    add("model", type=Path, help="a run, a SavedModel or a .tflite file")
    add("--source", choices=_CAPTIONS, default="en", help="the model's source language")
    add("--part", choices=("dev", "test"), default="test")
    add("--news", type=Path, metavar="DIR", help="(default: NTREX, beside --corpus)")
    run_benchmark(parser, measure)

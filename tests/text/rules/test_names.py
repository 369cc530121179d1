"""Which words count as names, in Python and in the graph."""

import dataclasses
import json
import random

import pytest
import tensorflow as tf

from tests.support.lexicons import ENGLISH, GERMAN, lexicon_of, random_lines
from tfnmt.runtime.graph.segments import split_lines
from tfnmt.runtime.python.segments import split_line
from tfnmt.search.options import SearchOptions
from tfnmt.text.markers import HELD_END, VALUE
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.placeholders import unwrapped
from tfnmt.text.rules.profile import CorpusProfile


def rules_of(pairs, extra=()):
    return LineRules(CorpusProfile(("Latin",), "", lexicon=lexicon_of(pairs, extra)))


def check(rules, expected, source=None, glossary=None):
    """Names stand in [], and | parts the sentences."""
    source = source or expected.translate(str.maketrans("|", " ", "[]"))
    segments = split_line(source, rules, SearchOptions(), glossary)
    found = "|".join(s.text for s in segments if s.is_sentence or VALUE in s.text)
    assert found.replace(VALUE, "[").replace(HELD_END, "]") == expected


@pytest.mark.parametrize(
    "expected",
    [
        "[Kovacic] sees the dog.",
        "The dog sees [Zbigniew Kowalski]'s stone in Munich.",
        "Yesterday [Jean-Luc O'Brien] fell.|[Éluard] runs home.",
        "The dog sees [Stone Kovacic] and [Ursula von der Leyen].",
        "The dog sees [Mr. Stone], [J. K. Rowling] and [NATO].",
        "The dog sees [Stones] and a Stone.",
        "Stones fell.|Snowboarding runs home.",
        "The Dog Sees Stones In [Harlem]",
        "THE DOG SEES [KOVACIC]",
        "The dog sees a kovacic on Jan. 5 and an A320.",
    ],
)
def test_english(expected):
    check(rules_of(ENGLISH), expected)


@pytest.mark.parametrize(
    "expected",
    [
        "[Kovacic] spielt mit [Zbigniew Kowalski].",
        "Die Frau sieht einen kleinen Quirl und zwei Tulpen.",
        "Sie spielt mit Hundeschlitten und Tarn-Wasser.",
        "Sie spielt mit Frau [Wasserschlitten] auf dem Brett.",
        "Der Hund [Bello] spielt.",
    ],
)
def test_german_nouns_are_no_names(expected):
    check(rules_of(GERMAN), expected)


def test_a_glossary_comes_before_a_name():
    glossary = Glossary({"Cologne": "Köln"})
    check(rules_of(ENGLISH), "The dog sees [Köln Deutz].", "The dog sees Cologne Deutz.", glossary)


def test_a_name_that_the_corpus_copies_a_few_times_is_not_yet_learnt():
    pairs = [*ENGLISH, ("The dog sees Boston.", "Der Hund sieht Boston.")]
    check(rules_of(pairs), "The dog sees [Boston] and Munich.")


def test_a_lexicon_holds_no_rare_word_and_survives_json():
    secret = [(f"The dog sees Zbigniewski {n}.", "Der Hund sieht ihn.") for n in range(4)]
    profile = rules_of(ENGLISH, secret).profile
    stored = json.dumps(dataclasses.asdict(profile))
    assert "munich" in stored
    assert "zbig" not in stored.lower()
    assert CorpusProfile.of_json(json.loads(stored)) == profile


def test_between_scripts_the_corpus_decides():
    russian = [(source, "Собака видит камень и бежит домой.") for source, _ in ENGLISH]
    assert not lexicon_of(russian, [("The dog sees Kovacic.", "Собака видит Ковачича.")])
    assert lexicon_of(russian, [("The dog sees Kovacic.", "Собака видит Kovacic.")])


def test_a_corpus_of_mostly_rare_words_has_no_lexicon():
    assert not lexicon_of([], ENGLISH)


def test_an_adapted_model_knows_the_words_of_both_corpora():
    earlier, later = rules_of(ENGLISH).profile, rules_of([("A ferry sails.", "Es fährt.")]).profile
    check(LineRules(later.with_that_of(earlier, None)), "Ferry sees Munich and [Kiel].")


@pytest.mark.parametrize("pairs", [ENGLISH, GERMAN])
def test_the_graph_finds_the_same_names_and_no_text_changes(pairs):
    rules, lines = rules_of(pairs), random_lines(random.Random(0), 1000)
    expected = [[s.text for s in split_line(line, rules, SearchOptions())] for line in lines]
    segments = split_lines(tf.constant(lines), rules, SearchOptions(), None)
    found = [[] for _ in lines]
    for line, text in zip(segments.line.numpy(), segments.text.numpy(), strict=True):
        found[line].append(text.decode())
    assert found == expected

    without = LineRules(dataclasses.replace(rules.profile, lexicon=None))
    for line in lines:
        wrapped = split_line(line, without, SearchOptions(split_sentences=False))[0].text
        assert unwrapped(rules.names.wrapped(wrapped)) == unwrapped(wrapped)

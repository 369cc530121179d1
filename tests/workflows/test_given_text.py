from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfnmt
from tfnmt.files.catalogue import LocalFiles
from tfnmt.workflows.given_text import corpora_in, line_sets

PAIRS = [("A dog runs.", "Ein Hund rennt."), ("It rains", "Es regnet")]
FILED = [("One.", "Eins.")]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"a.en": "One.", "a.de": "Eins.", "my a": "One.", "my b": "Eins."}.items():
        Path(name).write_text(f"{text}\n")
    Path("a.tsv").write_text("en\tde\nOne.\tEins.\n")


def read(text):
    return [list(corpus.pairs(None, LocalFiles(), Counter())) for corpus in corpora_in(text)]


@pytest.mark.parametrize(
    ("text", "corpora"),
    [
        ("a.tsv", [FILED]),
        (Path("a.tsv"), [FILED]),
        (("a.en", "a.de"), [FILED]),
        (["a.en", Path("a.de")], [FILED]),
        ([("a.en", "a.de")], [FILED]),
        ([("my a", "my b"), ["a.en", "a.de"]], [FILED, FILED]),
        ([("a.en", "a.de"), "a.tsv", PAIRS], [FILED, FILED, PAIRS]),
        ([PAIRS, tfnmt.corpus("a.en", "a.de", weight=2)], [PAIRS, FILED]),
        (PAIRS, [PAIRS]),
        (tuple(PAIRS), [PAIRS]),
        (PAIRS[:1], [PAIRS[:1]]),
        (dict(PAIRS), [PAIRS]),
        (np.array(PAIRS), [PAIRS]),
        ([*PAIRS, ("README.md", "a.de")], [[*PAIRS, ("README.md", "a.de")]]),
        ([("dog", "Hund")] * 10, [[("dog", "Hund")] * 10]),
        (tfnmt.corpus(sentences=[("a.en", "a.de")]), [[("a.en", "a.de")]]),
    ],
)
def test_each_form_of_corpus(text, corpora):
    assert read(text) == corpora


@pytest.mark.parametrize(
    "text",
    [
        [("a.en", "b.de")],
        [("trian.en", "trian.de")],
        [("my corpus", "your corpus")],
        [("src", "tgt"), ("my data/src", "my data/tgt")],
        [("a.en", "a.de"), ("Is it?", "there?")],
        [(f"{n}.en.gz", f"{n}.de.gz") for n in range(50)],
        [*PAIRS, *PAIRS, (Path("a.en"), Path("a.de"))],
        ["mono.de"],
    ],
)
def test_a_mistyped_name_is_never_a_sentence(text):
    with pytest.raises(tfnmt.UserError, match="does not exist"):
        corpora_in(text)


@pytest.mark.parametrize("item", [("Three", "sides", "here"), ("A gap.", float("nan")), None])
def test_what_is_no_pair_is_named(item):
    with pytest.raises(tfnmt.UserError, match="expected a sentence or a pair"):
        corpora_in([*PAIRS, item])


@settings(derandomize=True, max_examples=50, database=None, deadline=None)
@given(st.lists(st.tuples(*[st.text("a \n\r\t\ud800").map("{}!".format)] * 2), min_size=1))
def test_a_generators_pairs_stay_in_step_whatever_they_hold(pairs):
    (found,) = read(pair for pair in pairs)
    words = [[side.replace("\ud800", "\ufffd").split() for side in pair] for pair in pairs]
    assert [[side.split() for side in pair] for pair in found] == words
    assert not any("\n" in side for pair in found for side in pair)


def test_lines_come_from_files_or_lists():
    def lines(text):
        return [list(found) for _, found in line_sets(text, None)]

    assert lines(["a.en", "a.de"]) == [["One."], ["Eins."]]
    assert lines(["It rains", "A dog runs."]) == [["It rains", "A dog runs."]]
    assert lines([["It rains.", "Yes."], ["Rain.", "No."]]) == [
        ["It rains.", "Yes."],
        ["Rain.", "No."],
    ]

"""The text rules of a model that has learnt neither slots nor bytes, in Python and in the graph."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.echo_model import EchoRun
from tfnmt import Translator
from tfnmt.runtime.graph.text_graph import TextGraph
from tfnmt.runtime.loading import graph_engine
from tfnmt.runtime.python.engine import PieceEngine
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.special_ids import END

# None of these holds a character that the echoing model changes.
WORDS = "dog fox X1 X 2 aX34 %s {n} <b> </b> Łódź Собака . ( ) < ** 🦊"
TEXTS = st.lists(st.sampled_from([*WORDS.split(), *"    "]), max_size=12).map("".join)


class PretrainedEcho(EchoRun):
    @property
    def profile(self):
        letters = "".join(map(chr, range(0x21, 0x7B))).replace("<", "") + "ó"
        return CorpusProfile((), letters, pretrained=True, stand_ins=True)


class Parrot:
    """Says `answer`, or else its source, behind the interface of a .tflite file."""

    def __init__(self, run, answer=None):
        self.vocabulary, self.options, self.profile = run.vocabulary, run.search, run.profile
        self.max_source_length, self.takes_glossary, self.heard = 200, False, []
        self.answer = answer and [[*run.vocabulary.target.encode(answer), END]]

    def search(self, source_ids, beam, n_best, terms):
        self.heard += map(self.vocabulary.source.decode, source_ids)
        return np.array(self.answer or source_ids)[:, None], np.zeros([len(source_ids), 1])


@pytest.mark.parametrize(
    ("line", "heard"),
    [
        ("the dog sees %s and {name}", "the dog sees X1 and X2"),
        ("a <b>red</b> dog (<i>fox</i>)", "a X1 red X2 dog (X3 fox X4)"),
        ("the dog is in Łódź", "the dog is in X1"),
        ("the BMW X2 has %d doors", "the BMW X1 has X2 doors"),
        ("dog < fox", "dog X1 fox"),
    ],
)
def test_the_model_reads_stand_ins(line, heard):
    parrot = Parrot(PretrainedEcho())
    assert Translator(PieceEngine(parrot)).translate([line]) == [line]
    assert parrot.heard == [heard]


@pytest.mark.parametrize(
    ("line", "answer", "expected"),
    [
        ("{a} sees {b}", "X2 wird von X1 gesehen", "{b} wird von {a} gesehen"),
        ("the %s file", "die X1-Datei X5", "die %s-Datei"),
        ("%s runs home", "rennt heim", "%s rennt heim"),
        ("twenty dogs", "20 Hunde", "20 Hunde"),
    ],
)
def test_its_answer_is_read_back(line, answer, expected):
    assert Translator(PieceEngine(Parrot(PretrainedEcho(), answer))).translate([line]) == [expected]


def test_a_glossary_term_goes_in_through_a_stand_in():
    parrot = Parrot(PretrainedEcho())
    parrot.takes_glossary = True
    translator = Translator(PieceEngine(parrot), glossary={"dog": "Hund"})
    assert translator.translate(["the dog runs"]) == ["the Hund runs"]
    assert parrot.heard == ["the X1 runs"]


@pytest.fixture(scope="module")
def engines():
    run = PretrainedEcho(max_source_length=200)
    run.search = dataclasses.replace(run.search, beam=1)
    return graph_engine(TextGraph(*run.graph_arguments())), PieceEngine(Parrot(run))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(lines=st.lists(TEXTS, min_size=10, max_size=10))
def test_the_graph_does_as_python_does_and_loses_nothing(engines, lines):
    in_graph, in_python = (Translator(engine).translate(lines) for engine in engines)
    assert in_graph == in_python
    for line, translation in zip(lines, in_python, strict=True):
        assert translation.replace(" ", "") == line.replace(" ", "")


def test_only_what_has_a_piece_counts_as_readable(t5_run):
    profile = t5_run.profile
    assert profile.scripts == () and profile.stand_ins
    assert set("aX(") <= set(profile.characters) and not set("<{Ł") & set(profile.characters)

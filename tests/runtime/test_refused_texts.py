"""A text that the graph refuses leaves the others of its batch alone."""

import pytest
import tensorflow as tf

from tests.support.echo_model import WORDS, EchoRun
from tfnmt import Translator, UserError
from tfnmt.runtime.graph.text_graph import TextGraph
from tfnmt.runtime.loading import graph_engine
from tfnmt.text.markers import PIECES, language_marker
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.text.vocabulary import Vocabulary

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("refused-texts")]


@pytest.fixture(scope="module")
def graph():
    markers = [*PIECES, language_marker(0), language_marker(1)]
    pieces = learn_wordpieces(dict.fromkeys(WORDS.split(), 500), 400, markers=markers)
    return TextGraph(*EchoRun(Vocabulary(pieces, pieces, (), ("de", "fr"))).graph_arguments())


def answers(graph, *requests):
    to, glossary = map(tf.constant, zip(*requests, strict=True))
    ones = tf.ones([len(requests)], tf.int32)
    text = tf.fill([len(requests)], "the dog runs")
    outputs = graph.signature("glossary")(
        text=text, to=to, glossary=glossary, beam=4 * ones, n_best=ones
    )
    columns = outputs["translation"][:, 0], outputs["score"][:, 0], outputs["error"]
    return list(zip(*(column.numpy().tolist() for column in columns), strict=True))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (("nl", ""), b"unknown language in `to`; this model knows de, fr"),
        (("de", "dog" + "\tx" * 17), b"a glossary entry has over 16 forms or 500 characters"),
        (("de", f"a\tb\n{'dog ' * 300}\tx"), b"a glossary entry has over"),
    ],
    ids=["language", "forms", "length"],
)
def test_a_bad_language_or_glossary_is_its_own_text_s_error(graph, bad, message):
    good = ("fr", "dog\tfox")
    (alone,) = answers(graph, good)
    before, (text, score, error), after = answers(graph, good, bad, good)
    assert b"fox" in alone[0] and not alone[2] and before == after == alone
    assert (text, score) == (b"", -1e9) and error.startswith(message)


def test_a_translator_raises_what_the_graph_refuses(graph, monkeypatch):
    monkeypatch.setattr(Glossary, "rows_for", lambda _, line: "dog" + "\tx" * len(line))
    translator = Translator(graph_engine(graph))
    with pytest.raises(UserError, match="over 16 forms"):
        translator.translate(
            ["the dog", "the dog runs home again"], to="de", glossary={"dog": "fox"}
        )

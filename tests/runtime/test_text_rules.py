"""What happens around the search, on all three forms of a model whose output is known."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from export.saved_model import write_saved_model
from export.tflite import write_tflite
from tests.support.echo_model import WORDS, EchoModel, EchoRun
from tests.support.model_forms import FORMS
from tfnmt import Translator, UserError
from tfnmt.runtime import graph_text
from tfnmt.runtime.loading import graph_engine
from tfnmt.runtime.saved_model_session import SavedModelSession
from tfnmt.runtime.segments import cleaning
from tfnmt.runtime.text_graph import TextGraph
from tfnmt.runtime.translation import COPIED_SCORE
from tfnmt.search.options import SearchOptions
from tfnmt.text.learn_wordpieces import learn_wordpieces
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import rewritten
from tfnmt.text.vocabulary import Vocabulary

# Python's and ICU's tables differ on characters that are newer than one of them.
CHARACTERS = st.characters(exclude_categories=["Cs", "Cn"])
AWKWARD = list("~^_|\t\r\n\0\x85\u2028\u2581\u00a0\u3000\ufeff\u0301🦊    ")
MARKUP = [
    "<b>",
    "</b>",
    " <i>",
    "</i> ",
    "%s",
    "%1$d",
    "{name}",
    "a@b.co",
    " http://a.b/c ",
    "\n\n",
]
PROSE = ["Dr. ", ". The", "DOG RUNS", "3.5", "50%ige", "!” ", "۔", "\U0010f000"]
TEXTS = st.lists(
    st.sampled_from(WORDS.split() + AWKWARD + MARKUP + PROSE) | CHARACTERS, max_size=30
).map("".join)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("echo")


@pytest.fixture(scope="module")
def translators(folder):
    run = EchoRun()
    graph = TextGraph(*run.graph_arguments())
    write_saved_model(graph, folder / "1")
    write_tflite(run, folder / "echo.tflite", int8=False)
    return {
        "run": Translator(graph_engine(graph)),
        "savedmodel": Translator(folder),
        "tflite": Translator(folder / "echo.tflite"),
    }


@pytest.fixture(params=FORMS)
def echo(request, translators):
    return translators[request.param]


@pytest.fixture(scope="module")
def served(translators, folder):
    session = SavedModelSession(folder / "1")

    def call(signature, text, **settings):
        arrays = {name: np.array(values, np.int32) for name, values in settings.items()}
        return session.signature(signature)(text=np.array(text, object), **arrays)

    return call


def test_a_line_feed_or_half_a_character_still_gives_one_valid_line(echo):
    assert echo.translate(["dog~fox", "dog^ fox"]) == ["dog fox", "dog\ufffd fox"]


def test_blank_lines_stay_blank_and_in_place(echo):
    assert echo.translate(["dog", "", " ", "\t\u00a0", "fox"]) == ["dog", "", "", "", "fox"]
    assert echo.translate(["", " ", "\u3000"]) == ["", "", ""]
    assert echo.translate([]) == []


def test_a_model_that_would_end_at_once_still_translates(echo):
    assert echo.translate(["dog fox |"]) == ["dog"]


def test_a_blank_best_hypothesis_gives_way_to_the_next(echo):
    assert echo.translate(["_"]) == ["x"]


def test_the_source_is_copied_when_every_hypothesis_is_blank(echo):
    assert echo.n_best(["~~"], 1) == [[("~~", COPIED_SCORE)]]


def test_the_whole_of_a_5000_word_line_is_translated(echo):
    words = np.random.default_rng(0).choice(["the", "dog", "go", "foxes", "Ω"], 5000)
    lines = ["we stay", " ".join(words), "they go."]
    assert echo.translate(lines) == lines


def test_the_whole_of_a_long_line_without_spaces_is_translated(echo):
    line = "他说好Ω行" * 200
    assert echo.translate([line])[0].replace(" ", "") == line


def test_sentences_are_translated_one_by_one_and_keep_their_spacing(echo):
    # The model ends a sentence that holds | after its first piece, and so shows where one ends.
    assert echo.translate(["dog | runs.  fox | runs.\tit | rains"]) == ["dog  fox\tit"]
    assert echo.translate(["dog | Dr. We 3.5"]) == ["dog"]
    paragraphs = [
        "We stay. They go!\n\nIt rains?  Yes.",
        "他说好。行！他说：“好。”行",
        "dog۔ fox؟ dog",
    ]
    assert echo.translate(paragraphs) == paragraphs


def test_placeholders_come_out_once_and_unchanged(echo):
    line = (
        'See <a href="x_y. Z|">this</a> at https://example.org/red_house~, {a_b}: %1$d 🦊 a_b@c.de'
    )
    assert echo.translate([line, "🦊", "%s: %s", "<p>it rains.</p>"]) == [
        line,
        "🦊",
        "%s: %s",
        "<p>it rains.</p>",
    ]


def test_placeholders_that_the_model_drops_are_put_back_in_their_order(echo):
    assert echo.translate(["dog | <b>%s</b> sees %d and {name} runs"]) == [
        "dog <b>%s</b> %d {name}"
    ]


def test_a_sentence_with_more_placeholders_than_slots_keeps_them_all(echo):
    line = " ".join(f"a {{n{number}}}" for number in range(12))
    assert echo.translate([line]) == [line]


def test_a_sentence_in_capitals_is_translated_as_an_ordinary_one_and_stays_in_capitals(echo):
    assert echo.translate(["A DOG_RUNS AT %s HOME.", "YES | DOG RUNS"]) == [
        "A DOG RUNS AT %s HOME.",
        "YES",
    ]


def test_each_line_of_a_batch_gets_its_own_glossary_terms(echo):
    glossary = {"DOG": "Hund", "sees a fox": ["sieht", "sah"], "他说": "行好", "home": "Heim"}
    lines = ["dog", "the fox sees a fox and runs and runs and runs", "dogs run", "行他说", ""]
    short, long, inflected, chinese, blank = echo.translate(lines, glossary=glossary)
    assert "Hund" in short and "Heim" not in short
    assert ("sieht" in long or "sah" in long) and "Hund" not in long
    assert (inflected, blank) == ("dogs run", "")
    assert "行好" in chinese


def test_n_best_lists_are_distinct_and_best_first(echo):
    found, blank = echo.n_best(["dog_ _fox", ""], 4)
    assert [translation.text for translation in found[:1]] == ["dog fox"]
    assert {"dogx fox", "dog xfox"} <= {translation.text for translation in found}
    assert len({translation.text for translation in found}) == len(found)
    assert found == sorted(found, key=lambda translation: -translation.score)
    assert blank == [("", 0)]


def test_a_line_of_over_a_million_characters_is_refused(echo):
    with pytest.raises(UserError, match="line 2 holds more than 1,000,000"):
        echo.translate(["dog", "a" * 1_000_001])


def test_a_space_that_the_vocabulary_lacks_is_read_as_an_ordinary_one(echo):
    assert echo.translate(["the\u00a0dog\u3000 runs"]) == ["the dog runs"]


def test_a_space_that_the_vocabulary_has_is_kept():
    french = learn_wordpieces({"Oui\u00a0!": 500}, 400)
    assert rewritten("Oui\u00a0!\u2009", cleaning(french)) == "Oui\u00a0! "


def test_a_lone_surrogate_is_replaced(echo):
    assert echo.translate(["dog \ud83d"]) == ["dog \ufffd"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(TEXTS, max_size=4), st.sampled_from([1, 3]))
def test_the_three_forms_agree(translators, lines, count):
    expected = translators["tflite"].n_best(lines, count)
    for form in ("run", "savedmodel"):
        for ours, theirs in zip(translators[form].n_best(lines, count), expected, strict=True):
            assert [t.score for t in ours] == pytest.approx([t.score for t in theirs], abs=1e-4)
            # With two underscores, "x " and " x" tie.
            if all(line.count("_") < 2 for line in lines):
                assert [t.text for t in ours] == [t.text for t in theirs]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(TEXTS.map(str.encode) | st.binary(max_size=6), max_size=3).map(b"".join))
def test_the_graph_normalises_any_bytes_as_python_does(data):
    in_graph = graph_text.normalize(graph_text.valid_utf8(tf.constant([data])))
    assert in_graph.numpy()[0].decode() == normalize(data.decode(errors="replace"))


def test_a_client_may_send_invalid_utf8(served):
    outputs = served("serving_default", [b"dog \xff fox"])
    assert outputs["translation"].tolist() == ["dog \ufffd fox".encode()]


def test_a_client_may_send_no_text(served):
    assert served("serving_default", [])["translation"].shape == (0,)
    assert served("n_best", [], beam=[], n_best=[])["score"].shape == (0, 1)


def test_the_saved_model_itself_refuses_over_a_million_characters(served):
    assert served("serving_default", ["\u3000" * 1_000_000])["translation"].tolist() == [b""]
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than 1,000,000 characters"):
        served("serving_default", ["a" * 1_000_001])


def test_requests_that_serving_batches_together_keep_their_own_settings(served):
    outputs = served("n_best", ["_", "_", "dog_", "dog_"], beam=[1, 4, 4, 4], n_best=[1, 1, 2, 1])
    assert outputs["translation"].tolist() == [
        [b"_", b""],
        [b"x", b""],
        [b"dog", b"dogx"],
        [b"dog", b""],
    ]
    assert (outputs["score"][:, 1] < -1e8).tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    ("beam", "n_best", "message"),
    [
        ([0], [0], "must hold"),
        ([65], [1], "must hold"),
        ([2], [3], "must hold"),
        ([2, 2], [1], "one value for each text"),
    ],
)
def test_a_client_is_told_of_bad_settings(served, beam, n_best, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        served("n_best", ["dog"], beam=beam, n_best=n_best)


def test_a_live_translator_follows_the_weights_and_outlasts_a_new_seed():
    arguments = EchoRun().graph_arguments()
    model, vocabulary = arguments[:2]
    translator = Translator(graph_engine(TextGraph(*arguments)))
    assert translator.translate(["dog"]) == ["dog"]
    table = model.table.numpy()
    table[vocabulary.source.encode("dog")] = table[vocabulary.source.encode("fox")]
    model.table.assign(table)
    tf.random.set_seed(1)
    assert translator.translate(["dog"]) == ["fox"]


def test_each_side_has_its_own_tokenizer(tmp_path):
    source, target = (learn_wordpieces({word: 5000}, 400) for word in ("fox", "AXE"))
    graph = TextGraph(EchoModel(source), Vocabulary(source, target), SearchOptions(beam=1), 16)
    write_saved_model(graph, tmp_path)
    expected = [target.decode(source.encode("fox"))]
    assert expected != ["fox"]
    assert Translator(graph_engine(graph)).translate(["fox"]) == expected
    assert Translator(tmp_path).translate(["fox"]) == expected

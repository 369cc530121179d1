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
from tfnmt.runtime.backends.saved_model_session import SavedModelSession
from tfnmt.runtime.graph import strings
from tfnmt.runtime.graph.text_graph import TextGraph
from tfnmt.runtime.loading import graph_engine
from tfnmt.runtime.python.engine import PieceEngine
from tfnmt.runtime.translation import COPIED_SCORE
from tfnmt.search.options import SearchOptions
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import rewritten
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.text.vocabulary import Vocabulary

# Python's and ICU's tables differ on characters that are newer than one of them.
CHARACTERS = st.characters(exclude_categories=["Cs", "Cn"])
AWKWARD = list("qzjQZ7~^_|*\u00ad\u200b\t\r\n\0\x85\u2028\u2581\u00a0\u3000\ufeff\u0301🦊    ")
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
    *["**", " _", "`a b`", "[", "](a.b)", "<li>", "<br>", "\\n", "&quot;", "&eacute;", "&#39;"],
    *[
        "{n, plural, one {",
        "} other {",
        "}}",
        "<code>",
        "</code>",
        " --all",
        "/usr/a.b",
        "a_b",
        "aB",
    ],
]
PROSE = [
    *["Dr. ", ". The", "DOG RUNS", "3.5", "50%ige", "!” ", "۔", "\U0010f000", "4. ", "- ", "1,270"],
    *[
        " dozen ",
        "ZZ",
        "Собака",
        "ﬁ",
        "’",
        "«",
        '"',
        "(",
        ")",
        "?",
        ":",
        "   ",
        "€",
        "²",
        "WHO",
        "İI",
    ],
]
HELD_TERMS = {"WHO": "OMS", "a_b": "c", "3.5": "3,5", "Dr. The": "the doctor"}
TEXTS = st.lists(
    st.sampled_from(WORDS.split() + AWKWARD + MARKUP + PROSE) | CHARACTERS, max_size=30
).map("".join)


class Parrot:
    """Repeats its source behind the interface of a .tflite file, and notes it."""

    def __init__(self, run):
        self.vocabulary, self.options, self.profile = run.vocabulary, run.search, run.profile
        self.max_source_length, self.takes_glossary, self.heard = 100, False, []

    def search(self, source_ids, beam, n_best, terms):
        self.heard += map(self.vocabulary.source.decode, source_ids)
        return source_ids[:, None], np.zeros([len(source_ids), 1])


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
    assert echo.translate(["dogqfox", "dogz fox"]) == ["dog fox", "dog\ufffd fox"]


def test_blank_lines_stay_blank_and_in_place(echo):
    assert echo.translate(["dog", "", " ", "\t\u00a0", "fox"]) == ["dog", "", "", "", "fox"]
    assert echo.translate(["", " ", "\u3000"]) == ["", "", ""]
    assert echo.translate([]) == []


def test_a_model_that_would_end_at_once_still_translates(echo):
    assert echo.translate(["dog fox Q"]) == ["dog"]


def test_a_blank_best_hypothesis_gives_way_to_the_next(echo):
    assert echo.translate(["j"]) == ["x"]


def test_the_source_is_copied_when_every_hypothesis_is_blank(echo):
    assert echo.n_best(["qq"], 1) == [[("qq", COPIED_SCORE)]]


def test_the_whole_of_a_5000_word_line_is_translated(echo):
    words = np.random.default_rng(0).choice(["the", "dog", "go", "foxes", "Ω"], 5000)
    lines = ["we stay", " ".join(words), "they go."]
    assert echo.translate(lines) == lines


def test_the_whole_of_a_long_line_without_spaces_is_translated(echo):
    line = "他说好Ω行" * 200
    assert echo.translate([line])[0].replace(" ", "") == line


def test_sentences_are_translated_one_by_one_and_keep_their_spacing(echo):
    # The model ends a sentence that holds | after its first piece, and so shows where one ends.
    assert echo.translate(["dog Q runs.  Yes Q runs.\tit Q rains"]) == ["dog  Yes\tit"]
    assert echo.translate(["dog Q Dr. We"]) == ["dog"]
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
    (text,) = echo.translate(["dog Q <b>%s</b> sees %d and {name} runs"])
    assert text.replace("dog", "").split() == ["<b>%s</b>", "%d", "{name}"]


@pytest.mark.parametrize(
    "line",
    [
        *["777", "$17.77", "2027-07-07", "---", "77\u00a0700 €", "Собака\u00a0бежит, 7."],
        *["the dog runs. 77.", "dog 48713 runs", "a 2.17.7 fox", "dog 7 runs", "dog A370 at 7km"],
        *["the Собака бежит dog", "dog → 7 m² ½ fox", "7. Dog runs.", "  - [ ] dog", "> # dog"],
        *[
            "“dog runs. Fox sees.”",
            "(dog runs.)",
            "a (dog) runs",
            "a **dog** and _fox_ ~~go~~",
            "a `quiz j` dog",
        ],
        *["a [dog](quiz/j.md) runs", "go /quiz/j.jpg quiz.txt C:\\quiz\\j", "go --quiz=j -j now"],
        *["a quiz_j jQuery $quiz %QUIZ% dog", "a %#@quiz@ %L7 %7$*2$d {quiz-j} dog", "a\\ndog"],
        *['<j controls>a <a title="q>j">dog</a> <!-- quiz -->', "a &quot;dog&quot; &zwj; runs"],
        *["<script>quiz('j')</script>a <code>quiz j</code> dog", "  -q,  --quiz      the dog"],
        "a {q, plural, =7 {# dog} zero {{j, select, quiz {fox} other {{q} go}}}} runs.",
    ],
)
def test_what_the_model_would_damage_comes_through(echo, line):
    assert echo.translate([line]) == [line]


@pytest.mark.parametrize(
    ("line", "translation"),
    [
        ("a\u00a0dog ru\u00adns\u200b ho\u2060me", "a dog runs home"),
        ("\u200fthe ﬁne ｄｏｇ’s caf&eacute; dog&rsquo;s", "the fine dog's café dog's"),
        (
            "a {n, plural, one {# dogjfox} other {wejgo}}",
            "a {n, plural, one {# dog fox} other {we go}}",
        ),
        ("**ajdog** <i>ajfox</i> [wejgo](j)", "**a dog** <i>a fox</i> [we go](j)"),
        ("e-jmail and/jor", "e- mail and/ or"),
        ("the ZZ dogs run", "the dogs run"),
        ("a dozen is ZZ", "a do\ufffden is 99"),
    ],
)
def test_the_model_reads_plain_words_and_invents_no_number(echo, line, translation):
    assert echo.translate([line]) == [translation]


def test_no_translation_is_repeated_once_its_placeholders_are_back(echo):
    for found in echo.n_best(["a <b>dogj</b> runs", "a %sj dog"], 6):
        assert len({translation.text for translation in found}) == len(found) > 1


def test_a_term_in_capitals_matches_only_capitals_and_any_term_can_match(echo):
    glossary = {"US": "USA", "Yahoo! Mail": "Post", "AT&amp;T": "Firma", "iphone": "Handy"}
    glossary |= {"covid-19": "Corona", "fox": "x" * 500}
    lines = ["we go with us", "the US stay", "THE US STAY", "see Yahoo! Mail and AT&amp;T now"]
    lines += ["an iPhone at https://a.b/US", "COVID-19 and 77 fox runs"]
    assert echo.translate(lines, glossary=glossary) == [
        *["we go with us", "the USA stay", "THE USA STAY", "see Post and Firma now"],
        *["an Handy at https://a.b/US", f"Corona and 77 {'x' * 500} runs"],
    ]


def test_turkish_capitals_keep_their_dots(tmp_path):
    class Turkish(EchoRun):
        profile = CorpusProfile(("Latin",), "", dotless_source=True, dotless_target=True)

    engines = graph_engine(TextGraph(*Turkish().graph_arguments())), PieceEngine(Parrot(Turkish()))
    for engine in engines:
        assert Translator(engine).translate(["BİR KIR"]) == ["BİR KIR"]
    assert engines[1]._model.heard == ["Bir kır"]


def test_a_sentence_with_more_placeholders_than_slots_keeps_them_all(echo):
    line = " ".join(f"a {{n{number}}}" for number in range(12))
    assert echo.translate([line]) == [line]


def test_a_sentence_in_capitals_is_translated_as_an_ordinary_one_and_stays_in_capitals(echo):
    assert echo.translate(["A DOGJRUNS AT %s HOME.", "Yes Q dog runs"]) == [
        "A DOG RUNS AT %s HOME.",
        "Yes",
    ]


def test_each_line_of_a_batch_gets_its_own_glossary_terms(echo):
    glossary = {"Dog": "Hund", "sees a fox": ["sieht", "sah"], "他说": "行好", "home": "Heim"}
    lines = ["dog", "the fox sees a fox and runs and runs and runs", "dogs run", "行他说", ""]
    short, long, inflected, chinese, blank = echo.translate(lines, glossary=glossary)
    assert "Hund" in short and "Heim" not in short
    assert ("sieht" in long or "sah" in long) and "Hund" not in long
    assert (inflected, blank) == ("dogs run", "")
    assert "行好" in chinese


def test_n_best_lists_are_distinct_and_best_first(echo):
    found, blank = echo.n_best(["dogj jfox", ""], 4)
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
    assert (
        rewritten("Oui\u00a0!\u2009", LineRules(CorpusProfile.of_tokenizer(french)).cleaning)
        == "Oui\u00a0! "
    )


def test_a_lone_surrogate_is_replaced(echo):
    assert echo.translate(["dog \ud83d"]) == ["dog \ufffd"]


@settings(derandomize=True, deadline=None, max_examples=250)
@given(st.lists(TEXTS, max_size=4), st.sampled_from([1, 3]), st.sampled_from([None, HELD_TERMS]))
def test_the_three_forms_agree(translators, lines, count, glossary):
    expected = translators["tflite"].n_best(lines, count, glossary=glossary)
    for form in ("run", "savedmodel"):
        found = translators[form].n_best(lines, count, glossary=glossary)
        for ours, theirs in zip(found, expected, strict=True):
            assert [t.score for t in ours] == pytest.approx([t.score for t in theirs], abs=1e-4)
            # With two of j, "x " and " x" tie.
            if all(line.lower().count("j") < 2 for line in lines):
                assert [t.text for t in ours] == [t.text for t in theirs]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(TEXTS.map(str.encode) | st.binary(max_size=6), max_size=3).map(b"".join))
def test_the_graph_normalises_any_bytes_as_python_does(data):
    in_graph = strings.normalize(strings.valid_utf8(tf.constant([data])))
    assert in_graph.numpy()[0].decode() == normalize(data.decode(errors="replace"))


def test_a_client_may_send_invalid_utf8(served):
    outputs = served("serving_default", [b"dog \xff fox"])
    assert outputs["translation"].tolist() == ["dog \ufffd fox".encode()]


def test_a_client_may_send_no_text(served):
    assert served("serving_default", [])["translation"].shape == (0,)
    assert served("n_best", [], beam=[], n_best=[])["score"].shape == (0, 1)


def test_the_saved_model_itself_refuses_over_a_million_characters(served):
    assert served("serving_default", ["\u3000" * 1_000_000])["translation"].tolist() == [b""]
    outputs = served("serving_default", ["a" * 1_000_001, "dog"])
    assert outputs["error"].tolist() == [b"the text holds more than 1,000,000 characters", b""]
    assert outputs["translation"].tolist() == [b"", b"dog"]
    assert (outputs["score"] == -1e9).tolist() == [True, False]


def test_requests_that_serving_batches_together_keep_their_own_settings(served):
    outputs = served("n_best", ["j", "j", "dogj", "dogj"], beam=[1, 4, 4, 4], n_best=[1, 1, 2, 1])
    assert outputs["translation"].tolist() == [
        [b"j", b""],
        [b"x", b""],
        [b"dog", b"dogx"],
        [b"dog", b""],
    ]
    assert (outputs["score"][:, 1] < -1e8).tolist() == [True, True, False, True]


@pytest.mark.parametrize(("beam", "n_best"), [(0, 0), (65, 1), (2, 3), (2**31 - 1, 2**31 - 1)])
def test_only_the_client_with_bad_settings_is_refused(served, beam, n_best):
    alone = served("n_best", ["dogj"], beam=[4], n_best=[2])
    outputs = served("n_best", ["dog", "dogj"], beam=[beam, 4], n_best=[n_best, 2])
    assert outputs["error"].tolist() == [b"1 <= n_best <= beam <= 64 must hold", b""]
    assert outputs["translation"].tolist() == [[b"", b""], *alone["translation"].tolist()]
    assert outputs["score"].tolist() == [[-1e9, -1e9], *alone["score"].tolist()]


def test_a_call_with_no_sound_text_fails(served):
    with pytest.raises(tf.errors.InvalidArgumentError, match="must hold"):
        served("n_best", ["dog"], beam=[2], n_best=[3])


def test_a_request_needs_one_value_of_each_input_for_each_text(served):
    with pytest.raises(tf.errors.InvalidArgumentError, match="one value for each text"):
        served("n_best", ["dog"], beam=[2, 2], n_best=[1])


def test_a_live_translator_follows_the_weights_and_outlasts_a_new_seed():
    arguments = EchoRun().graph_arguments()
    model, vocabulary = arguments[0], arguments[1].vocabulary
    translator = Translator(graph_engine(TextGraph(*arguments)))
    assert translator.translate(["dog"]) == ["dog"]
    table = model.table.numpy()
    table[vocabulary.source.encode("dog")] = table[vocabulary.source.encode("fox")]
    model.table.assign(table)
    tf.random.set_seed(1)
    assert translator.translate(["dog"]) == ["fox"]


@pytest.mark.slow
def test_each_side_has_its_own_tokenizer(tmp_path):
    source, target = (learn_wordpieces({word: 5000}, 400) for word in ("fox", "AXE"))
    graph = TextGraph(EchoModel(source), EchoRun(Vocabulary(source, target), SearchOptions(beam=1)))
    write_saved_model(graph, tmp_path)
    expected = [target.decode(source.encode("fox"))]
    assert expected != ["fox"]
    assert Translator(graph_engine(graph)).translate(["fox"]) == expected
    assert Translator(tmp_path).translate(["fox"]) == expected

"""The `text` signature around a model that repeats its source; see `tests.support.echo_model`."""

import dataclasses
import json
import zipfile
from collections import Counter

import pytest
import regex
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from export.text_signature.signature import TEXT_INPUT, translate_text, why_not_served
from export.text_signature.status import Status
from export.tflite import write_tflite
from tests.support.echo_model import WORDS, EchoRun, small_vocabulary
from tests.support.text_signature import client_of, interpreted, text_client
from tfnmt import Translator
from tfnmt.search.options import SearchOptions
from tfnmt.text.markers import PIECES, language_marker
from tfnmt.text.rules import numbers
from tfnmt.text.special_ids import END
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.text.vocabulary import Vocabulary

SEEDED = settings(max_examples=100, deadline=None, derandomize=True)


def marked(text):
    return text.replace("[", "\x02").replace("]", "\x03")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "echo.tflite"
    write_tflite(EchoRun(), path, int8=False)
    return path


@pytest.fixture(scope="module")
def translate(path):
    return text_client(path)


@pytest.fixture(scope="module")
def translator(path):
    return Translator(path)


@SEEDED
@given(
    words=st.lists(st.sampled_from(["the", "dog", "runs,", "fox", "öl", "他说好", "aqua", "zoo"])),
    stop=st.sampled_from(["", ".", "?", "!"]),
)
def test_a_plain_sentence_of_any_length_is_translated_as_by_translator(
    translate, translator, words, stop
):
    sentence = " ".join(["We", *words, "go"]) + stop
    assert translate(sentence) == (translator.translate([sentence])[0], 0)


@pytest.mark.parametrize(
    ("text", "translation", "status"),
    [
        ("", "", 0),
        (" \t\r\n", "", 0),
        ("  the\0dog \u2028 runs\r\n", "the dog runs", 0),
        ("77 + 7", "77 + 7", 0),
        (">> the dog << runs", ">> the dog << runs", 0),
        ("a \U0010f000\U0010f008 b", "a \ufffd\ufffd b", 0),
        (b"the \xff dog", "", Status.INVALID_INPUT),
        (b"the dog \xe4\xbb", "", Status.INVALID_INPUT),
        (b"the \xed\xa0\x80", "", Status.INVALID_INPUT),
        (marked("the [dog"), "", Status.INVALID_INPUT),
        (marked("the ]dog["), "", Status.INVALID_INPUT),
        (marked("[the [dog]]"), "", Status.INVALID_INPUT),
        (b"a" * 4096, "", Status.INPUT_FULL),
        (("他" * 1366).encode()[:4096], "", Status.INPUT_FULL),
        (">>de<< the dog", "", Status.UNKNOWN_LANGUAGE),
        ("the 27 dogs", "the 21 dogs", Status.NUMBER_CHANGED),
        ("the ZZ dogs", "the 99 dogs", Status.NUMBER_CHANGED),
        (marked("the [27] dogs"), "the 27 dogs", 0),
        (marked("the Q [%s] and [<b>]"), "the %s <b>", Status.SPAN_LOST),
        ("qq", "qq", Status.UNFINISHED),
        ("It rains. We stay.", "It rains. We stay.", Status.SEVERAL_SENTENCES),
        ('"It rains!" We stay', '"It rains!" We stay', Status.SEVERAL_SENTENCES),
        ("他说好。行", "他说好。行", Status.SEVERAL_SENTENCES),
        ("it rains\nwe stay", "it rains we stay", Status.SEVERAL_SENTENCES),
        ("it costs 2.5 a.m.", "it costs 2.5 a.m.", 0),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_each_input_has_a_defined_result(translate, text, translation, status):
    assert translate(text) == (translation, status)
    assert translate("the dog") == ("the dog", 0)


def test_the_longest_input_is_translated_whole(translate):
    text = "the dog " * 511 + "the fox"
    assert len(text) == 4095 and translate(text) == (text, 0)


def test_an_output_that_overflows_ends_with_a_whole_character(translate):
    # Each z becomes a replacement character, of three bytes.
    whole, status = translate(" ".join(["zzzzzzz"] * 372))
    assert (len(whole.encode()), status) == (372 * 22 - 1, 0)
    cut, status = translate(" ".join(["zzzzzzz"] * 374))
    assert (cut, status) == (whole + " \ufffd\ufffd", Status.OUTPUT_FULL)


SPANS = st.text(st.characters(codec="utf-8", exclude_characters="\0\2\3"), min_size=1, max_size=5)


@SEEDED
@given(st.lists(st.tuples(SPANS, st.sampled_from(["", " the ", "dog ", " a", "fox", ", "]))))
def test_any_spans_come_back_as_they_were(translate, stretches):
    """The model of this file cuts a text after 16 pieces, and joins the chunks with a space."""
    text = "we " + "".join(f"\x02{span}\x03{gap}" for span, gap in stretches) + "go"
    translation, status = translate(text)
    units = map("".join, regex.findall("\x02([^\x03]*)\x03|([^ ])", text))
    pattern = " ?".join(map(regex.escape, units))
    assert status == 0 and regex.fullmatch(pattern, translation)


@pytest.mark.parametrize(
    "text", ["a [<b>]dog[</b>] runs", "[<b>]the[</b>], a[<br>]dog", "([<b>]dog[</b>]) [{n}  x]."]
)
def test_a_span_touches_the_words_that_it_touched(translate, text):
    assert translate(marked(text)) == (regex.sub(r"[\[\]]", "", text), 0)


def test_the_shipped_patterns_take_a_client_through_a_paragraph(path, translate, translator):
    with zipfile.ZipFile(path) as files:
        data = json.loads(files.read("patterns.json"))
    patterns = {name: regex.compile(pattern) for name, pattern in data["patterns"].items()}

    def rewrite(name, text):
        for pattern, replacement in data["rewrites"][name]:
            text = regex.sub(pattern, replacement, text)
        return text

    paragraph = "Dr. Fox sees %s.  (We stay 27 days.) The dog’s <b>home</b> rains!"
    wrapped = rewrite("placeholders", paragraph)
    held = iter(patterns["placeholder"].findall(wrapped))
    text = patterns["placeholder"].sub(lambda found: found[0][0], wrapped)
    text = rewrite("breaks" if patterns["capital"].search(text) else "breaks_no_capitals", text)
    results = []
    for stretch in patterns["boundary"].split(text):
        for field in patterns["boundary"].split(rewrite("edges", stretch)):
            if is_sentence := patterns["letter"].search(field):
                field = patterns["foldable"].sub(lambda f: data["folds"].get(f[0], f[0]), field)
            result = field = patterns["mark"].sub(lambda _: next(held), field)
            if is_sentence:
                result, status = translate(rewrite("spans", field))
                if status & Status.NUMBER_CHANGED:
                    result, _ = translate(rewrite("spans", rewrite("numbers", field)))
            results.append(result)
    assert [rewrite("joins", "".join(results))] == translator.translate([paragraph])


class ImportedRun(EchoRun):
    """Of several languages, and with names in place of the slots."""

    @property
    def profile(self):
        return dataclasses.replace(super().profile, pretrained=True, stand_ins=True)


@pytest.fixture(scope="module")
def dictate():
    """A model that writes what follows a source's first `|`, or else all that it has read."""
    markers = [*PIECES, language_marker(1)]
    source = learn_wordpieces(Counter(dict.fromkeys(WORDS.split(), 500)), 400, markers=markers)
    prefix = " ".join(map(source.piece, source.encode("the fox")))
    vocabulary = Vocabulary(source, source, (), ("de", "pt-br"), (prefix,))
    run = ImportedRun(vocabulary, max_source_length=200)

    def search(ids):
        ids, bar = ids[0], source.ids["<0x7C>"]
        is_bar = tf.cast(tf.equal(ids, bar), tf.int32)
        ids = ids[(tf.argmax(is_bar, 0, tf.int32) + 1) * tf.reduce_max(is_bar) :]
        # After a `~`, it never ends.
        never_ends = tf.reduce_max(tf.cast(tf.equal(ids, source.ids["<0x7E>"]), tf.int32))
        return ids * (1 - never_ends * tf.cast(tf.equal(ids, END), tf.int32))

    return client_of(interpreted(lambda text: translate_text(text, run, search), [TEXT_INPUT]))


@pytest.mark.parametrize(
    ("text", "translation", "status"),
    [
        (">>de<< runs", "the fox runs", 0),
        (">>pt-BR<<runs", "runs", 0),
        (">>de<< ", "", 0),
        ("", "", 0),
        ("runs", "", Status.UNKNOWN_LANGUAGE),
        (">>fr<< runs", "", Status.UNKNOWN_LANGUAGE),
        (">>d<< runs", "", Status.UNKNOWN_LANGUAGE),
        (">>de<< a|b~", "b~", Status.UNFINISHED),
        (">>de<< a [<b>]dog[</b>], [7]", "the fox a <b>dog</b>, 7", 0),
        (">>de<< [one] a|b [two] c", "b two c one", Status.SPAN_LOST),
        (">>de<< a X5 [one]", "the fox a X5 one", 0),
        (">>de<< a X1 [one]", "the fox a one", Status.SPAN_LOST),
    ],
)
def test_languages_and_named_slots(dictate, text, translation, status):
    assert dictate(marked(text)) == (translation, status)


NUMBERS = st.lists(st.sampled_from([*"0127.,’a ", " ", "000", "12"]), max_size=9).map("".join)


@settings(SEEDED, max_examples=600)
@given(st.lists(NUMBERS, min_size=1, max_size=3), NUMBERS)
def test_a_changed_number_is_what_the_text_rules_call_one(dictate, shared, own):
    """The source holds its translation, so they differ by the numbers before the `|`."""
    source = " ".join(f"{own}|b {' '.join(shared)}".split())
    translation, status = dictate(f">>de<< {source}")
    assert bool(status & Status.NUMBER_CHANGED) != numbers.has_numbers_of(source, translation)


def test_what_the_graph_cannot_serve_is_named():
    vocabulary = dataclasses.replace(small_vocabulary(), terms=tuple(map(str, range(32_001))))
    assert "dictionary" in why_not_served(EchoRun(vocabulary))
    assert "copies" in why_not_served(EchoRun(search=SearchOptions(copy_unknowns=True)))

import re

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from tfnmt.runtime.graph import restoring as graph_restoring
from tfnmt.runtime.python.segments import split_line
from tfnmt.search.options import SearchOptions
from tfnmt.text.markers import JOINT, SLOTS
from tfnmt.text.rules import restoring
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.placeholders import (
    hold_back,
    slotted,
    slotted_pair,
    unwrapped,
    wrapped_corpus_text,
)
from tfnmt.text.rules.profile import CorpusProfile

TEN = "a <b>b %s c</b> {name} <i>d <u>%d e</u> 🦊 f</i> https://a.b/c g"
IN_GRAPH = tf.function(
    graph_restoring.put_back,
    input_signature=[tf.TensorSpec([], tf.string)] * 2 + [tf.TensorSpec([None], tf.string)],
    autograph=False,
)


def held_in(text):
    return list(map(unwrapped, hold_back(wrapped_corpus_text(text))[1]))


def put_back(source, translation):
    """In Python and in the graph."""
    marked, held = hold_back(wrapped_corpus_text(source))
    text = restoring.put_back(slotted(marked), translation, held)
    assert IN_GRAPH(slotted(marked), translation, held).numpy().decode() == text
    return unwrapped(text)


@pytest.mark.parametrize(
    ("text", "held"),
    [
        ("See https://a.org/x_(y)?q=1, or www.b.de.", ["https://a.org/x_(y)?q=1", "www.b.de"]),
        ("访问https://a.cn/b获取。写信给a.b@c.cn。", ["https://a.cn/b", "a.b@c.cn"]),
        ("%1$d of %-10s, %(n).2f %lu 5%% %1", ["%1$d", "%-10s", "%(n).2f", "%lu", "%%", "%1"]),
        ("{} {0:>4} {{ a }} ${HOME}", ["{}", "{0:>4}", "{{ a }}", "${HOME}"]),
        ('<a href="x">go</a><br/> 👩‍👩‍👧 1️⃣', ['<a href="x">', "</a>", "<br/> ", "👩‍👩‍👧", "1️⃣"]),
        ("50% off, 50%ige, a < b > c, {not one}, 3.5 @ 2", []),
        ("e-mail and/or e.g. z.B. a.m. he/she/they <not set> McCoy `this' and `that'", []),
        ("-Yes, Ein- und -ausgabe, LehrerInnen... and km/h at 5.5mm", []),
        ("qu'a-t-il, „BBC“-Star, M&S-Filialen, --%s", ["M&S", "--%s"]),
        ("~/.bashrc, ../a/b.c, src/x.py and *.txt", ["~/.bashrc", "../a/b.c", "src/x.py", "*.txt"]),
        (
            "%s-based __init__ std::map f() AT&T @me",
            ["%s", "__init__", "std::map", "f()", "AT&T", "@me"],
        ),
        (
            "%lu%s %llu%% %count% %<PRIu64> $(CC) $1",
            ["%lu%s", "%llu%%", "%count%", "%<PRIu64>", "$(CC)", "$1"],
        ),
    ],
)
def test_what_is_held_back(text, held):
    assert held_in(text) == held


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([*SLOTS, " a", " "]), max_size=14).map("".join),
    st.sampled_from([TEN, TEN.partition(" <i>")[0]]),
)
def test_whatever_a_model_writes_each_placeholder_comes_once_and_tags_nest(translation, source):
    text = put_back(source, translation)
    assert all(text.count(held) == 1 for held in held_in(source))
    assert re.findall("%[sd]", text) == re.findall("%[sd]", source)
    etree.fromstring(f"<line>{text}</line>")


def test_named_fields_and_whole_elements_may_change_places():
    a, b, c, d = SLOTS[:4]
    assert put_back("{user} has {file}", f"{b} von {a}") == "{file} von {user}"
    assert put_back("%s has %d", f"{b} von {a}") == "%s von %d"
    source = "the <b>black</b> <u>cat</u>"
    assert put_back(source, f"le{c} chat{d}{a} noir{b}") == "le <u>chat</u> <b>noir</b>"


def test_a_slot_that_is_repeated_dropped_or_left_until_the_end_is_mended():
    a, b, c, _ = SLOTS[:4]
    source, expected = "A **big** and *old* dog runs.", "Ein **großer** und *alter* Hund rennt."
    assert put_back(source, f"Ein{a} großer{b} und{c} alter{c} Hund rennt.") == expected
    assert put_back(source, f"Ein{a} großer und{c} alter Hund rennt.") == expected
    assert put_back(source, f"Ein großer und alter Hund rennt. {a}{b}") == expected


def test_what_only_looks_like_a_placeholder_is_trained_on_as_text():
    assert slotted_pair("Sa_ve --all", "_Sichern --all") == (
        f"Sa_ve {SLOTS[0]}",
        f"_Sichern {SLOTS[0]}",
    )


def test_a_training_pair_s_slots_follow_their_placeholders():
    a, b = SLOTS[:2]
    assert slotted_pair("{x} sees {y}", "{y} sieht {x}") == (f"{a} sees {b}", f"{b} sieht {a}")
    assert slotted_pair("%s and %s", "beide") == ("%s and %s", "beide")


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rains.", " We stay!", ' "Go," he said.', " 3 men left."],
        ["Dr. J. Smith of the U.S. Army paid 3.5 (see Fig. 2, e.g. Paris).", " Yes."],
        ["Am 3. Oktober kam er, z.B. Otto.", " Er ist 25.", " Gut."],
        ["他说：“好，行！”", "她笑了。", "是3.5吗？"],
        ["بارش ہو رہی ہے۔", " کیا ہم رکیں؟", " ہاں۔"],
        ["Er feiert seinen 50. Geburtstag.", " Sie wurde 2. Platz.", " Gut."],
        ["it rains .", " we stay ."],
        ['"Why?" he asked of Yahoo! and file.Name.'],
    ],
)
def test_where_sentences_end(sentences):
    rules = LineRules(CorpusProfile(("Latin", "Han", "Arabic"), "：“”，！。？۔؟()"))
    segments = split_line("".join(sentences), rules, SearchOptions())
    found = unwrapped("".join(segment.text for segment in segments)).split(JOINT)
    assert found == [sentence.strip() for sentence in sentences]


@pytest.mark.parametrize(
    "repeated", ["\u0301\u0323", "<b>", "<b></b>", "<!--", "a/", "{a, select, b {"]
)
def test_a_long_run_of_marks_or_tags_comes_through(repeated):
    """`benchmarks.text_rules` measures that the time is linear."""
    line = f"x {repeated * 20_000} %s"
    segments = split_line(line, LineRules(CorpusProfile(("Latin",), "")), SearchOptions())
    found = unwrapped("".join(segment.text for segment in segments))
    assert sorted(found.replace("\u034f", "")) == sorted(line)

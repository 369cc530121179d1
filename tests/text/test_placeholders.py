import re

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from tfnmt.runtime import graph_placeholders
from tfnmt.text.markers import SLOTS
from tfnmt.text.placeholders import hold_back, put_back, slotted_pair
from tfnmt.text.sentences import split_sentences

HELD = ["<b>", "%s", "</b>", "{name}", "<i>", "<u>%d", "</u>", "🦊", "</i>", "https://a.b/c"]
IN_GRAPH = tf.function(
    graph_placeholders.put_back,
    input_signature=[tf.TensorSpec([], tf.string), tf.TensorSpec([None], tf.string)],
    autograph=False,
)


@pytest.mark.parametrize(
    ("text", "held"),
    [
        ("See https://a.org/x_(y)?q=1, or www.b.de.", ["https://a.org/x_(y)?q=1", "www.b.de"]),
        ("访问https://a.cn/b获取。写信给a.b@c.cn。", ["https://a.cn/b", "a.b@c.cn"]),
        ("%1$d of %-10s, %(n).2f %lu 5%% %1", ["%1$d", "%-10s", "%(n).2f", "%lu", "%%", "%1"]),
        ("{} {0:>4} {{ a }} ${HOME}", ["{}", "{0:>4}", "{{ a }}", "${HOME}"]),
        ('<a href="x">go</a><br/> 👩‍👩‍👧 1️⃣', ['<a href="x">', "</a><br/>", "👩‍👩‍👧", "1️⃣"]),
        ("50% off, 50%ige, a < b > c, {not one}, 3.5 @ 2", []),
    ],
)
def test_what_is_held_back(text, held):
    assert hold_back(text)[1] == held


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([*SLOTS, " a", " "]), max_size=14).map("".join),
    st.sampled_from([4, 10]),
)
def test_whatever_a_model_writes_each_placeholder_comes_once_and_tags_nest(translation, count):
    text = put_back(translation, HELD[:count])
    assert all(text.count(held) == 1 for held in HELD[:count])
    assert re.findall("%[sd]", text) == ["%s", "%d"][: 1 + count // 10]
    etree.fromstring(f"<line>{text}</line>")
    assert IN_GRAPH(translation, HELD[:count]).numpy().decode() == text


def test_named_fields_and_whole_elements_may_change_places():
    a, b, c, d = SLOTS[:4]
    assert put_back(f"{b} von {a}", ["{user}", "{file}"]) == "{file} von {user}"
    assert put_back(f"{b} von {a}", ["%s", "%d"]) == "%s von %d"
    assert (
        put_back(f"le{c} chat{d}{a} noir{b}", ["<b>", "</b>", "<u>", "</u>"])
        == "le <u>chat</u> <b>noir</b>"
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
        ["it rains .", " we stay ."],
        ['"Why?" he asked of Yahoo! and file.Name.'],
    ],
)
def test_where_sentences_end(sentences):
    assert split_sentences("".join(sentences)) == sentences

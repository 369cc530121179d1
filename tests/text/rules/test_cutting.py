import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.echo_model import WORDS, small_vocabulary
from tfnmt.runtime.graph.cutting import chunk_starts
from tfnmt.text.rules.cutting import Cutter

PIECES = small_vocabulary().source
LINES = st.lists(st.sampled_from([*WORDS.split(), " ", " ", " ", "🦊", "ß"]), max_size=60).map(
    "".join
)


def cut(text, limit):
    return [PIECES.decode(chunk) for chunk in Cutter(PIECES, limit).cut(PIECES.encode(text))]


def test_a_line_within_the_limit_stays_whole():
    text = "it rains ! we stay"
    assert cut(text, len(PIECES.encode(text))) == [text]
    assert cut("", 8) == []


def test_the_end_of_a_sentence_is_preferred_to_a_space():
    assert cut("they go. the dog sees a fox and runs", 8) == [
        "they go.",
        "the dog sees a fox and runs",
    ]


def test_no_stray_last_word_is_left():
    assert cut("the dog sees a fox and runs home", 7) == ["the dog sees a", "fox and runs home"]


def test_a_space_is_preferred_to_a_stop_inside_a_word():
    assert cut("dog dog go.home", len(PIECES.encode("dog go.home")))[-1].endswith("go.home")


def test_chinese_is_cut_after_its_full_stop():
    chunks = cut("他说好行。" * 9, 12)
    assert len(chunks) > 1
    assert all(chunk.endswith("。") for chunk in chunks)


def test_characters_spelt_in_bytes_stay_whole():
    assert "".join(cut("🦊" * 30, 10)) == "🦊" * 30


@pytest.fixture(scope="module")
def graph_starts():
    cutter = Cutter(PIECES, 9)
    vector = tf.TensorSpec([None], tf.int32)
    return tf.function(lambda ids, splits: chunk_starts(cutter, ids, splits), [vector, vector])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(LINES, max_size=5))
def test_the_graph_cuts_where_python_does(graph_starts, lines):
    encoded = [PIECES.encode(line) for line in lines]
    chunks = [chunk for ids in encoded for chunk in Cutter(PIECES, 9).cut(ids)]
    flat = list(itertools.chain(*encoded))
    assert list(itertools.chain(*chunks)) == flat
    assert all(1 <= len(chunk) <= 9 for chunk in chunks)
    splits = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    starts = graph_starts(np.array(flat, np.int32), splits)
    assert starts.numpy().tolist() == np.cumsum([0, *map(len, chunks)]).tolist()[:-1]

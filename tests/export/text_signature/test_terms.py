"""The dictionary's terms, as the real interpreter finds them, against the Python matcher."""

import functools
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from export.text_signature.terms import term_flags
from tests.support.echo_model import small_vocabulary
from tests.support.text_signature import interpreted
from tfnmt.data.encoding import encode_pair
from tfnmt.text.normalize import normalize
from tfnmt.text.units import term_key
from tfnmt.text.vocabulary import Vocabulary

TERMS = [
    "dog",
    "hot dog",
    "dog runs",
    "Máy tính",
    "文件",
    "配置文件",
    "件系",
    "l'eau",
    "C++",
    "ΟΔΟΣ",
    "İz",
]
BITS = [
    *TERMS,
    *" " * 8,
    "the",
    "DOG",
    "HOT\u00a0",
    "MÁY",
    "TÍNH",
    "L’eau",
    "s",
    "系",
    "-",
    "2",
    "_",
]


class Flags(NamedTuple):
    flags: tf.Tensor


@functools.cache
def flagger():
    pieces, keys = small_vocabulary().source, tuple(sorted(map(term_key, TERMS)))
    vocabulary = Vocabulary(pieces, pieces, keys, translations=keys)
    inputs = [tf.TensorSpec([None], tf.int32, name) for name in ("data", "ids")]
    return vocabulary, interpreted(lambda *x: Flags(term_flags(vocabulary, *x)), inputs)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(BITS), min_size=1, max_size=12).map("".join).filter(normalize))
@example("the HOT dog runs, 配置文件系 οδος İZ")
def test_the_same_pieces_get_the_same_flags(text):
    vocabulary, runner = flagger()
    record = encode_pair((text, "x"), vocabulary, False, "", None)
    data = np.array(list(f" {normalize(text)} ".encode()), np.int32)
    ids = np.array([*record.source_ids, 0], np.int32)
    assert (ids + runner(data=data, ids=ids)["flags"])[:-1].tolist() == record.flagged_source()

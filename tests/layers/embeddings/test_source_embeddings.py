import numpy as np
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.formulas import close
from tests.support.small_models import (
    PIECES,
    small_model,
)
from tfnmt.layers.embeddings.character_cnn import Speller
from tfnmt.layers.embeddings.lattice import Lattice
from tfnmt.models.base import source_features
from tfnmt.text.special_ids import END


def test_a_spelt_vector_depends_on_the_spelling_and_not_on_the_id():
    one, other = Speller(["dog", "dogs", "cat"], 16), Speller(["x", "y", "cat", "dog"], 16)
    other.set_weights(one.get_weights())
    dog, dogs, cat = one(tf.range(3)).numpy()
    close(other(tf.constant([3, 2])), [dog, cat])
    assert np.linalg.norm(dog - dogs) < np.linalg.norm(dog - cat)


def test_a_row_convolution_sees_the_next_three_pieces_and_no_earlier_one():
    embeddings = small_model("gnmt-paper").embeddings
    one, other = (
        embeddings.embed_source(
            source_features(tf.constant([[4, 4, 4, 4, 4, piece, 4, END]])), None
        )
        for piece in (5, 6)
    )
    assert np.flatnonzero(np.abs(one - other).max(1)).tolist() == [2, 3, 4, 5]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"abcdefhi", "bcd", "hai", "def"]), min_size=1, max_size=6))
def test_a_lattice_has_an_edge_for_every_piece_that_the_characters_spell(words):
    text = "".join(words)
    edges = Lattice(PIECES, 4).edges(tf.constant([[PIECES.index(letter) for letter in text]]))
    spans = [
        [text[end - size : end] * (size <= end) for size in (1, 2, 3, 4)]
        for end in range(1, len(text) + 1)
    ]
    assert edges[0].numpy().tolist() == [
        [PIECES.index(s) if s in PIECES else 0 for s in row] for row in spans
    ]


def test_a_lattice_uses_an_edge_from_where_it_ends():
    embeddings = small_model("rnn-dot").embeddings
    source = source_features(tf.constant([[*map(PIECES.index, "abcda"), END]]))
    before = embeddings.embed_source(source, None).numpy()
    embeddings.target.assign_add(
        np.eye(len(PIECES), dtype="f")[:, [PIECES.index("bcd")]] * np.ones(16, "f")
    )
    assert np.flatnonzero(
        np.abs(embeddings.embed_source(source, None) - before).max(1)
    ).tolist() == [3, 4, 5]

"""Matching terms, and the kinds of vocabulary: in Python, in Beam's records and in the graph."""

import functools
from collections import Counter

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tfnmt.data.encoding import encode_pair
from tfnmt.runtime.graph.chunks import GraphChunker
from tfnmt.runtime.graph.terms import read_glossaries
from tfnmt.runtime.python.chunks import Chunker
from tfnmt.search.options import SearchOptions
from tfnmt.text.markers import PIECES
from tfnmt.text.normalize import normalize
from tfnmt.text.rules.cutting import Cutter
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.rules.term_matcher import TermMatcher
from tfnmt.text.special_ids import UNKNOWN
from tfnmt.text.tokenizers.grow_vocabulary import grown
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.text.tokenizers.words import learn_words
from tfnmt.text.units import term_key
from tfnmt.text.vocabulary import Vocabulary

COUNTS = Counter(
    dict.fromkeys(
        [
            "the",
            "hot",
            "dog",
            "dogs",
            "máy",
            "tính",
            "配置文件系统",
            "打开文件",
            "e-mail",
            ",",
            "l'eau",
        ],
        300,
    )
)
TERMS = ["dog", "hot dog", "Máy tính", "文件", "配置文件", "文件系统", "e-mail", "l'eau", "C++"]
BITS = [
    *TERMS,
    *" " * 6,
    "\u00a0",
    "HOT",
    "Dog",
    "s",
    "dogma",
    "L’eau",
    "配置",
    "系统",
    ",",
    "-",
    "Ω",
    "é",
    "7",
    "_",
]
TEXTS = (
    st.lists(st.sampled_from(BITS), min_size=1, max_size=14)
    .map("".join)
    .map(normalize)
    .filter(bool)
)
KINDS = ("bpe", "unigram", "characters", "lattice", "words", "mixed")


@functools.cache
def tokenizer_of(kind):
    if kind in ("words", "mixed"):
        return learn_words(COUNTS, 400, kind == "mixed", PIECES)
    return learn_wordpieces(COUNTS, 400, kind)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("A HOT  Dog, a dog", ["HOT Dog", "dog"]),
        ("a\u00a0hot\u00a0dog\u202f!", ["hot\u00a0dog"]),
        ("dogs and hotdog and dog_food", []),
        ("MÁY TÍNH của máy tính2", ["MÁY TÍNH"]),
        ("打开配置文件系统的dog文件", ["配置文件", "dog", "文件"]),
        ("(e-mail) L’eau C++", ["e-mail", "L’eau", "C++"]),
    ],
)
def test_matching_takes_the_longest_term_ignores_case_and_keeps_to_whole_words(text, found):
    text = normalize(text)
    matches = TermMatcher(map(term_key, TERMS)).find(text)
    assert [text.encode()[start:end].decode() for _, start, end in matches] == found


@functools.cache
def makers_of(kind):
    tokenizer = tokenizer_of(kind)
    keys = tuple(sorted(map(term_key, TERMS)))
    vocabulary = Vocabulary(tokenizer, tokenizer, keys, translations=keys * (kind != KINDS[-1]))
    options = SearchOptions(copy_unknowns=True, annotate_terms=True)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)] * 2, autograph=False)
    def in_graph(texts, glossaries):
        maker = GraphChunker(vocabulary, options, Cutter(tokenizer, 12))
        table, _ = read_glossaries(glossaries)
        lines = tf.range(tf.size(texts))
        chunks = maker.chunks(texts, lines, tf.zeros_like(lines), table)
        return chunks.ids, chunks.terms, chunks.words

    return vocabulary, Chunker(vocabulary, options, 12), in_graph


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40, deadline=None, derandomize=True)
@given(texts=st.lists(TEXTS, min_size=1, max_size=3), with_glossary=st.booleans())
def test_beam_the_tflite_runtime_and_the_graph_give_a_model_the_same_input(
    kind, texts, with_glossary
):
    vocabulary, maker, in_graph = makers_of(kind)
    glossary = Glossary(
        {"hot dog": ["Würstchen", "the dog"], "文件": "系统"} if with_glossary else {}
    )
    chunks = [chunk for text in texts for chunk in maker.chunks(text, [], glossary)]
    ids, terms, words = (
        rows.to_list() for rows in in_graph(texts, list(map(glossary.rows_for, texts)))
    )
    assert ids == [chunk.ids for chunk in chunks]
    assert terms == [chunk.terms for chunk in chunks]
    assert [[word.decode() for word in row] for row in words] == [chunk.words for chunk in chunks]
    if not with_glossary:
        records = [encode_pair((text, "x"), vocabulary, True, "", None) for text in texts]
        assert [i for record in records for i in record.flagged_source()] == [
            i for row in ids for i in row
        ]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "words"])
@settings(max_examples=40, deadline=None, derandomize=True)
@given(text=TEXTS | st.text(st.characters(exclude_categories=["Cs"]), max_size=12).map(normalize))
def test_every_kind_but_words_spells_any_text(kind, text):
    tokenizer = tokenizer_of(kind)
    assert tokenizer.decode(tokenizer.encode(text)) == text


def pieces_of(tokenizer, text):
    return " ".join(tokenizer.pieces[piece] for piece in tokenizer.encode(text))


def test_each_kind_cuts_in_its_own_way():
    assert pieces_of(tokenizer_of("words"), "the hots, dog") == "▁the <unk> <unk> ▁dog"
    assert pieces_of(tokenizer_of("mixed"), "the hog dog") == "▁the <B>h <M>o <E>g ▁dog"
    for kind in ("characters", "lattice"):
        assert pieces_of(tokenizer_of(kind), "hot 文件") == "▁ h o t ▁ 文 件"
    assert "文件" in tokenizer_of("lattice").ids


@pytest.mark.parametrize("kind", ["bpe", "unigram", "words"])
def test_a_grown_vocabulary_keeps_its_ids_and_learns_the_new_words(kind):
    old = tokenizer_of(kind)
    new = grown(old, {"hotter": 50, "Жук": 50, "rare": 1}, 20, [])
    assert new.pieces[: old.size] == old.pieces and new.size <= old.size + 20
    assert pieces_of(new, "hotter Жук") == "▁hotter ▁Жук"
    assert new.encode("the dog") == old.encode("the dog")
    assert "▁rare" not in new.ids and UNKNOWN not in new.encode("Жук")

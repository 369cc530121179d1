"""The tokenizer in built-in operators, against SentencePiece itself."""

import functools
import gzip
import io
from collections import Counter, namedtuple
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from export.text_signature import pieces, utf8
from tests.support.text_signature import interpreted
from tfnmt.text.markers import SLOTS
from tfnmt.text.normalize import normalize
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.text.tokenizers.wordpieces import Wordpieces

SHARED = Path(__file__).parents[4] / "shared"
VALUES = [tf.TensorSpec([None], tf.int32, "values")]
Ids, Decoded = namedtuple("Ids", "ids"), namedtuple("Decoded", "codes broken again")
KINDS = ["bpe", "unigram", "characters", "imported"]
# Repeated letters give ties, which only the same order of merging or summing settles alike.
WORDS = "aaaa aaaaaaa abab banana bandana nab baa 他说好。 他说说 äbä ääää a.b fin 11 111"
UNITS = [
    *"aaabbn 他说好。ä.1Ł😀ﬁ²ｂ\u0308\u0323\u00a0\u200b¨ᄀ\u1161\u11a8",
    "aaa",
    "ban",
    SLOTS[0],
]


def learnt(kind, counts, size):
    """An imported vocabulary has SentencePiece's own normaliser and no bytes."""
    if kind != "imported":
        return learn_wordpieces(counts, size, kind)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(f"{word}\t{count}" for word, count in counts.items()),
        input_format="tsv",
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        user_defined_symbols=[SLOTS[0], "na.n"],
        minloglevel=2,
        **{"pad_id": 0, "unk_id": 1, "bos_id": 2, "eos_id": 3},
    )
    return Wordpieces(model.getvalue())


def graph_encoder(tokenizer):
    assert pieces.why_not_encodable(tokenizer) is None
    runner = interpreted(lambda values: Ids(pieces.encode(tokenizer, values)), VALUES)

    def encode(text):
        data = f" {normalize(text)} ".replace("  ", " ").encode()
        return runner(values=np.int32(list(data)))["ids"][:-1].tolist()

    return encode


@functools.cache
def small(kind):
    counts = {word: 300 + 41 * number for number, word in enumerate(WORDS.split())}
    counts |= {left + right: 50 for left in list(counts) for right in ("aa", "ban", "说")}
    tokenizer = learnt(kind, counts, 400)
    return tokenizer, graph_encoder(tokenizer)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=300, deadline=None, derandomize=True)
@given(text=st.lists(st.sampled_from(UNITS), max_size=60).map("".join) | st.text())
@example(text="")
@example(text="a" * 500)
@example(text="bana.na \u200b")
def test_the_pieces_are_sentencepiece_s(kind, text):
    tokenizer, encode = small(kind)
    assert encode(text) == tokenizer.encode(text)


@functools.cache
def utf8_runner():
    def decoded_and_encoded(values):
        codes, broken = utf8.decode(values)
        return Decoded(codes, broken, utf8.encode(codes))

    return interpreted(decoded_and_encoded, VALUES)


@settings(max_examples=500, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(b"a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xef\xf0\xf4\xf5")).map(
        bytes
    )
    | st.text().map(str.encode)
)
def test_utf8_is_read_and_written_as_python_does(data):
    data = b" " + data + b" "
    text, outputs = data.decode(errors="replace"), utf8_runner()(values=np.int32(list(data)))
    assert outputs["codes"].tolist() == list(map(ord, text))
    assert outputs["broken"] == (text.encode() != data)
    assert outputs["again"].tolist() == list(text.encode())


@pytest.fixture(scope="module")
def shared_lines():
    paths = sorted(SHARED.glob("corpora/*/*.gz"))
    if not paths:
        pytest.skip("needs real corpora in ../shared/corpora")
    texts = (gzip.decompress(path.read_bytes()).decode() for path in paths)
    return [line for text in texts for line in text.split("\n")]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bpe", "unigram", "imported"])
def test_the_pieces_of_real_corpora_are_sentencepiece_s(shared_lines, kind):
    """No piece spans a space, so every distinct word stands for all the lines."""
    counts = Counter(word for line in shared_lines[::100] for word in normalize(line).split())
    tokenizer = learnt(kind, counts, 8000)
    encode = graph_encoder(tokenizer)
    words = sorted(
        {word for line in shared_lines for word in line.split(" ")}, key=lambda w: (len(w), w)
    )
    texts = [" ".join(words[at : at + 30]) for at in range(0, len(words), 30)] + shared_lines[::100]
    assert [text for text in texts if encode(text) != tokenizer.encode(text)] == []

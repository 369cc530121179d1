import json
import math
import random
import subprocess
import sys
from collections import Counter

import pytest
import sentencepiece
from hypothesis import given, settings
from hypothesis import strategies as st

from tfnmt.data.sample_grammar import sentence_pair
from tfnmt.errors import UserError
from tfnmt.text.normalize import normalize
from tfnmt.text.special_ids import END, PAD, START, UNKNOWN
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.text.vocabulary import Vocabulary

SENTENCES = [sentence_pair(random.Random(seed))[0] for seed in range(400)]
WORDS = Counter(word for sentence in SENTENCES for word in sentence.split())
UNUSUAL = [
    "Pay €3,50 (don't e-mail a@b.c) ##x",
    "他说：“好，行！”",
    "x² ½ №5",
    "Oui\u00a0!",
    "می\u200cخواهم",
    "Hi 🦊 Ωmega",
    "</s> <s> <unk> <pad> <0x41> \u2585",
]


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def pieces(kind):
    return learn_wordpieces(WORDS, 400, kind)


def test_normalising_composes_and_joins_blanks():
    assert normalize(" e\u0301\t\r\x85\u2028\u2581x\u00a0\u200c ") == "é x\u00a0\u200c"


@pytest.mark.parametrize("text", UNUSUAL)
def test_text_comes_back_unchanged_whether_seen_in_training_or_not(pieces, kind, text):
    seen = learn_wordpieces(WORDS + Counter(text.split(" ") * 100), 400, kind)
    for vocabulary in (pieces, seen):
        ids = vocabulary.encode(text)
        assert vocabulary.decode(ids) == text
        assert not {PAD, UNKNOWN, START, END} & set(ids)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(text=st.text() | st.text("the dogs\t\u0301\u00a0"))
def test_any_text_comes_back_normalised(pieces, text):
    assert pieces.decode(pieces.encode(text)) == normalize(text)
    assert pieces.decode(pieces.sample([text], 0.5, seed=1)[0]) == normalize(text)


def test_a_line_feed_or_half_a_character_decodes_to_one_valid_line(pieces):
    ids = {pieces.piece(i): i for i in range(pieces.size)}
    spelt = [START, *pieces.encode("a"), ids["<0x0A>"], ids["<0xE4>"], END, PAD]
    assert pieces.decode(spelt) == "a \ufffd"


def test_the_vocabulary_shrinks_to_suit_the_corpus(kind):
    assert learn_wordpieces({"a": 1}, 8000, kind).size <= 274
    assert learn_wordpieces(WORDS, 8000, kind).size < 1000
    assert learn_wordpieces(WORDS, 300, kind).size == 300


def test_chinese_with_long_lines_and_more_characters_than_pieces(kind):
    rng = random.Random(0)
    line = "".join(chr(0x4E00 + rng.randrange(1, 900)) + "文件" for _ in range(2000))
    pieces = learn_wordpieces({line: 1}, 320, kind)
    assert pieces.size <= 320
    assert pieces.decode(pieces.encode(line)) == line
    assert len(pieces.encode(line)) < 5 * 2000  # three bytes for a rare character, 文件 whole


def test_learning_and_sampling_repeat_in_another_process(pieces, kind):
    script = (
        "import json, sys; from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces\n"
        "words, kind, texts = json.load(sys.stdin); pieces = learn_wordpieces(words, 400, kind)\n"
        "print(json.dumps([pieces.model.hex(), pieces.sample(texts, 0.3, 7)]))"
    )
    request = json.dumps([dict(reversed(WORDS.items())), kind, SENTENCES])
    other = subprocess.run(
        [sys.executable, "-c", script], input=request, capture_output=True, text=True, check=True
    )
    with_other_seed = pieces.sample(SENTENCES, 0.3, 8)
    assert json.loads(other.stdout) == [pieces.model.hex(), pieces.sample(SENTENCES, 0.3, 7)]
    assert json.loads(other.stdout)[1] != with_other_seed
    assert other.stderr == ""


def test_sampling_next_to_nothing_is_plain_encoding(pieces):
    texts = [*SENTENCES, *UNUSUAL, "", "thehappysisterfollows"]
    assert pieces.sample(texts, 1e-12, 0) == [pieces.encode(text) for text in texts]


@pytest.mark.parametrize("word", ["sometimes", "thehappysisterfollows"])
def test_samples_are_as_long_as_sentencepieces_own(pieces, kind, word):
    amount, draws = (0.2 if kind == "bpe" else 1.0), 3000
    library = sentencepiece.SentencePieceProcessor(model_proto=pieces.model)
    theirs = [
        library.encode(word, enable_sampling=True, alpha=0.2, nbest_size=-1) for _ in range(draws)
    ]
    ours = pieces.sample([word] * draws, amount, 0)
    # The library's draws cannot be seeded; the tolerance is many standard errors.
    assert math.isclose(sum(map(len, ours)) / draws, sum(map(len, theirs)) / draws, abs_tol=0.35)
    assert len(set(map(tuple, ours))) > 1


def test_a_vocabulary_is_saved_and_told_apart_from_one_of_the_same_size(tmp_path):
    first = learn_wordpieces(WORDS, 300)
    second = learn_wordpieces({word.upper(): n for word, n in WORDS.items()}, 300)
    Vocabulary(first, second).save(tmp_path)
    loaded = Vocabulary.load(tmp_path)
    assert loaded == Vocabulary(first, second)
    assert not loaded.shared and Vocabulary(first, first).shared
    assert loaded.fingerprint != Vocabulary(second, first).fingerprint
    for damaged in (b"", first.model[:100]):
        (tmp_path / "target.model").write_bytes(damaged)
        with pytest.raises(UserError, match="vocabulary is damaged"):
            Vocabulary.load(tmp_path)

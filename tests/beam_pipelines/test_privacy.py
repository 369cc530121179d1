"""What an export's vocabulary and dictionary show of the corpus."""

import re

import pytest

from beam_pipelines.prepare import prepare
from tests.support.corpora import generated_pairs, write_pairs
from tfnmt.commands.main import main
from tfnmt.data.options import PrepareOptions
from tfnmt.data.records import read_shard
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.text.term_flags import FIRST_ENTRY

PLAIN = generated_pairs(400)
DEV = [("Good morning.", "Guten Morgen.")]


def mentioning(text, count, start=0):
    return [(f"{a} {text}", f"{b} {text}") for a, b in PLAIN[start : start + count]]


RARE = [
    *mentioning("Zbigniewski, (Zbigniewski) Zbigniewskis 4111222233334444 " * 4, 4),
    *mentioning("欧阳龘靐说欧阳龘靐 Жуков สมชาย " * 5, 4, 10),
    *((f"{PLAIN[20][0]} {'Qwyxjq ' * 4}", f"{b} {'Qwyxjq ' * 4}") for _, b in PLAIN[20:30]),
]
COMMON = [
    *mentioning("Kowalczyk Kowalczyks Kowalczyk, " * 3, 5, 40),
    *mentioning("2024 ٢٠٢٤ A38 文件", 40, 50),
]


def prepared(folder, corpora, vocabulary=None, **options):
    train = [CorpusFiles(write_pairs(folder, f"t{n}", pairs)) for n, pairs in enumerate(corpora)]
    dev = [CorpusFiles(write_pairs(folder, "dev", DEV))]
    return prepare(train, dev, folder / "out", PrepareOptions(**options), vocabulary=vocabulary)


def check_pieces(tokenizer, first_id=0):
    pairs = [f" {source} {target}" for source, target in {*PLAIN, *RARE, *COMMON}]
    pieces = [re.sub("^<[BME]>", "", piece) for piece in tokenizer.pieces[first_id:]]
    texts = [
        piece.strip("▁")
        for piece in pieces
        if not re.search("^<.+>$|[\U0010f000-\U0010ffff]", piece)
    ]
    assert "Kowalczyk" in texts
    for text in texts:
        assert len(re.findall(r"\d", text)) < 2 and "Qw" not in text
        if len(text.encode()) > 1:
            assert sum(text in pair for pair in pairs) >= 5, text
    if tokenizer.is_lossless:
        assert all(tokenizer.decode(tokenizer.encode(a)) == a.strip() for a, _ in RARE)


@pytest.mark.parametrize("kind", ["bpe", "unigram", "lattice", "words", "mixed"])
def test_no_piece_joins_digits_or_comes_from_fewer_than_five_pairs(tmp_path, kind):
    check_pieces(
        prepared(tmp_path, [PLAIN + RARE + COMMON], vocabulary_kind=kind).vocabulary.source
    )


@pytest.mark.parametrize("kind", ["bpe", "mixed"])
def test_nor_does_a_new_piece_of_a_grown_vocabulary(tmp_path, kind):
    old = prepared(tmp_path, [PLAIN], vocabulary_kind=kind).vocabulary
    new = prepared(tmp_path, [PLAIN + RARE + COMMON], old, new_pieces=500).vocabulary
    assert new.source.pieces[: old.source.size] == old.source.pieces
    check_pieces(new.source, old.source.size)


def test_a_pair_counts_once_however_many_corpora_hold_it_in_either_direction(tmp_path):
    corpora = [PLAIN + RARE + COMMON, RARE, [pair[::-1] for pair in RARE[:8]]]
    vocabulary = prepared(tmp_path, corpora, dictionary_size=1000).vocabulary
    check_pieces(vocabulary.source)
    assert any("kowalczyk" in term for term in vocabulary.terms)
    assert not re.search("zbig|qwyx|龘|жуков|ม", " ".join(vocabulary.terms))


def test_a_found_dictionary_s_translations_hold_no_rare_word(tmp_path):
    names = ["Zbigniewski", "Qwyxjq", "Xylander", "Ybbsitz", "Wrzesinski", "Vlastimil"]
    signed = [
        (f"{a} signer", f"{b} {name}") for (a, b), name in zip(PLAIN, names * 2, strict=False)
    ]
    options = {"dictionary_size": 1000, "term_translations": True}
    data = prepared(tmp_path, [PLAIN + signed], **options)
    vocabulary = data.vocabulary
    found = dict(zip(vocabulary.terms, vocabulary.translations, strict=True))
    assert (found["dog"], found["signer"]) == ("Hund", "")
    record = next(r for r in read_shard(data.shards[0].path) if " dog " in r.source_text)
    assert FIRST_ENTRY + vocabulary.terms.index("dog") in record.term_marks


def test_terms_lists_rare_words_only_when_asked(tmp_path):
    files = write_pairs(tmp_path, "t", PLAIN + RARE[:4] * 3)
    for flags in ([], ["--keep-rare"]):
        out = tmp_path / f"{len(flags)}.tsv"
        assert main(["terms", "--text", files[0], *flags, "--out", str(out)]) == 0
        assert "teacher" in out.read_text() and ("Zbig" in out.read_text()) == bool(flags)

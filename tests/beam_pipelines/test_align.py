import csv
import json
import random

import numpy as np
import pytest

from beam_pipelines.align import align_text
from tests.support.corpora import generated_pairs, prepare_files, write_pairs
from tfnmt.commands.main import main
from tfnmt.data.alignment.lexicon import Entry, likeliest_translations, read_lexicon, write_lexicon
from tfnmt.data.alignment.options import AlignOptions
from tfnmt.data.options import PrepareOptions
from tfnmt.data.records import read_shard
from tfnmt.errors import UserError
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.text.special_ids import PAD
from tfnmt.text.vocabulary import Vocabulary

SKIPPED = [("", "t1 t2"), (" ", ""), ("s1 " * 1001, "t1")]


def known_pair(rng):
    """Word sN means tN. Some neighbours swap, and the target has a particle of its own."""
    words = rng.sample(range(40), rng.randint(4, 10))
    order = list(range(len(words)))
    place = rng.randrange(len(words) - 1)
    order[place : place + 2] = order[place + 1], order[place]
    order.insert(rng.randrange(len(order)), None)
    target = " ".join("ne" if i is None else f"t{words[i]}" for i in order)
    links = {f"{i}-{j}" for j, i in enumerate(order) if i is not None}
    return " ".join(f"s{word}" for word in words), target, links


KNOWN = [known_pair(random.Random(seed)) for seed in range(400)]
MISMATCHED = [(KNOWN[n][0], KNOWN[n + 1][1]) for n in range(10)]
CORPUS = SKIPPED + KNOWN + MISMATCHED


def lines(path):
    return path.read_text(encoding="utf-8").split("\n")[:-1]


@pytest.fixture(scope="module")
def aligned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aligned")
    align_text(CorpusFiles(write_pairs(folder, "text", CORPUS)), folder / "out")
    return folder / "out"


def test_known_links_are_found_line_for_line(aligned):
    found = [set(line.split()) for line in lines(aligned / "alignments.txt")]
    assert len(found) == len(CORPUS) and found[:3] == [set()] * 3
    right = sum(len(links & known[2]) for links, known in zip(found[3:-10], KNOWN, strict=True))
    assert right / sum(len(known[2]) for known in KNOWN) > 0.99
    assert right / sum(map(len, found[3:-10])) > 0.9
    assert json.loads((aligned / "manifest.json").read_text())["tension"]["forward"] > 5


def test_mismatched_pairs_score_below_all_true_ones(aligned):
    scores = np.loadtxt(aligned / "scores.txt")
    assert list(scores[:3]) == [-np.inf] * 3
    assert scores[-10:].max() < scores[3:-10].min()


def test_the_lexicon_lists_each_words_translation_first(aligned):
    first = {e.source: e for e in reversed(list(read_lexicon(aligned / "lexicon.tsv")))}
    assert {e.source: e.target for e in first.values()} == {f"s{n}": f"t{n}" for n in range(40)}
    assert all(e.target_given_source > 0.7 and e.source_given_target > 0.7 for e in first.values())


def test_many_chunks_give_the_same_result(aligned, tmp_path, monkeypatch):
    monkeypatch.setattr("beam_pipelines.aligner.CHUNK_LINKS", 1000)
    align_text(CorpusFiles(write_pairs(tmp_path, "text", CORPUS)), tmp_path / "out")
    assert lines(tmp_path / "out/alignments.txt") == lines(aligned / "alignments.txt")
    scores = [np.loadtxt(folder / "scores.txt") for folder in (aligned, tmp_path / "out")]
    np.testing.assert_allclose(*scores, atol=2e-4)


def test_unsegmented_chinese_is_aligned_by_character(tmp_path):
    numbers = dict(zip("一二三四五六", ["one", "two", "three", "four", "five", "six"], strict=True))
    drawn = [random.Random(seed).sample(list(numbers), 4) for seed in range(80)]
    pairs = [("".join(signs), " ".join(map(numbers.get, signs))) for signs in drawn]
    options = AlignOptions(iterations=2, method="forward")
    align_text(CorpusFiles(write_pairs(tmp_path, "text", pairs)), tmp_path / "out", options=options)
    assert lines(tmp_path / "out/tokens.source.txt") == [" ".join(signs) for signs in drawn]
    assert set(lines(tmp_path / "out/alignments.txt")) == {"0-0 1-1 2-2 3-3"}


def test_prepared_data_gives_each_pieces_likeliest_translations(tmp_path):
    files = write_pairs(tmp_path, "train", generated_pairs(1500))
    data = prepare_files(files, None, tmp_path / "data", PrepareOptions(shared_vocabulary=False))
    assert main(["align", "--data", str(data.folder), "--out", str(tmp_path / "out")]) == 0

    source, target = data.vocabulary.source, data.vocabulary.target
    table = likeliest_translations(tmp_path / "out", data.vocabulary, 3)
    assert (table.shape, table.dtype) == ((source.size, 3), np.int32)
    for english, german in [("dog", "Hund"), ("because", "weil"), ("helps", "hilft")]:
        assert [table[source.encode(english)[0], 0]] == target.encode(german)
    assert (table[source.encode("^")[-1]] == PAD).all()
    spelt = [" ".join(map(source.piece, r.source_ids)) for r in read_shard(data.shards[0].path)]
    assert lines(tmp_path / "out/tokens.source.txt") == spelt
    with pytest.raises(UserError, match="this vocabulary"):
        likeliest_translations(tmp_path / "out", Vocabulary(target, source), 3)


def test_words_in_the_lexicon_stay_text_in_a_spreadsheet(tmp_path):
    words = ["=1+1", "+1", "-x", "@a", "007", "1/2", "'tis", '"=a"', 'a"b', "TRUE", "dog"]
    entries = [Entry(word, word, 0.5, 0.25, 2.0) for word in words]
    write_lexicon(tmp_path / "table", entries)
    with open(tmp_path / "table", encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in list(csv.reader(file, "excel-tab"))[1:] for cell in row[:2]]
    assert {cell for cell in cells if not cell.startswith("'")} == {'a"b', "dog"}
    assert list(read_lexicon(tmp_path / "table")) == entries


def test_nothing_to_align_or_a_foreign_folder_is_refused(tmp_path):
    files = CorpusFiles(write_pairs(tmp_path, "text", SKIPPED))
    with pytest.raises(UserError, match="nothing to align"):
        align_text(files, tmp_path / "out")
    with pytest.raises(UserError, match="will not replace"):
        align_text(files, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["text.src", "text.tgt"]

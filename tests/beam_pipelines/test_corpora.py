"""Several corpora, the pair filter and the terms job, through their commands."""

import csv
import json
import random

import pytest

from tests.support.corpora import generated_pairs, write_pairs
from tests.support.reading import saved_text, tmx
from tfnmt.commands.main import main
from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import read_shard
from tfnmt.files.term_lists import read_dictionary, read_glossary
from tfnmt.text.markers import SLOTS, SYNTHETIC, language_marker

PAIRS = generated_pairs(1200)


def tfnmt(*words):
    return main(list(map(str, words)))


def records_of(folder):
    return [r for shard in PreparedData.open(folder).shards for r in read_shard(shard.path)]


def test_corpora_keep_their_weights_languages_and_tags(tmp_path):
    shouting = [(source, target.upper()) for source, target in PAIRS[100:200]]
    synthetic = [(f"<BT> {source} %s", f"{target} %s") for source, target in PAIRS[200:300]]
    assert (
        tfnmt(
            *("prepare", "--out", tmp_path / "data"),
            *("--train", *write_pairs(tmp_path, "bt", synthetic), "--languages", "en", "de"),
            *(
                "--train",
                *write_pairs(tmp_path, "de", PAIRS[:100]),
                "--languages",
                "en",
                "de",
                "--weight",
                3,
            ),
            *("--train", *write_pairs(tmp_path, "up", shouting), "--languages", "en", "gsw"),
        )
        == 0
    )
    data = PreparedData.open(tmp_path / "data")
    assert [corpus[1:] for corpus in data.corpora] == [(None, "de"), (3, "de"), (None, "gsw")]
    pieces = data.vocabulary.source.pieces
    tags = {(r.corpus, *(pieces[tag] for tag in r.tags)) for r in records_of(data.folder)}
    assert tags == {
        ("0", language_marker(0), SYNTHETIC),
        ("1", language_marker(0)),
        ("2", language_marker(1)),
    }
    assert {pieces[r.source_ids[-1]] for r in records_of(data.folder) if r.corpus == "0"} == {
        SLOTS[0]
    }
    assert {(pair.language, pair.reference.isupper()) for pair in data.dev_pairs()} == {
        ("de", False),
        ("gsw", True),
    }
    assert not any(pair.source.startswith("<BT>") for pair in data.dev_pairs())


def test_the_pair_filter_drops_shuffled_targets_and_few_others(tmp_path, capsys):
    false = [(PAIRS[n][0], PAIRS[n + 1][1]) for n in range(100)]
    files = write_pairs(tmp_path, "train", false + PAIRS[101:])
    dev = write_pairs(tmp_path, "dev", [("Hello.", "Hallo.")])
    assert (
        tfnmt(
            "prepare",
            "--train",
            *files,
            "--dev",
            *dev,
            "--drop-misaligned",
            "--out",
            tmp_path / "data",
        )
        == 0
    )
    kept = {(r.source_text, r.target_text) for r in records_of(tmp_path / "data")}
    assert len(kept & set(false)) <= 12 and len(kept & set(PAIRS)) >= 0.97 * len(PAIRS[101:])
    assert json.loads(capsys.readouterr().out)["dropped"]["misaligned"] >= 88


WORDS = {
    "文件": "tập tin", "服务器": "máy phục vụ", "密码": "mật khẩu", "网络": "mạng", "打开": "mở",
    "删除": "xóa bỏ", "用户": "người dùng", "目录": "thư mục", "保存": "lưu", "错误": "lỗi",
    "窗口": "cửa sổ", "数据库": "cơ sở dữ liệu", "今天": "hôm nay", "朋友": "bạn bè",
}  # fmt: skip


@pytest.fixture(scope="module")
def unsegmented(tmp_path_factory):
    drawn = [random.Random(seed).sample(list(WORDS), 3) for seed in range(500)]
    pairs = [("".join(words), " ".join(map(WORDS.get, words))) for words in drawn]
    return write_pairs(tmp_path_factory.mktemp("unsegmented"), "text", pairs)


@pytest.mark.parametrize("order", [1, -1])
def test_terms_finds_chinese_and_vietnamese_words_and_their_translations(
    unsegmented, tmp_path, order
):
    assert tfnmt("terms", "--train", *unsegmented[::order], "--out", tmp_path / "terms.tsv") == 0
    with open(tmp_path / "terms.tsv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    expected = dict(pair[::order] for pair in WORDS.items())
    assert {row["term"] for row in rows} == set(expected)
    assert sum(expected[row["term"]] == row["translation"] for row in rows) >= len(WORDS) - 2
    assert (
        len(read_glossary(tmp_path / "terms.tsv"))
        == len(read_dictionary(tmp_path / "terms.tsv"))
        == len(WORDS)
    )


def test_a_term_s_score_is_its_tf_idf_also_against_general_text(tmp_path, capsys):
    domain, _ = write_pairs(
        tmp_path, "d", [(text, "") for text in ["virus, virus, and", "mask, and", "and", "and"]]
    )
    general, _ = write_pairs(tmp_path, "g", [(text, "") for text in ["mask", "and"] * 4])

    def scores(name, *words):
        assert (
            tfnmt("terms", "--text", domain, "--keep-rare", *words, "--out", tmp_path / name) == 0
        )
        with open(tmp_path / name, encoding="utf-8-sig") as file:
            return [
                (row["term"], float(row["score"])) for row in csv.DictReader(file, delimiter="\t")
            ]

    near = pytest.approx
    assert scores("a.tsv") == [
        ("virus", near(1.386, 1e-3)),
        ("mask", near(0.693, 1e-3)),
        ("and", near(-0.893, 1e-3)),
    ]
    assert scores("b.tsv", "--general", general, "--count", 1) == [("virus", near(4.159, 1e-3))]
    assert tfnmt("terms", "--text", domain, "--out", tmp_path / "a.tsv") == 1
    assert "exists" in capsys.readouterr().err


def test_memories_go_one_way_and_their_target_language_is_stored(tmp_path, capsys):
    units = [{"en": source, "de": target} for source, target in PAIRS[:120]]
    broken, french = {"en": "&#x1E;", "de": "x"}, {"en": "dog", "de": "", "fr": "chien"}
    train = saved_text(tmp_path / "a.tmx", tmx(*units[:100], broken))
    dev = saved_text(tmp_path / "b.tmx", tmx(*units[100:], french, source="de"))
    table = saved_text(tmp_path / "c.csv", "key,left,right\nk,nice,schön\nshort", "latin-1")
    words = "--train", train, "--train", table, "--columns", "left", "right", "--dev", dev
    assert tfnmt("prepare", *words, "--encoding", "latin-1", "--out", tmp_path / "data") == 0
    report, data = json.loads(capsys.readouterr().out), PreparedData.open(tmp_path / "data")
    assert data.vocabulary.languages == ("de",)
    assert [pair[:2] for pair in data.dev_pairs()] == PAIRS[100:120]
    assert ("nice", "schön") in [(r.source_text, r.target_text) for r in records_of(data.folder)]
    assert (report["pairs_read"], report["dev_dropped"]) == (103, {"untranslated": 1})
    assert report["dropped"]["broken"] == report["dropped"]["short_row"] == 1

import gzip
import json
import random
import shutil
import subprocess
import sys
import unicodedata
from collections import Counter
from pathlib import Path

import pytest

from tests.support.corpora import generated_pairs, prepare_files, public_corpus, write_pairs
from tfnmt.commands.main import main
from tfnmt.data.options import PrepareOptions
from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import read_shard
from tfnmt.errors import UserError

PAIRS = generated_pairs(200)
DEV = [("Good morning.", "Guten Morgen."), ("Café now.", "Jetzt Kaffee.")]


def run(folder, pairs=PAIRS, dev=DEV, vocabulary=None, beam_options=(), **options):
    return prepare_files(
        write_pairs(folder, "train", pairs),
        dev and write_pairs(folder, "dev", dev),
        folder / "out",
        PrepareOptions(**options),
        vocabulary=vocabulary,
        beam_options=beam_options,
    )


def records(data):
    return [record for shard in data.shards for record in read_shard(shard.path)]


def texts(data):
    return [(record.source_text, record.target_text) for record in records(data)]


def drops(data):
    report = json.loads((data.folder / "report.json").read_text())
    assert report["pairs_kept"] == data.pair_count
    assert report["pairs_read"] == data.pair_count + sum(report["dropped"].values())
    return {reason: count for reason, count in report["dropped"].items() if count}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return run(tmp_path_factory.mktemp("clean"))


@pytest.fixture
def copied(clean, tmp_path):
    return Path(shutil.copytree(clean.folder, tmp_path / "out"))


def test_every_pair_is_stored_shuffled_with_its_ids_and_lengths(clean):
    assert sorted(texts(clean)) == sorted(PAIRS)
    assert texts(clean) not in (PAIRS, sorted(PAIRS))
    found = records(clean)
    assert all(clean.vocabulary.source.decode(r.source_ids) == r.source_text for r in found)
    assert all(clean.vocabulary.target.decode(r.target_ids) == r.target_text for r in found)
    assert clean.length_counts == Counter(max(len(r.source_ids), len(r.target_ids)) for r in found)
    assert clean.longest_source == max(len(r.source_ids) for r in found)
    assert clean.vocabulary.shared and clean.dev_pairs() == [(*pair, None) for pair in DEV]


def test_unfit_pairs_are_dropped_and_counted_and_the_rest_stay_aligned(tmp_path):
    unfit = [
        ("Only one side.", ""),
        (" \t\u00a0", "Nur eine Seite."),
        ("a " * 300, "b " * 300),
        ("Hm.", "Das ist " + "sehr " * 20 + "lang."),
        (f" {PAIRS[0][0]}\t", PAIRS[0][1]),
        ("Cafe\u0301  now.", "Nun Kaffee."),
        ("Morning!", "Guten Morgen."),
    ]
    fit = [(PAIRS[0][0], "Eine andere Übersetzung davon."), ("Go!", "Gehen Sie bitte!")]
    data = run(tmp_path, PAIRS[:50] + unfit + fit + PAIRS[50:], dev=[("", "x"), *DEV, (" ", "")])
    assert drops(data) == {
        "blank": 2,
        "too_long": 1,
        "bad_ratio": 1,
        "duplicate": 1,
        "dev_overlap": 2,
    }
    assert sorted(texts(data)) == sorted(PAIRS + fit)
    assert data.dev_pairs() == [(*pair, None) for pair in DEV]


def test_only_a_line_feed_separates_pairs(tmp_path):
    data = run(tmp_path, [("a\rb\u2028c\x85d\fe\tf", "x"), ("g", "y")])
    assert sorted(texts(data)) == [("a b c d e f", "x"), ("g", "y")]


def test_the_length_limit_is_exact_and_counted_in_pieces(clean, tmp_path):
    vocabulary = clean.vocabulary
    assert len(vocabulary.source.encode("^" * 255)) == 256
    at_limit, over = ("^" * 255, "^" * 255), ("^" * 255, "^" * 256)
    data = run(tmp_path, [at_limit, over, over[::-1]], vocabulary=vocabulary)
    assert (texts(data), drops(data)) == ([at_limit], {"too_long": 2})
    assert data.vocabulary == vocabulary


def test_proportion_is_judged_against_the_corpus_itself(tmp_path):
    rng = random.Random(0)
    chinese = ["".join(rng.choices("文件无法使用选项字符", k=rng.randint(3, 9))) for _ in range(60)]
    pairs = [(line, " ".join(["không thể mở"] * len(line))) for line in dict.fromkeys(chinese)]
    odd = ("文件" * 15, "x" * 90)  # of equal length, which here is out of proportion
    data = run(tmp_path, [*pairs, odd], shared_vocabulary=False, vocabulary_kind="unigram")
    assert sorted(texts(data)) == sorted(pairs)
    assert len(data.vocabulary.source.encode("không")) > len(data.vocabulary.target.encode("không"))


def test_real_unsegmented_chinese_is_kept(tmp_path):
    files = public_corpus("software-zh-vi/dev.zh.gz", "software-zh-vi/dev.vi.gz")
    data = prepare_files(files, None, tmp_path / "out", PrepareOptions(vocabulary_size=1000))
    assert drops(data).get("bad_ratio", 0) <= 5  # of 1,000


def test_saving_the_files_another_way_gives_the_same_data(tmp_path):
    pairs = [*PAIRS[:20], ("Vietnamese", "Tiếng Việt")]
    expected = run(tmp_path, pairs)
    source, target = ("\r\n".join(side) for side in zip(*pairs, strict=True))
    (tmp_path / "a.gz").write_bytes(gzip.compress(source.encode("utf-8-sig")))
    (tmp_path / "b").write_bytes(unicodedata.normalize("NFD", target).encode("utf-16"))
    files, dev = (tmp_path / "a.gz", tmp_path / "b"), write_pairs(tmp_path, "dev", DEV)
    found = prepare_files(files, dev, tmp_path / "other", PrepareOptions())
    assert found.fingerprint == expected.fingerprint


def test_without_dev_files_pairs_are_held_out(tmp_path):
    twins = [(source, f"Also: {target}") for source, target in PAIRS]
    data = run(tmp_path, PAIRS + twins, dev=None)
    dev = [pair[:2] for pair in data.dev_pairs()]
    assert len(dev) == drops(data)["held_out"] == 20
    dev_sources = {source for source, _ in dev}
    assert set(texts(data)) == {pair for pair in PAIRS + twins if pair[0] not in dev_sources}


def test_many_buckets_and_workers_give_the_same_pairs_and_vocabulary(clean, tmp_path, monkeypatch):
    monkeypatch.setattr("beam_pipelines.blocks.BLOCK_PAIRS", 70)
    monkeypatch.setattr("beam_pipelines.clean.BUCKET_PAIRS", 60)
    scratch = tmp_path / "scratch"
    flags = ["--direct_num_workers=2", f"--temp_location={scratch}"]
    data = run(tmp_path, PAIRS[::-1] + PAIRS[:30], beam_options=flags)
    assert len(data.shards) == 4 and drops(data) == {"duplicate": 30}
    assert sorted(texts(data)) == sorted(PAIRS)
    assert data.vocabulary == clean.vocabulary
    assert list(scratch.iterdir()) == []


def test_a_rerun_reuses_by_content_and_rebuilds_after_any_change(clean, copied, tmp_path):
    written = (copied / "manifest.json").stat().st_ino
    assert run(tmp_path).fingerprint == clean.fingerprint
    assert (copied / "manifest.json").stat().st_ino == written

    changed = [run(tmp_path, PAIRS[1:]), run(tmp_path, dev=DEV[:1]), run(tmp_path, seed=1)]
    assert len({data.fingerprint for data in [clean, *changed]}) == 4
    assert list(copied.glob("*.tfrecord")) == [shard.path for shard in changed[-1].shards]
    assert not list(tmp_path.glob(".*"))


def test_damaged_data_is_refused_and_a_rerun_mends_it(clean, copied, tmp_path):
    (copied / clean.shards[0].path.name).write_bytes(b"")
    with pytest.raises(UserError, match="prepare the data again"):
        PreparedData.open(copied)
    assert texts(run(tmp_path)) == texts(clean)


def test_a_newer_format_is_neither_opened_nor_replaced(copied, tmp_path):
    manifest = json.loads((copied / "manifest.json").read_text())
    (copied / "manifest.json").write_text(json.dumps(manifest | {"format_version": 2}))
    for attempt in (lambda: PreparedData.open(copied), lambda: run(tmp_path)):
        with pytest.raises(UserError, match="upgrade"):
            attempt()


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_a_folder_with_the_users_files_is_not_replaced(copied, tmp_path, name):
    (copied / name).write_text("{}")
    with pytest.raises(UserError, match="will not replace"):
        run(tmp_path, PAIRS[1:])
    assert (copied / name).read_text() == "{}"


@pytest.mark.parametrize(
    ("source", "target", "extra", "message"),
    [
        (b"a\nb\nc\n", b"x\ny\n", [], "source has 3 lines but target has 2"),
        (b"a\nb\n", b"x\n\xe4\n", [], "target, line 2: not valid UTF-8"),
        (b"a\rb\r", b"x\ry\r", [], "source has carriage returns"),
        (b"", b"", [], "hold no text"),
        (b"a\n\n", b"\ny\n", [], "of 2 read (dropped: 2 blank)"),
        (b"a\na\n", b"x\nx\n", [], "1 duplicate, 1 held_out); the corpus is too small"),
        (b"a\n", b"x\n", ["--dev", "source", "gone"], "cannot read gone"),
        (b"a\n", b"x\n", ["--vocabulary-size", "9"], "vocabulary_size must be"),
        (b"a\n", b"x\n", ["--out", "source"], "source is a file"),
        (b"a\n", b"x\n", ["--", "--runer=x"], "unknown Beam option: --runer"),
        (b"a\n", b"x\n", ["--", "--runner=Nonesuch"], "cannot use that Beam runner"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_nothing(
    tmp_path, monkeypatch, capsys, source, target, extra, message
):
    monkeypatch.chdir(tmp_path)
    Path("source").write_bytes(source)
    Path("target").write_bytes(target)
    assert main(["prepare", "--train", "source", "target", "--out", "out", *extra]) == 1
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["source", "target"]


def test_the_command_is_quiet_repeatable_and_needs_no_tensorflow(clean, tmp_path):
    script = (
        "import sys; from tfnmt.commands.main import main\n"
        "sys.exit(main() or 'tensorflow' in sys.modules)"
    )
    train, dev = write_pairs(tmp_path, "train", PAIRS), write_pairs(tmp_path, "dev", DEV)
    arguments = ["prepare", "--train", *train, "--dev", *dev, "--out", tmp_path / "out"]
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    assert json.loads(result.stdout)["pairs_kept"] == len(PAIRS)
    assert [line.split()[0] for line in result.stderr.splitlines()] == ["Preparing", "Kept"]
    assert PreparedData.open(tmp_path / "out").fingerprint == clean.fingerprint

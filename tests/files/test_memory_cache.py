"""The index of a memory's files, between commands."""

import json

import pytest

from tfnmt.files import memory_cache
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.memory_files import MemoryFiles


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setenv(memory_cache.VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setattr(memory_cache, "_LEAST_BYTES", 10)
    paths = [tmp_path / "m.en", tmp_path / "m.de"]
    for path, text in zip(paths, ["A big dog.\n", "Ein Hund.\n"], strict=True):
        path.write_text(text)
    return paths


def translation(files):
    return MemoryFiles(files).into("de").nearest("A big cat.")[0].target


def indexes(files):
    return list((files[0].parent / "cache" / "memories").iterdir())


def test_a_private_index_serves_until_the_files_change(files, monkeypatch):
    assert translation(files) == "Ein Hund."
    (index,) = indexes(files)
    assert index.parent.stat().st_mode & 0o777 == 0o700
    with monkeypatch.context() as patch:
        patch.delattr(CorpusFiles, "pairs")
        assert translation(files) == "Ein Hund."
    files[1].write_text("Eine Dogge.\n")
    assert translation(files) == "Eine Dogge." and indexes(files) == [index]


@pytest.mark.parametrize("name", ["*.store", "meta.json", "tfnmt.json"])
def test_a_damaged_index_is_made_anew(files, name):
    translation(files)
    (damaged,) = indexes(files)[0].glob(name)
    damaged.write_text("{}")
    assert translation(files) == "Ein Hund."


def test_an_index_of_another_version_is_made_anew(files):
    translation(files)
    manifest = indexes(files)[0] / "tfnmt.json"
    ours = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(ours | {"format_version": 99}))
    translation(files)
    assert json.loads(manifest.read_text())["format_version"] == ours["format_version"]


def test_the_index_of_deleted_files_goes(files):
    translation(files)
    old = indexes(files)
    translation([file.rename(file.with_stem("other")) for file in files])
    assert len(indexes(files)) == 1 and indexes(files) != old


def test_a_memory_works_where_no_index_can_be_kept(files, caplog):
    (files[0].parent / "cache").write_text("a file")
    assert translation(files) == "Ein Hund." and "cannot be kept" in caplog.text

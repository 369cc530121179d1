"""Resource files as a corpus or a memory."""

import json
from collections import Counter

import pytest

from tests.support.documents import fill_file
from tfnmt.errors import UserError
from tfnmt.files.catalogue import LocalFiles
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.direction import in_one_direction
from tfnmt.files.memory_files import MemoryFiles


def read(folder, files):
    """The pairs, the entries left out, and the target language."""
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        if text:
            (folder / name).write_text(text)
    corpus = CorpusFiles(tuple(str(folder / name) for name in files))
    (corpus,), _, language = in_one_direction([corpus], [], None, LocalFiles())
    return list(corpus.pairs(None, LocalFiles(), dropped := Counter())), dropped, language


def android(texts):
    entries = (f'<string name="{key}">{text}</string>' for key, text in texts.items())
    return f"<resources>{''.join(entries)}</resources>"


def lines(form):
    return lambda texts: "".join(form.format(*entry) for entry in texts.items())


@pytest.mark.parametrize(
    ("source", "target", "write"),
    [
        ("values/strings.xml", "values-de/strings.xml", android),
        ("en.lproj/a.strings", "de.lproj/a.strings", lines('{} = "{}";\n')),
        ("a_en.arb", "a_de.arb", json.dumps),
        ("en.json", "de.json", json.dumps),
        ("a.json", "a.de.json", lambda texts: json.dumps({"all": texts}, indent=0)),
        ("en.yml", "de.yml", lines("{}: {}\n")),
        ("a.properties", "a_de.properties", lines("{}={}\n")),
    ],
)
def test_two_files_are_matched_by_key(source, target, write, tmp_path):
    files = {
        source: write({"a": "ant", "b": "bee", "c": "cat"}),
        target: write({"c": "Katze", "z": "Zebra", "a": "Ameise"}),
    }
    pairs = [("ant", "Ameise"), ("cat", "Katze")]
    assert read(tmp_path, files) == (pairs, {"untranslated": 1}, "de")


def test_what_a_machine_filled_in_is_left_out(tmp_path):
    (tmp_path / "de.yml").write_text("de:\n  a: Ameise\n")
    fill_file(source := "en:\n  a: ant\n  b: bee\n", "en.yml", tmp_path / "de.yml")
    pairs, dropped, _ = read(tmp_path, {"en.yml": source, "de.yml": None})
    assert (pairs, dropped) == ([("ant", "Ameise")], {"fuzzy": 1})


def test_a_memory_reads_them_too(tmp_path):
    paths = [tmp_path / "en.yml", tmp_path / "de.yml"]
    for path, text in zip(paths, ("An ant", "Eine Ameise"), strict=True):
        path.write_text(f"a: {text}\n")
    assert MemoryFiles(paths).into("de").exact("An ant") == "Eine Ameise"


def test_a_string_catalogue_gives_its_confirmed_translations(tmp_path):
    strings = {
        key: {"localizations": {"de": {"stringUnit": {"state": state, "value": value}}}}
        for key, value, state in [("ant", "Ameise", "translated"), ("bee", "B", "needs_review")]
    }
    text = json.dumps({"sourceLanguage": "en", "strings": strings})
    assert read(tmp_path, {"a.xcstrings": text}) == ([("ant", "Ameise")], {"untranslated": 1}, "de")


def test_look_alikes_are_read_as_before_and_a_lone_file_is_refused(tmp_path):
    line = '{"en": "ant", "de": "Ameise"}\n'
    assert len(read(tmp_path, {"a.json": line, "b.json": line * 2})[0]) == 3
    assert read(tmp_path, {"test.eng": "ant\n", "test.arb": "نملة\n"})[0] == [("ant", "نملة")]
    with pytest.raises(UserError, match="two by two"):
        read(tmp_path, {"de.yml": "a: Ameise\n"})

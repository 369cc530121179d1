import gzip
import io
import tarfile
import zipfile

import pytest

from tfnmt.errors import UserError
from tfnmt.files.documents.formats import format_of, without_documents


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('# A title\n#, fuzzy\nmsgid ""\nmsgstr ""\n', "PO"),
        ('<?xml version="1.0"?>\n<!-- a -->\n<xliff version="1.2">', "XLIFF"),
        ('<tmx version="1.4"><header/>', "TMX"),
        ('<?xml version="1.0"?><TS/>', "XML"),
        ('<resources>\n  <string name="a">A dog</string>\n</resources>\n', "Android strings"),
        ("<root>\n  <value>A dog</value>\n</root>\n", "XML"),
        ("<!doctype html>\n<p>A dog", "HTML"),
        ('{\n  "title": "A dog",\n  "cut off', "JSON"),
        ('{"a": "A dog"}\n{"a": "A cat"}\n', "JSON"),
        ('[\n "A dog",\n "A cat"\n]', "JSON"),
        ("1\r\n00:00:01,000 --> 00:00:02,000\r\nA dog\r\n", "SRT"),
        ("WEBVTT\n\n", "VTT"),
        ("en:\n  title: A dog\n", "YAML"),
        ('/* A remark */\n"title" = "A dog";\n', "Apple strings"),
        ("<b>A dog</b> runs.\n<i>A cat</i>\nsits.\n", None),
        ("<p>\nA dog runs.\n</p>\n", None),
        ("<p><b>A dog</b></p>\n" * 3, None),
        ("<html> is a tag.\n", None),
        ("{\nA dog runs.\n", None),
        ("{name} runs.\n{n, plural, one {dog} other {dogs}}\n", None),
        ('{"a": 1} is an object.\nA dog runs.\n', None),
        ("[1] A dog runs.\n", None),
        ("# A dog\n\n1\nmsgid is a keyword\n", None),
        ("", None),
    ],
)
def test_a_format_is_known_by_its_content_however_it_is_stored(text, expected):
    for content in (text.encode(), text.encode("utf-16"), gzip.compress(text.encode("utf-8-sig"))):
        assert format_of("standard input", content) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.PO.gz", "PO"),
        ("a.mqxliff", "XLIFF"),
        ("a.properties", "Java properties"),
        ("a.md", "Markdown"),
        ("a.csv", "CSV"),
        *((f"test.{code}", None) for code in ("pl", "ts", "cs", "arb", "mo", "sh", "txt")),
    ],
)
def test_an_ending_names_a_format_unless_it_is_a_languages_code(name, expected):
    assert format_of(name, b"A dog runs.\n") == expected


def test_archives_and_other_binary_files_are_no_text_but_legacy_text_is():
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("a", "text")
    with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a"))
    assert "ZIP" in format_of("weights.npz", zipped.getvalue())
    assert format_of("backup", tarred.getvalue()) == "an archive"
    assert format_of("data", bytes(range(256)) * 4) == "binary data"
    for encoding in ("koi8-r", "utf-16le"):
        assert format_of("a", "Собака бежит.\n".encode(encoding)) is None


def test_a_catalogue_that_arrives_line_by_line_is_stopped_at_its_first_entry():
    with pytest.raises(UserError, match="--input"):
        list(without_documents(["# A remark", "", 'msgid "a"'], "standard input"))
    lines = ["Write this:", 'msgid "a"']
    assert list(without_documents(lines, "standard input")) == lines

"""What holds for app resources, pages and subtitles alike. Other parsers read the results."""

import html
import json
import re
from pathlib import Path

import javaproperties
import lxml.html
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.document_samples import SAMPLES
from tests.support.documents import FakeTranslator, capitals, fill, fill_file, records
from tfnmt.errors import UserError
from tfnmt.files.documents import text_file

GALLERY = Path(__file__).parents[4] / "shared" / "formats" / "flutter-gallery"
WAYS_TO_SAVE = {
    "plain": str.encode,
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
}
every_format = pytest.mark.parametrize("name", SAMPLES)


@every_format
@pytest.mark.parametrize("save", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)
def test_only_the_text_changes_however_the_file_is_saved(name, save):
    content = save(SAMPLES[name])
    assert fill(content, name, FakeTranslator(str), to="en").content == content
    clean = fill(SAMPLES[name], name, FakeTranslator(capitals), to="de")
    assert clean.filled and not clean.failed and clean.content.decode() != SAMPLES[name]
    result = fill(content, name, FakeTranslator(capitals), to="de")
    assert result.content == save(clean.content.decode())


@pytest.mark.parametrize("name", ["intl_en.arb", "intl_de.arb", "intl_en_US.xml"])
def test_real_files_come_out_equal_and_are_translated_whole(name):
    if not GALLERY.is_dir():
        pytest.skip("../shared/formats is absent")
    content = (GALLERY / name).read_bytes()
    assert fill(content, name, FakeTranslator(str), to="de").content == content
    result = fill(content, name, FakeTranslator(capitals), to="de")
    assert result.filled > 790 and not result.failed


@every_format
def test_a_rerun_changes_nothing_and_an_edit_becomes_a_humans(name, tmp_path):
    output = tmp_path / f"out-{name}"
    first = fill_file(SAMPLES[name], name, output, to="ru")
    assert {record["by"] for record in records(output).values()} == {"machine"}
    edited = re.sub(r"\bDOG\b", "Hund", output.read_text(), count=1)
    assert edited != first.content.decode()
    output.write_text(edited)
    translator = FakeTranslator(capitals)
    again = fill_file(SAMPLES[name], name, output, translator, to="ru")
    assert (again.content.decode(), again.filled, translator.asked) == (edited, 0, [])
    human = [record for record in records(output).values() if record["by"] == "human"]
    assert len(human) == 1 and "Hund" in human[0]["translation"]


@every_format
def test_a_changed_source_flags_the_humans_translation_until_it_is_edited(name, tmp_path):
    output = tmp_path / f"out-{name}"
    fill_file(SAMPLES[name], name, output, to="de")
    output.write_text(edited := re.sub(r"\bDOG\b", "Hund", output.read_text()))
    fill_file(SAMPLES[name], name, output, to="de")
    source = SAMPLES[name].replace(" dog", " big dog")
    for _ in range(2):
        result = fill_file(source, name, output, to="de")
        assert result.changed and result.content.decode().count("Hund") == edited.count("Hund")
    assert all("big" in records(output)[key]["source_is_now"] for key in result.changed)
    output.write_text(output.read_text().replace("Hund", "Riese"))
    left = fill_file(source, name, output, to="de").changed
    assert not any("Riese" in records(output)[key]["translation"] for key in left)


@every_format
def test_a_copy_of_the_source_is_no_translation(name, tmp_path):
    (output := tmp_path / f"out-{name}").write_text(SAMPLES[name])
    expected = fill(SAMPLES[name], name, FakeTranslator(capitals), to="de")
    assert fill_file(SAMPLES[name], name, output, to="de").content == expected.content


@every_format
@settings(max_examples=30, derandomize=True, deadline=None)
@given(data=st.data())
def test_a_damaged_file_is_translated_or_refused(name, data):
    text = SAMPLES[name]
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.sampled_from([0, 1, 5, 40, len(text)]))
    text = text[:start] + data.draw(st.text("<>&\\\"'{}[]:*-#\n a", max_size=3)) + text[end:]
    try:
        result = fill(text, name, FakeTranslator(capitals), to="ru")
    except UserError as error:
        assert name in str(error)
    else:
        assert bool(result.content) == bool(text)


def _android(text):
    """By the rules of "String resources" in Android's guide."""
    element = lxml.etree.fromstring(text)[0]
    assert not len(element) and element.text[0] not in "@?"
    assert not re.search(r"""['"]|  """, re.sub(r"\\.", "x", element.text))
    return json.loads('"' + re.sub(r"\\(['@?])|(\\.)", r"\1\2", element.text) + '"')


def _markdown(text):
    page = lxml.html.fromstring(MarkdownIt("gfm-like", {"linkify": False}).render(text))
    assert {element.tag for element in page.iter()} <= {"p", "h1", "table", "thead", "tr", "th"}
    return page.text_content().strip()


def _html(text):
    page = lxml.html.fromstring(text)
    assert not len(page) and page.get("title") == page.text
    return page.text


READERS = [
    ("a.xml", '<resources><string name="a">dog</string></resources>', _android),
    ("a.xml", '<resources><string name="a"><![CDATA[dog]]></string></resources>', _android),
    ("a.strings", '"a" = "dog";', lambda text: json.loads(text[6:-1])),
    ("a.json", '{"a": "dog"}', lambda text: json.loads(text)["a"]),
    ("a.properties", "a dog", lambda text: javaproperties.loads(text)["a"]),
    *(
        ("a.yml", f"a: {value}\nb: 1\n", lambda text: yaml.safe_load(text)["a"])
        for value in ("dog", "'dog'", '"dog"', "|-\n  dog", ">-\n  dog")
    ),
    ("a.yml", "[dog, 1]", lambda text: yaml.safe_load(text)[0]),
    *(("a.md", text, _markdown) for text in ("dog\n", "# dog\n", "| dog |\n| - |\n")),
    ("a.html", "<p title=dog>dog</p>", _html),
    ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\ndog", lambda t: html.unescape(t.split("\n")[3])),
]
SYNTAX = [
    *"<>&\\\"'*_`#-+=|~![]()@?/é🦊",
    ": ",
    ", ",
    " ",
    "1. ",
    "&lt;",
    "<b>",
    "]]>",
    "-->",
    "no",
]


@pytest.mark.parametrize(("name", "source", "read"), READERS)
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(SYNTAX), max_size=6))
def test_a_translation_stays_text(name, source, read, signs):
    translation = " ".join(("".join(signs) + "x").split())
    result = fill(source, name, FakeTranslator(lambda _: translation))
    assert read(result.content.decode()) == translation


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"a":' * 200 + "1" + "}" * 200),
        ("a.json", "[" * 100_000),
        ("a.yml", "[" * 200),
        ("a.xml", "<resources>" + "<a>" * 200),
        ("a.md", "> " * 200 + "dog"),
        ("a.properties", "a=" + "b\\\n" * 2000),
    ],
    ids=range(6),
)
def test_nesting_has_a_limit(name, text):
    with pytest.raises(UserError, match="limit"):
        fill(text, name)


def test_size_has_a_limit():
    with pytest.raises(UserError, match="limit of 20,000,000 bytes"):
        fill(b"a" * (text_file.MAX_TEXT_BYTES + 1), "a.md")


def test_another_encoding_is_named_or_declared():
    cue = "1\n00:00:01,000 --> 00:00:02,000\ncafé\n".encode("latin-1")
    with pytest.raises(UserError, match="--encoding"):
        fill(cue, "a.srt")
    assert "CAFÉ" in fill(cue, "a.srt", encoding="latin-1").content.decode()
    page = '<meta charset="iso-8859-1"><p>café'.encode("latin-1")
    result = fill(page, "a.html", FakeTranslator(lambda text: f"{text} Ł"))
    assert result.content == page + b" &#321;"
    result = fill("# é\na=café".encode("latin-1"), "a.properties")
    assert result.content == b"# \xe9\na=CAF\\u00C9"
    assert fill("a=café", "a.properties").content.decode() == "a=CAFÉ"


def test_a_damaged_review_file_is_named(tmp_path):
    fill_file('{"a": "dog"}', "en.json", output := tmp_path / "de.json")
    (tmp_path / ".de.json.review").write_text('{"key": "a"}\n')
    with pytest.raises(UserError, match=r"review, line 1"):
        fill_file('{"a": "dog"}', "en.json", output)

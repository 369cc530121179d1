"""HTML, Markdown and subtitles."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.support.document_samples import SAMPLES
from tests.support.documents import FakeTranslator, capitals, fill, fill_file, records
from tfnmt.errors import UserError
from tfnmt.files.documents.filling import translate_html


def filled(text, name, function=capitals):
    return fill(text, name, FakeTranslator(function), "de").content.decode()


def asked(name):
    fill(SAMPLES[name], name, translator := FakeTranslator())
    return [text for text, _ in translator.asked]


def cues(*texts):
    return "".join(
        f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n\n" for n, text in enumerate(texts, 1)
    )


def test_html_gives_whole_sentences_and_attributes_and_no_code():
    assert asked("page.html") == [
        "A dog",
        "A dog's page",
        "A dog runs <g1>in the park</g1> & sees {x3},<br/>10&nbsp;km — {x6}.",
        "One dog",
        'The "park"',
        "Photo",
    ]
    text = filled(SAMPLES["page.html"], "page.html")
    assert """title='THE "PARK"'>IN THE PARK</a> &amp; SEES <code>the <b>code</b></code>""" in text
    assert "10&nbsp;KM &mdash; &lt;g1&gt;." in text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('<html lang="en">a', '<html lang="de">A'),
        ("<p translate=no>a<p>b", "<p translate=no>a<p>B"),
        ("<ul><li class=notranslate>a<li>b</ul>c", "<ul><li class=notranslate>a<li>B</ul>C"),
        (
            "<div translate=no>a<p translate=yes>b</p>c",
            "<div translate=no>a<p translate=yes>B</p>c",
        ),
        ("a <svg><path/><text>b</text></svg> c", "A <svg><path/><text>b</text></svg> C"),
        ("a {% if b > c %} < d &e", "A {% if b > c %} &lt; D &amp;E"),
        ("<input type=submit value=go>", '<input type=submit value="GO">'),
        ("<input value=go>a<b c='", "<input value=go>A<b c='"),
        ("<b><p>a</b> b</p>", "<b><p>A</b> B</p>"),
    ],
)
def test_html_as_people_write_it(source, expected):
    assert filled(source, "a.html") == expected


def test_html_strings_share_a_batch_and_their_tags_nest():
    results = {"<g1>a</g1> b": "B <g1>A</g1>", "<g1>c</g1>": "</g1>C<g1>", "<g1>d</g1>": "D"}
    translator = FakeTranslator(results.get)
    texts = ["<b>a</b> b", "", "<i>c</i>", "<u>d</u>"]
    assert translate_html(texts, translator) == ["B <b>A</b>", "", "<i>C</i>", "<u>d</u>"]


def test_markdown_gives_whole_sentences_and_renders_to_the_same_elements():
    assert "A cat sits on a mat.<br/>It sleeps.<x2/>" in asked("page.md")
    source, text = SAMPLES["page.md"], filled(SAMPLES["page.md"], "page.md")
    assert "**IN THE GREEN PARK**" in text and "> [!NOTE]\n" in text and "- [x] AN ITEM" in text
    assert text.startswith("---\ntitle: A dog\n---\n") and "[^1]: A NOTE" in text
    render = MarkdownIt("gfm-like", {"linkify": False}).render
    before, after = (render(each) for each in (source, text))
    assert before.lower().split() == after.lower().split()
    kept = r'(?s)<code.*?</code>|<kbd>.*?</kbd>|(?:href|src)="[^"]*"'
    assert re.findall(kept, before) == re.findall(kept, after)


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("a _b_ c", "甲<g1>乙</g1>丙", "甲<em>乙</em>丙"),
        ("a **b** c", "x<g1> y </g1>z", "x **y** z"),
        ("a [b](c)", "x!<g1>y</g1>", "x\\![y](c)"),
        ("> a\\\n> b", "x<br/> - y", "> x\\\n> \\- y"),
        ("a $x_1 * y$ {{ b_c }} {#d}", "{x1} {x2} e <x3/>", "$x_1 * y$ {{ b_c }} e {#d}"),
        ("Title\n=====", "1. Titel", "1\\. Titel\n====="),
    ],
)
def test_markdown_marks_still_work_where_the_words_have_moved(source, translation, expected):
    assert filled(source, "a.md", lambda _: translation) == expected


def test_a_sentence_is_translated_whole_across_lines_and_cues():
    assert asked("film.srt") == [
        "A black dog runs through the green park.",
        "<x1/>A cat sits on a <g2>warm</g2> mat.",
        "- Who is it?",
        "- Me.",
    ]
    source = cues("<i>It\nruns</i>", "to the old house.")
    assert filled(source, "a.srt", lambda _: "a b c d e f.") == cues("<i>a\nb</i>", "c d e f.")
    short = {
        "It runs to the old house.": "Lauf.",
        "<g1>It runs</g1>": "<g1>x</g1>",
        "to the old house.": "y.",
    }
    assert filled(source, "a.srt", short.get) == cues("<i>x</i>", "y.")


def test_a_translation_cannot_start_a_cue_and_a_slip_loses_no_text():
    assert filled(cues("a"), "a.srt", lambda _: "x\n\n0:1 --> 0:2") == cues("x\n0:1 → 0:2")
    assert filled(cues("", "a.\n\nb.", "7"), "a.srt") == cues("", "A.\nB.", "7")
    with pytest.raises(UserError, match="no timing"):
        fill("A dog", "a.srt")


def test_subtitles_gain_the_cues_that_they_lack(tmp_path):
    (output := tmp_path / "a.de.srt").write_text(cues("Eins.", ""))
    result = fill_file(cues("One.", "Two.", "Three."), "a.srt", output)
    assert result.content.decode() == cues("Eins.", "TWO.", "THREE.")


def test_a_page_keeps_translations_while_paragraphs_come_move_and_go(tmp_path):
    output = tmp_path / "a.de.md"
    fill_file("---\na: b\n---\n# Dogs\n\nCats sit.\n\nAnts run.\n", "a.md", output)
    output.write_text("---\na: c\n---\n# Hunde\n\nKatzen sitzen.\n\nANTS RUN.\n")
    source = "---\na: b\n---\nNew.\n\n- Ants run far.\n\n## Dogs\n"
    result = fill_file(source, "a.md", output)
    assert result.content.decode() == "---\na: c\n---\nNEW.\n\n- ANTS RUN FAR.\n\n## Hunde\n"
    assert records(output)[result.changed[0]]["translation"] == "Katzen sitzen."
    result = fill_file(source + "\nCats sit.\n", "a.md", output)
    assert result.content.decode().endswith("\nKatzen sitzen.\n") and not result.changed


def test_a_page_that_has_gained_more_than_translations_is_not_replaced(tmp_path):
    (output := tmp_path / "a.de.md").write_text("# Hunde\n\nNur auf Deutsch.\n")
    with pytest.raises(UserError, match="would be lost"):
        fill_file("# Dogs\n", "a.md", output)

import io
import re
from pathlib import Path

import pytest
from lxml import etree

from tests.support.documents import FakeTranslator, fill
from tfnmt.errors import UserError
from tfnmt.files.entries import Opened
from tfnmt.files.xliff import read_xliff

SAMPLES = Path(__file__).parents[4] / "shared" / "formats"


def version_1(*files):
    namespaces = (
        'xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="urn:s" xmlns:mq="MQXliff"'
    )
    return f'<xliff {namespaces} version="1.2">{"".join(files)}</xliff>'


def file(language, *units, name="app"):
    languages = f'source-language="en" target-language="{language}"'
    return f'<file original="{name}" {languages}><body>{"".join(units)}</body></file>'


def unit(key, source, target=None, attributes=""):
    target = "" if target is None else f"<target>{target}</target>"
    return f'<trans-unit id="{key}"{attributes}><source>{source}</source>{target}</trans-unit>'


def version_2(*units):
    root = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"'
    body = "".join(f'<unit id="u{index}">{inside}</unit>' for index, inside in enumerate(units))
    return f'{root} trgLang="de"><file id="f">{body}</file></xliff>'


def segment(source, target=None):
    target = "" if target is None else f"<target>{target}</target>"
    return f"<segment><source>{source}</source>{target}</segment>"


def marked(*texts):
    return " ".join(f'<mrk mtype="seg" mid="{n}">{text}</mrk>' for n, text in enumerate(texts, 1))


def trados(sources, target, statuses):
    definitions = "".join(f'<sdl:seg id="{n}" {it}/>' for n, it in enumerate(statuses, 1))
    inside = f"<source>{' '.join(sources)}</source><seg-source>{marked(*sources)}</seg-source>"
    inside += f"{target}<sdl:seg-defs>{definitions}</sdl:seg-defs>"
    return version_1(file("de", f'<trans-unit id="1">{inside}</trans-unit>'))


def targets(result):
    return re.findall(r"(?s)<target\b[^>]*>(.*?)</target>", result.content.decode())


def read(content):
    content = content if isinstance(content, bytes) else content.encode()
    found = read_xliff(Opened(io.BytesIO(content), "a.xlf", None, None))
    return [(*entry.texts.values(), entry.is_fuzzy) for entry in found]


def test_trados_segments_are_read_and_filled_one_by_one():
    statuses = ['conf="Translated"', "", 'conf="Draft"', 'locked="true"']
    target = f"<target>{marked('Eins.', '', 'Drei.', '')}</target>"
    text = trados(["One.", "Two.", "Three.", "Four."], target, statuses)
    rows = [("One.", "Eins.", False), ("Two.", "", False), ("Three.", "Drei.", True)]
    assert read(text) == [*rows, ("Four.", "", False)]
    result = fill(text, "a.sdlxliff")
    rows[1] = ("Two.", "TWO.", True)
    assert (result.filled, read(result.content)) == (1, [*rows, ("Four.", "", False)])


@pytest.mark.parametrize("target", ["", "<target/>", f"<target>{marked('')}</target>"])
def test_a_segmented_source_gets_a_target_with_the_same_segments(target):
    result = fill(trados(["One.", "Two."], target, ["", ""]), "a.sdlxliff")
    assert targets(result) == [marked("ONE.", "TWO.")]


def test_memoq_statuses_are_heeded():
    statuses = {"ManuallyConfirmed": "x", "PreTranslated": "y", "NotStarted": ""}
    units = [unit(it, "a", text, f' mq:status="{it}"') for it, text in statuses.items()]
    text = version_1(file("de", *units, unit(4, "a", "", ' mq:locked="locked"')))
    assert read(fill(text, "a.mqxliff").content) == [
        *(("a", "x", False), ("a", "y", True), ("a", "A", True), ("a", "", False))
    ]


def test_spaces_at_a_segments_edges_stay():
    text = version_2(segment("A dog runs. ") + segment("A cat sits.") + segment(" So."))
    assert "".join(targets(fill(text, "a.xlf"))) == "A DOG RUNS. A CAT SITS. SO."


def test_line_breaks_stay_only_where_spaces_are_preserved():
    source = "A dog\n    runs.\nBye"
    text = version_1(file("de", unit(1, source, None, ' xml:space="preserve"'), unit(2, source)))
    assert targets(fill(text, "a.xlf")) == ["A DOG\n    RUNS.\nBYE", "A DOG RUNS.\nBYE"]


def test_text_between_markers_is_protected_also_across_segments():
    start, end = '<sm id="m" translate="no"/>', '<em startRef="m"/>'
    within = f'use {start}Big <pc id="1">Co</pc>{end} now'
    across = segment(f"see {start}One.") + segment("Two.") + segment(f"Three{end} here")
    assert targets(fill(version_2(segment(within), across), "a.xlf")) == [
        f'USE {start}Big <pc id="1">Co</pc>{end} NOW',
        *(f"SEE {start}One.", "Two.", f"Three{end} HERE"),
    ]


@pytest.mark.parametrize(
    ("first", "second", "is_free"),
    [
        ('<ph id="1"/>', '<ph id="2"/>', True),
        ('<ph id="1" canReorder="firstNo"/>', '<ph id="2" canReorder="no"/>', False),
        ('<sm id="1"/>', '<em startRef="1"/>', False),
        ('<pc id="1">', "</pc>", False),
    ],
)
def test_codes_change_places_only_if_they_may(first, second, is_free):
    backwards = FakeTranslator(lambda text: " ".join(text.split()[::-1]))
    result = fill(version_2(segment(f"a {first} b {second} c")), "a.xlf", backwards)
    assert targets(result) == [f"c {second} b {first} a" if is_free else f"c {first} b {second} a"]


def test_text_that_looks_like_a_tag_stays_text():
    source = '&lt;x1/&gt; <ph id="1"/>'
    assert targets(fill(version_2(segment(source)), "a.xlf")) == [source]


def test_an_xcode_template_gets_its_language():
    text = version_1(file("en", unit(1, "dog", "dog")), file("en", unit(1, "cat"), name="b"))
    assert read(text) == [("dog", "", False), ("cat", "", False)]
    result = fill(text, "en.xliff", to="pt_br")
    assert targets(result) == ["DOG", "CAT"]
    assert result.content.count(b'target-language="pt-BR"') == 2
    with pytest.raises(UserError, match="--to"):
        fill(text, "en.xliff")


def test_the_name_of_a_template_says_nothing_of_its_target():
    result = fill(version_1(file("en", unit(1, "dog"))), "en.xlf", FakeTranslator(languages=["de"]))
    assert b'target-language="de"' in result.content


def test_a_large_embedded_original_is_read_but_not_endless_nesting():
    embedded = f"<header><internal-file>{'A' * 11_000_000}</internal-file></header><body>"
    text = version_1(file("de", unit(1, "dog"))).replace("<body>", embedded)
    assert fill(text, "a.sdlxliff").filled == 1
    with pytest.raises(UserError, match="256"):
        fill(text.replace("dog", "<g>" * 900 + "dog" + "</g>" * 900), "a.sdlxliff")


def test_each_file_is_filled_in_its_own_language_or_not_at_all():
    text = version_1(file("de", unit(1, "dog")), file("fr", unit(1, "cat")))
    both = FakeTranslator(languages=("fr", "de"))
    fill(text, "a.xlf", both)
    assert both.asked == [("dog", "de"), ("cat", "fr")]
    for result in (
        fill(text, "a.xlf", FakeTranslator(languages=("de",))),
        fill(text, "a.xlf", to="de"),
    ):
        assert (targets(result), result.other_languages) == (["DOG"], ["fr"])
    with pytest.raises(UserError, match="say with --to"):
        fill(text, "a.xlf")
    with pytest.raises(UserError, match="this model writes it"):
        fill(text, "a.xlf", FakeTranslator(languages=("it",)))


def test_an_output_that_exists_keeps_every_translation(tmp_path):
    output = tmp_path / "de.xlf"
    old = [(1, "dog", "Hund"), (2, "cat", "Katze"), (7, "bird", "Vogel"), (8, "gone", "weg")]
    removed = file("de", unit(1, "fish", "Fisch"), name="removed")
    output.write_text(version_1(file("de", *(unit(*it) for it in old)), removed))
    new = [unit(1, "dog"), unit(2, "black cat"), unit(3, "bird"), unit(4, "fox", "fox")]
    template = version_1(file("en", *new), file("en", unit(1, "ant", "ant"), name="added"))
    result = fill(template, "en.xlf", output=output)
    assert targets(result) == ["Hund", "BLACK CAT", "Vogel", "FOX", "weg", "ANT", "Fisch"]
    assert b'<note>Earlier translation of "cat": Katze</note>' in result.content
    assert result.content.count(b'target-language="de"') == 3
    output.write_bytes(result.content)
    assert fill(template, "en.xlf", output=output)[:2] == (result.content, 0)
    assert b"Katze" in fill(template.replace("black", "red"), "en.xlf", output=output).content


def test_version_2_is_merged_too_but_not_with_version_1_or_another_language(tmp_path):
    output = tmp_path / "de.xlf"
    output.write_text(version_2(segment("dog", "Hund"), segment("cat", "Katze")))
    template = version_2(segment("dog"), segment("red cat"))
    result = fill(template.replace(' trgLang="de"', ""), "app.xlf", output=output)
    assert targets(result) == ["Hund", "RED CAT"]
    assert b'trgLang="de"' in result.content and b"Katze</note></notes><segment" in result.content
    with pytest.raises(UserError, match="versions"):
        fill(version_1(file("de", unit(1, "dog"))), "app.xlf", output=output)
    with pytest.raises(UserError, match="language fr, but"):
        fill(template.replace('"de"', '"fr"'), "app.xlf", output=output)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the public samples are not beside the checkout")
@pytest.mark.parametrize(
    "name",
    [
        "focus-ios/focus-ios.xliff",
        "matecat/piazza.sdlxliff",
        "ngx-i18nsupport/messages.xlf",
        "omegat/ex.9.5.xlf",
    ],
)
def test_a_public_sample_is_filled_whole_with_its_inline_elements(name):
    result = fill((SAMPLES / name).read_bytes(), name, to="de")
    empty = [source for source, target, _ in read(result.content) if not target]
    assert result.filled and len(empty) == result.content.count(b'translate="no"')
    for target in etree.fromstring(result.content).iter("{*}target"):
        inline = [
            [(element.tag, dict(element.attrib)) for element in side.iterdescendants()]
            for side in (target, target.getprevious())
        ]
        assert inline[0] == inline[1]

"""A translation memory and the checks, around a model that writes its source in capitals."""

import io

import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from tfnmt import Translator, UserError
from tfnmt.files.documents.filling import fill_document, read_document
from tfnmt.runtime.translation import Translation
from tfnmt.text.rules.checks import Review, Thresholds, reviewed
from tfnmt.text.rules.memory import TranslationMemory
from tfnmt.workflows.checking import CheckingTranslator

TMX = """<tmx version="1.4"><header srclang="de"/><body><tu>
<tuv xml:lang="de"><seg>Ein Hund.</seg></tuv><tuv xml:lang="en"><seg>A dog.</seg></tuv>
</tu></body></tmx>"""


class Shouting:
    default_beam, default_batch_size, takes_glossary, thresholds = 1, 8, True, Thresholds()
    takes_matches = False

    def __init__(self, *languages):
        self.languages = languages

    def translate(self, lines, request, parallel_map):
        return [[Translation(line.upper(), -0.2)] for line in lines]


def test_the_most_frequent_exact_match_is_given_as_it_stands():
    pairs = [("Open", "Auf"), ("Open ", "Öffnen  …"), ("Open", "Öffnen  …"), ("a", "b\nc")]
    translator = Translator(Shouting(), memory=pairs)
    assert translator.translate(["Open", "open", "", "a"]) == ["Öffnen  …", "OPEN", "", "b c"]


def test_sentences_of_a_paragraph_match_one_by_one():
    translator = Translator(Shouting(), memory={"A dog runs.": "Ein Hund rennt."})
    assert translator.translate(["- It rains. “A dog runs.”  We stay."]) == [
        "- IT RAINS. “Ein Hund rennt.”  WE STAY."
    ]


@pytest.mark.parametrize(
    ("source", "target", "line", "expected"),
    [
        ("Copy 3 of 12", "Von 12 die 3 kopieren", "Copy 12 of 40", "Von 40 die 12 kopieren"),
        ("Open %s", "%s öffnen", "Open {name}", "{name} öffnen"),
        ("2 by 2", "2 mal 2", "3 by 3", "3 mal 3"),
        ("2 by 2", "2 mal 2", "3 by 4", None),
        ("3 dogs", "drei Hunde", "4 dogs", None),
        ("1,000 dogs", "1.000 Hunde", "2,000 dogs", None),
        ("Page 2", "Seite 2 (Teil 2)", "Page 5", None),
    ],
)
def test_a_match_takes_the_line_s_own_values_if_their_positions_are_clear(
    source, target, line, expected
):
    assert TranslationMemory([(source, target)]).match(line) == expected


@settings(max_examples=100, deadline=None, derandomize=True)
@given(*[st.lists(st.integers(0, 30), min_size=3, max_size=3)] * 2)
def test_an_adapted_match_is_never_wrong(old, new):
    source, target = "from {0} to {1} by {2}", "um {2} von {0} bis {1}"
    found = TranslationMemory([(source.format(*old), target.format(*old))]).match(
        source.format(*new)
    )
    assert found == target.format(*new) or (found is None and len(set(old)) < 3)


def test_files_are_read_into_the_model_s_language(tmp_path):
    (tmp_path / "m.tmx").write_text(TMX)
    for name, text in {"m.en": "A cat.", "m.de": "Eine Katze."}.items():
        (tmp_path / name).write_text(text)
    parallel = [tmp_path / "m.en", tmp_path / "m.de"]
    assert Translator(Shouting("de"), memory=tmp_path / "m.tmx").translate(["A dog."]) == [
        "Ein Hund."
    ]
    assert Translator(Shouting("de"), memory=parallel).translate(["A cat."]) == ["Eine Katze."]
    for memory in (tmp_path / "m.tmx", parallel):
        with pytest.raises(UserError, match="fr"):
            Translator(Shouting("fr"), memory=memory)


@pytest.mark.parametrize(
    ("text", "score", "flags"),
    [
        ("Ein Hund rennt 20 Minuten durch den großen Park am Fluss.", -0.3, ()),
        ("Ein Hund rennt 30 Minuten durch den großen Park am Fluss.", -0.3, ("number",)),
        ("Ein Hund Hund rennt 20 Minuten durch den Park am Fluss.", -0.3, ("repeated",)),
        ("Ein Hund, 20.", -0.3, ("dropped",)),
        (
            "Ein Hund rennt 20 Minuten lang, und zwar wirklich ziemlich schnell, quer durch den "
            "großen Park, welcher am alten Fluss hinter unserer Stadt liegt.",
            -0.3,
            ("long",),
        ),
        ("A dog runs through the big park by the river for 20 minutes.", -0.3, ("copied",)),
        ("Ein Hund rennt 20 Minuten durch den großen Park am Fluss.", -4.0, ("unsure",)),
    ],
)
def test_each_fault_gets_its_flag_and_a_higher_risk(text, score, flags):
    source = "A dog runs through the big park by the river for 20 minutes."
    review = reviewed(source, text, score, Thresholds())
    assert review.flags == flags
    sound = reviewed(
        source, "Ein Hund rennt 20 Minuten durch den großen Park am Fluss.", -0.3, Thresholds()
    )
    assert (review.risk > sound.risk) == bool(flags)


def test_a_translator_flags_a_missed_term_and_trusts_its_memory():
    translator = Translator(Shouting(), glossary={"dog": "Hund"}, memory={"a cat": "x"})
    for live in (False, True):
        reviews = translator.stream_reviews(["a dog", "a cat", ""], live=live)
        assert [(r.text, r.flags) for r in reviews] == [("A DOG", ("term",)), ("x", ()), ("", ())]


def test_thresholds_follow_the_dev_set():
    pairs = [("a" * n, "b" * 2 * n) for n in range(20, 220)]
    reviews = [Review("Ein Hund.", -n / 100, (), 0) for n in range(200)]
    thresholds = Thresholds.of_dev_set(pairs, reviews)
    unsure = ["unsure" in reviewed("A dog.", *r[:2], thresholds).flags for r in reviews]
    assert thresholds.length_ratio == 2 and unsure == sorted(unsure) and 9 <= sum(unsure) <= 11
    assert Thresholds.of_dev_set(pairs[:5], reviews[:5]) == Thresholds()


XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en" target-language="de"><body><trans-unit id="1"><source>a dog</source>
<note>theirs</note></trans-unit><trans-unit id="2"><source>a cat</source></trans-unit></body></file>
</xliff>"""
XLIFF_2 = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"
trgLang="de"><file id="f"><unit id="1"><segment><source>a dog</source></segment></unit>
<unit id="2"><segment><source>a cat</source></segment></unit></file></xliff>"""
PO = 'msgid ""\nmsgstr "Language: de\\n"\n'
PO += '\n#: a.c\nmsgid "a dog"\nmsgstr ""\n\nmsgid "a cat"\nmsgstr ""\n'
NOTE = "tfnmt: a glossary term is missing"


def filled(name, content):
    checking = CheckingTranslator(Translator(Shouting("de"), glossary={"dog": "Hund"}))
    result = fill_document(read_document(io.BytesIO(content.encode()), name), checking)
    assert checking.flags == {"term": 1}
    return result.content


def test_a_flag_becomes_a_translator_s_comment_in_po():
    assert [entry.tcomment for entry in polib.pofile(filled("a.po", PO).decode())] == [NOTE, ""]


@pytest.mark.parametrize(
    ("content", "children"),
    [(XLIFF_1, ["source", "target", "note", "note"]), (XLIFF_2, ["notes", "segment"])],
)
def test_a_flag_becomes_a_note_in_xliff(content, children):
    root = etree.fromstring(filled("a.xlf", content))
    flagged, clean = root.iter("{*}unit", "{*}trans-unit")
    assert [etree.QName(child).localname for child in flagged] == children
    assert flagged.findtext(".//{*}note") == NOTE and clean.find(".//{*}note") is None


@pytest.mark.parametrize(
    ("entry", "label", "expected"),
    [
        (("_File", "Da_tei"), "_File", "Da_tei"),
        (("&File", "文件(&F)"), "&File", "文件(&F)"),
        (("_Page 2", "S_eite 2"), "_Page 3", "S_eite 3"),
        (("_Open", "Ö_ffnen"), "Ope&n", "Öff&nen"),
        (("_File", "文件(_F)"), "File", "文件"),
        (("File", "Datei"), "Fi_le", "_Datei"),
        (("_exit", "_exit"), "exit", "EXIT"),
    ],
)
def test_a_catalogue_s_labels_match_with_and_without_accelerators(entry, label, expected):
    translator = Translator(Shouting("de"), memory=[entry])
    catalogue = read_document(io.BytesIO(f'msgid "{label}"\nmsgstr ""\n'.encode()), "a.pot")
    result = fill_document(catalogue, translator, "de", translator.memory_for)
    assert polib.pofile(result.content.decode())[0].msgstr == expected

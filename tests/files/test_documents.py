"""TMX, XLIFF, TBX and gettext: reading them, and filling in the last two kinds."""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import polib
import pytest
from lxml import etree

from tests.support.documents import FakeTranslator, fill
from tfnmt.errors import UserError
from tfnmt.files.catalogue import LocalFiles
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.term_lists import read_glossary

SAMPLES = Path(__file__).parents[3] / "shared" / "formats"
TMX = """<?xml version="1.0" encoding="{encoding}"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd"{entities}>
<tmx version="1.4"><header srclang="en-US"/><body>{units}</body></tmx>"""
UNIT = '<tu><tuv xml:lang="DE-de"><seg>{}</seg></tuv><tuv xml:lang="en-US"><seg>{}</seg></tuv></tu>'
XLIFF_1 = """<?xml version="1.0" encoding="UTF-8"?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
  <file source-language="en" target-language="de" original="app"><body>
    <!-- a remark -->
    <trans-unit id="1"><source>one</source><target>eins</target>
      <alt-trans><target>ein</target></alt-trans></trans-unit>
    <trans-unit id="2"><source>two</source>
      <target state="needs-review-translation">drei</target></trans-unit>
    <trans-unit id="3">
      <source>see <g id="b">this <x id="7"/></g> &amp; <ph id="p">&lt;br&gt;</ph> go</source>
      <note>a note</note>
    </trans-unit>
    <group translate="no"><trans-unit id="4"><source>brand</source></trans-unit></group>
  </body></file>
</xliff>
"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">
<file id="f"><unit id="1">
<segment><source>a <pc id="1">dog</pc><ph id="2"/></source></segment>
</unit></file></xliff>"""
PO = r"""# A remark
msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\n"
"Language: ru\n"
"Plural-Forms: nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n<5 ? 1 : 2);\n"

#: main.c:1
msgid   "done"
msgstr "готово"

#, fuzzy
msgid "unsure"
msgstr "может"

#. for translators
#, c-format
msgid ""
"  cannot open \"%s\": %d%%.\n"
"sure\n"
msgstr ""

#, python-format
msgctxt "files"
msgid "one file"
msgid_plural "%(count)d files"
msgstr[0] ""
msgstr[1] ""

#: main.c:9
msgid "plain"
msgstr ""

#~ msgid "old"
#~ msgstr ""
"""


def read(path, languages=None):
    dropped = Counter()
    return list(CorpusFiles((str(path),), languages).pairs(None, LocalFiles(), dropped)), dropped


def written(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def shouted(text):
    """A translator that keeps placeholders, and writes a stray percent sign."""
    words = {
        "see": "SIEH",
        "this": "DIES",
        "dog": "HUND",
        "open": "OFFEN",
        "sure": "100%",
        "plain": "SCHLICHT",
    }
    for old, new in words.items():
        text = text.replace(old, new).strip()
    return text


def filled_in(text, name, to=None):
    return fill(text, name, FakeTranslator(shouted), to).content


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_a_tmx_gives_its_source_first_with_tags_as_placeholders(tmp_path, encoding):
    bold = '<bpt i="{0}" x="1">&lt;b></bpt>{1}<ept i="{0}">&lt;/b></ept><ph x="2"/>'
    units = UNIT.format(bold.format(5, "schön"), bold.format(1, "nice")) + UNIT.format("", "alone")
    path = written(
        tmp_path / "m.TMX", TMX.format(encoding=encoding, entities="", units=units), encoding
    )
    assert read(path) == ([("<b1>nice</b1><x2/>", "<b1>schön</b1><x2/>")], {"untranslated": 1})
    assert read(path, ("de", "EN"))[0] == [("<b1>schön</b1><x2/>", "<b1>nice</b1><x2/>")]


def test_an_external_entity_is_never_loaded(tmp_path):
    secret = written(tmp_path / "other.txt", "private")
    entities = f' [<!ENTITY own "ours"><!ENTITY other SYSTEM "{secret.as_uri()}">]'
    path = written(
        tmp_path / "m.tmx",
        TMX.format(encoding="UTF-8", entities=entities, units=UNIT.format("a", "&own;")),
    )
    assert read(path)[0] == [("ours", "a")]
    path.write_text(path.read_text().replace("&own;", "&other;"))
    with pytest.raises(UserError, match="not well-formed") as refusal:
        read(path)
    assert "private" not in str(refusal.value)


def test_the_memory_for_a_tmx_does_not_grow_with_it(tmp_path):
    script = (
        "import sys, re; from collections import Counter\n"
        "from tfnmt.files.entry_files import EntryFiles\n"
        "count = sum(1 for _ in EntryFiles(sys.argv[1:]).pairs(Counter()))\n"
        "print(count, re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    if not Path("/proc/self/status").exists():
        pytest.skip("it reads Linux's count of memory")
    peaks = []
    for count in (100, 30_000):
        text = TMX.format(
            encoding="UTF-8", entities="", units=UNIT.format("a" * 500, "b" * 500) * count
        )
        done = subprocess.run(
            [sys.executable, "-c", script, written(tmp_path / "m.tmx", text)],
            capture_output=True,
            check=True,
        )
        found, kilobytes = map(int, done.stdout.split())
        assert found == count
        peaks.append(kilobytes)
    assert peaks[1] - peaks[0] < 5000  # of a file of 33 MB


def test_xliff_and_po_drop_and_count_untranslated_and_fuzzy_entries(tmp_path):
    assert read(written(tmp_path / "a.xlf", XLIFF_1)) == (
        [("one", "eins")],
        {"fuzzy": 1, "untranslated": 2},
    )
    assert read(written(tmp_path / "a.po", PO)) == (
        [("done", "готово")],
        {"fuzzy": 1, "untranslated": 4},
    )
    legacy = written(
        tmp_path / "b.po", PO.replace("UTF-8", "KOI8-R").replace("\n", "\r\n"), "koi8-r"
    )
    assert read(legacy, ("ru", "en"))[0] == [("готово", "done")]


def test_a_folder_of_catalogues_gives_the_language_that_is_asked_for(tmp_path):
    for code, word in {"zh_CN": "文件", "zh_TW": "檔案", "de": "Datei", "en_GB": "file"}.items():
        catalogue = polib.MOFile()
        catalogue.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
        catalogue.append(polib.MOEntry(msgid="file", msgstr=word))
        (tmp_path / code / "LC_MESSAGES").mkdir(parents=True)
        catalogue.save(str(tmp_path / code / "LC_MESSAGES" / "app.mo"))
    assert read(tmp_path, ("en", "de")) == ([("file", "Datei")], {"other_languages": 3})
    assert len(read(tmp_path, ("en", "zh-CN,zh-TW"))[0]) == 2
    with pytest.raises(UserError, match=r"zh is ambiguous.*zh-cn, zh-tw"):
        read(tmp_path, ("en", "zh"))


@pytest.mark.parametrize("name", ["a.tmx", "a.xlf", "a.po", "a.mo", "a.tmx.gz"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, name):
    with pytest.raises(UserError, match=name):
        read(written(tmp_path / name, "just some words\n"))


def test_a_term_base_offers_its_preferred_term_and_no_retired_one(tmp_path):
    term = '<tig><term>{}</term><termNote type="administrativeStatus">{}Term</termNote></tig>'
    german = (
        term.format("Köter", "deprecated")
        + term.format("Rüde", "admitted")
        + term.format("Hund", "preferred")
    )
    sets = f'<langSet xml:lang="de">{german}</langSet>'
    sets += '<langSet xml:lang="en"><tig><term>dog</term></tig></langSet>'
    path = written(
        tmp_path / "t.tbx", f'<martif xml:lang="en"><termEntry>{sets}</termEntry></martif>'
    )
    assert read_glossary(path).forms == {"dog": ["Hund", "Rüde"]}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_filling_a_po_file_adds_fuzzy_translations_and_changes_no_other_line(line_end):
    content = PO.replace("\n", line_end).encode()
    filled = filled_in(content, "app.po").decode()
    before, after = content.decode().split(line_end), iter(filled.split(line_end))
    assert all(line in after for line in before if not line.startswith(("msgstr", "#,")))
    entries = {entry.msgid: entry for entry in polib.pofile(filled)}
    assert [entry.fuzzy for entry in entries.values()] == [False, True, True, True, True, False]
    assert [entries[name].msgstr for name in ("done", "unsure", "plain")] == [
        "готово",
        "может",
        "SCHLICHT",
    ]
    assert list(entries.values())[2].msgstr == '  cannot OFFEN "%s": %d%%.\n100%%\n'
    assert list(entries["one file"].msgstr_plural.values()) == ["%(count)d files"] * 3


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")
def test_msgfmt_accepts_a_filled_po_file_also_with_its_fuzzy_entries(tmp_path):
    (tmp_path / "ru.po").write_bytes(filled_in(PO, "app.po"))
    subprocess.run(["msgfmt", "--check-format", "--use-fuzzy", "ru.po"], cwd=tmp_path, check=True)


def test_filling_xliff_keeps_inline_elements_and_marks_the_units_for_review():
    filled = filled_in(XLIFF_1, "a.xlf", "de").decode()
    target = (
        '\n      <target state="needs-review-translation" state-qualifier="mt-suggestion">'
        'SIEH <g id="b">DIES <x id="7"/></g> &amp; <ph id="p">&lt;br&gt;</ph> go</target>'
    )
    assert filled == XLIFF_1.replace("go</source>", f"go</source>{target}")

    with pytest.raises(UserError, match="--to"):
        filled_in(XLIFF_2, "b.xlf", None)
    root = etree.fromstring(filled_in(XLIFF_2, "b.xlf", "de"))
    assert root.get("trgLang") == "de"
    assert root.find(".//{*}segment").get("subState") == "tfnmt:needs-review"
    assert (
        root.find(".//{*}target/{*}pc").text == "HUND"
        and root.find(".//{*}target/{*}ph") is not None
    )


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the public samples are not beside the checkout")
@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("tico19/all.en-ur.tmx", b"<tu "),
        ("omegat/test-level2.tmx", b"<tu>"),
        ("symfony/validators.vi.xlf", b"<trans-unit "),
        ("omegat/file-XLIFFFilter-tags.xlf", b"<trans-unit"),
    ],
)
def test_every_entry_of_a_public_sample_is_read_or_counted(name, entry):
    pairs, dropped = read(SAMPLES / name)
    assert pairs and len(pairs) + dropped.total() == (SAMPLES / name).read_bytes().count(entry)

import gettext
import gzip
import io

import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.documents import FakeTranslator, compiled_by_msgfmt, fill, needs_msgfmt
from tfnmt.errors import UserError
from tfnmt.files.entries import Opened
from tfnmt.files.gettext import read_mo, read_po
from tfnmt.files.po_syntax import Message, parse_po

TEMPLATE = r"""#, fuzzy
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"
"""
DOGS = """
#, c-format
msgid "one dog"
msgid_plural "%d dogs"
msgstr[0] ""
msgstr[1] ""
"""


def header(language, charset="UTF-8"):
    fields = rf"Language: {language}\nContent-Type: text/plain; charset={charset}\n"
    return f'msgid ""\nmsgstr "{fields}"\n'


def entry(text, translation="", flags=""):
    comment = f"#, {flags}\n" if flags else ""
    return f'\n{comment}msgid "{polib.escape(text)}"\nmsgstr "{translation}"\n'


def entries(result):
    return {found.msgid: found for found in polib.pofile(result.content.decode())}


def pairs(content, reader=read_po, encoding=None):
    found = reader(Opened(io.BytesIO(content), "a.po", encoding, None))
    return [tuple(each.texts.values()) for each in found]


@needs_msgfmt
@pytest.mark.parametrize(
    ("to", "code", "singular"),
    [
        ("de", "de", {1}),
        ("ar", "ar", {1}),
        ("lv", "lv", set()),
        ("ru", "ru", set()),
        ("ja", "ja", set()),
        ("pt-br", "pt_BR", {0, 1}),
    ],
)
def test_a_template_gets_its_language_and_the_singular_its_form(to, code, singular):
    content = fill(TEMPLATE + DOGS, "app.pot", to=to).content
    catalogue = gettext.GNUTranslations(compiled_by_msgfmt(content))
    assert catalogue.info()["language"] == code
    found = {n: catalogue.ngettext("one dog", "%d dogs", n) for n in range(120)}
    assert found == {n: "ONE DOG" if n in singular else "%d DOGS" for n in range(120)}


@needs_msgfmt
def test_a_template_compiles_even_if_its_language_stays_unknown():
    catalogue = gettext.GNUTranslations(compiled_by_msgfmt(fill(TEMPLATE + DOGS, "a.pot").content))
    assert catalogue.ngettext("one dog", "%d dogs", 2) == "%d DOGS"


@needs_msgfmt
@pytest.mark.parametrize(
    ("formula", "forms"),
    [
        ("nplurals=4; plural=n%100==1 ? 1 : n%100==2 ? 2 : n%100==3 || n%100==4 ? 3 : 0;", "m1df"),
        ("nplurals=6; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n<11 ? 3 : n<100 ? 4 : 5;", "01dmxy"),
    ],
)
def test_training_takes_the_form_for_one_by_the_formula(formula, forms):
    content = header("sl") + rf'"Plural-Forms: {formula}\n"' + '\nmsgid "a"\nmsgid_plural "as"\n'
    content += "".join(f'msgstr[{index}] "{form}"\n' for index, form in enumerate(forms))
    assert pairs(content.encode()) == [("a", "1"), ("as", "m")]
    assert pairs(compiled_by_msgfmt(content.encode()).read(), read_mo) == pairs(content.encode())


@needs_msgfmt
@pytest.mark.parametrize(
    ("syntax", "text", "fields"),
    [
        ("c", "got %s of %'5.2f at 5%% in %<PRIu64>: %m", ["%s", "%'5.2f", "%<PRIu64>", "%m"]),
        ("c", "%2$s before %1$*3$d", ["%1$*3$d", "%2$s"]),
        ("python", "%(name)s has %(n)d", ["%(name)s", "%(n)d"]),
        ("python-brace", "{name} has {{a}} {0.size}", ["{name}", "{0.size}"]),
        ("sh", "copy $file to ${dir}", ["$file", "${dir}"]),
        ("qt", "copy %1 to %L2", ["%1", "%L2"]),
        ("java", "it''s {0} at {1,number,#.##}", ["{0}", "{1,number,#.##}", "''"]),
        ("lisp", "found ~a in ~10,2f~%", ["~a", "~10,2f", "~%"]),
        ("csharp", "copy {0} to {1:d}", ["{0}", "{1:d}"]),
        ("boost", "copy %1% to %2%", ["%1%", "%2%"]),
        ("gcc-internal", "bad %qs in %<this%>", ["%qs", "%<", "%>"]),
    ],
)
def test_fields_survive_a_translator_that_reorders_and_writes_loose_signs(syntax, text, fields):
    wild = FakeTranslator(lambda line: "l'été 5% $ ~ } " + " ".join(line.split()[::-1]))
    result = fill(TEMPLATE + entry(text, flags=f"{syntax}-format"), "a.pot", wild, "fr")
    compiled_by_msgfmt(result.content)
    assert all(field in entries(result)[text].msgstr for field in [*fields, "été"])


def test_an_entry_whose_field_was_lost_is_left_empty_and_counted():
    result = fill(entry("a %s", flags="c-format"), "a.po", FakeTranslator(lambda _: "nothing"))
    assert (result.filled, result.failed, entries(result)["a %s"].msgstr) == (0, 1, "")


def test_credits_are_neither_filled_nor_trained_on():
    assert entries(fill(entry("translator-credits"), "a.po"))["translator-credits"].msgstr == ""
    assert pairs(entry("translator-credits", "A B").encode()) == [("translator-credits", "")]


@needs_msgfmt
def test_an_output_that_exists_keeps_every_translation(tmp_path):
    output = tmp_path / "de.po"
    kept = header("de") + "\n# checked" + entry("dog", "Hund") + entry("gone", "weg")
    kept += entry("unsure", "vielleicht", "fuzzy")
    output.write_text(kept + entry("one dog", "ein Hund") + '\n#~ msgid "old"\n#~ msgstr "alt"\n')
    template = TEMPLATE + "".join(map(entry, ["new", "dog", "old", "unsure"])) + DOGS
    result = fill(template, "app.pot", output=output)
    assert kept.removeprefix(header("de")) in result.content.decode()
    catalogue = gettext.GNUTranslations(compiled_by_msgfmt(result.content))
    assert [catalogue.gettext(text) for text in ("dog", "gone", "old", "new")] == [
        *("Hund", "weg", "alt", "NEW")
    ]
    assert [catalogue.ngettext("one dog", "%d dogs", n) for n in (1, 2)] == ["ein Hund", "%d DOGS"]
    assert not entries(result)["old"].fuzzy
    output.write_bytes(result.content)
    assert fill(template, "app.pot", output=output)[:2] == (result.content, 0)


def test_a_confirmed_translation_in_the_input_replaces_a_fuzzy_one_which_is_noted(tmp_path):
    output = tmp_path / "de.po.gz"
    output.write_bytes(gzip.compress((entry("a", "1", "fuzzy") + entry("b", "2")).encode()))
    found = entries(fill(entry("a", "3") + entry("b", "4"), "app.po", output=output))
    assert (found["a"].msgstr, found["a"].tcomment, found["b"].msgstr) == ("3", "Replaced: 1", "2")


def test_a_damaged_output_or_one_in_another_language_is_refused(tmp_path):
    output = tmp_path / "out.po"
    output.write_text(header("fr") + entry("a", "b"))
    with pytest.raises(UserError, match=r"language de, but .* for fr"):
        fill(header("de") + entry("a"), "app.po", output=output)
    with pytest.raises(UserError, match="language fr, not de"):
        fill(TEMPLATE + entry("a"), "app.pot", to="de", output=output)
    output.write_text(entry("a", "b") + "<<<<<<< HEAD\n")
    with pytest.raises(UserError, match=r"out.po is not a valid PO file \(line 4\)"):
        fill(entry("a"), "app.po", output=output)


@pytest.mark.parametrize(
    ("start", "output"),
    [(header("fr"), "a.po"), (TEMPLATE, "fr.po"), (TEMPLATE, "fr/LC_MESSAGES/a.po")],
)
def test_a_catalogue_is_not_filled_in_a_language_that_the_model_does_not_write(
    tmp_path, start, output
):
    german = FakeTranslator(languages=("de",))
    with pytest.raises(UserError, match="language fr, but this model writes de"):
        fill(start + entry("dog"), "app.po", german, output=tmp_path / output)
    assert not german.asked


def test_a_template_takes_the_language_of_the_model():
    for start in (TEMPLATE, header("en"), ""):
        result = fill(start + entry("dog"), "app.po", FakeTranslator(languages=("de",)))
        assert polib.pofile(result.content.decode()).metadata["Language"] == "de"


@pytest.mark.parametrize(("charset", "named"), [("UTF-8", "latin-1"), ("ISO-8859-1", "koi8-r")])
def test_a_declared_charset_wins_and_escaped_bytes_are_read_in_it(charset, named):
    escaped = "".join(f'\\{byte:o}"\n"' for byte in "é".encode(charset))
    text = header("fr", charset) + entry("a", "rayé") + entry("b", rf"\a\x41{escaped}\\351")
    expected = [("a", "rayé"), ("b", "\aAé\\351")]
    assert pairs(text.encode(charset), encoding=named) == expected
    assert pairs(fill(text.encode(charset), "a.po", encoding=named).content) == expected


def test_a_wrong_charset_is_blamed_on_the_header():
    with pytest.raises(UserError, match=r"line 5: .* correct charset=UTF-8 in its header"):
        pairs((header("fr") + entry("a", "rayé")).encode("latin-1"), encoding="latin-1")


def test_comments_need_no_space_and_strings_may_be_laid_out_freely():
    text = '#note\n#~| msgid "x"\n#~ junk\nmsgid""\n\n  "a" "b" # why\nmsgstr "c"\n#end\n'
    assert pairs(text.encode()) == [("ab", "c")]
    assert fill(text, "a.po").content.decode().endswith(text)


@needs_msgfmt
@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\4"))))
def test_any_text_is_written_as_gettext_reads_it(texts):
    texts = {f"k{index}": f"<{text}>" for index, text in enumerate(texts)}
    messages = (Message(texts={"msgid": key, "msgstr": text}) for key, text in texts.items())
    content = "\n".join([header("de"), *(line for m in messages for line in m.written())]).encode()
    assert dict(m.texts.values() for m in parse_po(content, "a.po", None)[0][1:]) == texts
    catalogue = gettext.GNUTranslations(compiled_by_msgfmt(content + entry("z", "z").encode()))
    assert {key: catalogue.gettext(key) for key in texts} == texts

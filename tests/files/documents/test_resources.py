"""App resources: what is translated, plural forms, and an output that exists."""

import json

import javaproperties
import pytest
import yaml
from lxml import etree

from tests.support.document_samples import SAMPLES
from tests.support.documents import FakeTranslator, capitals, fill, fill_file, records
from tfnmt.errors import UserError
from tfnmt.files.documents.resources.locales import language_in_path
from tfnmt.files.documents.resources.plurals import with_plural_forms


def filled(text, name, to="de", function=capitals):
    return fill(text, name, FakeTranslator(function), to).content.decode()


def android(*entries):
    return "<resources>\n" + "".join(f"  {entry}\n" for entry in entries) + "</resources>\n"


def test_android_keeps_markup_references_and_what_is_untranslatable():
    translator = FakeTranslator(capitals)
    text = fill(SAMPLES["strings.xml"], "strings.xml", translator).content.decode()
    assert ("A dog's <g1>red ball</g1> & {x3}", None) in translator.asked
    for kept in (
        r"A DOG\'S <b>RED BALL</b> &amp; &app;</string> <!-- short -->",
        'translatable="false">secret<',
        '"alias">@string/title<',
        r'HELLO <xliff:g id="name" example="Bob">%1$s</xliff:g>\nGO…',
        r"<![CDATA[SEE <a href=\"x\">THIS</a>]]>",
        r"IT\'S \u0020HERE",
        "#f00",
    ):
        assert kept in text


def test_no_entity_is_loaded_and_no_alias_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("private")
    laughs = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(12))
    doctype = f'<!DOCTYPE resources [<!ENTITY a0 "ha">{laughs}<!ENTITY e SYSTEM "{secret}">]>'
    source = doctype + android('<string name="a">dog &a12; &e;</string>')
    assert filled(source, "a.xml") == source.replace("dog", "DOG")
    source = "a0: &a0 dog\nb: !!python/name:os.getcwd cat\n"
    source += "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
    assert filled(source, "a.yml") == source.replace("dog", "DOG")


def test_yaml_takes_the_languages_code_and_keeps_its_styles():
    source = SAMPLES["app.yml"]
    text = filled(source, "en.yml", "no")
    assert "hello: HELLO %{name}  # short" in text and "about: >\n" in text
    tree = yaml.safe_load(text.replace(":day", "day"))["no"]
    assert tree["about"] == "A DOG RUNS IN THE PARK.\nA CAT SITS.\n"
    assert (tree["copy"], tree["limit"]) == ({"open": "OPEN IT"}, 5)
    assert tree["order"] == ["day", "FIRST ONE"] and tree["steps"] == "GO LEFT.\nGO RIGHT."
    with pytest.raises(UserError, match="--to"):
        fill(source, "en.yml")


@pytest.mark.parametrize("key", ["sms", "my-page", "menu"])
def test_a_top_key_that_is_no_language_stays(key):
    assert filled(f"{key}:\n  a: dog\n", "a.en.yml") == f"{key}:\n  a: DOG\n"


def test_notes_for_translators_stay_in_arb_and_in_an_extensions_messages():
    arb = json.loads(filled(SAMPLES["app_en.arb"], "app_en.arb", "pt-BR"))
    assert arb["@@locale"] == "pt_BR" and arb["hello"] == "HELLO {name}, GOOD DOG"
    assert arb["@hello"] == json.loads(SAMPLES["app_en.arb"])["@hello"]
    source = '{"a": {"message": "a $user$", "description": "a note"}}'
    assert filled(source, "messages.json") == source.replace('"a $', '"A $')


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("ja", ["other"]),
        ("de", ["one", "other"]),
        ("pl", ["one", "few", "many", "other"]),
        ("ar", ["zero", "one", "two", "few", "many", "other"]),
    ],
)
def test_a_plural_gets_the_languages_forms(language, forms):
    root = etree.fromstring(filled(SAMPLES["strings.xml"], "strings.xml", language).encode())
    assert root.xpath("plurals/item/@quantity") == forms
    keys = json.loads(filled(SAMPLES["app.json"], "app.json", language))
    assert [key[4:] for key in keys if key.startswith("dog_")] == forms
    tree = yaml.safe_load(filled(SAMPLES["app.yml"], "app.yml", language).replace(":day", "a"))
    assert list(tree[language]["dogs"]) == forms
    assert sorted(catalogue_forms(filled(CATALOGUE, "a.xcstrings", language), language)) == sorted(
        forms
    )


@pytest.mark.parametrize(
    ("message", "language", "expected"),
    [
        ("{n,plural,=1{a}other{#}}", "de", "{n,plural,=1{a}other{#}}"),
        ("{n,plural,=1{a}other{#}}", "pl", "{n,plural,=1{a}few{#}many{#}other{#}}"),
        ("{n,plural,one{a}other{#}}", "ru", "{n,plural,one{#}few{#}many{#}other{#}}"),
        ("x {n, plural, one {a} other {#}}.", "ja", "x {n, plural, other {#}}."),
        ("{n,selectordinal,one{#st}two{#nd}other{#th}}", "de", "{n,selectordinal,other{#th}}"),
        ("{g,select,one{{n,plural,one{a}other{b}}}}", "ja", "{g,select,one{{n,plural,other{b}}}}"),
        ("{n,plural,one{a", "ru", "{n,plural,one{a"),
    ],
)
def test_an_icu_plural_gets_them_too(message, language, expected):
    assert with_plural_forms(message, language) == expected


def test_json_keeps_comments_and_trailing_commas():
    source = '// "a"\n{"a": "b // c,]", /* d */ "e": ["f",],\n}'
    assert filled(source, "a.json") == source.replace("b // c", "B // C").replace('"f"', '"F"')


def test_arb_and_string_catalogues_are_known_without_their_names():
    for source, name in (SAMPLES["app_en.arb"], "a.arb"), (CATALOGUE, "a.xcstrings"):
        assert filled(source, "standard input") == filled(source, name)


def test_keys_that_only_look_like_plural_forms_stay():
    source = '{"step_one": "1", "step_two": "2", "step_other": "3", "one": "4", "other": "5"}'
    assert filled(source, "a.json", "ja") == source


@pytest.mark.parametrize(
    ("name", "source", "translation", "expected"),
    [
        ("a.properties", "a=The {0}", "L'{f0} d'or", "a=L''{0} d''or"),
        ("a.properties", "a=It's {0}", "C'est {0}", "a=C'est {0}"),
        ("a.properties", "a=&File", "Datei", "a=&Datei"),
        ("a.json", '["The {a}"]', "L'{a}", '["L’{a}"]'),
        ("a.strings", 'a="%d percent off";', "%d % weg", 'a="%d %% weg";'),
        ("a.strings", 'a="Half";', "50%ig", 'a="50%ig";'),
    ],
)
def test_signs_that_would_break_a_field_are_escaped(name, source, translation, expected):
    assert filled(source, name, function=lambda _: translation) == expected


@pytest.mark.parametrize("broken", ["Hund", "%d %s", "%s %d {", "%s %s %d", " "])
def test_a_broken_translation_leaves_the_source_and_is_tried_again(broken, tmp_path):
    source, output = '{"a": "%s dogs %d"}', tmp_path / "de.json"
    result = fill_file(source, "en.json", output, FakeTranslator(lambda _: broken))
    assert (result.content.decode(), result.filled, result.failed) == (source, 0, 1)
    assert fill_file(source, "en.json", output).content.decode() == '{"a": "%s DOGS %d"}'


MERGES = [
    (
        "values-pl/strings.xml",
        android(
            '<!-- First -->\n  <string name="a">ant</string>',
            '<string name="b">bee</string>',
            '<string name="c">cat</string>',
            '<string name="d" translatable="false">id</string>',
            '<string name="e">eel</string>',
            '<plurals name="b"><item quantity="one">x</item>'
            '<item quantity="other">y</item></plurals>',
        ),
        android(
            '<string name="old">Stary</string>',
            '<string name="b">Pszczoła</string> <!-- checked -->',
            '<string name="e"/>',
            '<plurals name="b"><item quantity="one">1</item>'
            '<item quantity="few">2</item></plurals>',
        ),
        android(
            '<!-- First -->\n  <string name="a">ANT</string>',
            '<string name="old">Stary</string>',
            '<string name="b">Pszczoła</string> <!-- checked -->',
            '<string name="c">CAT</string>',
            '<string name="e">EEL</string>',
            '<plurals name="b"><item quantity="one">1</item><item quantity="few">2</item> '
            '<item quantity="many">Y</item> <item quantity="other">Y</item></plurals>',
        ),
    ),
    (
        "de.lproj/a.strings",
        '"a" = "ant";\n\n/* Note */\n"b" = "bee";\n"c" = "cat";\n',
        '"c" = "";\n"a" = "Ameise"; // checked',
        '"c" = "CAT";\n"a" = "Ameise"; // checked\n\n/* Note */\n"b" = "BEE";',
    ),
    ("a_de.properties", "a=ant\n#B\nb=bee\nc=cat", "c\na=Ä", "c=CAT\na=Ä\n#B\nb=BEE"),
    ("a_de.properties", "a=ant\n", "# Team\n", "# Team\na=ANT\n"),
    (
        "de.json",
        '{\n "a": {\n  "b": "bee"\n },\n "c": ["cat", "dog"],\n "e": {"f": "fox"},\n "g": 1\n}',
        '{\n\t"c": ["Katze"],\n\t"e": {}\n}',
        '{\n\t"a": {\n\t "b": "BEE"\n\t},\n\t"c": ["Katze", "DOG"],\n\t"e": {"f": "FOX"}\n}',
    ),
    (
        "de.yml",
        "en:\n  a:\n    b: |\n      bee\n  # C\n  c: cat\n  d:\n  - dog\n  - e: eel\n  f: fox\n",
        "de:\n    f:\n    a:\n        z: Zebu  # ours\n    d:\n      - Hund\n",
        "de:\n    f: FOX\n    a:\n        b: |\n          BEE\n        z: Zebu  # ours\n"
        "    # C\n    c: CAT\n    d:\n      - Hund\n      - e: EEL\n",
    ),
]


@pytest.mark.parametrize(("name", "source", "earlier", "expected"), MERGES, ids=range(len(MERGES)))
def test_an_earlier_translation_only_gains_what_it_lacks(name, source, earlier, expected, tmp_path):
    (output := tmp_path / name).parent.mkdir(exist_ok=True)
    output.write_text(earlier)
    result = fill_file(source, f"source{output.suffix}", output)
    assert result.content.decode() == expected
    machine = [r["translation"] for r in records(output).values() if r["by"] == "machine"]
    assert len(machine) == result.filled and all(text.isupper() for text in machine)


def test_layouts_that_do_not_mix_are_refused(tmp_path):
    (output := tmp_path / "de.yml").write_text("{a: Ameise}")
    with pytest.raises(UserError, match="cannot be added"):
        fill_file("a: ant\nb:\n  c: cat\n  d: dog\n", "en.yml", output)


def test_a_continued_last_line_does_not_swallow_a_new_entry(tmp_path):
    (output := tmp_path / "a_de.properties").write_text("a=Ameise\\\n")
    result = fill_file("a=ant\nb=bee", "a.properties", output)
    assert javaproperties.loads(result.content) == {"a": "Ameise", "b": "BEE"}


@pytest.mark.parametrize(
    ("path", "language"),
    [
        ("res/values-pt-rBR/strings.xml", "pt-br"),
        ("values-b+sr+Latn/strings.xml", "sr-latn"),
        ("values-iw-land/strings.xml", "he"),
        ("zh-Hans.lproj/Localizable.strings", "zh-hans"),
        ("my_app_de_AT.arb", "de-at"),
        ("messages_fr.properties", "fr"),
        ("locales/de/common.json", "de"),
        ("devise.de.yml", "de"),
        *((path, "") for path in ("values-night/a.xml", "Base.lproj/a.strings", "user_id.json")),
    ],
)
def test_a_path_names_a_language_as_its_platform_does(path, language):
    assert language_in_path(path) == language


def test_an_output_for_another_language_is_refused(tmp_path):
    german = FakeTranslator(languages=["de"])
    with pytest.raises(UserError, match="language fr, but this model writes de"):
        fill(SAMPLES["strings.xml"], "strings.xml", german, output=tmp_path / "values-fr/a.xml")
    (output := tmp_path / "out.arb").write_text('{"@@locale": "fr"}')
    with pytest.raises(UserError, match="language fr, not de"):
        fill(SAMPLES["app_en.arb"], "app_en.arb", to="de", output=output)


def unit(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


PLURAL = {"variations": {"plural": {"one": unit("%arg dog"), "other": unit("%arg dogs")}}}
SUBSTITUTED = unit("See %#@n@") | {"substitutions": {"n": {"argNum": 1} | PLURAL}}
STRINGS = {
    "A cat": {},
    "Brand": {"shouldTranslate": False},
    "dogs": {"localizations": {"en": SUBSTITUTED}},
    "title": {"localizations": {"de": unit("Titel"), "en": unit("Title")}},
}
CATALOGUE = json.dumps({"sourceLanguage": "en", "strings": STRINGS, "version": "1.0"})


def catalogue_forms(text, language):
    localization = json.loads(text)["strings"]["dogs"]["localizations"][language]
    return localization["substitutions"]["n"]["variations"]["plural"]


def test_a_string_catalogue_gains_a_language_and_flags_a_changed_source(tmp_path):
    output = tmp_path / "a.xcstrings"
    text = fill_file(CATALOGUE, "a.xcstrings", output, to="de").content.decode()
    strings = json.loads(text)["strings"]
    assert strings["A cat"] == {"localizations": {"de": unit("A CAT", "needs_review")}}
    assert (strings["Brand"], strings["title"]) == (STRINGS["Brand"], STRINGS["title"])
    assert catalogue_forms(text, "de")["one"] == unit("%arg DOG", "needs_review")
    assert text.startswith('{\n  "sourceLanguage" : "en",')
    assert fill_file(text, "a.xcstrings", output, to="de").content.decode() == text
    result = fill_file(text.replace('"Title"', '"Heading"'), "a.xcstrings", output, to="de")
    title = json.loads(result.content)["strings"]["title"]["localizations"]["de"]
    assert (title, result.changed) == (unit("Titel", "needs_review"), ["de/title"])
    with pytest.raises(UserError, match="--to"):
        fill(CATALOGUE, "a.xcstrings")
    with pytest.raises(UserError, match="not a string catalogue"):
        fill(CATALOGUE.replace('"Title"', "1"), "a.xcstrings", to="de")

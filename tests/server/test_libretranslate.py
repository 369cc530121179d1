"""LibreTranslate's API, asked as its own client and Weblate ask."""

import gzip
import json

import polib
import pytest
from libretranslatepy import LibreTranslateAPI

from tests.support.servers import Capitals, english_to_german, served
from tfnmt.errors import UserError
from tfnmt.server import limits
from tfnmt.server.pairs import language_pairs
from tfnmt.server.references import add_glossary, add_memory
from tfnmt.text.rules.memory import TranslationMemory

POT = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
POT += '\nmsgid "An odd dog"\nmsgstr ""\n'
TMX = """<tmx version="1.4"><header srclang="en"/><body><tu>
<tuv xml:lang="en-US"><seg>A dog.</seg></tuv><tuv xml:lang="de"><seg>Ein Hund.</seg></tuv>
</tu></body></tmx>"""


def downloaded(client, response):
    assert response.ok, response.text
    return client.get(response.json()["translatedFileUrl"].removeprefix(client.url))


def test_its_own_client(client, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    api = LibreTranslateAPI(client.url, api_key="unneeded")
    assert api.translate("Grüße & dogs + cats", "en", "de") == "GRÜSSE & DOGS + CATS"
    assert api.detect("A dog.") == [{"language": "en", "confidence": 0.0}]
    assert api.languages() == [
        {"code": "en", "name": "English", "targets": ["de"]},
        {"code": "de", "name": "German", "targets": []},
    ]


def test_weblate_s_list_with_an_empty_key(client):
    found = client.translate(["A dog.", "", "An odd cat."], api_key="").json()
    assert found == {
        "translatedText": ["A DOG.", "", "AN ODD CAT."],
        "flags": [[], [], found["flags"][2]],
    }
    assert "unsure" in found["flags"][2]
    assert client.translate([]).json()["translatedText"] == []


FIELDS = {"q": "a dog", "source": "EN", "target": "de_DE"}


@pytest.mark.parametrize(
    "options",
    [
        {"data": FIELDS},
        {"params": FIELDS},
        {"files": {name: (None, value) for name, value in FIELDS.items()}},
        {
            "data": json.dumps(FIELDS),
            "headers": {"Content-Type": "application/x-www-form-urlencoded"},
        },
        {
            "data": gzip.compress(json.dumps(FIELDS).encode()),
            "headers": {"Content-Encoding": "gzip"},
        },
        {"data": iter([json.dumps(FIELDS).encode()])},
    ],
)
def test_each_way_of_sending_fields(client, options):
    assert client.post("/translate", **options).json() == {"translatedText": "A DOG", "flags": []}


def test_a_form_may_repeat_q(client):
    found = client.post("/translate", data=FIELDS | {"q": ["a", "b", "c"]}).json()
    assert found["translatedText"] == ["A", "B", "C"]


def test_line_ends_and_edges_stay_in_every_alternative(client):
    found = client.translate("  a dog\r\n\r\n\tb \n", alternatives=5, source="auto").json()
    assert found["translatedText"] == "  A DOG\r\n\r\n\tB \n"
    assert found["alternatives"] == ["  A DOG!\r\n\r\n\tB! \n", "  A DOG!!\r\n\r\n\tB!! \n"]
    assert found["detectedLanguage"] == {"language": "en", "confidence": 0.0}
    assert client.translate(["a", ""], alternatives="1").json()["alternatives"] == [["A!"], []]


def test_html_keeps_its_markup_and_each_text_its_own_flags(client):
    texts = ['<p class="x">a dog</p><script>go()</script>', "<p>odd &amp; even</p>"]
    found = client.translate(texts, format="html", alternatives=1).json()
    assert found["translatedText"][0] == '<p class="x">A DOG</p><script>go()</script>'
    assert found["translatedText"][1].lower() == texts[1]
    assert found["flags"][0] == [] and "unsure" in found["flags"][1]
    assert found["alternatives"] == [[], []]


def test_a_template_comes_back_filled_in(client):
    response = client.upload("C:\\my app\\ü.pot", POT)
    file = downloaded(client, response)
    catalogue = polib.pofile(file.content.decode())
    assert (catalogue.metadata["Language"], catalogue[0].msgstr) == ("de", "AN ODD DOG")
    assert file.headers["Content-Disposition"] == "attachment; filename*=UTF-8''%C3%BC_de.po"
    assert (response.json()["filled"], response.json()["flagged"]) == (1, 1)
    assert response.json()["review"][0]["source"] == "An odd dog"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "{}\n\n{}\n"),
        ("a.md", "# {}\n\n    code\n"),
        ("a.html", "<p>{}</p>"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n{}\n"),
        ("strings.xml", '<resources>\n  <string name="k">{}</string>\n</resources>\n'),
        ("en.json", '{\n  "k": "{}"\n}\n'),
    ],
)
def test_files(client, name, content):
    file = downloaded(client, client.upload(name, content.replace("{}", "a dog")))
    assert file.content.decode() == content.replace("{}", "A DOG")
    assert file.headers["Content-Type"] == "application/octet-stream"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", b"%PDF-1.4", "PDF"),
        ("a.txt", "Grüße".encode("latin-1"), "UTF-8"),
        ("a.po.gz", gzip.compress(POT.encode()), "compressed"),
        ("a.xlf", b"<xliff", "a.xlf"),
        ("fr.po", POT.replace("UTF-8\\n", "UTF-8\\nLanguage: fr\\n"), "fr, not de"),
    ],
)
def test_a_file_is_refused_with_its_cause(client, name, content, cause):
    response = client.upload(name, content)
    assert response.status_code == 400 and cause in response.json()["error"]


def test_old_downloads_make_room(client, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOWNLOADS", 2)
    responses = [client.upload("a.txt", "a") for _ in range(3)]
    assert [downloaded(client, response).status_code for response in responses] == [404, 200, 200]


def test_several_pairs_each_take_their_own_side_of_the_files(tmp_path):
    (tmp_path / "m.tmx").write_text(TMX)
    (tmp_path / "g.csv").write_text("en,de,fr\ndog,Köter,cabot\n", "utf-8")
    pairs = language_pairs([Capitals("de", "fr"), Capitals()], [("en", "de,fr"), ("de", "en")])
    add_memory(pairs, [str(tmp_path / "m.tmx")], None, None)
    add_glossary(pairs, str(tmp_path / "g.csv"), None, None)
    assert [pair.glossary.forms for pair in pairs] == [
        {"dog": ["Köter"]},
        {"dog": ["cabot"]},
        {"köter": ["dog"]},
    ]
    with served(pairs) as client:
        assert client.translate("A dog.").json()["translatedText"] == "Ein Hund."
        french = client.translate("A dog.", source="auto", target="fr").json()
        assert french["translatedText"] == "A DOG. [fr]" and "term" in french["flags"]
        back = client.translate("Ein Hund.", source="de", target="en")
        assert back.json()["translatedText"] == "A dog."
        assert "not supported" in client.translate("a", source="de", target="fr").json()["error"]
        assert "several" in client.translate("a", target="auto").json()["error"]
        targets = {own["code"]: own["targets"] for own in client.get("/languages").json()}
        assert targets == {"en": ["de", "fr"], "de": ["en"], "fr": []}
        assert client.get("/v1/models/de-en").ok and not client.get("/v1/models/tfnmt").ok


def test_the_memory_may_hold_a_text_of_several_lines():
    (pair,) = english_to_german()
    pair.memory = TranslationMemory([("Sit on a\nbench", "Setz dich\nhin")])
    with served([pair]) as client:
        found = client.translate(["Sit on a\nbench\n", "Sit on a\nwall"]).json()
    assert found["translatedText"] == ["Setz dich\nhin\n", "SIT ON A\nWALL"]


def test_files_without_languages_serve_one_pair_only(tmp_path):
    (path := tmp_path / "g.csv").write_text("dog,Hund\ncat,Katze\n")
    pairs = language_pairs([Capitals(), Capitals()], [("en", "de"), ("en", "fr")])
    with pytest.raises(UserError, match="must name the languages"):
        add_glossary(pairs, str(path), None, None)
    add_glossary(pairs[:1], str(path), None, None)
    assert pairs[0].glossary.forms == {"dog": ["Hund"], "cat": ["Katze"]}
    for name, text in {"m.en": "A cat.", "m.fr": "Un chat."}.items():
        (tmp_path / name).write_text(text)
    add_memory(pairs, [str(tmp_path / "m.en"), str(tmp_path / "m.fr")], None, None)
    assert pairs[0].memory is None and pairs[1].memory.match("A cat.") == "Un chat."


@pytest.mark.parametrize(
    ("known", "languages", "cause"),
    [
        ([["de"]], [("en", "fr")], "unknown language"),
        ([[]], [("English", "de")], "not a language's code"),
        ([[], []], [], "--languages"),
        ([["de"], ["de"]], [], "two models"),
    ],
)
def test_languages_that_cannot_be_served(known, languages, cause):
    with pytest.raises(UserError, match=cause):
        language_pairs([Capitals(*own) for own in known], languages)


def test_without_languages_only_a_known_target_is_checked():
    with served(language_pairs([Capitals("de")])) as client:
        assert client.translate("a", source="fr").ok
        assert client.translate("a", target="fr").status_code == 400

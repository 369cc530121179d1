"""`translate_document` on files, with a translator whose results are known."""

import json

import pytest

import tfnmt
from tests.support.documents import FakeTranslator, capitals, records


@pytest.fixture(autouse=True)
def fake_model(monkeypatch):
    monkeypatch.setattr(
        "tfnmt.runtime.translator.Translator", lambda *_, **__: FakeTranslator(capitals)
    )


def test_an_edit_survives_under_any_name_and_its_review_is_as_private(tmp_path):
    source, output = tmp_path / "README.md", tmp_path / "README.de"
    source.write_text("# A dog\n")
    tfnmt.translate_document("model", source, output, to="de")
    assert records(output)["1"]["by"] == "machine"
    output.write_text("# Ein Hund\n")
    output.chmod(0o600)
    source.write_text("# A black dog\n\nIt runs.\n")
    result = tfnmt.translate_document("model", source, output, to="de")
    assert (output.read_text(), result.changed) == ("# Ein Hund\n\nIT RUNS.\n", ["1"])
    assert (tmp_path / ".README.de.review").stat().st_mode & 0o777 == 0o600


def test_only_a_string_catalogue_may_be_its_own_output(tmp_path):
    catalogue, strings = tmp_path / "a.xcstrings", tmp_path / "a.json"
    catalogue.write_text('{"sourceLanguage": "en", "strings": {"dog": {}}}')
    for language in ("fr", "de"):
        tfnmt.translate_document("model", catalogue, catalogue, to=language)
    assert list(json.loads(catalogue.read_text())["strings"]["dog"]["localizations"]) == [
        "de",
        "fr",
    ]
    strings.write_text('{"a": "dog"}')
    with pytest.raises(tfnmt.UserError, match="is the input"):
        tfnmt.translate_document("model", strings, strings)

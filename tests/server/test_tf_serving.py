"""TF Serving's REST API. test_command.py compares it with a real graph's signatures."""

import pytest

from tests.support.servers import Capitals, served
from tfnmt.server.pairs import language_pairs
from tfnmt.text.rules.glossary import Glossary

PREDICT = "/v1/models/tfnmt:predict"
DOG = {"translation": "A DOG", "score": -0.25, "error": ""}


@pytest.mark.parametrize("instance", ["a dog", {"text": "a dog"}, {"b64": "YSBkb2c="}])
def test_rows(client, instance):
    assert client.post(PREDICT, json={"instances": [instance]}).json() == {"predictions": [DOG]}


@pytest.mark.parametrize("inputs", [["a dog"], {"text": ["a dog"]}])
def test_columns(client, inputs):
    found = client.post("/v1/models/tfnmt/versions/1:predict", json={"inputs": inputs}).json()
    assert found == {"outputs": {name: [value] for name, value in DOG.items()}}


def test_status_and_metadata(client):
    assert client.get("/v1/models/tfnmt").json()["model_version_status"][0]["state"] == "AVAILABLE"
    found = client.get("/v1/models/tfnmt/versions/1/metadata").json()
    signatures = found["metadata"]["signature_def"]["signature_def"]
    assert list(signatures) == ["serving_default", "n_best", "glossary"]
    assert signatures["n_best"]["inputs"]["beam"]["dtype"] == "DT_INT32"
    for path in "/v1/models/other", "/v1/models/tfnmt/versions/2":
        assert client.get(path).status_code == 404


def test_a_bad_text_is_refused_alone_and_slots_are_padded(client):
    inputs = {
        "text": ["a", "b", "c", "d" * 1_000_001],
        "beam": [4, 1, 2, 1],
        "n_best": [4, 1, 3, 1],
    }
    found = client.post(PREDICT, json={"signature_name": "n_best", "inputs": inputs}).json()
    texts, scores, errors = found["outputs"].values()
    assert texts == [["A", "A!", "A!!", ""], ["B", "", "", ""], [""] * 4, [""] * 4]
    assert scores[1] == [-0.25, -1e9, -1e9, -1e9]
    assert errors[:2] == ["", ""] and "n_best <= beam" in errors[2] and "1,000,000" in errors[3]


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"instances": []},
        {"instances": [1]},
        {"instances": [["a"]]},
        {"instances": [{"b64": "?"}]},
        {"instances": [{"text": "a", "beam": 1}]},
        {"instances": ["a"], "inputs": ["a"]},
        {"instances": ["a"], "signature_name": "other"},
        {"inputs": {"text": ["a"], "beam": [1, 1], "n_best": [1]}, "signature_name": "n_best"},
        {"inputs": {"text": ["a"], "beam": [True], "n_best": [1]}, "signature_name": "n_best"},
    ],
)
def test_a_malformed_request_fails_whole(client, body):
    response = client.post(PREDICT, json=body)
    assert (response.status_code, list(response.json())) == (400, ["error"])


def test_each_text_has_its_language_beam_and_terms_over_the_server_s():
    pairs = language_pairs([engine := Capitals("de", "fr")])
    pairs[0].glossary = Glossary({"dog": "Hund", "cat": "Katze"})
    row = {"text": "dog cat", "to": "de-AT", "beam": 7, "n_best": 1, "glossary": "Dog\tA\tB\n\nx"}
    rows = [row, row | {"to": "it"}, row | {"glossary": "a\t" + "b" * 2000}]
    with served(pairs) as client:
        found = client.post(PREDICT, json={"signature_name": "glossary", "instances": rows}).json()
    good, unknown, oversized = found["predictions"]
    assert good["translation"] == ["DOG CAT [de]"]
    assert "knows de, fr" in unknown["error"] and "500 characters" in oversized["error"]
    ((_, request),) = engine.calls
    assert (request.beam, request.glossary.forms) == (7, {"dog": ["A", "B"], "cat": ["Katze"]})

"""`tfnmt serve` itself, with real models."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.released import release
from tests.support.servers import PATIENCE, Client, served
from tfnmt import Translator
from tfnmt.commands.main import main
from tfnmt.runtime.loading import graph_engine, text_graph
from tfnmt.server.pairs import language_pairs

WITHOUT_TENSORFLOW = (
    "import sys; sys.modules['tensorflow'] = sys.modules['keras'] = None\n"
    "from tfnmt.commands.main import main; sys.exit(main())"
)
LINES = list(release.expected("tflite")["translations"])[:2]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.delenv("TFNMT_API_KEY", raising=False)
    monkeypatch.chdir(tmp_path)
    release.unpack(tmp_path, "tflite")
    return "model.tflite"


def test_it_serves_as_it_translates_and_finishes_a_request_on_sigterm(model, monkeypatch):
    Path("g.csv").write_text("teacher,Pauker\n")
    Path("m.tsv").write_text("en\tde\nGood day.\tMoin.\n")
    monkeypatch.setenv("PYTHONPATH", str(release.CHECKOUT))
    words = f"serve {model} --port 0 --languages en de --glossary g.csv --memory m.tsv".split()
    command = [sys.executable, "-c", WITHOUT_TENSORFLOW, *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            started = next(line for line in server.stderr if line.startswith("Serving"))
            client = Client(started.split()[-1])
            assert client.url.startswith("http://127.0.0.1:")
            connection, rest = client.begin([*LINES, "Good day."], held_back=5)
            assert client.upload("a.md", "Good day.").ok
            server.send_signal(signal.SIGTERM)
            assert "Finishing" in server.stderr.readline()
            connection.send(rest)
            found = json.load(connection.getresponse())["translatedText"]
            assert (server.wait(PATIENCE), server.stderr.read()) == (0, "")
        finally:
            server.kill()
    assert found == [*Translator(model, glossary="g.csv").translate(LINES), "Moin."]
    assert "Pauker" in found[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--host 0.0.0.0", "TFNMT_API_KEY"),
        ("--port 70000", "--port"),
        ("--threads 0", "--threads"),
        ("--languages en de --languages en fr", "once for each model"),
        ("", "does not exist"),
    ],
)
def test_refusals_come_before_listening(words, cause, capsys, monkeypatch):
    monkeypatch.delenv("TFNMT_API_KEY", raising=False)
    assert main(["serve", "missing.tflite", *words.split()]) == 1
    assert cause in capsys.readouterr().err


def test_a_port_in_use_is_named(model, client, capsys):
    port = client.url.rpartition(":")[2]
    assert main(["serve", model, "--port", port]) == 1
    assert port in capsys.readouterr().err


@pytest.mark.slow
def test_a_run_answers_as_its_graph_s_signature_does(transformer_run):
    graph = text_graph(transformer_run)
    inputs = {"text": [*LINES, "", "a"], "beam": [3, 2, 1, 0], "n_best": [3, 2, 1, 1]}
    arrays = {k: np.array(v, object if k == "text" else np.int32) for k, v in inputs.items()}
    with served(language_pairs([graph_engine(graph)])) as client:
        body = {"signature_name": "n_best", "inputs": inputs}
        found = client.post("/v1/models/tfnmt:predict", json=body).json()["outputs"]
        metadata = client.get("/v1/models/tfnmt/metadata").json()["metadata"]
    expected = {k: v.numpy() for k, v in graph.signature("n_best")(**arrays).items()}
    assert set(found) == set(expected)
    for name in "translation", "error":
        assert found[name] == np.vectorize(bytes.decode, [object])(expected[name]).tolist()
    np.testing.assert_allclose(found["score"], expected["score"], atol=1e-4)
    signatures = metadata["signature_def"]["signature_def"]
    assert {name: list(own["inputs"]) for name, own in signatures.items()} == graph.inputs

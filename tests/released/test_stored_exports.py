"""The release's exports translate alike, and its clients work with today's exports."""

import runpy
import sys
from pathlib import Path

import pytest

from tests.released import release
from tests.released.checks import INT8_TOLERANCE, assert_described_like, assert_translates_like
from tests.released.usage import command

TFLITE_SIGNATURES = {
    "greedy": {"source_ids"},
    "usual_beam": {"source_ids"},
    "beam": {"source_ids", "beam", "n_best"},
    "glossary": {"source_ids", "beam", "n_best", "terms"},
    "usual_glossary": {"source_ids", "terms"},
}


def test_a_tflite_file_translates_alike(released):
    released("tflite")
    assert_described_like("model.tflite", "tflite")
    assert_translates_like("model.tflite", "tflite", INT8_TOLERANCE)


def test_the_released_client_reads_a_new_tflite_file(released, monkeypatch, capsys):
    from ai_edge_litert.interpreter import Interpreter

    released("transformer", "tflite")
    command("export transformer --format tflite --float --out model.tflite")  # over the stored one
    assert_translates_like("model.tflite", "transformer")

    pinned = release.expected("transformer")["translations"]
    monkeypatch.setattr(sys, "argv", ["tflite_client.py", "model.tflite", *pinned])
    runpy.run_path("examples/tflite_client.py", run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [text for text, _ in pinned.values()]
    signatures = Interpreter("model.tflite").get_signature_list()
    for name, inputs in TFLITE_SIGNATURES.items():
        assert set(signatures[name]["inputs"]) == inputs
        assert {"ids", "scores"} <= set(signatures[name]["outputs"])


@pytest.mark.slow
def test_a_saved_model_translates_alike_and_gains_a_version(released, release_source):
    released("transformer")
    export = "export transformer --format savedmodel --out served"
    release.run_python(release_source, "-m", "tfnmt", *export.split(), cwd=Path.cwd())
    assert_translates_like("served", "transformer")
    assert "Transformer" in command("info served")
    assert "Vierbeiner" in translate_with_glossary("served")

    command(export)
    assert sorted(path.name for path in Path("served").glob("[0-9]*")) == ["1", "2"]
    assert_translates_like("served", "transformer")
    assert_serves_the_released_requests("served/2")


def translate_with_glossary(model):
    Path("terms.csv").write_text("dog,Vierbeiner\n")
    return command(f"translate {model} --glossary terms.csv", "The dog sees a cat.\n")


def assert_serves_the_released_requests(version):
    import tensorflow as tf
    import tensorflow_text  # noqa: F401 (registers the text ops)

    model = tf.saved_model.load(version)

    def ask(signature, **inputs):
        outputs = model.signatures[signature](**{k: tf.constant([v]) for k, v in inputs.items()})
        return outputs["translation"].numpy()[0], outputs["score"].numpy()[0]

    for source, (text, score) in release.expected("transformer")["translations"].items():
        assert ask("serving_default", text=source) == (text.encode(), pytest.approx(score, 1e-3))
    texts, scores = ask("n_best", text="The dog sees a cat.", beam=8, n_best=3)
    assert len(set(texts)) == 3 and list(scores) == sorted(scores, reverse=True)
    entries = "dog\tVierbeiner\ncat\tKatze\tKater"
    (text,), _ = ask("glossary", text="The dog sees a cat.", glossary=entries, beam=4, n_best=1)
    assert b"Vierbeiner" in text and (b"Katze" in text or b"Kater" in text)

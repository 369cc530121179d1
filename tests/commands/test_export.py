import importlib.util
import shutil

import numpy as np
import pytest
import tensorflow as tf

import export.tflite
from tests.support.echo_model import EchoModel, EchoRun
from tests.support.model_forms import tfnmt
from tfnmt import Translator, UserError
from tfnmt.commands.main import main
from tfnmt.runs.run import Run
from tfnmt.workflows.exporting import export_run


@pytest.fixture
def run(transformer_run, tmp_path):
    """A copy that a test may change."""
    copy = Run.open(shutil.copytree(transformer_run.folder, tmp_path / "run"))
    copy.prepared_data = transformer_run.prepared_data
    return copy


def test_a_run_without_a_checkpoint_gives_a_one_line_error(run, tmp_path):
    shutil.rmtree(run.folder / "checkpoints")
    run.chosen_weights.unlink(missing_ok=True)
    for words in (
        ("export", run.folder, "--format", "savedmodel", "--out", tmp_path / "out"),
        ("export", run.folder, "--format", "tflite", "--out", tmp_path / "out"),
        ("translate", run.folder),
    ):
        done = tfnmt(*words)
        assert done.returncode == 1
        (message,) = done.stderr.decode().splitlines()
        assert "no checkpoint" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("format", ["savedmodel", "tflite", "web", "ctranslate2"])
@pytest.mark.parametrize("out", ["thesis", "thesis/draft.txt"])
def test_the_users_own_files_are_never_replaced(transformer_run, tmp_path, format, out):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/draft.txt").write_text("years of work")
    with pytest.raises(UserError):
        export_run(transformer_run, format, tmp_path / out)
    assert [path.read_text() for path in (tmp_path / "thesis").iterdir()] == ["years of work"]


def test_a_version_folder_is_no_destination(transformer_run, model_paths):
    with pytest.raises(UserError, match="folder above"):
        export_run(transformer_run, "savedmodel", model_paths["savedmodel"] / "1")


def test_an_int8_file_that_loses_bleu_fails_and_the_old_one_stays(
    run, model_paths, tmp_path, monkeypatch
):
    write_tflite = export.tflite.write_tflite

    def write_coarsely(run, path, **options):
        model = run.load_model()
        for weight in model.weights:
            step = np.abs(weight.numpy()).max() + 1e-9
            weight.assign(np.round(weight.numpy() / step) * step)
        coarse = Run.open(run.folder)
        coarse.load_model = lambda: model
        write_tflite(coarse, path, **options)

    monkeypatch.setattr(export.tflite, "write_tflite", write_coarsely)
    out = shutil.copy(model_paths["tflite"], tmp_path / "model.tflite")
    with pytest.raises(UserError, match=r"BLEU [\d.]+ against the checkpoint's [\d.]+.*--float"):
        export_run(run, "tflite", out)
    assert out.read_bytes() == model_paths["tflite"].read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.tflite", "run"]


@pytest.mark.parametrize("format", ["savedmodel", "tflite"])
def test_an_op_that_the_target_lacks_fails_the_export_by_name(tmp_path, format):
    class PythonModel(EchoModel):
        def encode(self, source, noise=None):
            ids = tf.numpy_function(abs, [source["ids"]], tf.int32)
            return super().encode({"ids": tf.ensure_shape(ids, [None, None])})

    run = EchoRun()
    run.load_model = lambda: PythonModel(run.vocabulary.target)
    run.has_weights, run.runs = lambda: True, [run]
    with pytest.raises(UserError, match="PyFunc"):
        export_run(run, format, tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_shortlisted_export_becomes_the_next_version(
    run, model_paths, tmp_path, monkeypatch, capsys
):
    base = shutil.copytree(model_paths["savedmodel"], tmp_path / "served")
    monkeypatch.setattr(Run, "open", lambda path: run)
    words = ["export", str(run.folder), "--format", "savedmodel", "--shortlist", "--out", str(base)]
    assert main(words) == 0
    printed = capsys.readouterr()
    assert "docker run" in printed.out and "curl" in printed.out
    assert "against the checkpoint's" in printed.err
    assert sorted(p.name for p in base.iterdir()) == ["1", "2", "batching.config", "models.config"]
    assert (run.folder / "alignment").is_dir()
    assert Translator(base).translate([run.dev_pairs()[0][0]]) != [""]


def test_a_missing_ctranslate2_is_named(transformer_run, tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="pip install 'ctranslate2"):
        export_run(transformer_run, "ctranslate2", tmp_path / "out")


def test_ctranslate2_takes_the_transformer_and_refuses_gnmt(transformer_run, gnmt_run, tmp_path):
    pytest.importorskip("ctranslate2")
    with pytest.raises(UserError, match="Transformer"):
        export_run(gnmt_run, "ctranslate2", tmp_path / "out")
    assert list(tmp_path.iterdir()) == []
    comparison = export_run(transformer_run, "ctranslate2", tmp_path / "out", int8=False)
    assert comparison.same_lines >= 0.99 * comparison.lines
    assert (tmp_path / "out/model.bin").is_file()

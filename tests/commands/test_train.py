import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.corpora import prepare_files
from tests.support.training import QUICK, TINY_TRANSFORMER, bind_arguments
from tfnmt.commands.main import main
from tfnmt.data.options import PrepareOptions
from tfnmt.data.records import read_shard
from tfnmt.errors import UserError
from tfnmt.runs.run import Run
from tfnmt.runs.writing import locked_run_folder
from tfnmt.runtime.translator import Translator

TINY = bind_arguments(*TINY_TRANSFORMER, *QUICK)


def tfnmt(*words):
    return main([str(word) for word in words])


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


@pytest.fixture
def trained(transformer_run, tmp_path):
    return shutil.copytree(transformer_run.folder, tmp_path / "trained")


@pytest.fixture
def refused(trained, capsys):
    """Reruns `trained` with more arguments, and returns the refusal."""

    def rerun(*words):
        before = contents(trained)
        assert tfnmt("train", "--run", trained, *words) == 1
        assert contents(trained) == before
        return capsys.readouterr().err

    return rerun


def test_one_command_goes_from_the_sample_to_exports_and_the_run_can_move(tmp_path):
    fast = ["Training.learning_rate = 0.015", "Training.warmup_steps = 30"]
    settings = [*TINY_TRANSFORMER, *QUICK, *fast, "Budget.sample_steps = 200"]
    settings += ["Validation.sentences = 100", "Prepare.vocabulary_size = 1000"]
    command = [sys.executable, "-m", "tfnmt.train", "--config", "configs/transformer.gin"]
    done = subprocess.run(
        [*command, *bind_arguments(*settings)], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "built-in sample" in done.stderr
    assert "Trained 200 steps" in done.stderr
    assert "WARNING" not in done.stderr
    assert float(done.stdout.split()[2].rstrip(",")) > 30  # Dev BLEU 12.34, ...

    (folder,) = (tmp_path / "runs").iterdir()
    _, source, *_, model = shlex.split(done.stdout.splitlines()[-1])
    assert Translator(tmp_path / model).translate([source])[0]
    assert list(folder.glob("saved_model/*/saved_model.pb"))
    assert list(folder.glob("tensorboard/events.*"))
    history = [json.loads(line) for line in (folder / "history.jsonl").read_text().splitlines()]
    assert sum("dev_bleu" in line for line in history) >= 2

    moved = Run.open(folder.rename(tmp_path / "moved"))
    assert moved.prepared_data().folder == moved.folder / "data"
    shutil.rmtree(moved.folder / "data")
    with pytest.raises(UserError, match="no longer at"):
        moved.prepared_data()
    assert Translator(moved.folder).translate([source])[0]


def test_a_finished_run_stays_until_its_budget_grows(trained, capsys):
    before = contents(trained)
    assert tfnmt("train", "--run", trained, "--no-export") == 0
    assert "has finished its 160 steps" in capsys.readouterr().err
    assert contents(trained) == before
    assert tfnmt("train", "--run", trained, "--steps", 163, "--no-export") == 0
    assert Run.open(trained).checkpoints.newest().metadata["step"] == 163
    assert Run.open(trained).bindings["Budget"]["steps"] == 163


def test_init_from_starts_from_the_weights_with_a_fresh_schedule(transformer_run, tmp_path):
    words = "--init-from", transformer_run.folder, "--steps", 1, "--no-export"
    assert tfnmt("train", "--run", tmp_path, *words) == 0
    tuned, start = Run.open(tmp_path), transformer_run.weights()
    assert tuned.checkpoints.newest().metadata["step"] == 1
    assert 0 < max(np.abs(x - start[name]).max() for name, x in tuned.weights().items()) < 0.01


def test_init_from_refuses_another_shape(transformer_run, tmp_path, capsys):
    words = "--init-from", transformer_run.folder, "--bind", "Transformer.width = 32"
    assert tfnmt("train", "--run", tmp_path / "new", *words) == 1
    assert "holds another model" in capsys.readouterr().err


def test_a_rerun_with_another_model_or_a_misspelt_name_is_refused(refused):
    assert "was @Transformer and is now @Gnmt" in refused("--config", "configs/gnmt.gin")
    assert "Transformer.heads was 4 and is now 2" in refused("--bind", "Transformer.heads = 2")
    assert "did you mean heads" in refused("--bind", "Transformer.haeds = 4")


def test_a_rerun_with_another_corpus_is_refused(refused, sample_files, sample_data, tmp_path):
    assert "another corpus" in refused("--train", *sample_files.test)
    vocabulary, out = sample_data.vocabulary, tmp_path / "other"
    prepare_files(sample_files.test, sample_files.dev, out, PrepareOptions(), vocabulary=vocabulary)
    assert f"the pairs in {out} differ" in refused("--data", out)


def test_a_vocabulary_of_the_same_size_is_refused_on_resume(
    refused, trained, sample_files, sample_data, tmp_path
):
    swap = bytes.maketrans(b"ae", b"ea")
    other_text = tuple(str(tmp_path / side) for side in ("en", "de"))
    for name, original in zip(other_text, sample_files.train, strict=True):
        Path(name).write_bytes(Path(original).read_bytes().translate(swap))
    options = PrepareOptions(vocabulary_size=sample_data.vocabulary.source.size)
    other = prepare_files(other_text, sample_files.dev, tmp_path / "other", options)
    assert other.vocabulary.source.size == sample_data.vocabulary.source.size
    assert "the vocabulary of" in refused("--data", other.folder)
    other.vocabulary.save(trained / "vocabulary")
    assert "not the vocabulary that the run was trained with" in refused()


def test_a_second_trainer_on_one_folder_is_refused(trained):
    with locked_run_folder(trained):
        command = [sys.executable, "-m", "tfnmt.train", "--run", trained]
        second = subprocess.run(command, capture_output=True, text=True)
    assert second.returncode == 1
    assert second.stderr == f"tfnmt: error: another trainer is running in {trained}\n"


def test_a_newer_run_is_refused(refused, trained):
    (trained / "run.json").write_text('{"format_version": 2}')
    assert "upgrade tfnmt" in refused()


def test_a_foreign_folder_is_left_alone(tmp_path, capsys):
    (tmp_path / "config.gin").write_text("mine")
    assert tfnmt("train", *TINY, "--run", tmp_path) == 1
    assert "not a run folder" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["config.gin"]


def test_refused_input_leaves_no_run_folder(sample_files, tmp_path, capsys):
    uneven = sample_files.train[0], sample_files.dev[1]
    assert tfnmt("train", *TINY, "--run", tmp_path / "run", "--train", *uneven) == 1
    assert tfnmt("train", *TINY, "--run", tmp_path / "run", "--bind", "Transformer.heads = 7") == 1
    assert "multiple of heads" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_distill_trains_on_the_teachers_translations(transformer_run, tmp_path):
    words = "--run", tmp_path, "--steps", 2, "--no-export", "--bind", "Distillation.beam = 2"
    assert tfnmt("distill", transformer_run.folder, *TINY, *words) == 0
    student = Run.open(tmp_path)
    assert student.vocabulary.fingerprint == transformer_run.vocabulary.fingerprint
    assert student.dev_pairs() == transformer_run.dev_pairs()

    real = {
        r.source_text: r.target_text
        for r in read_shard(transformer_run.prepared_data().shards[0].path)
    }
    records = read_shard(student.prepared_data().shards[0].path)
    assert len(records) > 0.9 * len(real)
    # Where the teacher errs, the student must be given the error and not the reference.
    errors = [record for record in records if record.target_text != real[record.source_text]][:40]
    teacher = Translator(transformer_run.folder, 2).translate([r.source_text for r in errors])
    agreeing = sum(line == r.target_text for line, r in zip(teacher, errors, strict=True))
    assert len(errors) >= 5
    assert agreeing > len(errors) / 2

"""The docs' example, from its recipe to its exports, with no edit to tfnmt."""

import shlex
import sys
from pathlib import Path

import pytest

import tfnmt
from tests.support.processes import CHECKOUT, assert_succeeds, tensorflow_cluster
from tests.support.training import QUICK, bind_arguments
from tfnmt.commands.main import main
from tfnmt.runs.history import read_history

pytestmark = pytest.mark.slow

RECIPE, MODULE = (str(CHECKOUT / f"examples/bag_of_words.{kind}") for kind in ("gin", "py"))
SMALL = bind_arguments(*QUICK, "Training.cpu_replicas = 1", "Training.warmup_steps = 10")
SMALL += bind_arguments("Annotation.term_share = 0", "Annotation.placeholder_share = 0")


def test_the_example_trains_goes_on_with_rl_and_exports(sample_data, forget, tmp_path, monkeypatch):
    def command(line, *words):
        forget()
        return main([*shlex.split(line), *map(str, words)])

    monkeypatch.chdir(tmp_path)
    data = ["--data", sample_data.folder]
    assert command("train --run bag --steps 60 --config", RECIPE, *data, *SMALL) == 0
    first, *_, last = read_history(Path("bag"))
    assert last["loss"] < first["loss"] - 1

    rl = "train --config configs/rl.gin --init-from bag --run rl --steps 2 --no-export"
    rl += " --bind 'Reinforce.samples = 2'"
    assert command(rl, *SMALL) == 1
    assert command(rl, *SMALL, "--import", MODULE) == 0

    forget()
    source = sample_data.dev_pairs()[0].source
    glossary = {source.split()[1]: "Zebra"}
    for export in ("bag/model.tflite", "bag/saved_model"):
        (translation,) = tfnmt.Translator(export, glossary=glossary).translate([source])
        assert "Zebra" in translation


def test_each_worker_of_a_cluster_imports_the_module(sample_data, tmp_path):
    words = ["--data", sample_data.folder, "--run", tmp_path / "run", "--steps", 20, "--no-export"]
    command = [sys.executable, "-m", "tfnmt.train", "--config", RECIPE, *words, *SMALL]
    with tensorflow_cluster(tmp_path, lambda _: command, worker=2) as workers:
        assert_succeeds(*workers)
    assert read_history(tmp_path / "run")[-1]["step"] == 20

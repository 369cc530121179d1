"""Shipped recipes, at their full size, through training and both exports."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.training import bind_arguments
from tfnmt import Translator
from tfnmt.config.bindings import read_bindings

CONFIGS = Path(__file__).parents[2] / "configs"
# tests/models exports each architecture, and other tests train the recipes that are not here.
EXPORTED = ["transformer_paper", "student", "gnmt_low_precision"]
TRAINED = ["gnmt_paper", "domain_transformer_paper", "fixed_vector"]
# The paper-sized ones take most of the memory, so they go one after another.
RECIPES = [
    pytest.param(name, marks=[pytest.mark.xdist_group("large")] * ("paper" in name))
    for name in [*EXPORTED, *TRAINED]
]
PARTS_TOGETHER = [
    "rnn_search parts/words parts/coverage parts/guided_alignment parts/character_cnn",
    "rnn_search parts/lattice parts/lstm parts/external_memory parts/context_gate parts/local",
]


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [*RECIPES, *PARTS_TOGETHER])
def test_the_recipe_trains_and_exports(recipe, sample_files, tmp_path):
    # A small batch and dev set keep the paper-sized models within a CPU's reach.
    dev = [tmp_path / "dev.en", tmp_path / "dev.de"]
    for short, whole in zip(dev, sample_files.dev, strict=True):
        short.write_bytes(b"".join(Path(whole).read_bytes().splitlines(keepends=True)[:3]))
    command = [sys.executable, "-m", "tfnmt.train", "--run", tmp_path / "run", "--steps", "2"]
    command += [f"--config=configs/{name}.gin" for name in recipe.split()]
    command += ["--train", *sample_files.test, "--dev", *dev]
    command += bind_arguments(
        "Training.batch_tokens = 128", "Training.cpu_replicas = 1", "Training.length_buckets = 1"
    )
    done = subprocess.run(command + ["--no-export"] * (recipe in TRAINED), capture_output=True)
    assert done.returncode == 0 and b"Trained 2 steps" in done.stderr, done.stderr
    if recipe not in TRAINED:
        assert done.stderr.count(b"against the checkpoint") == 2
        assert Translator(tmp_path / "run" / "model.tflite").translate(["A dog runs."]) != [""]


@pytest.mark.parametrize("part", sorted((CONFIGS / "parts").glob("*.gin")), ids=lambda p: p.stem)
def test_the_part_changes_a_recipe_into_another_valid_one(part):
    from tfnmt.config.recipe import Recipe

    names = ["rnn_search", "rnn_search_plain"]
    for name in ["transformer"] if "Transformer." in part.read_text() else names:
        base = CONFIGS / f"{name}.gin"
        recipe = Recipe(read_bindings([base, part]))
        recipe.check_model()
    assert recipe.bindings != Recipe(read_bindings([base])).bindings

"""The shipped recipes, at their full size, through training and both exports."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.training import bind_arguments
from tfnmt import Translator
from tfnmt.config.bindings import read_bindings

CONFIGS = Path(__file__).parents[2] / "configs"
FOR_A_TRAINED_RUN = ("adapt", "rl")
# The paper-sized ones take most of the memory, so they go one after another.
RECIPES = [
    pytest.param(path.stem, marks=[pytest.mark.xdist_group("large")] * ("paper" in path.stem))
    for path in sorted(CONFIGS.glob("*.gin"), key=lambda path: ("paper" not in path.stem, path))
    # ELMo has no export of its own, and Multi30k's recipes only tune the Transformer's.
    # tests/pretrained has the model for finetune.gin.
    if not path.stem.startswith(("elmo", "multi30k", "finetune"))
]
PARTS_TOGETHER = [
    "rnn_search parts/words parts/coverage parts/guided_alignment parts/character_cnn",
    "rnn_search parts/lattice parts/lstm parts/external_memory parts/context_gate parts/local",
]


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [*RECIPES, *PARTS_TOGETHER])
def test_the_recipe_trains_and_exports(recipe, sample_files, tmp_path, request):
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
    if recipe in FOR_A_TRAINED_RUN:
        command += ["--init-from", request.getfixturevalue("gnmt_run").folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("against the checkpoint") == 2
    (translation,) = Translator(tmp_path / "run" / "model.tflite").translate(["A dog runs."])
    assert translation


@pytest.mark.parametrize("part", sorted((CONFIGS / "parts").glob("*.gin")), ids=lambda p: p.stem)
def test_the_part_changes_a_recipe_into_another_valid_one(part):
    from tfnmt.config.recipe import Recipe

    names = ["rnn_search", "rnn_search_plain"]
    for name in ["transformer"] if "Transformer." in part.read_text() else names:
        base = CONFIGS / f"{name}.gin"
        recipe = Recipe(read_bindings([base, part]))
        recipe.check_model()
    assert recipe.bindings != Recipe(read_bindings([base])).bindings

"""The release's recipes, training commands and example of a model, at a tiny size."""

import json
import os
import pkgutil
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import tfnmt
from tests.released.checks import assert_translates_like
from tests.released.release import CHECKOUT
from tests.released.runs import CORPUS, UNANNOTATED, options, small
from tests.released.usage import command, last_training_record, lines_of
from tfnmt.commands.main import main

TMX = '<tmx version="1.4"><header srclang="en"/><body>{}</body></tmx>'
UNIT = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>'
RNN, TRANSFORMER = ([*small(model), *UNANNOTATED] for model in ("RnnSearch", "Transformer"))
# With the stored runs' own commands, which test_stored_runs.py repeats, these train each recipe.
COMMANDS = {
    "paper": f"{options('transformer_paper parts/alignment_head', *TRANSFORMER)} --data gnmt/data",
    "terms": options("domain_transformer_paper", *small("DomainTransformer"), *UNANNOTATED)
    + f" {CORPUS} --terms terms.tsv --encoding utf-8",
    "mixing": options("multilingual parts/character_target", *TRANSFORMER)
    + " --train memory.tmx --languages en de --weight 2 --train test.de test.en --languages de en",
    "adapting": f"{options('adapt')} --init-from gnmt "
    "--train test.en test.de --train train.en train.de --weight 0.5",
    "rl": f"{options('rl', 'Validation.sentences = 4')} --init-from transformer",
    "second stage": f"{options('multi30k_finish', *small('Transformer', 16))} "
    "--init-from transformer",
    "elmo": options("bidirectional", *small("Bidirectional"), *UNANNOTATED)
    + " --data gnmt/data --elmo elmo --target-elmo elmo",
    "parts": options("rnn_search parts/dot parts/row_convolution parts/unigram", *RNN)
    + f" {CORPUS}",
}


def info(run):
    return json.loads(command(f"info {run} --json"))


def example_of_a_model():
    return re.search(r"```python\n(.*?)```", Path("architecture.md").read_text(), re.DOTALL)[1]


def test_every_recipe_is_accepted(released, capsys):
    """Data of the wrong kind is refused only after a recipe and its model have passed."""
    released("elmo", "gnmt")

    def refusal(*recipes):
        data = "gnmt/data" if recipes[0].stem == "elmo" else "elmo/data"
        assert main(["train", *(f"--config={path}" for path in recipes), "--data", data]) == 1
        return capsys.readouterr().err

    Path("misspelt.gin").write_text("Transformer.depth = 2\n")
    plain, rnn = Path("configs/transformer.gin"), Path("configs/rnn_search.gin")
    assert "monolingual" not in refusal(plain, Path("misspelt.gin"))
    for path in Path("configs").glob("*.gin"):
        if path.stem not in ("adapt", "rl"):  # These need a trained run.
            assert "monolingual" in refusal(path), path
    for path in Path("configs/parts").glob("*.gin"):
        assert "monolingual" in refusal(plain if path.stem == "alignment_head" else rnn, path), path


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_the_command_trains(name, released):
    released("transformer", "gnmt", "elmo")
    Path("terms.tsv").write_text("term\ttranslation\ndog\tHund\nold teacher\talter Lehrer\n")
    units = map(UNIT.format, lines_of("train.en")[:100], lines_of("train.de"))
    Path("memory.tmx").write_text(TMX.format("".join(units)), encoding="utf-8")
    assert "Dev BLEU" in command(f"train {COMMANDS[name]} --run new --steps 2 --no-export")
    record = last_training_record("new")
    assert record["step"] == 2 and record["gradient_norm"] > 0


@pytest.mark.slow
def test_a_rerun_stores_other_search_settings(released):
    released("transformer")
    command("train --run transformer --bind 'Search.length_penalty = 0.6' --no-export")
    assert info("transformer")["search"]["length_penalty"] == 0.6
    with pytest.raises(AssertionError):  # So the pinned scores do notice a change.
        assert_translates_like("transformer", "transformer")


@pytest.mark.slow
def test_distilling(released):
    released("transformer")
    student = options("student", *TRANSFORMER)
    command(f"distill transformer {student} --minutes 0.01 --run student --no-export")
    assert Path("student/teacher_translations").exists()
    assert info("student")["source_pieces"] == info("transformer")["source_pieces"]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["tflite --shortlist", "ctranslate2"])
def test_the_other_exports(form, released):
    """The shortlist is drawn from the stored alignments."""
    released("transformer")
    if form == "ctranslate2":
        pytest.importorskip("ctranslate2")
    command(f"export transformer --format {form} --out exported")
    assert Path("exported/model.bin").exists() or info("exported")["shortlist"]


@pytest.mark.parametrize(
    "name",
    [
        "tfnmt.layers.embeddings:SourceEmbedding",
        "tfnmt.models.catalogue:ARCHITECTURES",
        "tfnmt.search.stepper:Stepper",
        "tfnmt.training.objectives:Objective",
    ],
)
def test_a_documented_interface_is_in_its_module(name):
    assert pkgutil.resolve_name(name)


def test_the_example_of_a_model_finds_its_imports(released):
    Path("bag_of_words.py").write_text(example_of_a_model())
    defined = runpy.run_path("bag_of_words.py")
    assert issubclass(defined["BagOfWords"], defined["TranslationModel"])


@pytest.mark.slow
def test_the_example_of_a_model_trains_and_exports(released):
    """In a process of its own, where the catalogue can list it before anything reads that."""
    released("gnmt")
    Path("bag_of_words.py").write_text(example_of_a_model())
    script = (
        "import runpy, bag_of_words, tfnmt.models.catalogue as catalogue\n"
        "catalogue.ARCHITECTURES.append(bag_of_words.BagOfWords)\n"
        "runpy.run_module('tfnmt.train', run_name='__main__')"
    )
    bindings = options("", "Recipe.model = @BagOfWords", "BagOfWords.width = 32")
    arguments = shlex.split(f"{bindings} --data gnmt/data --run new --steps 20")
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    subprocess.run([sys.executable, "-c", script, *arguments], env=environment, check=True)
    assert info("new/saved_model")["architecture"] == "BagOfWords"
    (translation,) = tfnmt.Translator("new/model.tflite").translate(["A dog runs."])
    assert translation

"""Users' classes: how they are found, what their settings are, and what never imports them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tfnmt
from tests.support.processes import CHECKOUT
from tests.support.training import TINY_TRANSFORMER, new_run, recipe_of
from tfnmt.commands.main import main
from tfnmt.config import registry
from tfnmt.config.bindings import format_bindings, read_bindings
from tfnmt.config.modules import import_user_module
from tfnmt.config.recipe import Recipe
from tfnmt.errors import UserError
from tfnmt.runs.run import Run

EXAMPLE = (CHECKOUT / "examples/bag_of_words.py").read_text()
BAG = "Recipe.model = @BagOfWords"
LEAVES_A_MARK = "open('imported', 'w').close()"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def bag_of_width(width):
    return EXAMPLE.replace("width: int = 64", f"width: int = {width}")


def run_cell(code):
    exec(code, {"__name__": "notebook"})


def test_the_docs_show_the_example_and_its_recipe():
    docs = (CHECKOUT / "docs/architecture.md").read_text()
    assert EXAMPLE in docs and (CHECKOUT / "examples/bag_of_words.gin").read_text() in docs


@pytest.mark.parametrize("first", range(3))
def test_a_module_is_sought_beside_the_recipe_then_here_then_on_the_path(first, monkeypatch):
    for width, folder in list(enumerate(["recipes", ".", "library"], 8))[first:]:
        write(f"{folder}/mine.py", bag_of_width(width))
    monkeypatch.syspath_prepend("library")
    write("recipes/bag.gin", f"{BAG}\nimport mine")
    path = sys.path[:]
    for _ in range(2):
        assert Recipe(read_bindings(["recipes/bag.gin"])).check_model().width == 8 + first
    assert sys.path == path


@pytest.mark.parametrize(
    ("file", "name", "stored"),
    [
        ("own/models/bag.py", "own.models.bag", "own.models.bag"),
        ("bags/__init__.py", "bags", "bags"),
        ("a folder/2-bags.v1.py", "a folder/2-bags.v1.py", "_2_bags_v1"),
        ("json.py", "json", "json"),
        ("code/export.py", "code/export.py", "export"),
    ],
)
def test_any_module_or_file_can_be_named_and_hides_no_other(file, name, stored):
    write(file, EXAMPLE)
    import_user_module(name)
    write("stored.gin", format_bindings(recipe_of(BAG).bindings))
    assert read_bindings(["stored.gin"])["Recipe"]["model"].module == stored
    assert sys.modules["json"] is json


def test_a_file_imports_its_neighbours():
    write("code/widths.py", "WIDTH = 24")
    write("code/bag.py", "from widths import WIDTH\n" + bag_of_width("WIDTH"))
    import_user_module("code/bag.py")
    assert recipe_of(BAG).check_model().width == 24


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\nx.y", r"mine.py, line 2: AttributeError"),
        ("x = 1\ndef (", r"SyntaxError.*mine.py, line 2"),
        ("import not_installed", r"mine.py, line 1: .*No module named 'not_installed'"),
        (EXAMPLE.replace("BagOfWords", "Transformer"), "has a Transformer of its own"),
        (EXAMPLE.replace("BagOfWords", "Reinforce"), "has a Reinforce of its own"),
        (EXAMPLE.replace("BagOfWords", "Training"), "has a Training of its own"),
        (EXAMPLE.replace("def decode", "def decoded"), "BagOfWords must define decode"),
        (EXAMPLE.replace("(TranslationModel)", ""), "takes a subclass of"),
        (EXAMPLE.replace("@tfnmt.register", ""), "not @BagOfWords.*needs @tfnmt.register"),
    ],
    ids=range(9),
)
def test_a_mistake_in_a_module_is_named(code, message):
    write("mine.py", code)
    with pytest.raises(UserError, match=message):
        recipe_of("import mine", BAG)


def test_two_files_cannot_take_one_name():
    write("a/model.py", EXAMPLE)
    write("b/model.py", bag_of_width(8))
    import_user_module("a/model.py")
    with pytest.raises(UserError, match=r"a/model\.py has registered a BagOfWords"):
        import_user_module("b/model.py")


def test_a_cell_that_runs_again_replaces_its_class():
    for width in (8, 12):
        run_cell(bag_of_width(width))
        assert recipe_of(BAG).check_model().width == width


def test_the_settings_of_an_ordinary_constructor_are_checked_and_stored():
    settings = "width=8, sizes_of: list[int] = [1], pair: tuple[int, str] = (1, 'a'), f=tf.tanh"
    run_cell(EXAMPLE.replace("width: int = 64", settings))
    recipe = recipe_of(BAG, "BagOfWords.width = 6", "BagOfWords.pair = (2, 'b')")
    write("stored.gin", format_bindings(recipe.bindings))
    expected = {"width": 6, "sizes_of": (1,), "pair": (2, "b")}
    assert read_bindings(["stored.gin"])["BagOfWords"] == expected
    with pytest.raises(UserError, match="each item a whole number"):
        recipe_of(BAG, "BagOfWords.sizes_of = ['2']")


def test_an_embedding_and_an_objective_are_registered_in_the_same_way(sample_data, forget):
    from tfnmt.layers.embeddings import SourceEmbedding
    from tfnmt.training.objectives.likelihood import CrossEntropy

    @tfnmt.register
    class Own(CrossEntropy):
        pass

    class Scaled(SourceEmbedding):
        def __init__(self, pieces, width, scale: float = 1.0):
            super().__init__()
            self.scale = scale

        def embed(self, source, embeddings, noise):
            return self.scale * embeddings.source_rows(source["ids"])

    tfnmt.register(Scaled)
    chosen = ["Transformer.source_embedding = @Scaled", "Recipe.objective = @Own"]
    recipe = recipe_of(*TINY_TRANSFORMER, *chosen, "Scaled.scale = 0", "Own.r_drop = 2")
    assert type(recipe.objective) is Own and recipe.objective.r_drop == 2
    run = new_run(Path("run"), recipe, sample_data)

    from tfnmt.config.recipe import build_model

    forget()
    with pytest.raises(UserError, match="Scaled is in the module"):
        build_model(run.bindings, run.vocabulary)
    tfnmt.register(Scaled)  # and not the objective
    model = build_model(run.bindings, run.vocabulary)
    logits = model({"source_ids": [[5, 3], [9, 3]], "target_ids": [[2], [2]]})
    np.testing.assert_allclose(logits[0], logits[1], atol=1e-5)


@pytest.fixture
def theirs(transformer_run):
    """A run whose model comes from a module that lies here, and in the run folder."""
    config = Path(shutil.copytree(transformer_run.folder, "theirs"), "config.gin")
    text = config.read_text().replace("@Transformer", "@their_code.Net")
    config.write_text(text.replace("Transformer.", "Net."))
    for file in ("their_code.py", "theirs/their_code.py"):
        write(file, LEAVES_A_MARK)
    yield config
    assert not Path("imported").exists()


@pytest.mark.parametrize(
    "line",
    [
        "translate theirs --input in.txt",
        "export theirs --format tflite --out out.tflite",
        "train --run theirs",
        "train --init-from theirs --run new",
        "train --config theirs/config.gin --run new",
    ],
)
def test_a_run_names_its_module_and_the_flag_and_imports_nothing(line, theirs, capsys):
    write("in.txt", "A dog runs.")
    assert main(line.split()) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert "--import their_code" in error


@pytest.mark.parametrize(
    "line", ["import their_code", "include 'outside.gin'", "from theirs import their_code"]
)
@pytest.mark.parametrize("linked", [False, True])
def test_a_run_s_recipe_cannot_import(line, linked, theirs):
    write("outside.gin", "import their_code")
    theirs.write_text(f"{line}\n{theirs.read_text()}")
    if linked:
        theirs.symlink_to(theirs.rename("elsewhere.gin").absolute())
    with pytest.raises(UserError, match="cannot import"):
        Run.open("theirs").load_model()


def test_a_recipe_in_a_run_that_hides_a_shipped_one_cannot_import(theirs, monkeypatch):
    write("theirs/configs/rl.gin", "import their_code")
    with monkeypatch.context() as patch, pytest.raises(UserError, match="cannot import"):
        patch.chdir("theirs")
        read_bindings(["configs/rl.gin"])


class Pickled:
    def __reduce__(self):
        return open, ("imported", "w")


def test_pickled_weights_are_refused(theirs):
    with np.load("theirs/weights.npz") as archive:
        arrays = dict(archive)
    np.savez("theirs/weights.npz", **arrays, **{"weights/extra": np.array([Pickled()])})
    with pytest.raises(UserError, match=r"weights\.npz"):
        Run.open("theirs").weights()


def test_the_flag_imports_before_the_command_runs(transformer_run, capsys):
    write("mine.py", EXAMPLE)
    assert main(["info", str(transformer_run.folder), "--import", "mine.py"]) == 0
    assert registry.module_of("BagOfWords") == "mine"
    assert main(["info", str(transformer_run.folder), "--import", "yours.py"]) == 1
    assert "there is no Python file yours.py" in capsys.readouterr().err


@pytest.mark.slow
def test_opening_a_run_imports_nothing_of_training(transformer_run):
    code = (
        "import sys; from tfnmt.runs.run import Run; Run.open(sys.argv[1]).load_model(); "
        "assert 'tfnmt.training' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, transformer_run.folder], check=True, cwd=CHECKOUT)


def test_info_needs_no_module_and_no_settings(theirs, capsys):
    theirs.write_text(theirs.read_text().replace("\nNet.", "\n# Net."))
    assert main(["info", "theirs", "--json"]) == 0
    metadata = json.loads(capsys.readouterr().out)
    assert (metadata["architecture"], metadata["settings"]) == ("Net", {})

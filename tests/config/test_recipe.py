from pathlib import Path

import gin
import pytest

from tests.support.training import recipe_of
from tfnmt.config.bindings import format_bindings, read_bindings
from tfnmt.config.recipe import Recipe
from tfnmt.errors import UserError

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.gin"))
TRANSFORMER = "Recipe.model = @Transformer"


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_a_recipe_resolves_from_any_folder_and_survives_storing(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier_run = [TRANSFORMER] * (config.stem in ("adapt", "finetune", "memory", "rl"))
    recipe = Recipe(read_bindings([f"configs/{config.name}"], earlier_run))
    Path("stored.gin").write_text(format_bindings(recipe.bindings))
    assert read_bindings(["stored.gin"]) == recipe.bindings
    assert recipe.bindings["Training"]["adam_beta1"] == 0.9  # which no recipe names


def test_adapting_a_run_that_ended_with_rl_trains_on_likelihood():
    after_rl = Recipe(read_bindings(["configs/rl.gin"], [TRANSFORMER]))
    adapted = Recipe(read_bindings(["configs/adapt.gin"]), after_rl.bindings)
    assert type(adapted.objective).__name__ == "CrossEntropy"


def test_a_config_in_the_current_folder_wins_over_the_packaged_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("configs/shared").mkdir(parents=True)
    Path("configs/shared/laptop.gin").write_text("Training.seed = 77")
    assert Recipe(read_bindings(["configs/transformer.gin"])).training.seed == 77


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_as_the_clean_one(tmp_path, encoding):
    text = "Training.seed = 3  # größer\n\nTraining.row_lengths = [\n  16,\n  32]"
    (tmp_path / "saved.gin").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    expected = {"Training": {"seed": 3, "row_lengths": (16, 32)}}
    assert read_bindings([tmp_path / "saved.gin"]) == expected


def test_later_bindings_win_and_macros_bind_late(tmp_path):
    (tmp_path / "base.gin").write_text("WIDTH = 8\nTransformer:\n  width = %WIDTH\n  heads = 2\n")
    (tmp_path / "top.gin").write_text("include 'base.gin'\nTransformer.heads = 4\n")
    bindings = read_bindings([tmp_path / "top.gin"], ["WIDTH = 16"])
    assert bindings == {"Transformer": {"width": 16, "heads": 4}}


def test_recipes_leave_no_trace_in_each_other_or_in_gin():
    before = gin.config_str()
    assert recipe_of(TRANSFORMER, "Training.seed = 9").training.seed == 9
    assert recipe_of("Recipe.model = @Gnmt").training.seed == 1
    assert gin.config_str() == before


def test_a_stored_run_opens_after_a_setting_is_retired():
    stored = recipe_of(TRANSFORMER).bindings
    stored["Training"]["retired"] = 1
    assert "retired" not in Recipe({}, inherited=stored).bindings["Training"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Transformer.widht = 8", "did you mean width"),
        ("Transfromer.width = 8", "did you mean Transformer"),
        ("Training.label_smoothing = 0.2", "did you mean CrossEntropy.label_smoothing"),
        ("learning_rate = 0.1", "nothing uses 'learning_rate'"),
        ("Gnmt.width = 8", "trains a Transformer and does not use Gnmt"),
        ("Recipe.model = @Transfromer", "must be @.*Transformer.*not @Transfromer"),
        ("Recipe.model = None", "chooses no model"),
        ("Transformer.width = '8'", "must be a whole number, not '8'"),
        ("Transformer.width = True", "must be a whole number"),
        ("Training.learning_rate = 1e999", "must be a number"),
        ("Training.learning_rate = -1", "must be positive"),
        ("Training.optimizer = 'Adam'", "'muon' or 'adam'"),
        ("Training.optimizer = adam", "text in quotes"),
        ("Training.row_lengths = [8", "--bind"),
        ("Training.seed = %SEED", "%SEED has no value"),
        ("import no_such.module", "there is no module no_such.module"),
        ("Recipe.model = @mine.Net", "--import mine"),
        ("include 'configs/gnnt.gin'", "did you mean configs/gnmt.gin"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(line, message):
    with pytest.raises(UserError, match=message):
        recipe_of(TRANSFORMER, line)


def test_a_config_that_includes_itself_is_refused(tmp_path):
    (tmp_path / "loop.gin").write_text("include 'loop.gin'")
    with pytest.raises(UserError, match="includes itself"):
        read_bindings([tmp_path / "loop.gin"])

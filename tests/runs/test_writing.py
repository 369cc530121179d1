from tests.support.corpora import prepare_files, write_pairs
from tests.support.training import TINY_TRANSFORMER, new_run, recipe_of
from tfnmt.data.options import PrepareOptions
from tfnmt.runs.writing import start_run


def prepared(folder, source):
    folder.mkdir()
    pairs = [(f"{source} {'a' * n}", f"{source} {'b' * n}") for n in range(1, 8)]
    files = write_pairs(folder, "train", pairs[1:]), write_pairs(folder, "dev", pairs[:1])
    return prepare_files(*files, folder / "data", PrepareOptions(vocabulary_size=400))


def test_a_run_that_starts_from_another_still_reads_all_that_that_one_could(tmp_path):
    recipe = recipe_of(*TINY_TRANSFORMER)
    parent = new_run(tmp_path / "parent", recipe, prepared(tmp_path / "long", "Жук → " * 30))
    (tmp_path / "child").mkdir()
    child = start_run(
        tmp_path / "child", recipe.bindings, prepared(tmp_path / "short", "OK"), parent
    )
    assert child.max_source_length == parent.max_source_length > 60
    assert "Cyrillic" in child.profile.scripts and "→" in child.profile.characters

import pytest

from tests.support.training import TINY_TRANSFORMER, recipe_of
from tfnmt.training.distribute.devices import Team, choose_devices
from tfnmt.training.distribute.memory import least_memory
from tfnmt.training.distribute.updater import Updater


@pytest.mark.parametrize(
    ("megabytes", "setting", "expected"),
    [(0, None, 16384), (80, None, 2048), (320, None, 8192), (1, None, 512), (80, 4096, 4096)],
)
def test_a_device_takes_what_its_memory_holds_unless_the_recipe_says(
    sample_data, megabytes, setting, expected
):
    lines = "Training.batch_tokens = 16384", f"Training.device_tokens = {setting}"
    recipe = recipe_of(*TINY_TRANSFORMER, *lines)
    devices = choose_devices(recipe.training)._replace(memory=megabytes * 10**6)
    model = recipe.build_model(sample_data.vocabulary)
    updater = Updater(model, recipe.objective, recipe.training, devices)
    assert (updater.device_tokens, updater.portions) == (expected, 16384 // expected)


def test_tensorflow_tells_a_device_s_memory():
    assert least_memory("CPU") == 256 * 2**20  # what it says of any CPU


def test_a_gpu_s_memory_grows_as_needed(monkeypatch):
    growing = {}
    monkeypatch.setattr("tensorflow.config.list_physical_devices", {"GPU": ["a", "b"]}.get)
    monkeypatch.setattr("tensorflow.config.experimental.set_memory_growth", growing.__setitem__)
    Team()
    assert growing == {"a": True, "b": True}

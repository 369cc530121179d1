import pytest

from tests.support.published_models import write_marian, write_t5
from tfnmt.pretrained.importing import import_model


@pytest.fixture(scope="session")
def t5_folder(tmp_path_factory):
    return write_t5(tmp_path_factory.mktemp("published") / "t5")


@pytest.fixture(scope="session")
def t5_run(t5_folder, tmp_path_factory):
    return import_model(t5_folder, tmp_path_factory.mktemp("imported") / "t5", ["en", "de"])


@pytest.fixture(scope="session")
def marian_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marian")
    return import_model(write_marian(folder / "published"), folder / "run")

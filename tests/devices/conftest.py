"""One tiny export of each kind, shared by all runtimes."""

import pytest

from export.tflite import write_tflite
from tests.support.published_models import write_t5
from tfnmt.pretrained.importing import import_model


@pytest.fixture(scope="session")
def tiny_export(request, build_once):
    """The .tflite file of "transformer", "gnmt" or "imported", which is T5 into two languages."""

    def built(kind):
        def build(folder):
            folder.mkdir()
            if kind == "imported":
                run = import_model(write_t5(folder / "published"), folder / "run")
            else:
                run = request.getfixturevalue(f"{kind}_run")
            write_tflite(run, folder / "model.tflite")

        return build_once(f"{kind}-for-devices", build) / "model.tflite"

    return built

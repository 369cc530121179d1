import sys
from pathlib import Path

import pytest

from tfnmt.config import registry

EXAMPLES = str(Path(__file__).parents[2] / "examples")


@pytest.fixture(autouse=True)
def forget(monkeypatch, tmp_path_factory):
    """Leaves the process as a new one would be: without the users' classes and modules."""
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setattr(registry, "_files", {})
    folders = (str(tmp_path_factory.getbasetemp()), EXAMPLES)

    def forget():
        registry._registered.clear()
        registry._files.clear()
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(folders):
                del sys.modules[name]

    yield forget
    forget()

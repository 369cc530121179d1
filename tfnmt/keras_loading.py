"""Lets `keras.saving.load_model` open our models after no more than `import tfnmt`.

Keras imports no module that a file names, and `import tfnmt` must not import Keras. So each model
gets a stand-in in Keras's registry as soon as Keras is imported, which imports it on demand.
"""

import importlib
import sys
from pathlib import Path
from typing import Any


def register_models() -> None:
    """Now if Keras has been imported, and otherwise when it is."""
    if keras := sys.modules.get("keras"):
        _add_stand_ins(keras)
    else:
        sys.meta_path.insert(0, _KerasWatcher())


class _KerasWatcher:
    """An import hook that leaves the finding and loading to the others."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != "keras":
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _KerasWatcher))
        spec: Any = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec is not None:
            steps = spec.loader.exec_module, _add_stand_ins
            spec.loader.exec_module = lambda keras: [step(keras) for step in steps]
        return spec


class _StandIn:
    """For the class `RnnSearch` in models/rnn_search.py, and so on."""

    def __init__(self, module: str) -> None:
        self.module, self.name = module, module.title().replace("_", "")

    def from_config(self, config: dict[str, Any]) -> Any:
        importlib.import_module("tfnmt.models.catalogue")  # and with it, the optional layers
        module = importlib.import_module(f"tfnmt.models.{self.module}")
        return getattr(module, self.name).from_config(config)


def _add_stand_ins(keras: Any) -> None:
    for path in Path(__file__).with_name("models").glob("[a-z]*.py"):
        stand_in = _StandIn(path.stem)
        # By this name every Keras has it, also an old one beside the .tflite runtime.
        keras.utils.get_custom_objects().setdefault(f"tfnmt>{stand_in.name}", stand_in)

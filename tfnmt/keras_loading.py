"""Lets `keras.saving.load_model` open our models after no more than `import tfnmt`.

Keras imports no module that a file names, and `import tfnmt` must not import Keras. So each model
gets a stand-in in Keras's registry as soon as Keras is imported, which imports it on demand.
"""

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
    def __init__(self, name: str) -> None:
        self.name = name

    def from_config(self, config: dict[str, Any]) -> Any:
        import keras

        from tfnmt.models import catalogue, ensemble  # noqa: F401  They replace the stand-ins.

        return keras.saving.get_registered_object(self.name).from_config(config)


def _add_stand_ins(keras: Any) -> None:
    for path in Path(__file__).with_name("models").glob("[a-z]*.py"):
        name = f"tfnmt>{path.stem.title().replace('_', '')}"  # RnnSearch is in rnn_search.py.
        # By this name every Keras has it, also an old one beside the .tflite runtime.
        keras.utils.get_custom_objects().setdefault(name, _StandIn(name))

"""Neural machine translation on TensorFlow and Keras 3."""

import importlib
from typing import TYPE_CHECKING, Any

from tfnmt.built_in import declare_classes
from tfnmt.config.registry import register
from tfnmt.errors import UserError
from tfnmt.search.options import Sampling
from tfnmt.version import __version__ as __version__

if TYPE_CHECKING:
    from tfnmt.runtime.translator import Translator
    from tfnmt.workflows.backtranslating import backtranslate
    from tfnmt.workflows.describing import info
    from tfnmt.workflows.documents import translate_document
    from tfnmt.workflows.evaluating import compare, evaluate
    from tfnmt.workflows.exporting import export
    from tfnmt.workflows.given_text import corpus
    from tfnmt.workflows.preparing import align, prepare, terms
    from tfnmt.workflows.run import Run, distill, import_model
    from tfnmt.workflows.scoring import score

# No name here may be a submodule's too, as `train` is: importing that would replace it.
__all__ = [
    "Run",
    "Sampling",
    "Translator",
    "UserError",
    "align",
    "backtranslate",
    "compare",
    "corpus",
    "distill",
    "evaluate",
    "export",
    "import_model",
    "info",
    "prepare",
    "register",
    "score",
    "terms",
    "translate_document",
]
# Imported on first use, so that `tfnmt --help` does not wait for NumPy.
_NAMES_BY_MODULE = {
    "runtime.translator": ["Translator"],
    "workflows.backtranslating": ["backtranslate"],
    "workflows.describing": ["info"],
    "workflows.documents": ["translate_document"],
    "workflows.evaluating": ["compare", "evaluate"],
    "workflows.exporting": ["export"],
    "workflows.given_text": ["corpus"],
    "workflows.preparing": ["align", "prepare", "terms"],
    "workflows.run": ["Run", "distill", "import_model"],
    "workflows.scoring": ["score"],
}

declare_classes()


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(importlib.import_module(f"tfnmt.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]

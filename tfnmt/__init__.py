"""Neural machine translation on TensorFlow and Keras 3."""

from typing import TYPE_CHECKING

from tfnmt.built_in import declare_classes
from tfnmt.config.registry import register
from tfnmt.errors import UserError
from tfnmt.search.options import Sampling
from tfnmt.version import __version__ as __version__

if TYPE_CHECKING:
    from tfnmt.runtime.translator import Translator

__all__ = ["Sampling", "Translator", "UserError", "register"]

declare_classes()


def __getattr__(name: str) -> type:
    # Imported on first use, so that `tfnmt --help` does not wait for NumPy.
    if name == "Translator":
        from tfnmt.runtime.translator import Translator

        return Translator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

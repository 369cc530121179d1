"""Makes our classes known to the registry and to Keras, without importing any of them yet.

`import tfnmt` must not import TensorFlow, and translating needs no objective.
"""

from tfnmt.config.registry import BUILT_IN
from tfnmt.keras_loading import register_models


def declare_classes() -> None:
    BUILT_IN[:] = [_settings, _models, _objectives]
    register_models()


def _settings() -> dict[str, type]:
    from tfnmt.config.recipe import SETTINGS

    return SETTINGS


def _models() -> dict[str, type]:
    from tfnmt.models.catalogue import ARCHITECTURES, LANGUAGE_MODELS, OPTIONAL_LAYERS

    return {cls.__name__: cls for cls in [*ARCHITECTURES, *LANGUAGE_MODELS, *OPTIONAL_LAYERS]}


def _objectives() -> dict[str, type]:
    from tfnmt.training.objectives.language_modelling import LanguageModelling
    from tfnmt.training.objectives.likelihood import CrossEntropy
    from tfnmt.training.objectives.reinforcement import Reinforce

    return {cls.__name__: cls for cls in [CrossEntropy, LanguageModelling, Reinforce]}

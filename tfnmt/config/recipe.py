"""Gives classes their names in gin files, checks bindings against them, and builds them."""

import functools
import inspect
import math
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras

from tfnmt.config.bindings import Bindings, Reference, suggestion
from tfnmt.config.options import (
    Annotation,
    Budget,
    Distillation,
    Export,
    Saving,
    Training,
    Validation,
)
from tfnmt.data.options import PrepareOptions
from tfnmt.errors import UserError
from tfnmt.layers.embeddings import VocabularySizes
from tfnmt.models.base import Model
from tfnmt.models.catalogue import ARCHITECTURES, LANGUAGE_MODELS, OPTIONAL_LAYERS
from tfnmt.search.options import SearchOptions
from tfnmt.text.vocabulary import Vocabulary
from tfnmt.training.objectives import Objective
from tfnmt.training.objectives.language_modelling import LanguageModelling
from tfnmt.training.objectives.likelihood import CrossEntropy
from tfnmt.training.objectives.reinforcement import Reinforce


@dataclass(frozen=True)
class _Choices:
    model: type[Model] | None = None
    objective: type[Objective] = CrossEntropy


# Stored runs use these names, so they stay when a class is moved or renamed.
_ALWAYS_USED: dict[str, type] = {
    "Recipe": _Choices,
    "Prepare": PrepareOptions,
    "Training": Training,
    "Annotation": Annotation,
    "Budget": Budget,
    "Validation": Validation,
    "Saving": Saving,
    "Search": SearchOptions,
    "Export": Export,
    "Distillation": Distillation,
}
# These are used when a reference such as `Recipe.model = @Transformer` chooses them.
_CHOSEN: list[type] = [
    *ARCHITECTURES,
    *LANGUAGE_MODELS,
    *OPTIONAL_LAYERS,
    CrossEntropy,
    LanguageModelling,
    Reinforce,
]
_CONFIGURABLES = _ALWAYS_USED | {configurable.__name__: configurable for configurable in _CHOSEN}
_TYPE_WORDS = {
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    str: "text in quotes",
    type(None): "None",
}


class Recipe:
    """Every setting of a run. `bindings` lists them all, defaults included."""

    def __init__(self, given: Bindings, inherited: Bindings | None = None) -> None:
        """Lays `given` over `inherited`. Only `given` is refused if it has no effect."""
        _check(given)
        self.bindings = _resolve(given, inherited or {})
        model = self.bindings["Recipe"]["model"]
        if model is None:
            raise UserError(
                "the recipe chooses no model; start from one that does, "
                "such as --config configs/transformer.gin, or from a run with --init-from"
            )
        self.model_name: str = model.name
        for configurable in given:
            if configurable not in self.bindings:
                raise UserError(
                    f"{configurable}.{next(iter(given[configurable]))} would have no effect: "
                    f"this recipe trains a {self.model_name} and does not use {configurable}"
                )
        self.prepare: PrepareOptions = self._configured("Prepare")()
        self.training: Training = self._configured("Training")()
        self.annotation: Annotation = self._configured("Annotation")()
        self.budget: Budget = self._configured("Budget")()
        self.validation: Validation = self._configured("Validation")()
        self.saving: Saving = self._configured("Saving")()
        self.search: SearchOptions = self._configured("Search")()
        self.export: Export = self._configured("Export")()
        self.distillation: Distillation = self._configured("Distillation")()
        self.objective: Objective = self._configured("Recipe")().objective()
        self.needs_alignments = self.annotation.is_on or self.objective.needs_alignments

    def build_model(self, vocabulary: Vocabulary) -> Model:
        """A model with the starting weights that the recipe's seed gives."""
        source, target = vocabulary.source, vocabulary.target
        sizes = VocabularySizes(
            source.size, target.size, vocabulary.shared, source.pieces, target.pieces
        )
        return self._build(sizes)

    def check_model(self) -> Model:
        """Finds the model's bad settings now, and not after the data has been prepared."""
        pieces = list("abcdefgh")
        model = self._build(VocabularySizes(8, 8, self.prepare.shares_vocabulary, pieces, pieces))
        self.objective.check(model)
        return model

    def _build(self, sizes: VocabularySizes) -> Model:
        keras.utils.set_random_seed(self.training.seed)
        try:
            return self._configured(self.model_name)(sizes)
        except UserError as error:
            raise UserError(f"{self.model_name}: {error}") from None

    def _configured(self, name: str) -> Callable[..., Any]:
        values = {
            setting: self._configured(value.name) if isinstance(value, Reference) else value
            for setting, value in self.bindings[name].items()
        }
        return functools.partial(_CONFIGURABLES[name], **values)


def _defaults(configurable: str) -> dict[str, Any]:
    # A parameter without a default, like a model's vocabulary sizes, is not the recipe's to give.
    return {
        name: Reference(p.default.__name__) if inspect.isclass(p.default) else p.default
        for name, p in inspect.signature(_constructor(configurable)).parameters.items()
        if p.default is not p.empty
    }


def _constructor(configurable: str) -> Callable[..., None]:
    return inspect.getattr_static(_CONFIGURABLES[configurable], "__init__")


def _resolve(given: Bindings, inherited: Bindings) -> Bindings:
    resolved: Bindings = {}

    def add(configurable: str) -> None:
        chosen = inherited.get(configurable, {}) | given.get(configurable, {})
        resolved[configurable] = {
            name: chosen.get(name, value) for name, value in _defaults(configurable).items()
        }
        for value in resolved[configurable].values():
            if isinstance(value, Reference) and value.name not in resolved:
                add(value.name)

    for configurable in _ALWAYS_USED:
        add(configurable)
    return resolved


def _check(given: Bindings) -> None:
    for configurable, values in given.items():
        if configurable not in _CONFIGURABLES:
            hint = suggestion(configurable, _CONFIGURABLES)
            raise UserError(f"a recipe has nothing named {configurable}{hint}")
        settings = _defaults(configurable)
        annotations = typing.get_type_hints(_constructor(configurable))
        for name, value in values.items():
            if name not in settings:
                elsewhere = [f"{c}.{name}" for c in _CONFIGURABLES if name in _defaults(c)]
                hint = f"; did you mean {' or '.join(elsewhere)}?" if elsewhere else ""
                hint = hint or suggestion(name, settings)
                raise UserError(f"{configurable}.{name} is not a setting{hint}")
            if not _fits(value, annotations[name]):
                raise UserError(
                    f"{configurable}.{name} must be {_describe(annotations[name])}, not {value!r}"
                )


def _fits(value: Any, annotation: Any) -> bool:
    kind, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if kind in (types.UnionType, typing.Union):
        return any(_fits(value, option) for option in arguments)
    if kind is typing.Literal:
        return value in arguments
    if kind is tuple:
        return isinstance(value, tuple) and all(_fits(item, arguments[0]) for item in value)
    if kind is type:
        return value in _references(arguments[0])
    if annotation is float:
        return type(value) in (int, float) and math.isfinite(value)
    return type(value) is annotation


def _describe(annotation: Any) -> str:
    kind, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if kind in (types.UnionType, typing.Union):
        return " or ".join(map(_describe, arguments))
    if kind is typing.Literal:
        return " or ".join(map(repr, arguments))
    if kind is tuple:
        return f"a list, each item {_describe(arguments[0])},"
    if kind is type:
        return " or ".join(map(repr, _references(arguments[0])))
    return _TYPE_WORDS.get(annotation, str(annotation))


def _references(base: type) -> list[Reference]:
    return [
        Reference(name)
        for name, configurable in _CONFIGURABLES.items()
        if issubclass(configurable, base)
    ]

"""Every setting of a run, and the model that they describe."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import keras

from tfnmt.config.bindings import Bindings, Reference
from tfnmt.config.configurables import check, configured, resolve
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
from tfnmt.models.objective import Objective
from tfnmt.search.options import SearchOptions
from tfnmt.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class _Choices:
    model: type[Model] | None = None
    objective: type[Objective] = cast(Any, Reference("CrossEntropy"))  # noqa: RUF009


# Stored runs use these names, so they stay when a class is moved or renamed.
SETTINGS: dict[str, type] = {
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


class Recipe:
    """Every setting of a run. `bindings` lists them all, defaults included."""

    def __init__(self, given: Bindings, inherited: Bindings | None = None) -> None:
        """Lays `given` over `inherited`. Only `given` is refused if it has no effect."""
        check(given)
        self.bindings = resolve(map(Reference, SETTINGS), given, inherited or {})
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
        self.needs_matches = self.objective.teaches_matches and reads_matches(self.bindings)

    def build_model(self, vocabulary: Vocabulary) -> Model:
        """A model with the starting weights that the recipe's seed gives."""
        return build_model(self.bindings, vocabulary)

    def check_model(self) -> Model:
        """Finds the model's bad settings now, and not after the data has been prepared."""
        pieces = list("abcdefgh")
        sizes = VocabularySizes(8, 8, self.prepare.shares_vocabulary, pieces, pieces)
        model = _build(self.bindings, sizes)
        self.objective.check(model)
        return model

    def _configured(self, name: str) -> Callable[..., Any]:
        return configured(name, self.bindings)


def reads_matches(bindings: Bindings) -> bool:
    return bool(bindings.get("Transformer", {}).get("memory_weight"))


def build_model(bindings: Bindings, vocabulary: Vocabulary) -> Model:
    """The model of a stored recipe, with its starting weights. The objective need not be known."""
    source, target = vocabulary.source, vocabulary.target
    translations = [target.encode_term(text) if text else [] for text in vocabulary.translations]
    sizes = VocabularySizes(
        source.size, target.size, vocabulary.shared, source.pieces, target.pieces, translations
    )
    return _build(bindings, sizes)


def _build(bindings: Bindings, sizes: VocabularySizes) -> Model:
    model = bindings["Recipe"]["model"]
    bindings = resolve([model, Reference("Training")], {}, bindings)
    keras.utils.set_random_seed(bindings["Training"]["seed"])
    try:
        return configured(model.name, bindings)(sizes)
    except UserError as error:
        raise UserError(f"{model.name}: {error}") from None

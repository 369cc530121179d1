"""Writes a published translator as an ordinary run."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfnmt.atomic import writing_folder
from tfnmt.config.bindings import Bindings, Reference
from tfnmt.errors import UserError
from tfnmt.pretrained import marian, t5
from tfnmt.pretrained.conversion import Conversion
from tfnmt.pretrained.files import ModelFiles
from tfnmt.quiet import start_tensorflow
from tfnmt.runs.checkpoints import assign
from tfnmt.runs.run import Run
from tfnmt.runs.writing import write_imported_run
from tfnmt.text.languages import standard_code
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.vocabulary import Vocabulary

_FAMILIES = {"t5": t5.convert, "marian": marian.convert}  # by the model_type in config.json


def import_model(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    languages: Sequence[str] | None = None,
) -> Run:
    """Imports a T5 or Marian model from a folder, or by its name on Hugging Face.

    `languages` are the source's and the target's codes. Without them the run has every target
    language of the model. `out` appears whole or not at all, and must be new or empty.
    """
    out = Path(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir()) or out.samefile(".")):
        raise UserError(f"{out} exists; name a new folder for the run")
    files = ModelFiles(os.fspath(model))
    conversion = convert(files, languages)
    vocabulary = _vocabulary(conversion)
    bindings = _checked_bindings(conversion, vocabulary, files.name)
    pretrained = {
        "name": str(files.folder.resolve()) if files.folder else files.name,
        "revision": files.revision,
        "licence": files.licence(),
    }
    profile = CorpusProfile.of_pretrained(vocabulary.source)
    with writing_folder(out) as folder:
        write_imported_run(folder, bindings, vocabulary, conversion.weights, profile, pretrained)
    return Run.open(out)


def convert(files: ModelFiles, languages: Sequence[str] | None) -> Conversion:
    config = files.json("config.json")
    if (family := str(config.get("model_type"))) not in _FAMILIES:
        raise UserError(
            f"{files.name} is a model of the type {family!r}; "
            f"tfnmt imports {' and '.join(map(repr, _FAMILIES))}"
        )
    try:
        return _FAMILIES[family](files, config, languages)
    except KeyError as error:
        raise UserError(f"{files.name} is not a whole {family} model: it lacks {error}") from None
    except (IndexError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"the files of {files.name} do not fit together: {error}") from None


def _vocabulary(conversion: Conversion) -> Vocabulary:
    prefixes: dict[str, str] = {}
    for _, target, prefix in conversion.directions:
        if prefixes.setdefault(standard_code(target), prefix) != prefix:
            raise UserError("this model has several source languages; choose with --languages")
    tokenizers = conversion.source.tokenizer, conversion.target.tokenizer
    if not all(prefixes.values()):  # Nothing tells it which language to write.
        return Vocabulary(*tokenizers, languages=tuple(prefixes)[:1])
    return Vocabulary(*tokenizers, languages=tuple(prefixes), prefixes=tuple(prefixes.values()))


def _checked_bindings(conversion: Conversion, vocabulary: Vocabulary, name: str) -> Bindings:
    """Every setting of the run, if the weights fit the model that they describe."""
    if not all(np.isfinite(weight).all() for weight in conversion.weights.values()):
        raise UserError(f"some weights of {name} are not finite")
    start_tensorflow()
    from tfnmt.config.recipe import Recipe

    recipe = Recipe(
        {
            "Recipe": {"model": Reference("Transformer")},
            "Transformer": conversion.settings | {"dropout": 0.0},
            "Prepare": {"shared_vocabulary": vocabulary.shared},
            # The defaults suit random weights, and would wipe out what these have learnt.
            "Training": {"optimizer": "adam", "learning_rate": conversion.learning_rate},
        }
    )
    assign(recipe.build_model(vocabulary).named_weights(), conversion.weights, Path(name))
    return recipe.bindings

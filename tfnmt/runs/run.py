"""A run folder, as translating and exporting see it. Opening one does not import TensorFlow."""

import dataclasses
import functools
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfnmt.config.bindings import Bindings, read_bindings
from tfnmt.data.dev_set import DevPair
from tfnmt.data.prepared import PreparedData
from tfnmt.data.statistics import profile_of
from tfnmt.errors import UserError
from tfnmt.formats import check_version
from tfnmt.quiet import start_tensorflow
from tfnmt.runs.checkpoints import Arrays, CheckpointFolder, assign, read_checkpoint
from tfnmt.search.options import SearchOptions
from tfnmt.storage.urls import url_of
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from tfnmt.models.interface import TranslationModel

FORMAT_VERSION = 1
MANIFEST = "run.json"
CONFIG = "config.gin"
VOCABULARY = "vocabulary"
DEV_PAIRS = "dev.json"
# Each table with a row for each piece, and whether those are the source's.
PIECE_TABLES = {
    "embeddings/own_source": True,
    "embeddings/target": False,
    "embeddings/own_output": False,
    "table": True,
    "output_bias": False,
}


class Run:
    """A model in training or trained. It needs nothing outside its folder to translate."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = folder = Path(folder)
        self.manifest = read_manifest(folder)
        self.checkpoints = CheckpointFolder(folder / "checkpoints")
        self.chosen_weights = folder / "weights.npz"
        self.alignment = folder / "alignment"  # of its data's pieces, made when first needed
        self.matches = folder / "matches"  # of its data's pairs, likewise

    @classmethod
    def open(cls, path: str | Path) -> "Run":
        """Refuses a folder that is no run, or whose training never began."""
        run = cls(path)
        if "data" not in run.manifest:
            raise run._no_checkpoint()
        return run

    @property
    def runs(self) -> list["Run"]:
        """As an ensemble has them."""
        return [self]

    @functools.cached_property
    def bindings(self) -> Bindings:
        """The recipe, with every default as it stood when the run began."""
        return read_bindings([(self.folder / CONFIG).absolute()])

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        """The run's own copy."""
        vocabulary = Vocabulary.load(self.folder / VOCABULARY)
        if vocabulary.fingerprint != self.manifest["vocabulary_fingerprint"]:
            raise UserError(
                f"{self.folder / VOCABULARY} is not the vocabulary that the run was trained with"
            )
        return vocabulary

    @property
    def search(self) -> SearchOptions:
        """How the run and its exports search, unless told otherwise."""
        names = {field.name for field in dataclasses.fields(SearchOptions)}
        settings = {k: v for k, v in self.bindings["Search"].items() if k in names}
        if settings["length_ratio"] is None:
            settings["length_ratio"] = self.manifest["length_ratio"]
        if settings.get("copy_unknowns") is None:
            settings["copy_unknowns"] = not self.vocabulary.target.is_lossless
        if settings.get("annotate_terms") is None:
            settings["annotate_terms"] = (
                self.bindings.get("Annotation", {}).get("term_share", 0) > 0
                and not self._is_as_imported()
            )
        return SearchOptions(**settings)

    @property
    def max_source_length(self) -> int:
        """In pieces, without END. Longer lines are cut, since the model has seen none."""
        return self.manifest["max_source_length"]

    @functools.cached_property
    def profile(self) -> CorpusProfile:
        """What the text rules know of the training text."""
        if "profile" in self.manifest:
            profile = CorpusProfile.of_json(self.manifest["profile"])
            return (
                dataclasses.replace(profile, stand_ins=True) if self._is_as_imported() else profile
            )
        try:  # The first release stored none.
            return profile_of(self.prepared_data())
        except UserError:
            return CorpusProfile.of_tokenizer(self.vocabulary.source)

    def settings_to_hand_on(self) -> Bindings:
        """The recipe, less what was meant for this run's own start."""
        once = {"Prepare": "new_pieces", "Validation": "keep_start"}
        return {
            configurable: {
                name: value for name, value in settings.items() if name != once.get(configurable)
            }
            for configurable, settings in self.bindings.items()
        }

    def dev_pairs(self) -> list[DevPair]:
        return [DevPair(*pair) for pair in json.loads((self.folder / DEV_PAIRS).read_bytes())]

    def prepared_data(self) -> PreparedData:
        """The data that the run trains on."""
        if self.manifest["data"] is None:
            raise UserError(f"{self.folder} was imported, and has no training data of its own")
        folder = self.folder / self.manifest["data"]  # An absolute path stays as it is.
        if not folder.is_dir():
            raise UserError(
                f"the prepared data of {self.folder} is no longer at {folder}; "
                "if it has moved, run tfnmt train with this --run and the new place as --data"
            )
        data = PreparedData.open(folder)
        if data.fingerprint != self.manifest["data_fingerprint"]:
            raise UserError(f"{folder} no longer holds the data that {self.folder} was trained on")
        return data

    def has_weights(self) -> bool:
        """Whether training has saved anything."""
        return self.chosen_weights.exists() or bool(self.checkpoints.paths())

    def weights(self) -> Arrays:
        """Those chosen at the end of training; before then, the newest checkpoint's."""
        if self.chosen_weights.exists():
            return read_checkpoint(self.chosen_weights).weights
        checkpoint = self.checkpoints.newest(weights_only=True)
        if checkpoint and checkpoint.metadata["step"] > 0:
            return checkpoint.weights
        raise self._no_checkpoint()

    def load_model(self) -> "TranslationModel":
        """A new model that holds `weights()`."""
        if "Elmo" in self.bindings:
            raise UserError(
                f"{self.folder} holds a language model, which does not translate; "
                "give it to a translator's training with --elmo or --target-elmo"
            )
        weights = self.weights()
        start_tensorflow()
        from tfnmt.config.recipe import build_model

        model = build_model(self.bindings, self.vocabulary)
        assign(model.named_weights(), weights, self.folder)
        return model

    def _is_as_imported(self) -> bool:
        """Whether fine-tuning kept its starting weights, which know neither slots nor cues."""
        if not (self.manifest.get("started_as_imported") and self.chosen_weights.exists()):
            return False
        return (
            read_checkpoint(self.chosen_weights, metadata_only=True).metadata["chosen"]
            == "starting"
        )

    def _no_checkpoint(self) -> UserError:
        return UserError(f"{self.folder} has no checkpoint yet; train it first")


def read_manifest(folder: Path) -> dict[str, Any]:
    """The contents of run.json, if this release can read the run."""
    if url := url_of(folder):
        raise UserError(f"{url} is in a bucket; name a local copy of that run")
    if not (folder / MANIFEST).is_file():
        reason = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
        raise UserError(f"{folder} is not a run folder: {reason}")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = manifest["format_version"]
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{folder / MANIFEST} is damaged, or tfnmt did not write it") from None
    check_version(version, FORMAT_VERSION, f"the run {folder}")
    return manifest

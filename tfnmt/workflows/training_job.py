"""The path from a corpus to exports, which `train` and `distill` share."""

import contextlib
import gc
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tfnmt.config.bindings import Bindings, Reference, differences, read_bindings
from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError
from tfnmt.quiet import start_tensorflow
from tfnmt.runs.mirror import DATA, data_url, is_same_run, mirror_of
from tfnmt.runs.run import Run
from tfnmt.runs.writing import (
    check_same_recipe,
    locked_run_folder,
    other_run_error,
    resume_run,
    start_run,
    store_thresholds,
)
from tfnmt.training.distribute.cluster import Cluster, cluster_from_environment
from tfnmt.training.precision import with_settled_precision
from tfnmt.workflows.corpora import SAMPLE, Corpus, stored_corpus
from tfnmt.workflows.dev_results import dev_results
from tfnmt.workflows.exporting import EXPORTS, export_run
from tfnmt.workflows.run_alignment import ensure_alignment

if TYPE_CHECKING:
    import keras

    from tfnmt.config.recipe import Recipe
    from tfnmt.training.distribute.devices import Devices, Team

# Each configurable that holds a language model, and the model's setting that takes it.
_LANGUAGE_MODEL_SETTINGS = {"ElmoEmbedding": "source_embedding", "TargetElmo": "target_embedding"}
_UNDER_MEMORY = "configs/transformer.gin"

_logger = logging.getLogger(__name__)


@dataclass
class TrainingJob:
    """Prepares, trains and exports, or whatever part of that remains."""

    folder: Path
    given: Bindings
    corpus: Corpus
    # Whether `corpus` is a mere default, so that a run in `folder` keeps its own.
    only_if_new: bool = False
    # A new run takes these settings where `given` has none, and the weights of `parent`.
    inherited: Bindings | None = None
    parent: Run | None = None
    language_models: dict[str, Path] = field(default_factory=dict)  # by recipe configurable
    export: bool = True
    callbacks: Sequence["keras.callbacks.Callback"] = ()
    on_trained: Callable[[Run], None] | None = None
    beam_options: Sequence[str] = field(default=(), repr=False)  # may hold a key

    def run(self) -> Path:
        """Returns the run's local folder."""
        if mirror := mirror_of(self.folder, self.beam_options):
            self.folder = mirror.folder
        cluster = cluster_from_environment()
        if cluster and (cluster.is_server or cluster.worker.number):
            self._follow(cluster)
            return self.folder
        if mirror:
            mirror.pull()
        with locked_run_folder(self.folder) as begun:
            start_tensorflow()
            from tfnmt.training.distribute.devices import Team
            from tfnmt.training.trainer import Trainer

            recipe = self._recipe(begun.bindings if begun else self.inherited)
            if begun:
                check_same_recipe(begun, recipe.bindings)
            team = Team(cluster)
            with team.failures_reported():
                devices = _devices(recipe, team)
                run, recipe, data = self._resume(begun, recipe) if begun else self._begin(recipe)
                if recipe.needs_alignments:
                    ensure_alignment(run, data, self.parent, self.beam_options)
                if recipe.needs_matches and not run.matches.exists():
                    from beam_pipelines.matches import match_prepared

                    match_prepared(data, run.matches, self.beam_options)
                _logger.info(
                    "Run folder: %s (%s training pairs)", self.folder, f"{data.pair_count:,}"
                )
                team.gather()
                with mirror.following(run) if mirror else contextlib.nullcontext():
                    chosen_at = _chosen_at(run)
                    Trainer(run, recipe, data, devices, self.parent, self.callbacks).train()
                    run = Run.open(run.folder)  # Its text rules may depend on the chosen weights.
                    if _chosen_at(run) != chosen_at and not recipe.objective.is_monolingual:
                        store_thresholds(run, dev_results(run).thresholds)
                if self.on_trained:
                    self.on_trained(run)
                if self.export and not recipe.objective.is_monolingual:
                    _export(run, recipe)
                    if mirror:
                        mirror.push()
                team.gather()
        return self.folder

    def _follow(self, cluster: Cluster) -> None:
        """What every process but the chief does. It writes nothing."""
        start_tensorflow()
        from tfnmt.config.recipe import Recipe
        from tfnmt.training.distribute.devices import Team, serve
        from tfnmt.training.trainer import Trainer

        if cluster.is_server:
            serve()
        team = Team(cluster)
        with team.failures_reported():
            team.gather()  # The chief has written the run and its data.
            if not self.folder.is_dir():
                raise UserError(f"{self.folder} is not here; all workers must share that folder")
            run = Run.open(self.folder)
            recipe = Recipe({}, run.bindings)
            devices = _devices(recipe, team)
            Trainer(run, recipe, run.prepared_data(), devices, self.parent).train()
            team.gather()  # A worker that left early would look to the chief like a failure.

    def _recipe(self, inherited: Bindings | None) -> "Recipe":
        from tfnmt.config.recipe import Recipe, reads_matches
        from tfnmt.training.starting_weights import language_model_run

        given = {configurable: dict(settings) for configurable, settings in self.given.items()}
        has_model = any("model" in own.get("Recipe", {}) for own in (given, inherited or {}))
        if reads_matches(given) and not has_model:  # memory.gin, with nothing to lay over
            inherited = read_bindings([_UNDER_MEMORY]) | (inherited or {})
        for configurable, folder in self.language_models.items():
            model = Recipe({"Recipe": given.get("Recipe", {})}, inherited).model_name
            width = language_model_run(folder, configurable).bindings["Elmo"]["width"]
            given.setdefault(model, {})[_LANGUAGE_MODEL_SETTINGS[configurable]] = Reference(
                configurable
            )
            given.setdefault(configurable, {}).update(
                pretrained=str(folder.resolve()), model_width=width
            )
        return Recipe(given, inherited)

    def _begin(self, recipe: "Recipe") -> tuple[Run, "Recipe", PreparedData]:
        from tfnmt.config.recipe import Recipe

        reads_terms = getattr(recipe.check_model(), "reads_terms", False)
        corpus, parent = self.corpus, self.parent
        if parent:
            _compare_models(parent, recipe)
        elif recipe.validation.keep_start:
            raise UserError("this recipe improves a trained model; name its run with --init-from")
        data = corpus.data
        if not isinstance(data, PreparedData):
            data = data(self.folder / DATA, recipe, parent.vocabulary if parent else None)
        _check_data(data, recipe, reads_terms)
        settled: Bindings = {}
        if corpus.identity == SAMPLE and not (recipe.budget.steps or recipe.budget.minutes):
            settled["Budget"] = {"steps": recipe.budget.sample_steps}
        if not data.is_masked and not recipe.annotation.placeholder_share:
            settled["Search"] = {"protect_placeholders": False}  # The model never meets a slot.
        recipe = Recipe(settled, recipe.bindings)
        run = start_run(
            self.folder,
            recipe.bindings,
            data,
            parent,
            corpus={"description": corpus.description, "identity": corpus.identity},
        )
        return run, recipe, data

    def _resume(self, run: Run, recipe: "Recipe") -> tuple[Run, "Recipe", PreparedData]:
        if self.parent and not is_same_run(run.manifest["init_from"], self.parent):
            raise UserError(
                f"{run.folder} holds a run that did not start from {self.parent.folder}; "
                "choose a new folder with --run, or leave --init-from out to resume"
            )
        url, is_here = data_url(run.manifest), (run.folder / run.manifest["data"]).is_dir()
        if self.only_if_new and not is_here and (url or self.parent):  # as on another machine
            self.corpus = stored_corpus(url, self.beam_options) if url else self.corpus
            self.only_if_new = False
        data = run.prepared_data() if self.only_if_new else self._same_data(run, recipe)
        return resume_run(run, recipe.bindings, data), recipe, data

    def _same_data(self, run: Run, recipe: "Recipe") -> PreparedData:
        corpus = self.corpus
        if isinstance(corpus.data, PreparedData):
            return corpus.data
        known = run.manifest["corpus"]["identity"], run.manifest["data_fingerprint"]
        if corpus.identity not in known:
            raise other_run_error(
                run,
                f"another corpus: the text of {corpus.description} is not what "
                f"{run.manifest['corpus']['description']} held",
            )
        if len({corpus.translations, run.vocabulary.translations} - {()}) > 1:
            raise other_run_error(run, "another dictionary: the terms' translations differ")
        if (run.folder / run.manifest["data"]).is_dir():
            return run.prepared_data()
        return corpus.data(
            run.folder / DATA, recipe, self.parent.vocabulary if self.parent else None
        )


def _export(run: Run, recipe: "Recipe") -> None:
    options = recipe.export
    for form, name in EXPORTS.items():
        gc.collect()  # A model is freed only by this, and the paper-sized ones take gigabytes.
        export_run(run, form, run.folder / name, int8=options.int8, shortlist=options.shortlist)


def _devices(recipe: "Recipe", team: "Team") -> "Devices":
    import tensorflow as tf

    from tfnmt.training.distribute.devices import choose_devices

    has_gpus = bool(tf.config.get_visible_devices("GPU"))
    return choose_devices(with_settled_precision(recipe.training, has_gpus), team)


def _chosen_at(run: Run) -> int | None:
    """It stays the same if a finished run is left as it is."""
    return run.chosen_weights.stat().st_mtime_ns if run.chosen_weights.exists() else None


def _check_data(data: PreparedData, recipe: "Recipe", reads_terms: bool) -> None:
    if data.is_monolingual != recipe.objective.is_monolingual:
        kinds = ("parallel", "monolingual")
        raise UserError(
            f"{data.folder} holds {kinds[data.is_monolingual]} text, and this recipe trains on "
            f"{kinds[not data.is_monolingual]} text"
        )
    if reads_terms and not data.vocabulary.terms:
        raise UserError(
            f"{recipe.model_name} needs a dictionary, and {data.folder} has none; "
            "prepare it with --terms or --dictionary-size"
        )


def _compare_models(parent: Run, recipe: "Recipe") -> None:
    changes = differences(parent.bindings, recipe.bindings)
    if "Recipe.model" in changes:
        raise UserError(f"{parent.folder} holds another model: {changes['Recipe.model']}")
    # Some, like dropout, may change; those that alter a shape are refused with the weights.
    for name, phrase in changes.items():
        if name.startswith(f"{recipe.model_name}.") and not name.endswith(".memory_weight"):
            _logger.warning("Unlike in %s: %s", parent.folder, phrase)

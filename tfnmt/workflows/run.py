"""`tfnmt.Run`: trains a model, and does all that can be done with one."""

import functools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError
from tfnmt.quiet import quietly
from tfnmt.runs import run as stored
from tfnmt.runs.mirror import DATA, data_url, mirror_of
from tfnmt.runtime.translator import GlossarySource, Translator
from tfnmt.storage.urls import url_of
from tfnmt.workflows import corpora, describing, documents, evaluating, exporting, scoring
from tfnmt.workflows.arguments import EncodingNames, PathLike, Paths, encodings_in, paths_in
from tfnmt.workflows.distilling import STUDENT_CONFIG, distilled_corpus, keeps_vocabulary
from tfnmt.workflows.given_text import Text, all_lines, corpora_in
from tfnmt.workflows.importing import starting_run
from tfnmt.workflows.job_settings import default_folder, given_bindings
from tfnmt.workflows.training_job import TrainingJob

if TYPE_CHECKING:
    import keras

    from tfnmt.models.interface import TranslationModel


class Run(stored.Run):
    """A run folder. It stands for its path wherever one is taken.

    Args:
        folder: where `Run.train` or `tfnmt train` wrote it. A bucket's is fetched into runs/.
        beam_options: that bucket's endpoint and keys, unless the environment has them.
    """

    def __init__(self, folder: PathLike, beam_options: Sequence[str] = ()) -> None:
        if mirror := mirror_of(folder, beam_options):
            folder = mirror.pull_existing()
        super().__init__(stored.Run.open(Path(folder)).folder)
        self._beam_options = beam_options
        self._translator = functools.lru_cache(1)(functools.partial(Translator, self.folder))

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def prepared_data(self) -> PreparedData:
        """The data that the run trains on. If it came from a bucket, it is fetched when missing."""
        url, folder = data_url(self.manifest), self.folder / DATA
        if url and self.manifest["data"] == DATA and not folder.exists():
            corpora.fetch_data(url, folder, self._beam_options)
        return super().prepared_data()

    @classmethod
    @quietly()
    def train(
        cls,
        config: Paths = (),
        train: Text | None = None,
        dev: Text | None = None,
        *,
        data: PathLike | None = None,
        steps: int | None = None,
        minutes: float | None = None,
        folder: PathLike | None = None,
        export: bool = True,
        bind: str | Sequence[str] = (),
        languages: Sequence[str] | None = None,
        encoding: EncodingNames = None,
        terms: PathLike | None = None,
        vocabulary: PathLike | None = None,
        init_from: PathLike | None = None,
        elmo: PathLike | None = None,
        target_elmo: PathLike | None = None,
        callbacks: Sequence["keras.callbacks.Callback"] = (),
        on_trained: Callable[[stored.Run], None] | None = None,
        beam_options: Sequence[str] = (),
    ) -> "Run":
        """Prepares, trains and exports, or does whatever part of that remains in `folder`.

        Ctrl-C saves, and then raises KeyboardInterrupt.

        Args:
            config: a gin recipe, such as "configs/transformer.gin", or several; later ones win.
            train: a path, a tuple of two, a `tfnmt.corpus`, a list of those, or sentence pairs.
                With neither this nor `data`, the generated sample.
            dev: like `train`. By default, pairs are held out of that.
            data: what `tfnmt.prepare` wrote, in place of `train`.
            steps: how long to train. By default, a number that suits the corpus.
            minutes: in place of `steps`.
            folder: the run folder. By default it is in runs/, named for the recipe and corpus.
            export: whether to write a SavedModel and model.tflite into the folder.
            bind: more settings as gin lines, such as "Transformer.width = 256".
            languages: the source's code and the target's, for corpora without their own.
            encoding: of the files that are not UTF-8 and declare none.
            terms: the dictionary file of a domain-knowledge Transformer.
            vocabulary: a run or prepared data, whose vocabulary to keep.
            init_from: a run to start from, whose recipe and data are the defaults; or the name
                of a pretrained model on Hugging Face.
            elmo: the run of a language model, to embed the source with too.
            target_elmo: the same for the bidirectional model's target.
            callbacks: Keras callbacks.
            on_trained: is called with the run once its weights are chosen, before the exports.
            beam_options: Apache Beam's flags.
        """
        with_text = {"dev": dev, "encoding": encoding, "languages": languages, "terms": terms}
        for name, value in (with_text | {"vocabulary": vocabulary}).items():
            if train is None and value is not None:
                raise UserError(f"--{name} goes with --train; prepared data has settled that")
        if train is not None and data:
            raise UserError("give train or data, not both")
        configs = paths_in(config)
        resuming = folder and (url_of(folder) or Path(folder, stored.MANIFEST).exists())
        if not (configs or bind or init_from or resuming):
            raise UserError("choose a recipe, such as --config configs/transformer.gin")
        given = given_bindings(configs, bind, steps, minutes)
        texts = corpora_in(train, languages)
        parent = cls(starting_run(init_from, texts), beam_options) if init_from else None
        if parent and not parent.has_weights():
            raise UserError(f"{parent.folder} has no checkpoint to start from")
        named = {"ElmoEmbedding": elmo, "TargetElmo": target_elmo}
        language_models = {name: Path(path) for name, path in named.items() if path}
        if train is not None:
            encoding = encodings_in(encoding)
            corpus = corpora.text_corpus(
                texts,
                corpora_in(dev, languages),
                encoding,
                corpora.vocabulary_in(vocabulary, beam_options),
                corpora.dictionary_in(terms, texts, encoding),
                beam_options,
            )
        elif data:
            corpus = corpora.stored_corpus(data, beam_options)
        elif parent:
            corpus = corpora.prepared_corpus(parent.prepared_data())
        else:
            corpus = corpora.sample_corpus(beam_options)
        starts = [*([parent.folder] if parent else []), *language_models.values()]
        folder = Path(folder or default_folder(configs, given, corpus, starts))
        trained = TrainingJob(
            folder,
            given,
            corpus,
            only_if_new=train is None and not data,
            inherited=parent.settings_to_hand_on() if parent else None,
            parent=parent,
            language_models=language_models,
            export=export,
            callbacks=callbacks,
            on_trained=on_trained,
            beam_options=beam_options,
        ).run()
        return cls(trained)

    @quietly()
    def distill(
        self: PathLike,
        config: Paths = (),
        *,
        text: Text | None = None,
        to: str | None = None,
        encoding: EncodingNames = None,
        steps: int | None = None,
        minutes: float | None = None,
        folder: PathLike | None = None,
        bind: str | Sequence[str] = (),
        beam_options: Sequence[str] = (),
        **options: Any,
    ) -> "Run":
        """Trains a student on this run's translations.

        Args:
            config: the student's recipe; configs/student.gin by default.
            text: files or sentences to translate; by default, the run's own training sources.
            to: the language to translate `text` into, if the run knows several.
            encoding: of the files that are not UTF-8.
            steps, minutes, folder, bind, beam_options: as for `Run.train`.
            **options: `export`, `callbacks` and `on_trained`, as for `Run.train`.
        """
        teacher, configs = Run(self, beam_options), paths_in(config or STUDENT_CONFIG)
        given = given_bindings(configs, bind, steps, minutes)
        lines = None if text is None else all_lines(text, encodings_in(encoding))
        corpus = distilled_corpus(teacher, lines, to, beam_options)
        folder = Path(folder or default_folder(configs, given, corpus))
        prepare = teacher.settings_to_hand_on()["Prepare"] if keeps_vocabulary(teacher) else {}
        inherited = {"Prepare": prepare}
        trained = TrainingJob(
            folder, given, corpus, inherited=inherited, beam_options=beam_options, **options
        ).run()
        return Run(trained)

    evaluate = evaluating.evaluate
    export = exporting.export
    info = describing.info
    score = scoring.score
    translate_document = documents.translate_document

    @quietly()
    def translate(
        self,
        lines: Iterable[str],
        *,
        beam: int | None = None,
        to: str | None = None,
        glossary: GlossarySource = None,
    ) -> list[str]:
        """The best translation of each line. `tfnmt.Translator(run)` can do more.

        Args:
            lines: a list of texts.
            beam: 1 is greedy. By default, the run's own.
            to: the language to translate into, if the model knows several.
            glossary: a file of terms, or a dict from each term to its translation.
        """
        return self._translator(beam).translate(lines, to=to, glossary=glossary)

    @functools.cached_property
    @quietly()
    def model(self) -> "TranslationModel":
        """A `keras.Model` that holds the run's weights. Changing it does not change the folder."""
        return self.load_model()


@quietly()
def import_model(model: PathLike, out: PathLike, languages: Sequence[str] | None = None) -> Run:
    """Writes a pretrained T5 or Marian translator as a run.

    Args:
        model: a name on Hugging Face, or a folder.
        out: a new folder for the run.
        languages: the source's code and the target's. By default, all that the model has.
    """
    from tfnmt.pretrained import importing

    return Run(importing.import_model(model, out, languages).folder)


distill = Run.distill

"""The kinds of corpus that `train` takes, each behind the same few fields."""

import dataclasses
import hashlib
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tfnmt.atomic import scratch_folder
from tfnmt.data.bucket_folders import BucketFolder
from tfnmt.data.prepared import FORMAT_VERSION, KIND, PreparedData
from tfnmt.errors import UserError
from tfnmt.runs.run import MANIFEST, Run
from tfnmt.storage.files import Storage
from tfnmt.storage.urls import url_of
from tfnmt.text.encodings import Encoding, Encodings, encodings_of
from tfnmt.text.vocabulary import Vocabulary
from tfnmt.workflows.arguments import PathLike
from tfnmt.workflows.given_text import Sentences

if TYPE_CHECKING:
    from tfnmt.config.recipe import Recipe
    from tfnmt.files.catalogue import LocalFiles
    from tfnmt.files.corpus_files import CorpusFiles

SAMPLE = "sample"

# Writes prepared data into a folder, with the given vocabulary or else one that it learns.
Prepare = Callable[[Path, "Recipe", Vocabulary | None], PreparedData]

_logger = logging.getLogger(__name__)


class Corpus(NamedTuple):
    """Training text, prepared or not yet."""

    label: str  # for the default run folder's name
    description: str  # for messages
    identity: str  # changes with the content, and not with the place
    data: PreparedData | Prepare
    translations: tuple[str, ...] = ()  # of its dictionary; `identity` leaves them out


def prepared_corpus(data: PreparedData) -> Corpus:
    """The output of `tfnmt prepare`."""
    return Corpus(data.folder.resolve().name, str(data.folder), data.fingerprint, data)


def stored_corpus(folder: PathLike, beam_options: Sequence[str]) -> Corpus:
    """The same by its folder. A bucket's is fetched into the run, and read there in each epoch."""
    if not (url := url_of(folder)):
        return prepared_corpus(PreparedData.open(folder))
    bucket = BucketFolder(url, KIND, FORMAT_VERSION, Storage(beam_options))
    label, fingerprint = bucket.url.rpartition("/")[2], str(bucket.manifest().get("fingerprint"))
    return Corpus(
        label, bucket.url, fingerprint, lambda out, *_: fetch_data(url, out, beam_options)
    )


def fetch_data(url: str, out: Path, beam_options: Sequence[str]) -> PreparedData:
    _logger.info("Fetching %s into %s.", url, out)
    BucketFolder(url, KIND, FORMAT_VERSION, Storage(beam_options)).download(out)
    return PreparedData.open(out)


def text_corpus(
    train: Sequence["CorpusFiles"],
    dev: Sequence["CorpusFiles"],
    encoding: Encoding,
    vocabulary: Vocabulary | None,
    terms: dict[str, str],
    beam_options: Sequence[str],
) -> Corpus:
    """Files that are yet to be prepared. `vocabulary` overrides that of a run to start from."""
    from beam_pipelines.file_systems import BeamFiles
    from beam_pipelines.prepare import prepare

    def prepare_files(out: Path, recipe: "Recipe", inherited: Vocabulary | None) -> PreparedData:
        # A run whose data was deleted needs the same data again, whatever would be learnt today.
        own = _trained_vocabulary(out.parent)
        return prepare(
            train,
            dev,
            out,
            dataclasses.replace(recipe.prepare, new_pieces=0) if own else recipe.prepare,
            encoding=encoding,
            vocabulary=own or vocabulary or inherited,
            terms=None if own else terms,
            beam_options=beam_options,
            store_declared=own is None or bool(own.languages),
        )

    files = BeamFiles(beam_options)
    # Runs store a hash of this list, so an option that is not used must add nothing to it.
    general = encoding.general if isinstance(encoding, Encodings) else encoding
    identity: list[object] = [
        len(train),
        general,
        tuple(terms),
        vocabulary and vocabulary.fingerprint,
    ]
    for corpus in (*train, *dev):
        paths = corpus.file_names(files)
        identity.append(([_digest(path, files) for path in paths], corpus.languages, corpus.weight))
        if isinstance(corpus, Sentences):
            identity.append(_digest_of_rows(corpus))
        own_encodings = [encodings_of(path, encoding)[0] for path in paths]
        if corpus.columns or set(own_encodings) - {None, general}:
            identity.append((corpus.columns, own_encodings))
    label = "-".join(Path(name).name.removesuffix(".gz") for name in train[0].paths[:2])
    names = [
        name
        for corpus in (*train, *dev)
        for name in ([corpus.name] if isinstance(corpus, Sentences) else corpus.paths[:2])
    ]
    return Corpus(
        label,
        ", ".join(names),
        hashlib.sha256(ascii(identity).encode()).hexdigest(),
        prepare_files,
        tuple(terms.values()),
    )


def vocabulary_in(folder: PathLike | None, beam_options: Sequence[str]) -> Vocabulary | None:
    """Of a run, or of prepared data."""
    if not folder:
        return None
    if Path(folder, MANIFEST).exists():
        return Run.open(Path(folder)).vocabulary
    return PreparedData.open(folder, beam_options).vocabulary


def dictionary_in(
    file: PathLike | None, train: Sequence["CorpusFiles"], encoding: Encoding
) -> dict[str, str]:
    """Each term's translation or "", by its key and in their order."""
    from tfnmt.files.term_lists import read_translations

    return read_translations(os.fspath(file), train[0].languages, encoding) if file else {}


def sample_corpus(beam_options: Sequence[str]) -> Corpus:
    """The generated English-German sample."""

    def prepare_sample(out: Path, recipe: "Recipe", vocabulary: Vocabulary | None) -> PreparedData:
        from beam_pipelines.prepare import prepare
        from tfnmt.data.sample_corpus import write_sample
        from tfnmt.files.corpus_files import CorpusFiles

        _logger.info(
            "No data was given, so this trains on the built-in sample: generated English-German "
            "sentences, which say nothing about quality on real text. Give yours with --train."
        )
        with scratch_folder(out) as folder:
            files = write_sample(folder)
            sides = 1 if recipe.prepare.monolingual else 2
            return prepare(
                [CorpusFiles(files.train[:sides])],
                [CorpusFiles(files.dev[:sides])],
                out,
                recipe.prepare,
                vocabulary=vocabulary,
                beam_options=beam_options,
            )

    return Corpus(SAMPLE, "the built-in sample", SAMPLE, prepare_sample)


def _trained_vocabulary(folder: Path) -> Vocabulary | None:
    if not (folder / MANIFEST).exists():
        return None
    run = Run(folder)
    return run.vocabulary if run.has_weights() else None


def _digest_of_rows(corpus: Sentences) -> str:
    digest = hashlib.sha256()
    for row in corpus.rows:
        digest.update(ascii(row).encode())
    return digest.hexdigest()


def _digest(name: str, files: "LocalFiles") -> str:
    if not url_of(name) and not Path(name).is_file():
        # A pipe could be read only once, and a rerun must be able to recognise its corpus.
        raise UserError(
            f"{name} {'is not a regular file' if Path(name).exists() else 'does not exist'}"
        )
    with files.open(name) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

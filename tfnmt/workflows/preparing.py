"""The jobs that Apache Beam runs on text: preparing it, aligning it and finding its terms."""

import dataclasses
import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfnmt.atomic import temporary_folder
from tfnmt.data import prepared
from tfnmt.data.alignment.folder import LINKS_FILE, Link, parse_links
from tfnmt.data.alignment.options import AlignOptions
from tfnmt.data.options import PrepareOptions
from tfnmt.errors import UserError
from tfnmt.quiet import quietly
from tfnmt.storage.files import Storage
from tfnmt.storage.urls import joined, url_of
from tfnmt.workflows.arguments import EncodingNames, PathLike, encodings_in
from tfnmt.workflows.corpora import dictionary_in, vocabulary_in
from tfnmt.workflows.given_text import Text, corpora_in, only_corpus

TERM_COUNT = 10_000
_MOST_TERMS = 1_000_000


@dataclasses.dataclass(frozen=True)
class Prepared(prepared.PreparedData):
    """It stands for its folder wherever a path is taken."""

    location: str  # as it was given, since it may be remote
    report: dict[str, Any]  # what was read, kept and dropped

    def __fspath__(self) -> str:
        return self.location


@dataclasses.dataclass(frozen=True)
class Alignment:
    folder: str
    beam_options: Sequence[str] = dataclasses.field(default=(), repr=False)  # may hold a key

    def links(self) -> Iterator[list[Link]]:
        """For each pair, the source and target positions that are linked."""
        with Storage(self.beam_options).open(joined(self.folder, LINKS_FILE)) as file:
            yield from map(parse_links, file)


class Term(NamedTuple):
    term: str
    translation: str  # empty if none was found
    score: float
    occurrences: int
    sentences: int


@quietly()
def prepare(
    train: Text,
    dev: Text | None = None,
    *,
    out: PathLike,
    languages: Sequence[str] | None = None,
    encoding: EncodingNames = None,
    terms: PathLike | None = None,
    vocabulary: PathLike | None = None,
    beam_options: Sequence[str] = (),
    **options: Any,
) -> Prepared:
    """Cleans text, learns a vocabulary and writes training shards.

    Args:
        train, dev, languages, encoding, terms, vocabulary, beam_options: as for `Run.train`.
        out: a new folder, or one that this wrote.
        **options: a recipe's `Prepare` settings, such as `vocabulary_size` and `max_length`.
    """
    settings, encoding, out = PrepareOptions(**options), encodings_in(encoding), _named(out)
    corpora = corpora_in(train, languages), corpora_in(dev, languages)

    from beam_pipelines.prepare import prepare

    data = prepare(
        *corpora,
        out,
        settings,
        encoding=encoding,
        vocabulary=vocabulary_in(vocabulary, beam_options),
        terms=dictionary_in(terms, corpora[0], encoding),
        beam_options=beam_options,
    )
    report = json.loads((data.folder / prepared.REPORT_FILE).read_bytes())
    fields = {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
    return Prepared(**fields, location=out, report=report)


@quietly()
def align(
    train: Text | None = None,
    *,
    data: PathLike | None = None,
    out: PathLike,
    languages: Sequence[str] | None = None,
    encoding: EncodingNames = None,
    beam_options: Sequence[str] = (),
    **options: Any,
) -> Alignment:
    """Links the words of one corpus, or the wordpieces of prepared data.

    Args:
        train, data, languages, encoding, beam_options: as for `Run.train`.
        out: a new folder, or one that this wrote.
        **options: `iterations`, `method` and `split`, as the command has them.
    """
    settings, encoding, out = AlignOptions(**options), encodings_in(encoding), _named(out)
    if (train is None) == (data is None):
        raise UserError("give either train or data")
    if data and (encoding or settings.split != AlignOptions().split):
        raise UserError("--encoding and --split are for --train; prepared data needs neither")

    from beam_pipelines.align import align_prepared, align_text

    if train is not None:
        corpus = only_corpus(train, languages)
        align_text(corpus, out, beam_options, options=settings, encoding=encoding)
    elif data is not None:
        pairs = prepared.PreparedData.open(data, beam_options)
        align_prepared(pairs, out, beam_options, options=settings)
    return Alignment(out, beam_options)


@quietly()
def terms(
    train: Text | None = None,
    *,
    text: Text | None = None,
    general: Text | None = None,
    count: int = TERM_COUNT,
    keep_rare: bool = False,
    out: PathLike | None = None,
    languages: Sequence[str] | None = None,
    encoding: EncodingNames = None,
    beam_options: Sequence[str] = (),
) -> list[Term]:
    """Ranks a domain's words, and proposes translations if the text is parallel.

    Args:
        train, languages, encoding, beam_options: as for `Run.train`.
        text: the domain's text untranslated, in place of `train`.
        general: everyday text in the source's language.
        count: the most terms to list.
        keep_rare: also list words of very few sentences, which may be people's names.
        out: a new TSV file to write them to as well.
    """
    domain = text if train is None else train
    if domain is None or (train is not None and text is not None):
        raise UserError("give either train or text")
    if not 1 <= count <= _MOST_TERMS:
        raise UserError(f"--count must be from 1 to {_MOST_TERMS:,}, not {count}")

    from beam_pipelines.terms import find_terms

    with temporary_folder() as scratch:
        rows = find_terms(
            only_corpus(domain, languages),
            train is not None,
            None if general is None else only_corpus(general),
            out or scratch / "terms.tsv",
            count,
            rare=keep_rare,
            encoding=encodings_in(encoding),
            beam_options=beam_options,
        )
    return [Term(*row) for row in rows]


def _named(path: PathLike) -> str:
    return url_of(path) or os.fspath(path)

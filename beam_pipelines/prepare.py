"""From raw corpora to a folder of prepared data."""

import dataclasses
import functools
import json
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from beam_pipelines.blocks import write_blocks
from beam_pipelines.clean import drop_unfit, hold_out, shuffle_distinct
from beam_pipelines.dictionary import with_dictionary
from beam_pipelines.file_systems import BeamFiles
from beam_pipelines.misaligned import drop_misaligned
from beam_pipelines.prepared_folder import fingerprint_of, write_prepared
from beam_pipelines.shards import write_shards
from beam_pipelines.vocabulary import make_vocabulary
from beam_pipelines.workspace import Workspace, open_workspace
from tfnmt.data.bucket_folders import Output
from tfnmt.data.dev_set import DevPair
from tfnmt.data.options import MAX_DEV_PAIRS, PrepareOptions
from tfnmt.data.prepared import FORMAT_VERSION, KIND, REPORT_FILE, CorpusMetadata, PreparedData
from tfnmt.errors import UserError
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.direction import in_one_direction
from tfnmt.files.entries import LEFT_OUT
from tfnmt.storage.files import Storage
from tfnmt.storage.store import StorageError
from tfnmt.storage.urls import url_of
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import choose_language, matching
from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.vocabulary import Vocabulary

REASONS = (
    *LEFT_OUT,
    *("blank", "too_long", "duplicate"),
    *("dev_overlap", "bad_ratio", "misaligned", "held_out"),
)

# Gives a corpus's pairs, and counts the entries that it leaves out.
_Read = Callable[[CorpusFiles, Counter[str]], Iterator[Pair]]

logger = logging.getLogger(__name__)


class _Corpus:
    """One corpus on its way through the stages."""

    def __init__(self, files: CorpusFiles, read: _Read, space: Workspace) -> None:
        self.files, self.workspace, self.dropped = files, space, Counter[str]()
        self.blocks = write_blocks(read(files, self.dropped), space)
        self.read = self.blocks.pair_count + self.dropped.total()
        # Without those that never were candidates, such as a folder's other languages.
        self.own_entries = (
            self.read - self.dropped["other_languages"] - self.dropped["not_in_table"]
        )
        if not self.read:
            raise UserError(
                f"{' and '.join(files.paths)} hold{'s' * (len(files.paths) == 1)} no text"
            )
        self.require_pairs()

    def require_pairs(self) -> None:
        if self.dropped.total() < self.read:
            return
        message = (
            f"no pair of {self.files.name} is left for training, of {self.read:,} read "
            f"(dropped: {_listed(self.dropped)})"
        )
        if self.dropped["held_out"]:
            message += "; the corpus is too small to hold out a dev set, so give one with --dev"
        raise UserError(message)


def prepare(
    train: Sequence[CorpusFiles],
    dev: Sequence[CorpusFiles],
    out: str | os.PathLike[str],
    options: PrepareOptions,
    *,
    encoding: Encoding = None,
    vocabulary: Vocabulary | None = None,
    terms: Mapping[str, str] | None = None,
    beam_options: Sequence[str] = (),
    store_declared: bool = True,
) -> PreparedData:
    """Cleans `train`, learns a vocabulary unless one is given, and writes shards to `out`.

    With no `dev`, some pairs are held out. If `out` was made from the same text and options it is
    left as it is; other prepared data there is replaced, and anything else refused. With
    `store_declared`, a target language that the files declare counts as if it had been named.
    """
    output = Output(out, KIND, FORMAT_VERSION, Storage(beam_options))
    file_system = BeamFiles(beam_options)
    read = functools.partial(_read, options.monolingual, encoding, file_system)
    declared = None
    if not options.monolingual:
        inherited = vocabulary.languages if vocabulary else ()
        train, dev, declared = in_one_direction(train, dev, encoding, file_system, inherited)
    metadata = _metadata(train, vocabulary, declared if store_declared else None)
    languages = [*(vocabulary.languages if vocabulary else ()), *(f.language for f in metadata)]
    known = list(dict.fromkeys(filter(None, languages)))
    dev_pairs, dev_dropped = _read_dev(dev, read, known)
    with open_workspace(out, beam_options) as workspace:
        corpora = [
            _Corpus(files, read, workspace.within(f"corpus{number}"))
            for number, files in enumerate(train)
        ]
        settings, given = dataclasses.asdict(options), vocabulary and vocabulary.fingerprint
        texts = [
            (c.blocks.digest, c.own_entries, c.files.languages, c.files.weight) for c in corpora
        ]
        terms = terms or {}
        if not options.term_translations:
            del settings["term_translations"]  # Data that was stored without it is then reused.
        entries = sorted(terms.items()) if options.term_translations else tuple(sorted(terms))
        inputs = fingerprint_of(texts, dev_pairs, dev_dropped.total(), settings, given, entries)
        if earlier := _made_from(inputs, out, output, beam_options):
            logger.info("Reusing %s: the text and the options are unchanged.", url_of(out) or out)
            return earlier

        logger.info("Preparing %s pairs.", f"{sum(corpus.own_entries for corpus in corpora):,}")
        languages_of_dev = [f.language if len(known) > 1 else None for f in metadata]
        buckets, dev_pairs, ratios = _clean(corpora, dev_pairs, languages_of_dev, options)
        vocabulary = make_vocabulary(list(buckets), options, vocabulary, known, workspace)
        vocabulary = with_dictionary(vocabulary, terms, list(buckets), options, workspace)
        shards = write_shards(buckets, metadata, vocabulary, options, workspace)
        for shard in shards:
            corpora[shard.corpus].dropped["too_long"] += shard.too_long
            corpora[shard.corpus].require_pairs()

        report: dict[str, Any] = _counts(corpora) | {
            "corpora": [
                {"name": corpus.files.name, **_counts([corpus]), "typical_length_ratio": ratio}
                for corpus, ratio in zip(corpora, ratios, strict=True)
            ],
            "dev_pairs": len(dev_pairs),
            "dev_pairs_blank": dev_dropped["blank"] + dev_dropped["untranslated"],
            "dev_dropped": dict(dev_dropped),
            "vocabulary_size": {"source": vocabulary.source.size, "target": vocabulary.target.size},
            "dictionary_terms": len(vocabulary.terms),
            "options": settings,
        }
        with output.writing() as staging:
            (staging / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n")
            write_prepared(
                staging, shards, metadata, vocabulary, dev_pairs, options, inputs, workspace.storage
            )
    logger.info(
        "Kept %s pairs (dropped: %s), with %s for dev and %s pieces.",
        f"{report['pairs_kept']:,}",
        _listed(Counter(report["dropped"])),
        f"{len(dev_pairs):,}",
        f"{vocabulary.source.size:,}"
        + ("" if vocabulary.shared else f" + {vocabulary.target.size:,}"),
    )
    return PreparedData.of_copy(output.copy) if output.copy else PreparedData.open(out)


def _made_from(
    inputs: str, out: str | os.PathLike[str], output: Output, beam_options: Sequence[str]
) -> PreparedData | None:
    try:
        if output.bucket and output.bucket.manifest().get("inputs_fingerprint") != inputs:
            return None  # and need not be fetched
        earlier = PreparedData.open(out, beam_options)
    except StorageError:
        raise
    except UserError:  # absent or damaged, and so made afresh
        return None
    return earlier if earlier.inputs_fingerprint == inputs else None


def _clean(
    corpora: list[_Corpus], dev: list[DevPair], languages: list[str | None], options: PrepareOptions
) -> tuple[dict[str, int], list[DevPair], list[float]]:
    """The stored lists of kept pairs with their corpora, the dev set, and the length ratios."""
    shuffled = [shuffle_distinct(c.blocks, options, c.workspace, c.dropped) for c in corpora]
    holds_out = not dev
    if holds_out:
        # Each direction's first corpus gives its share; word lists and the like come later.
        directions = {corpus.files.languages if languages[0] else None for corpus in corpora}
        most = max(options.held_out_pairs // len(directions), 1)
        for corpus, buckets, language in zip(corpora, shuffled, languages, strict=True):
            direction = corpus.files.languages if language else None
            count = corpus.read - corpus.dropped.total()
            if direction in directions and (
                found := hold_out(buckets, count, most, corpus.workspace)
            ):
                dev = dev + [DevPair(*pair, language) for pair in found]
                directions.remove(direction)
    kept: dict[str, int] = {}
    for number, (corpus, buckets) in enumerate(zip(corpora, shuffled, strict=True)):
        space, pairs = corpus.workspace, [(pair.source, pair.reference) for pair in dev]
        names = drop_unfit(buckets, pairs, holds_out, space, corpus.dropped)
        corpus.require_pairs()
        if options.drop_misaligned:
            corpus.dropped["misaligned"] = drop_misaligned(names, options.misaligned_caught, space)
            corpus.require_pairs()
        kept |= {space.prefix + name: number for name in names}
    if not dev:
        raise UserError("there are no real pairs to hold out as a dev set; give one with --dev")
    return kept, dev, [round(buckets.proportion.typical_ratio, 3) for buckets in shuffled]


def _metadata(
    train: Sequence[CorpusFiles], given: Vocabulary | None, declared: str | None
) -> list[CorpusMetadata]:
    known, metadata = list(given.languages if given else ()), []
    for files in train:
        language = files.target_language or (declared if files.direction else None)
        if language and len(same := matching(language, given.languages if given else ())) == 1:
            (language,) = same
        if language and language not in known:
            known.append(language)
        metadata.append(CorpusMetadata(files.name, files.weight, language))
    if len(known) > 1 and not all(corpus.language for corpus in metadata):
        raise UserError(f"a model for {', '.join(known)} needs --languages for every corpus")
    return metadata


def _read(
    monolingual: bool,
    encoding: Encoding,
    file_system: BeamFiles,
    files: CorpusFiles,
    dropped: Counter[str],
) -> Iterator[Pair]:
    """Monolingual text goes through the stages as its own translation."""
    if monolingual:
        return ((line, line) for line in files.lines(encoding, file_system))
    return files.pairs(encoding, file_system, dropped)


def _read_dev(
    dev: Sequence[CorpusFiles], read: _Read, known: list[str]
) -> tuple[list[DevPair], Counter[str]]:
    """The normalised pairs, and how many were left out for each reason."""
    pairs: list[DevPair] = []
    left_out = Counter[str]()
    for files in dev:
        target = files.target_language or (files.direction and files.direction[1])
        if len(known) > 1 and not target:
            raise UserError(f"a model for {', '.join(known)} needs --languages after each --dev")
        language = choose_language(target, known) if len(known) > 1 else None
        before = len(pairs)
        for source, target in (map(normalize, p) for p in read(files, left_out)):
            if source.strip() and target.strip():
                pairs.append(DevPair(source, target, language))
            else:
                left_out["blank"] += 1
            if len(pairs) > MAX_DEV_PAIRS:
                raise UserError(f"{files.name}: more than the limit of {MAX_DEV_PAIRS:,} dev pairs")
        if len(pairs) == before:
            raise UserError(f"the dev set {' and '.join(files.paths)} holds no pair of sentences")
    return pairs, left_out


def _counts(corpora: list[_Corpus]) -> dict[str, Any]:
    read = sum(corpus.read for corpus in corpora)
    dropped = {reason: sum(corpus.dropped[reason] for corpus in corpora) for reason in REASONS}
    return {"pairs_read": read, "pairs_kept": read - sum(dropped.values()), "dropped": dropped}


def _listed(dropped: Counter[str]) -> str:
    return ", ".join(f"{dropped[r]:,} {r}" for r in REASONS if dropped[r]) or "none"

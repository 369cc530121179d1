"""From parallel text, or prepared data, to alignments, scores and a lexical table."""

import itertools
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from beam_pipelines.aligner import Aligner, TokenPair
from beam_pipelines.file_systems import BeamFiles
from beam_pipelines.workspace import open_workspace
from tfnmt.data.alignment.folder import LINKS_FILE
from tfnmt.data.alignment.lexicon import FORMAT_VERSION, KIND, LEXICON_FILE, Entry, write_lexicon
from tfnmt.data.alignment.links import SOURCE, TARGET, key_words
from tfnmt.data.alignment.model import Expectation
from tfnmt.data.alignment.options import AlignOptions
from tfnmt.data.alignment.words import split_words
from tfnmt.data.bucket_folders import Output
from tfnmt.data.manifest import write_manifest
from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import read_shard
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.storage.files import Storage
from tfnmt.text.encodings import Encoding
from tfnmt.text.scripts import is_unsegmented

_SPLIT_SAMPLE_PAIRS = 20_000
_LEXICON_PROBABILITY = 1e-4  # the least that is listed, in the likelier direction
_LEXICON_LINKS = 1e-3
_DEFAULTS = AlignOptions()

logger = logging.getLogger(__name__)


def align_text(
    files: CorpusFiles,
    out: str | os.PathLike[str],
    beam_options: Sequence[str] = (),
    *,
    options: AlignOptions = _DEFAULTS,
    encoding: Encoding = None,
) -> None:
    """Aligns words. Line n of each output file belongs to line n of the input."""
    pairs = _split(files.pairs(encoding, BeamFiles(beam_options), Counter()), options.split)
    _align(pairs, out, options, beam_options, None)


def align_prepared(
    data: PreparedData,
    out: str | os.PathLike[str],
    beam_options: Sequence[str] = (),
    *,
    options: AlignOptions = _DEFAULTS,
) -> None:
    """Aligns wordpieces. The lines of the output follow the records, shard by shard."""
    source, target = data.vocabulary.source.pieces, data.vocabulary.target.pieces
    pairs = (
        ([source[i] for i in record.source_ids], [target[i] for i in record.target_ids])
        for shard in data.shards
        for record in read_shard(shard.path)
    )
    _align(pairs, out, options, beam_options, data)


def _align(
    pairs: Iterable[TokenPair],
    out: str | os.PathLike[str],
    options: AlignOptions,
    beam_options: Sequence[str],
    data: PreparedData | None,
) -> None:
    output = Output(out, KIND, FORMAT_VERSION, Storage(beam_options))
    with open_workspace(out, beam_options) as workspace, output.writing() as folder:
        aligner = Aligner(_recorded(pairs, folder), data is None, options.iterations, workspace)
        write_lexicon(folder / LEXICON_FILE, _entries(aligner.keys, aligner.counts, aligner.words))
        total = skipped = 0
        with (
            open(folder / LINKS_FILE, "w") as links,
            open(folder / "scores.txt", "w") as scores,
        ):
            for line, score in aligner.decode(options.method):
                links.write(f"{line}\n")
                scores.write(f"{score:.4f}\n")
                total += 1
                skipped += score == -np.inf
        write_manifest(
            folder,
            KIND,
            FORMAT_VERSION,
            units="wordpieces" if data else "words",
            data_fingerprint=data.fingerprint if data else None,
            vocabulary_fingerprint=data.vocabulary.fingerprint if data else None,
            pairs=total,
            pairs_skipped=skipped,
            options=asdict(options),
            tension={
                "forward": aligner.model[TARGET].tension,
                "reverse": aligner.model[SOURCE].tension,
            },
        )
    note = f"; {skipped:,} blank or over-long pairs have no links" if skipped else ""
    logger.info("Aligned %s pairs%s.", f"{total - skipped:,}", note)


def _split(pairs: Iterator[tuple[str, str]], split: str) -> Iterator[TokenPair]:
    head = list(itertools.islice(pairs, _SPLIT_SAMPLE_PAIRS))
    unsegmented = [
        is_unsegmented(pair[side] for pair in head) if split == "auto" else split == "characters"
        for side in (SOURCE, TARGET)
    ]
    for source, target in itertools.chain(head, pairs):
        yield split_words(source, unsegmented[SOURCE]), split_words(target, unsegmented[TARGET])


def _recorded(pairs: Iterable[TokenPair], folder: Path) -> Iterator[TokenPair]:
    """Passes the pairs on, and writes down the tokens that the links will count."""
    with (
        open(folder / "tokens.source.txt", "w", encoding="utf-8") as source_file,
        open(folder / "tokens.target.txt", "w", encoding="utf-8") as target_file,
    ):
        for source, target in pairs:
            source_file.write(" ".join(source) + "\n")
            target_file.write(" ".join(target) + "\n")
            yield source, target


def _entries(
    keys: np.ndarray, counts: list[Expectation], words: list[list[str]]
) -> Iterator[Entry]:
    """The word pairs worth listing: by source word, and then likeliest first."""
    source, target = key_words(keys, SOURCE), key_words(keys, TARGET)
    forward, reverse = counts[TARGET].pairs, counts[SOURCE].pairs
    links = (forward + reverse) / 2
    forward = forward / np.bincount(source, forward)[source]
    reverse = reverse / np.bincount(target, reverse)[target]
    likely = np.maximum(forward, reverse) >= _LEXICON_PROBABILITY
    rows = np.flatnonzero(likely & (links >= _LEXICON_LINKS))
    alphabetical = np.argsort(np.argsort(np.array(words[SOURCE], object)))
    for row in rows[np.lexsort((-forward[rows], alphabetical[source[rows]]))]:
        pair = words[SOURCE][source[row]], words[TARGET][target[row]]
        yield Entry(*pair, forward[row], reverse[row], links[row])

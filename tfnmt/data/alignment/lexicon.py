"""The aligner's lexical table: a TSV file that both a spreadsheet and a shortlist can read."""

import csv
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfnmt.data.manifest import read_manifest
from tfnmt.errors import UserError
from tfnmt.files.tables.spreadsheet import ENCODING, unguarded, write_tsv
from tfnmt.text.special_ids import PAD
from tfnmt.text.vocabulary import Vocabulary

KIND = "alignment"
FORMAT_VERSION = 1
LEXICON_FILE = "lexicon.tsv"


class Entry(NamedTuple):
    source: str
    target: str
    target_given_source: float
    source_given_target: float
    links: float  # expected, as the mean of the two directions


def write_lexicon(path: Path, entries: Iterable[Entry]) -> None:
    write_tsv(path, Entry._fields, entries)


def read_lexicon(path: Path) -> Iterator[Entry]:
    with open(path, encoding=ENCODING, newline="") as file:
        rows = csv.reader(file, delimiter="\t")
        try:
            if tuple(next(rows, ())) != Entry._fields:
                raise ValueError("the header is missing")
            for source, target, forward, reverse, links in rows:
                words = unguarded(source), unguarded(target)
                yield Entry(*words, float(forward), float(reverse), float(links))
        except (ValueError, csv.Error) as error:
            raise UserError(f"{path}, line {rows.line_num} is damaged: {error}") from None


def likeliest_translations(
    align_folder: str | os.PathLike[str], vocabulary: Vocabulary, count: int
) -> np.ndarray:
    """int32 [source pieces, count]: each piece's target pieces, likeliest first, then PAD."""
    folder = Path(align_folder)
    manifest = read_manifest(folder, KIND, FORMAT_VERSION)
    if manifest.get("vocabulary_fingerprint") != vocabulary.fingerprint:
        raise UserError(
            f"{folder} does not align this vocabulary's pieces; "
            "run tfnmt align --data on the data that it was learnt from"
        )
    source_ids, target_ids = vocabulary.source.ids, vocabulary.target.ids
    candidates: list[list[tuple[float, int]]] = [[] for _ in range(vocabulary.source.size)]
    for entry in read_lexicon(folder / LEXICON_FILE):
        if entry.source not in source_ids or entry.target not in target_ids:
            raise UserError(f"{folder / LEXICON_FILE} has an unknown piece in {entry[:2]}")
        candidate = (-entry.target_given_source, target_ids[entry.target])
        candidates[source_ids[entry.source]].append(candidate)
    table = np.full((vocabulary.source.size, count), PAD, np.int32)
    for row, found in zip(table, candidates, strict=True):
        best = [target_id for _, target_id in sorted(found)[:count]]
        row[: len(best)] = best
    return table

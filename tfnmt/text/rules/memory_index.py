"""Stores a translation memory's entries, and finds them by key or by a similar source.

Tantivy proposes candidates by BM25 over words and pairs of words, or characters where a script
has no spaces. RapidFuzz ranks them by edit distance.
"""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import tantivy
from rapidfuzz.distance import Indel

from tfnmt.text.parallel import Pair
from tfnmt.text.units import split_units, unit_key

MATCHES = 3  # for each sentence
LEAST_SIMILARITY = 0.35
_CANDIDATES = 32
_MOST_UNITS = 256  # of a text are compared
# A search takes the rarest grams that this many entries hold in all, whatever the memory's size.
_MOST_POSTINGS = 50_000
_WRITER_BYTES = 256 << 20

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_unsigned_field("number", stored=True)
    .add_text_field("keys", tokenizer_name="whitespace", index_option="basic")
    .add_text_field("grams", tokenizer_name="whitespace", index_option="freq")
    .add_bytes_field("source", stored=True)
    .add_bytes_field("target", stored=True)
    .build()
)


class Match(NamedTuple):
    number: int  # of its entry, from 0
    source: str
    target: str
    similarity: float = 1.0


class MemoryIndex:
    """Several threads may share one."""

    def __init__(self, index: tantivy.Index) -> None:
        index.config_reader("manual")  # Otherwise a thread would watch its folder.
        self._searcher = index.searcher()

    @classmethod
    def build(
        cls, entries: Iterable[tuple[Pair, Sequence[str]]], folder: Path | None = None
    ) -> "MemoryIndex":
        """Each entry is a pair, whose source is normalised, and the keys to find it by."""
        index = tantivy.Index(_SCHEMA, str(folder) if folder else None)
        writer = index.writer(_WRITER_BYTES, num_threads=1)  # so that ties fall alike each time
        for number, ((source, target), keys) in enumerate(entries):
            document = tantivy.Document()
            document.add_unsigned("number", number)
            document.add_text("keys", " ".join(map(_digest, keys)))
            document.add_text("grams", " ".join(_grams(_units(source))))
            document.add_bytes("source", source.encode())
            document.add_bytes("target", target.encode())
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        return cls(index)

    @classmethod
    def open(cls, folder: Path) -> "MemoryIndex":
        """Raises ValueError if it is damaged. The files are mapped, and not read."""
        return cls(tantivy.Index.open(str(folder)))

    def count(self, key: str) -> int:
        return self._searcher.doc_freq("keys", _digest(key))

    def with_key(self, key: str) -> list[Match]:
        """In the order of the entries."""
        count = self.count(key)
        return self._found(_term("keys", _digest(key)), count) if count else []

    def nearest(self, text: str, admits: Callable[[Match], bool] = bool) -> list[Match]:
        """The most similar entry, then those that best supply what the earlier ones lack."""
        units = _units(text)
        candidates: dict[Match, set[str]] = {}
        wanted = set(_grams(units))
        for match in self._found(self._query(wanted), _CANDIDATES):
            own = _units(match.source)
            match = match._replace(similarity=Indel.normalized_similarity(units, own))
            if match.similarity >= LEAST_SIMILARITY and admits(match):
                candidates[match] = wanted.intersection(_grams(own))
        chosen: list[Match] = []
        covered = set[str]()
        while candidates and len(chosen) < MATCHES:
            worth = 2 / len(wanted) if chosen else 0
            best = max(
                candidates, key=lambda m: m.similarity + worth * len(candidates[m] - covered)
            )
            covered |= candidates.pop(best)
            chosen.append(best)
        return chosen

    def _query(self, grams: set[str]) -> tantivy.Query:
        counts = sorted((self._searcher.doc_freq("grams", gram), gram) for gram in grams)
        clauses, postings = [], 0
        for count, gram in counts:
            if postings and postings + count > _MOST_POSTINGS:
                break
            if count:
                clauses.append((tantivy.Occur.Should, _term("grams", gram)))
                postings += count
        return tantivy.Query.boolean_query(clauses)

    def _found(self, query: tantivy.Query, most: int) -> list[Match]:
        hits = self._searcher.search(query, most, count=False).hits
        documents = (self._searcher.doc(address) for _, address in hits)
        return sorted(
            Match(found["number"][0], found["source"][0].decode(), found["target"][0].decode())
            for found in documents
        )


def similarity(one: str, other: str) -> float:
    """The share of two normalised texts' units that they have in common and in order."""
    return Indel.normalized_similarity(_units(one), _units(other))


def _units(text: str) -> list[str]:
    return list(map(unit_key, split_units(text)[:_MOST_UNITS]))


def _grams(units: list[str]) -> list[str]:
    return [*units, *map("\x01".join, itertools.pairwise(units))]


def _term(field: str, text: str) -> tantivy.Query:
    return tantivy.Query.term_query(_SCHEMA, field, text, "freq")


def _digest(key: str) -> str:
    return hashlib.blake2b(key.encode(), digest_size=12).hexdigest()

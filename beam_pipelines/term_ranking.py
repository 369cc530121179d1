"""Ranks a corpus's words by TF-IDF, with each sentence as a document."""

import functools
import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import apache_beam as beam

from beam_pipelines.regroup import Regroup, stable_hash
from beam_pipelines.widespread import widespread
from beam_pipelines.workspace import Workspace
from tfnmt.data.options import LEAST_PAIRS
from tfnmt.text.markers import SYNTHETIC_LABEL
from tfnmt.text.normalize import normalize
from tfnmt.text.rules.compounds import count_runs, find_words
from tfnmt.text.rules.placeholders import marked_corpus_text
from tfnmt.text.rules.term_matcher import MAX_TERM_CHARACTERS, TermMatcher

_MOST_RUNS = 2_000_000  # The commonest are held in memory.
_SPARE_TERMS = 50_000  # to stand in for those whose sentences turn out to be repeats


class Term(NamedTuple):
    key: str
    text: str  # as it is most often written
    score: float
    occurrences: int
    sentences: int  # that hold it


class _Tally(NamedTuple):
    spellings: Counter[tuple[str, str]]  # by key and text
    holders: Counter[str]
    sentences: Counter[None]


def rank_terms(
    blocks: list[str], general: list[str], count: int, workspace: Workspace, rare: bool = False
) -> list[Term]:
    """The best `count` in the sources of the stored lists of pairs `blocks`.

    score = occurrences * log(sentences / (1 + sentences that hold it)). With `general` blocks, the
    logarithm is of those, so a word that everyday text shares scores low. A dictionary is
    exported with its model, so the words of only a few pairs are left out, unless `rare`.
    """
    with workspace.pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create(list(enumerate(blocks)))
            | beam.Map(_count_runs, len(blocks), workspace)
            | Regroup(workspace, "runs", len(blocks))
            | beam.Map(_store_commonest, len(blocks), workspace)
        )
    runs: dict[str, int] = {}
    for partition in range(len(blocks)):
        runs |= workspace.load(f"runs-{partition}")
    workspace.store("lexicon", find_words(runs))
    with workspace.pipeline() as pipeline:
        _ = pipeline | beam.Create([*blocks, *general]) | beam.Map(_store_tally, workspace)

    domain = _total(blocks, workspace)
    reference = _total(general, workspace) if general else domain
    occurrences, texts = Counter[str](), {}
    for (key, text), number in sorted(domain.spellings.items(), key=lambda e: (e[1], e[0])):
        occurrences[key] += number
        texts[key] = text

    def term(key: str) -> Term:
        rarity = math.log(reference.sentences[None] / (1 + reference.holders[key]))
        return Term(
            key, texts[key], occurrences[key] * rarity, occurrences[key], domain.holders[key]
        )

    # A lone letter or Chinese character is mostly a particle, or what is left of a word.
    keys = (key for key in occurrences if 1 < len(key) <= MAX_TERM_CHARACTERS)
    terms = (term(key) for key in keys if rare or domain.holders[key] >= LEAST_PAIRS)
    best = heapq.nsmallest(count + _SPARE_TERMS, terms, key=lambda term: (-term.score, term.key))
    if rare:
        return best[:count]
    common = widespread_terms([term.key for term in best], blocks, workspace)
    return [term for term in best if term.key in common][:count]


def widespread_terms(keys: list[str], blocks: list[str], workspace: Workspace) -> set[str]:
    """Those that enough pairs hold, on either side, for an export to show them."""
    return widespread(functools.partial(_term_finder, keys), blocks, True, workspace)


def _term_finder(keys: list[str]) -> Callable[[str], set[str]]:
    return TermMatcher(keys).keys_in


def _sentences(block: str, workspace: Workspace) -> Iterator[str]:
    sources = (normalize(pair[0]).removeprefix(SYNTHETIC_LABEL) for pair in workspace.load(block))
    return (marked_corpus_text(source) for source in sources if source)


def _count_runs(block: tuple[int, str], partitions: int, workspace: Workspace) -> tuple[int, Any]:
    number, name = block
    buckets: list[list[tuple[str, int]]] = [[] for _ in range(partitions)]
    for key, count in count_runs(_sentences(name, workspace)).items():
        if count > 1 or " " not in key:  # Most runs occur once, and would be all the traffic.
            buckets[stable_hash(key) % partitions].append((key, count))
    return number, buckets


def _store_commonest(group: tuple[int, Any], partitions: int, workspace: Workspace) -> None:
    partition, entries = group
    totals = Counter[str]()
    for key, count in entries:
        totals[key] += count
    best = heapq.nsmallest(_MOST_RUNS // partitions, totals.items(), key=lambda e: (-e[1], e[0]))
    workspace.store(f"runs-{partition}", dict(best))


def _store_tally(block: str, workspace: Workspace) -> None:
    matcher, tally = TermMatcher(workspace.load("lexicon")), _Tally(Counter(), Counter(), Counter())
    for sentence in _sentences(block, workspace):
        found, content = matcher.find(sentence), sentence.encode()
        tally.spellings.update((key, content[start:end].decode()) for key, start, end in found)
        tally.holders.update({match.key for match in found})
        tally.sentences[None] += 1
    workspace.store(f"{block}-tally", tally)


def _total(blocks: list[str], workspace: Workspace) -> _Tally:
    total = _Tally(Counter(), Counter(), Counter())
    for block in blocks:
        for counter, part in zip(total, workspace.load(f"{block}-tally"), strict=True):
            counter.update(part)  # type: ignore[attr-defined]
    return total

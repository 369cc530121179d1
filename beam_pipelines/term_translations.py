"""Proposes a translation for each of a corpus's terms, from word alignments."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator

from beam_pipelines.aligner import Aligner
from beam_pipelines.term_ranking import widespread_terms
from beam_pipelines.workspace import Workspace
from tfnmt.data.alignment.folder import parse_links
from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.patterns import compiled
from tfnmt.text.rules.placeholder_syntax import MARK
from tfnmt.text.rules.placeholders import marked_corpus_text
from tfnmt.text.rules.term_matcher import TermMatcher
from tfnmt.text.units import byte_ends, split_units, term_key, unit_key

_ITERATIONS = 5
_MOST_TARGET_UNITS = 10


def propose_translations(
    keys: list[str], blocks: list[str], workspace: Workspace, rare: bool = False
) -> dict[str, str]:
    """By key. As with the terms, those that few pairs hold are left out, unless `rare`."""
    found = _most_linked(keys, blocks, workspace)
    if rare or not found:
        return found
    common = widespread_terms(list(map(term_key, found.values())), blocks, workspace)
    return {key: text for key, text in found.items() if term_key(text) in common}


def _most_linked(keys: list[str], blocks: list[str], workspace: Workspace) -> dict[str, str]:
    """For each term, the stretch of the target that it is most often linked to."""

    def pairs() -> Iterator[Pair]:
        for source, target in (pair for block in blocks for pair in workspace.load(block)):
            yield marked_corpus_text(normalize(source)), marked_corpus_text(normalize(target))

    tokens = ((_keys_of(source), _keys_of(target)) for source, target in pairs())
    aligner = Aligner(tokens, False, _ITERATIONS, workspace.within("align"))
    matcher, votes = TermMatcher(keys), defaultdict[str, Counter[str]](Counter)
    for (source, target), (line, _) in zip(
        pairs(), aligner.decode("grow-diag-final-and"), strict=True
    ):
        ends, units, links = (
            byte_ends(split_units(source)),
            split_units(target),
            parse_links(line.encode()),
        )
        for key, start, end in matcher.find(source):
            first, last = bisect.bisect_right(ends, start), bisect.bisect_left(ends, end)
            linked = [j for i, j in links if first <= i <= last and _is_word(units[j])]
            if linked and max(linked) - min(linked) < _MOST_TARGET_UNITS:
                text = "".join(units[min(linked) : max(linked) + 1]).strip()
                if not compiled(MARK).search(text):
                    votes[key][text] += 1
    return {key: _likeliest(texts) for key, texts in votes.items()}


def _likeliest(votes: Counter[str]) -> str:
    """Capitals that only open a sentence must neither split the vote nor win it."""
    pooled = Counter[str]()
    for text, count in votes.items():
        pooled[text.lower()] += count
    return max(votes, key=lambda text: (pooled[text.lower()], text.islower(), votes[text], text))


def _keys_of(text: str) -> list[str]:
    return list(map(unit_key, split_units(text)))


def _is_word(unit: str) -> bool:
    return any(map(str.isalnum, unit))

"""Answers lines, and sentences within them, from a translation memory.

The engine gets the rest, with their fuzzy matches if its model reads them.
"""

import functools
from collections.abc import Callable

from tfnmt.runtime.python.segments import Candidates, Segment, joined_line, split_line
from tfnmt.runtime.translation import Engine, ParallelMap, Request, Translation
from tfnmt.search.options import SearchOptions
from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.memory import TranslationMemory
from tfnmt.text.rules.memory_index import Match, similarity
from tfnmt.text.rules.placeholders import unwrapped
from tfnmt.text.rules.profile import CorpusProfile


def translate_with_memory(
    memory: TranslationMemory,
    engine: Engine,
    request: Request,
    parallel_map: ParallelMap,
    lines: list[str],
) -> list[list[Translation]]:
    """What the memory gives has no alternatives, and adds nothing to a line's score."""

    @functools.cache
    def nearest(text: str) -> list[Pair]:
        return (
            [_closest_part(m, text) for m in memory.nearest(text)] if engine.takes_matches else []
        )

    layouts = [_layout(line, memory, nearest) for line in lines]
    texts = [segment.text for layout in layouts for segment in layout if segment.is_sentence]
    found = engine.translate(texts, request._replace(matches=[*map(nearest, texts)]), parallel_map)
    candidates = (_candidates(translations, request.n_best) for translations in found)
    return [joined_line(layout, candidates, request.n_best) for layout in layouts]


def _layout(
    line: str, memory: TranslationMemory, nearest: Callable[[str], list[Pair]]
) -> list[Segment]:
    """Its segments: matches are text to copy, and the others plain text to translate."""
    if whole := memory.match(line):
        return [Segment(whole, False)]
    segments = _segments(line)
    matches = [segment.is_sentence and memory.match(segment.text) for segment in segments]
    sentences = [segment.text for segment in segments if segment.is_sentence]
    # An engine takes fuzzy matches by the line, so sentences that have their own go apart.
    if not (any(matches) or (len(sentences) > 1 and any(map(nearest, sentences)))):
        return [Segment(line, True)]
    return [
        Segment(match or segment.text, segment.is_sentence and not match)
        for segment, match in zip(segments, matches, strict=True)
    ]


def _closest_part(match: Match, text: str) -> Pair:
    """The entry, or one of its sentences if both sides have as many."""
    pairs = [(match.source, normalize(match.target))]
    if len(sources := _sentences(match.source)) > 1:
        targets = _sentences(pairs[0][1])
        pairs += zip(sources, targets, strict=True) if len(sources) == len(targets) else ()
    return max(pairs, key=lambda pair: similarity(text, pair[0])) if pairs[1:] else pairs[0]


def _segments(line: str) -> list[Segment]:
    segments = split_line(line, _rules(), SearchOptions())
    return [segment._replace(text=unwrapped(segment.text)) for segment in segments]


def _sentences(line: str) -> list[str]:
    return [segment.text for segment in _segments(line) if segment.is_sentence]


def _candidates(translations: list[Translation], n_best: int) -> Candidates:
    texts, scores = zip(
        *translations, *translations[:1] * (n_best - len(translations)), strict=True
    )
    return Candidates(texts, scores, 1)


@functools.cache
def _rules() -> LineRules:
    return LineRules(CorpusProfile.of_anything())

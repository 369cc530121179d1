"""Takes a line apart into sentences and what stands between them, and finishes their translations.

`tfnmt.runtime.graph_segments` does the same in the graph.
"""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from tfnmt.runtime.translation import BLANK_LINE
from tfnmt.search.options import SearchOptions
from tfnmt.text import placeholders, sentences
from tfnmt.text.markers import JOINT, RESERVED
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import Rewrite, compiled, rewritten
from tfnmt.text.tokenizer import Tokenizer

_WIDE_AND_NO_BREAK = "\u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
LETTER = r"\p{L}"


class Segment(NamedTuple):
    text: str  # what a model reads, if it is a sentence; else what comes out
    is_sentence: bool = False
    held: tuple[str, ...] = ()
    in_capitals: bool = False


def cleaning(source: Tokenizer) -> list[Rewrite]:
    """What becomes an ordinary space. Tabs and line feeds stay, for the gaps between sentences.

    A space without a piece would be spelt in bytes, and glue its neighbours into an unknown word.
    One that has a piece was in the training text, as before French punctuation, and stays.
    """
    unknown = "".join(
        space
        for space in _WIDE_AND_NO_BREAK
        if not any(space in source.piece(piece_id) for piece_id in source.encode(f"a{space}"))
    )
    controls = r"\x00-\x08\x0b-\x1f\x7f-\x9f" + "\u2028\u2029\u2581"
    return [("\r\n", "\n"), (f"[{controls}{unknown}]", " "), (RESERVED, "\ufffd")]


def split_line(line: str, rules: list[Rewrite], options: SearchOptions) -> list[Segment]:
    """`rules` are those of `cleaning`. A blank line has no segments."""
    line = rewritten(unicodedata.normalize("NFC", line), rules).strip(" \t\n")
    if compiled(BLANK_LINE).fullmatch(line):
        return []
    marked, held = placeholders.hold_back(line) if options.protect_placeholders else (line, [])
    chunks = sentences.split_sentences(marked) if options.split_sentences else [marked]
    segments, used = [], 0
    for number, chunk in enumerate(chunks):
        rest = chunk.lstrip(sentences.GAP)
        core = rest.rstrip(sentences.GAP)
        lead, trail = chunk[: len(chunk) - len(rest)], rest[len(core) :]
        for text in (JOINT if number and core and lead in ("", " ") else lead, core, trail):
            count = len(compiled(placeholders.MARK).findall(text)) if held else 0
            own, used = tuple(held[used : used + count]), used + count
            if text is core and _needs_translating(core, own):
                segments.append(_sentence(core, own, options))
            elif text:
                segments.append(Segment(placeholders.filled(text, own)))
    return segments


def finished(sentence: Segment, translation: str, has_terms: bool) -> str:
    """A glossary's terms stay exactly as written, so nothing beside them is changed."""
    if sentence.held and not has_terms:
        translation = placeholders.without_placeholders(translation)
    if sentence.in_capitals and not has_terms:
        translation = translation.upper()
    if sentence.held or compiled(placeholders.SLOT).search(translation):
        return placeholders.put_back(translation, sentence.held)
    return translation


def joined(texts: Iterable[str]) -> str:
    line = "".join(texts)
    return rewritten(line, sentences.JOINS) if JOINT in line else line


def _needs_translating(core: str, held: tuple[str, ...]) -> bool:
    return bool(compiled(LETTER).search(core) if held else not compiled(BLANK_LINE).fullmatch(core))


def _sentence(core: str, held: tuple[str, ...], options: SearchOptions) -> Segment:
    in_capitals = options.restore_capitals and sentences.is_in_capitals(core)
    core = sentences.in_sentence_case(core) if in_capitals else core
    return Segment(
        normalize(placeholders.numbered(core) if held else core), True, held, in_capitals
    )

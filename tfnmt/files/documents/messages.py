"""Translates a program's messages, whose layout, closing marks and shortcuts must stay."""

import functools
import unicodedata
from collections.abc import Sequence

from tfnmt.files.documents.document import Remembering, Translate
from tfnmt.files.documents.flagged import Flagged, flags_of
from tfnmt.files.documents.wrapping import paragraphs_of
from tfnmt.text.patterns import compiled
from tfnmt.text.rules.accelerators import Accelerator, find_accelerator

_MARK = r"(?:[.!?:,…。！？：，；、؟،۔।።։]|(?<!&#?\w{1,32});)"
# Closing marks, among the quotes, brackets and tags that they may stand before or after.
_ENDING = rf"(?r)(?:{_MARK}|[\s\"'\p{{Pf}}\p{{Pi}}\p{{Pe}}--[}}]]|</[^<>]*>)*+$"
_AS_LATIN = str.maketrans("。۔।።։؟،、", ".....?,,")
# In XLIFF the space between two segments may lie inside a tag of one of them.
_INNER_EDGES = (r"^((?:<[^<>/]*>)+)(\s*)", r"(?r)(\s*)((?:</[^<>]*>)+)$")


def translate_messages(
    texts: Sequence[str], translate: Translate, markers: str = "&_"
) -> list[str]:
    """`markers` are the characters that may mark an accelerator."""
    vocabulary = {word for text in texts for word in compiled(r"\w+").findall(text.lower())}
    find = functools.partial(find_accelerator, markers=markers, vocabulary=vocabulary)
    known = {}
    if isinstance(translate, Remembering):  # A label keeps the key that its translator chose.
        known = {t: translate.match(t) for t in texts if t == t.strip() and find(t)}
    rest = [text for text in texts if not known.get(text)]
    others = iter(_translated(rest, list(map(find, rest)), translate))
    return [known.get(text) or next(others) for text in texts]


def _translated(
    texts: Sequence[str], accelerators: Sequence[Accelerator | None], translate: Translate
) -> list[str]:
    messages = [
        paragraphs_of(accelerator.label if accelerator else text)
        for text, accelerator in zip(texts, accelerators, strict=True)
    ]
    sources = list(dict.fromkeys(p.text for paragraphs in messages for p in paragraphs if p.text))
    found = dict(zip(sources, translate(sources), strict=True))
    finished = {
        source: _with_inner_edges(source, _with_closing_mark(source, translation.strip()))
        for source, translation in found.items()
    }
    results = ("\n".join(p.laid_out(finished.get(p.text, "")) for p in each) for each in messages)
    return [
        Flagged(
            accelerator.put_into(result) if accelerator else result,
            flags_of(found.get(paragraph.text, "") for paragraph in paragraphs),
        )
        for result, accelerator, paragraphs in zip(results, accelerators, messages, strict=True)
    ]


def _with_closing_mark(source: str, translation: str) -> str:
    """A model adds a full stop to a label. A script's own form of the source's mark stays."""
    source_ending, ending = (compiled(f"(?V1){_ENDING}").match(t)[0] for t in (source, translation))
    wanted, found = ("".join(compiled(_MARK).findall(end)) for end in (source_ending, ending))
    body = translation[: len(translation) - len(ending)]
    is_greek_question = (wanted, found) == ("?", ";")
    is_unmarked_script = wanted == "." and compiled(r"[\p{Thai}\p{Lao}]").match(body[-1:])
    if _as_latin(wanted) == _as_latin(found) or is_greek_question or is_unmarked_script or not body:
        return translation
    closers = compiled(rf"\s*{_MARK}").sub("", ending)
    if compiled(rf"{_MARK}$").search(source_ending):
        return body + closers + wanted
    return body + wanted + closers


def _as_latin(marks: str) -> str:
    return unicodedata.normalize("NFKC", marks).translate(_AS_LATIN)


def _with_inner_edges(source: str, translation: str) -> str:
    for pattern in map(compiled, _INNER_EDGES):
        wanted, found = pattern.match(source), pattern.match(translation)
        if wanted and found and wanted[0].strip() == found[0].strip():
            translation = translation[: found.start()] + wanted[0] + translation[found.end() :]
    return translation

"""HTML, whole or a fragment. A block's text is one passage, with its inline tags."""

import functools
import html
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from html.parser import HTMLParser
from typing import NamedTuple

import webencodings

from tfnmt.errors import UserError
from tfnmt.files.documents.document import Translate
from tfnmt.files.documents.pages.page import Page
from tfnmt.files.documents.passage import Held, Kind, Passage, Run, joined, translated_passages
from tfnmt.files.documents.text_file import Edit, TextFile, edited
from tfnmt.text.encodings import Encoding

_NOT_TEXT = re.compile("code|kbd|math|pre|samp|script|style|svg|textarea|tt|var|xmp")
_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|br|cite|code|data|del|dfn|em|font|i|img|input|ins|kbd|mark|math|nobr|q"
    "|rb|rp|rt|ruby|s|samp|small|span|strike|strong|sub|sup|svg|time|tt|u|var|wbr"
)
VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
# The open elements that a start tag ends, besides a paragraph.
_IMPLIED_ENDS = {
    **{tag: (tag,) for tag in ("li", "option")},
    **dict.fromkeys(["dt", "dd"], ("dt", "dd")),
    **dict.fromkeys(["td", "th"], ("td", "th")),
    "tr": ("td", "th", "tr"),
}
_TEXT_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label", "label")
_TEXT_METADATA = r"(?i)(?:og:|twitter:)?(?:description|title)"
_ATTRIBUTE = re.compile(r"""([^\s"'<>/=]++)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]+))?""")
TEMPLATE_FIELD = r"\{\{[^{}]*\}\}|\{%[^{}]*%\}|\{#[^{}]*#\}"
_IN_TEXT = re.compile(rf"({TEMPLATE_FIELD}|&#?\w+;)")
_CHARSET = re.compile(rb"""(?i)(?:<meta[^>]*charset|<\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)""")


class _Event(NamedTuple):
    position: int
    kind: Kind | None  # None for text
    tag: str = ""
    attributes: dict[str, str | None] = {}  # noqa: RUF012


class HtmlPage(Page):
    def decoded(self, content: bytes, encoding: Encoding) -> TextFile:
        found = _CHARSET.search(content[:4096])
        known = found and webencodings.lookup(found[1].decode())
        if not known or known.name.startswith("utf-16"):  # It could not be read as ASCII then.
            return TextFile(content, self.name, encoding)
        return TextFile(content, self.name, encoding, known.codec_info.name)

    def parse(self, text: str) -> list[Passage]:
        reader = HtmlReader(text, self.name)
        self.language_spans = reader.language_spans
        return reader.passages


class HtmlReader(HTMLParser):
    def __init__(self, text: str, name: str) -> None:
        super().__init__()
        self.passages: list[Passage] = []
        self.language_spans: list[tuple[int, int]] = []
        self._text, self._events = text, list[_Event]()
        self._lines = [0, *(found.end() for found in re.finditer("\n", text))]
        self._open: list[tuple[str, bool]] = []  # each tag, and whether its text is translated
        self._open_tags = Counter[str]()
        self._pending: list[tuple[int, int, Held | None]] = []
        try:
            # The comment flushes the last text. A tag that never ends is left, as browsers do:
            # close() would take quadratic time over it.
            self.feed(text + "<!---->")
        except AssertionError as error:
            raise UserError(f"{name} is not HTML: {error}") from None
        self._note(Kind.MARKUP)
        for event, following in itertools.pairwise(self._events):
            if event.position < len(text):
                self._take(event, min(following.position, len(text)))
        self._end_passage()

    def _note(self, kind: Kind | None, tag: str = "", attributes: list | None = None) -> None:
        line, column = self.getpos()
        self._events.append(
            _Event(self._lines[line - 1] + column, kind, tag, dict(attributes or ()))
        )

    def handle_starttag(self, tag: str, attrs: list) -> None:
        self._note(Kind.MARKUP if VOID.fullmatch(tag) else Kind.OPENING, tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list) -> None:
        self._note(Kind.MARKUP, tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._note(Kind.CLOSING, tag)

    def handle_data(self, data: str) -> None:
        self._note(None)

    def handle_comment(self, data: str) -> None:
        self._note(Kind.MARKUP)

    def handle_decl(self, decl: str) -> None:
        self._note(Kind.MARKUP, "!")

    handle_pi = unknown_decl = handle_comment

    @property
    def _translates(self) -> bool:
        return self._open[-1][1] if self._open else True

    def _take(self, event: _Event, end: int) -> None:
        start, kind, tag, attributes = event
        is_inside_inline = bool(self._open_tags["svg"] or self._open_tags["math"])
        is_block = bool(tag) and not _INLINE.fullmatch(tag) and not is_inside_inline
        if kind is Kind.OPENING and is_block:
            while self._open and self._open[-1][0] in ("p", *_IMPLIED_ENDS.get(tag, ())):
                self._close()
        translates = self._translates
        if tag and kind is not Kind.CLOSING:
            translates = is_translated(tag, attributes, translates)
        if kind is Kind.OPENING:
            self._open.append((tag, translates))
            self._open_tags[tag] += 1
        elif kind is Kind.CLOSING and self._open_tags[tag]:
            while self._close() != tag:
                pass
        raw = self._text[start:end]
        has_text = translates or (tag == "textarea" and attributes.get("translate") != "no")
        if is_block:
            self._end_passage()
            self.passages += _attribute_passages(raw, event, start) if has_text else []
            for name, found in _attributes(raw) if tag == "html" else ():
                if name in ("lang", "xml:lang") and (code := found[2].strip("\"'")):
                    position = start + raw.index(code, found.start(2))
                    self.language_spans.append((position, position + len(code)))
        elif not translates:
            first = self._pending.pop()[0] if self._ends_in_value() else start
            self._pending.append((first, end, Held("")))
        else:
            inner = _attribute_passages(raw, event, 0)
            held = kind and Held("", Kind.LINE_BREAK if tag == "br" else kind, tag, inner)
            self._pending.append((start, end, held))

    def _ends_in_value(self) -> bool:
        held = self._pending[-1][2] if self._pending else None
        return held is not None and held.kind is Kind.VALUE

    def _close(self) -> str:
        tag, _ = self._open.pop()
        self._open_tags[tag] -= 1
        return tag

    def _end_passage(self) -> None:
        pending, text, self._pending = self._pending, self._text, []
        if not any(held.inner if held else text[a:b].strip() for a, b, held in pending):
            return
        start, end = pending[0][0], pending[-1][1]
        raw = text[start:end]
        start, end = end - len(raw.lstrip(" \t\n")), start + len(raw.rstrip(" \t\n"))
        runs: list[Run] = []
        spellings: dict[str, str] = {}
        for first, last, held in pending:
            raw = text[max(first, start) : min(last, end)]
            runs += [held._replace(raw=raw)] if held else text_runs(raw, spellings)
        self.passages.append(Passage(start, end, runs, functools.partial(_as_text, spellings)))


def translated_fragments(texts: Sequence[str], translate: Translate) -> list[str]:
    found = [HtmlReader(text, "the text").passages for text in texts]
    raws = [text[p.start : p.end] for text, each in zip(texts, found, strict=True) for p in each]
    results = iter(translated_passages([p for each in found for p in each], raws, translate))
    return [
        edited(text, [Edit(p.start, p.end, new) for p in each if (new := next(results))])
        for text, each in zip(texts, found, strict=True)
    ]


def is_translated(tag: str, attributes: dict[str, str | None], inherited: bool) -> bool:
    if "translate" in attributes and tag not in ("script", "style"):
        return (attributes["translate"] or "").lower() != "no"
    is_marked = "notranslate" in (attributes.get("class") or "").split()
    return inherited and not is_marked and not _NOT_TEXT.fullmatch(tag)


def text_runs(raw: str, spellings: dict[str, str]) -> list[Run]:
    """`spellings` learns which entity stood for which sign."""
    runs: list[Run] = []
    for index, run in enumerate(_IN_TEXT.split(raw)):
        text = html.unescape(run)
        if index % 2 == 0:
            runs.append(re.sub("[ \t\n]+", " ", text))
        elif text == run or run.startswith("{"):
            runs.append(Held(run))
        elif text.isspace():
            runs.append(Held(run, Kind.SPACE))
        else:
            spellings.update({text: run} if len(text) == 1 and not text.isalpha() else {})
            runs.append(text)
    return runs


def _attributes(raw: str) -> list[tuple[str, re.Match[str]]]:
    return [(found[1].lower(), found) for found in _ATTRIBUTE.finditer(raw, 1) if found[2]]


def _attribute_passages(raw: str, event: _Event, offset: int) -> list[Passage]:
    attributes, names = event.attributes, [*_TEXT_ATTRIBUTES]
    if event.tag == "input" and attributes.get("type") in ("button", "reset", "submit"):
        names += ["value"] * ("name" not in attributes)  # A named button's value is sent.
    if event.tag == "meta":
        subject = attributes.get("name") or attributes.get("property") or ""
        names += ["content"] * bool(re.fullmatch(_TEXT_METADATA, subject))
    passages = []
    for name, found in _attributes(raw) if attributes and event.tag != "link" else ():
        quote = found[2][0] * (found[2][0] in "\"'")
        if name in names and (value := found[2].strip(quote)).strip():
            start, end = (offset + position for position in found.span(2))
            write = functools.partial(_as_attribute, quote or '"')
            passages.append(Passage(start, end, text_runs(value, {}), write))
    return passages


def _as_text(spellings: dict[str, str], runs: list[Run]) -> str:
    escapes = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", **spellings})
    return joined(runs, lambda text: " ".join(text.split("\n")).translate(escapes))


def _as_attribute(quote: str, runs: list[Run]) -> str:
    return quote + _as_text({quote: html.escape(quote)}, runs) + quote

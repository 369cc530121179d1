"""CommonMark with GitHub's tables. Each paragraph, heading and cell is a passage."""

import functools
import html
import re
from collections.abc import Callable, Iterator
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from tfnmt.files.documents.pages.html_page import (
    TEMPLATE_FIELD,
    VOID,
    HtmlReader,
    is_translated,
)
from tfnmt.files.documents.pages.page import Page
from tfnmt.files.documents.passage import Held, Kind, Passage, Run, holding, joined
from tfnmt.files.documents.text_file import MAX_DEPTH, check_depth
from tfnmt.text.rules.placeholder_syntax import URL

_FRONT_MATTER = re.compile(
    r"(?s)(?:---[ \t]*\n(?!\n).*?\n(?:---|\.\.\.)|\+\+\+\n.*?\n\+\+\+)(?=\s|$)"
)
# What site generators add: fields, footnotes, wiki links, attributes, formulas and emoji.
_EXTENSION = re.compile(
    rf"{TEMPLATE_FIELD}|\[\^[^\[\]\s]+\]|\[\[[^\[\]\n]+\]\]|\{{[#.:][^{{}}\n]*\}}"
    r"|\$\$[^$]+\$\$|\$(?![\s\d])[^$\n]+(?<!\s)\$(?!\d)|(?<!\w):[a-z][a-z0-9_+-]*:"
)
_SYNTAX_LINE = re.compile(rf"\[!\w+\][+-]?|\[TOC\]|(?::::|!!!|\?\?\?).*|{TEMPLATE_FIELD}|\{{:.*\}}")
_LABEL = re.compile(r"(?:\[\^[^\[\]\s]+\]:|\[[ xX]\]|\[!\w+\][+-]?|:) +")
_SIGN = re.compile(r"[\\`*\[\]]|(?<![^\W_])_|_(?![^\W_])|<(?![ \d])|&(?=#?\w+;)|~(?=~)|(?<=~)~|!$")
_BLOCK_START = re.compile(r"(?m)^(?:(?=#+(?: |$)|[-+](?: |$)|>|[-=|: ]+$)|\d+(?=[.)](?: |$)))")
_MARKS = ("em", "strong", "s")


class MarkdownPage(Page):
    def parse(self, text: str) -> list[Passage]:
        self._text, self._references = text, dict[str, Any]()
        front = _FRONT_MATTER.match(text)
        body = "\n" * front[0].count("\n") + text[front.end() :] if front else text
        self._lines = [0, *(found.end() for found in re.finditer("\n", text)), len(text) + 1]
        # As a passage without text, it keeps what a translator has made of it.
        passages = [_verbatim(text, 0, front.end())] if front else []
        tokens, position = _parser().parse(body, self._references), 0
        for before, token in zip([None, *tokens], tokens, strict=False):
            check_depth(token.level + 2, self.name)
            if token.map and token.type in ("inline", "html_block", "fence"):
                first, last = token.map
                start, end = self._lines[first], min(self._lines[last] - 1, len(text))
                if token.type == "fence":
                    passages.append(_verbatim(text, text.index(token.markup, start), end))
                elif token.type == "html_block":
                    passages += self._html(token, start, end)
                elif before and before.tag in ("th", "td"):
                    raw = token.content.replace("|", "\\|")
                    if raw and (found := text.find(raw, max(start, position), end)) >= 0:
                        position = found + len(raw)
                        passages.append(self._passage(found, position, [token.content], "cell"))
                elif before and not token.content.startswith("$$"):
                    passages += self._paragraphs(token.content, first, before)
        return passages

    def _html(self, token: Token, start: int, end: int) -> list[Passage]:
        raw = self._text[start:end]
        if raw.split() != token.content.split():  # The marks of a quote or a list stand in it.
            start = self._text.find(token.content.strip(), start, end)
            raw = token.content.strip() * (start >= 0)
        passages = HtmlReader(raw, self.name).passages
        for passage in passages:
            passage.start, passage.end = passage.start + start, passage.end + start
        return passages

    def _paragraphs(self, content: str, first: int, opening: Token) -> Iterator[Passage]:
        """One, unless an extension's syntax takes some of its lines."""
        groups: list[list[tuple[int, str]]] = [[]]
        for number, line in enumerate(content.split("\n"), first):
            line = line.lstrip(" \t")
            start = self._text.rfind(line, self._lines[number], self._lines[number + 1])
            if start < 0 or not line or _SYNTAX_LINE.fullmatch(line.rstrip()):
                groups.append([])
            elif label := _LABEL.match(line):
                groups.append([(start + label.end(), line[label.end() :])])
            else:
                groups[-1].append((start, line))
        for group in filter(None, groups):
            (start, _), (last, line) = group[0], group[-1]
            role = "heading" if opening.markup.startswith("#") else "paragraph"
            margin = self._text[self._text.rfind("\n", 0, last) + 1 : last] if group[1:] else ""
            lines = [line for _, line in group]
            yield self._passage(start, last + len(line.rstrip()), lines, role, margin)

    def _passage(
        self, start: int, end: int, lines: list[str], role: str, margin: str = ""
    ) -> Passage:
        tokens: list[Token] = []
        _parser().inline.parse("\n".join(lines).rstrip(), _parser(), self._references, tokens)
        line_break = "\\\n" if any(line.endswith("\\") for line in lines) else "  \n"
        write = functools.partial(_written, role, margin)
        return Passage(start, end, _runs(tokens, line_break), write)


def _verbatim(text: str, start: int, end: int) -> Passage:
    return Passage(start, end, [Held(text[start:end])], functools.partial(joined, escape=str))


def _runs(tokens: list[Token], line_break: str) -> list[Run]:
    runs: list[Run] = []
    closing = ""  # the tag that ends a stretch of HTML which is not translated
    code: list[str] = []  # that stretch so far
    is_autolink = False
    for token in tokens:
        raw = token.meta.get("raw", token.markup).replace("\n", " ")
        if token.markup == "autolink" or is_autolink:
            is_autolink = token.type != "link_close"
            new: list[Run] = [] if is_autolink else [Held(raw)]
        elif token.type == "html_inline":
            held, starts_code = _tag(token.content.replace("\n", " "))
            closing = closing or f"</{held.name}>" * starts_code
            new = [held]
        elif token.type == "text":
            new = [token.content] if closing else holding(token.content, URL)
        elif token.type == "text_special" and not closing:
            is_space = token.content.isspace()
            is_held = (
                is_space
                or token.content in "$"
                or (token.info == "entity" and not token.content.isalpha())
            )
            new = [Held(raw, Kind.SPACE if is_space else Kind.VALUE) if is_held else token.content]
        elif token.type in ("softbreak", "hardbreak"):
            new = [" " if token.type == "softbreak" else Held(line_break, Kind.LINE_BREAK)]
        elif token.type == "image":
            alt = _runs(token.children or [], " ")
            new = [Held("![", Kind.OPENING, "img"), *alt, Held(raw, Kind.CLOSING, "img")]
        elif token.nesting:
            kind = Kind.OPENING if token.nesting > 0 else Kind.CLOSING
            new = [Held(raw or "[", kind, token.tag)]
        else:
            new = [
                Held(raw, Kind.MARKUP if raw.startswith(("[^", "{#", "{.", "{:")) else Kind.VALUE)
            ]
        if closing:
            code.append(joined(new, str))
            closing *= code[-1].lower() != closing
            new, code = ([], code) if closing else ([Held("".join(code))], [])
        runs += new
    return runs + [Held("".join(code))] * bool(code)


def _tag(raw: str) -> tuple[Held, bool]:
    """And whether it opens an element that is not translated."""
    found = re.match(r"<(/?)([\w-]+)", raw)
    name = found[2].lower() if found else ""
    if not found or VOID.fullmatch(name) or raw.endswith("/>"):
        return Held(raw, Kind.LINE_BREAK if name == "br" else Kind.MARKUP), False
    attributes = dict(re.findall(r"""(class|translate)=["']?([^"'>]*)""", html.unescape(raw)))
    is_code = not found[1] and not is_translated(name, attributes, True)
    return Held(raw, Kind.CLOSING if found[1] else Kind.OPENING, name), is_code


def _written(role: str, margin: str, runs: list[Run]) -> str:
    """On one line, so that no word can start a list or a heading."""
    spelt = [
        _SIGN.sub(r"\\\g<0>", run.replace("\n", " ")) if isinstance(run, str) else run.raw
        for run in runs
    ]
    spelt = ["", *spelt, ""]
    for index, run in enumerate(runs, 1):
        if isinstance(run, str):
            if not spelt[index + 1].startswith("["):  # Only there does it make an image.
                spelt[index] = re.sub(r"\\!$", "!", spelt[index])
        elif _is_mark(run):
            # A mark must touch the words inside it.
            if run.kind is Kind.OPENING and spelt[index + 1].startswith(" "):
                spelt[index : index + 2] = " " + run.raw, spelt[index + 1].lstrip(" ")
            elif run.kind is Kind.CLOSING and spelt[index - 1].endswith(" "):
                spelt[index - 1 : index + 1] = spelt[index - 1].rstrip(" "), run.raw + " "
    text = re.sub(r"\n +", "\n", "".join(spelt)).strip()
    if not _has_its_marks(text, runs):
        # Between letters, as in Chinese, or beside punctuation, Markdown's marks may be text.
        tags = [_as_tag(run) if isinstance(run, Held) else run for run in runs]
        if tags != runs:
            return _written(role, margin, tags)
    if role == "cell":
        return text.replace("|", "\\|")
    if role == "heading":
        return re.sub(r"(?<= )#+$", r"\\\g<0>", text)
    return _BLOCK_START.sub(r"\g<0>\\", text).replace("\n", f"\n{margin}")


def _is_mark(run: Run) -> bool:
    return isinstance(run, Held) and run.name in _MARKS and not run.raw.startswith("<")


def _has_its_marks(text: str, runs: list[Run]) -> bool:
    if not (wanted := sum(map(_is_mark, runs))):
        return True
    tokens: list[Token] = []
    _parser().inline.parse(text, _parser(), {}, tokens)
    return sum(token.tag in _MARKS for token in tokens) == wanted


def _as_tag(held: Held) -> Held:
    slash = "/" * (held.kind is Kind.CLOSING)
    return held._replace(raw=f"<{slash}{held.name}>") if _is_mark(held) else held


def _keeping_raw(rule: Callable[[StateInline, bool], bool]) -> Callable[[StateInline, bool], bool]:
    """The parser's tokens do not say how a code span or a link's target was spelt."""

    def recording(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if len(state.tokens) > count:
            raw = state.src[start : state.pos]
            if raw.startswith(("[", "![")):
                bracket = start + raw.index("[")
                end = state.md.helpers.parseLinkLabel(state, bracket, False)
                raw = state.src[end : state.pos]
                if raw in ("]", "][]"):  # Its text was its label as well.
                    raw = "]" + state.src[bracket : end + 1]
            state.tokens[-1].meta["raw"] = raw
        return True

    return recording


def _extension(state: StateInline, silent: bool) -> bool:
    if found := _EXTENSION.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("extension", "", 0).markup = found[0]
        state.pos = found.end()
    return bool(found)


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH})
    parser.enable(["table", "strikethrough"]).disable(["inline", "text_join"])
    parser.inline.ruler.after("image", "extension", _extension)
    rules = {"backticks": rules_inline.backtick, "autolink": rules_inline.autolink}
    for name, rule in (rules | {"link": rules_inline.link, "image": rules_inline.image}).items():
        parser.inline.ruler.at(name, _keeping_raw(rule))
    return parser

"""Android's strings.xml, with its plurals and arrays."""

import html
import itertools
import re
from xml.parsers import expat

from tfnmt.errors import UserError
from tfnmt.files.documents.passage import Held, Kind, Passage, Run, joined
from tfnmt.files.documents.resources.escapes import ESCAPE, escaped, unescaped
from tfnmt.files.documents.resources.resource import Resource
from tfnmt.files.documents.resources.tree import Node, PluralForm, indent_at
from tfnmt.files.documents.resources.values import value_runs
from tfnmt.files.documents.text_file import TextFile, check_depth
from tfnmt.text.encodings import Encoding

_TAG = r"""<(?:[^"'>]|"[^"]*"|'[^']*')*+>"""
_MARKUP = re.compile(
    r"(?s)<!\[CDATA\[(?P<cdata>.*?)\]\]>|(?P<comment><!--.*?-->|<\?.*?\?>)"
    r"|(?P<value><(?P<g>\w+:g)\b[^>]*(?<!/)>.*?</(?P=g)\s*>|&(?!#|(?:amp|lt|gt|quot|apos);)[^;]+;)"
    rf"|(?P<tag>{_TAG})|&[^;]+;|[^<&]+"
)
_SPELLING = re.compile(rf'(?:{ESCAPE})+|"|[ \t\n]+|[^\\" \t\n]+')
_CDATA = re.compile(r"(?s)<!\[CDATA\[(?:(?!\]\]>).)*+\]\]>")
_REFERENCE = re.compile(r"[@?][\w.:*+/]+")
_COMMENT_BESIDE = re.compile(r"[ \t]*<!--(?:(?!-->).)*+-->")
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


class AndroidStrings(Resource):
    def decoded(self, content: bytes, encoding: Encoding) -> TextFile:
        declared = _DECLARED.match(content)
        return TextFile(content, self.name, encoding, declared[1].decode() if declared else None)

    def parse(self, text: str) -> Node:
        return _Reader(text, self.name).root


class _Reader:
    """Expat gives the positions that lxml lacks."""

    def __init__(self, text: str, name: str) -> None:
        self._text, self._name, self._bytes = text, name, text.encode()
        self._byte = self._character = 0
        self._comment: int | None = None
        self.root = Node("", 0, len(text))
        # Each open element's node, its tag unless it is to stay, and the end of its start tag.
        self._open: list[tuple[Node, str, int]] = []
        self._parser = parser = expat.ParserCreate("utf-8")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CommentHandler = self._note_comment
        parser.DefaultHandler = lambda _: None  # With this handler, no entity is expanded.
        try:
            parser.Parse(self._bytes, True)
        except expat.ExpatError as error:
            raise UserError(f"{name} is not well-formed XML: {error}") from None

    def _position(self) -> int:
        byte = self._parser.CurrentByteIndex
        self._character += len(self._bytes[self._byte : byte].decode())
        self._byte = byte
        return self._character

    def _note_comment(self, _: str) -> None:
        if indent_at(self._text, position := self._position()) is not None:
            self._comment = position

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        check_depth(len(self._open), self._name)
        start = self._position()
        inside = re.compile(_TAG).match(self._text, start)
        assert inside
        node = Node("", start, start, lead=self._comment, indent=indent_at(self._text, start))
        parent, around, _ = self._open[-1] if self._open else (self.root, "/", 0)
        role = ""
        if around == "/":
            if tag != "resources":
                raise UserError(f"{self._name} is XML, but its root element is not <resources>")
            node, role = self.root, tag
        elif around == "resources":
            name, product = attributes.get("name", ""), attributes.get("product", "default")
            node.key = name if tag == "string" else f"{tag}:{name}"
            node.key += f":{product}" * (product != "default")
            node.is_list = tag == "string-array"
            role = tag if tag in ("string", "plurals", "string-array") else ""
            parent.children.append(node)
        elif around in ("plurals", "string-array") and tag == "item":
            node.key, role = attributes.get("quantity", str(len(parent.children))), "string"
            if quantity := re.search(r"""\squantity\s*=\s*["']""", inside[0]):
                node.plural = PluralForm("", node.key, start + quantity.end())
            parent.children.append(node)
        is_fixed = "false" in (attributes.get("translatable"), attributes.get("translateable"))
        self._open.append((node, "" if is_fixed else role, inside.end()))
        self._comment = None

    def _end(self, _: str) -> None:
        node, role, start = self._open.pop()
        text, self._comment = self._text, None
        end = node.end = start
        if text[start - 2] != "/":
            end = self._position()
            node.end = text.index(">", end) + 1
        if beside := _COMMENT_BESIDE.match(text, node.end, node.end + 1000):
            node.tail = beside.end()
        raw = text[start:end].strip(" \t\n")
        node.is_empty = bool(role) and not raw
        if role == "string" and raw and not _REFERENCE.fullmatch(raw):
            start = text.index(raw, start)
            write = _as_cdata if _CDATA.fullmatch(raw) else _as_text
            value = Passage(start, start + len(raw), _runs(raw), write)
            node.value = value if value.text.strip() else None


def _runs(raw: str) -> list[Run]:
    """As Android reads it: quotes are dropped, and outside them a run of spaces is one."""
    items: list[Run] = []
    for found in _MARKUP.finditer(raw):
        if found["tag"] and not found[0].endswith("/>"):
            kind = Kind.CLOSING if found[0].startswith("</") else Kind.OPENING
            items.append(Held(found[0], kind, found[0].strip("</>").split()[0]))
        elif found["tag"] or found["comment"] or found["value"]:
            is_break = re.fullmatch(r"<br\s*/>", found[0])
            kind = Kind.VALUE if found["value"] else Kind.LINE_BREAK if is_break else Kind.MARKUP
            items.append(Held(found[0], kind))
        else:
            items.append(html.unescape(found[0]) if found["cdata"] is None else found["cdata"])
    runs: list[Run] = []
    is_quoted = False
    for is_text, group in itertools.groupby(items, lambda item: isinstance(item, str)):
        if not is_text:
            runs += group
            continue
        words = []
        for token in _SPELLING.findall(joined(group, str)):
            is_quoted ^= token == '"'
            if token != '"':
                words.append(" " if not (is_quoted or token.strip(" \t\n")) else unescaped(token))
        runs += value_runs("".join(words))
    return runs


def _escaped(text: str) -> str:
    return re.sub("(?<= ) ", r"\\u0020", escaped(text, "'\"", "\xa0"))


def _with_safe_edges(text: str) -> str:
    """A space there would be dropped, and @ or ? would start a reference."""
    return re.sub(r"^(?=[@?])", r"\\", re.sub(r"^ | \Z", r"\\u0020", text))


def _as_text(runs: list[Run]) -> str:
    return _with_safe_edges(joined(runs, lambda text: html.escape(_escaped(text), quote=False)))


def _as_cdata(runs: list[Run]) -> str:
    text = _with_safe_edges(joined(runs, _escaped))
    return "<![CDATA[" + text.replace("]]>", "]]]]><![CDATA[>") + "]]>"

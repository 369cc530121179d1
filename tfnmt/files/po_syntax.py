"""Parses a PO file into messages that remember their lines, so that one can be edited alone.

polib and Babel read no byte escapes, and write a whole file anew.
"""

import codecs
import io
import re
from dataclasses import dataclass, field

from tfnmt.errors import UserError
from tfnmt.text.encodings import Encoding, encodings_of
from tfnmt.text.lines import stream_lines

_STRING = r'"((?:[^"\\]|\\.)*+)"'
_LINE = re.compile(
    r"\s*+(?P<obsolete>#~)?\s*+(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*\d+\s*\])?)?"
    rf"(?P<strings>(?:\s*+{_STRING})*+)\s*+(?:#.*)?"
)
_HEADER = re.compile(rb'msgid\s*""\s*msgstr((?:\s*+"[^\r\n]*")+)')
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|(.))")
_UNESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPED = {code: f"\\{code:03o}" for code in range(32)} | {
    ord(character): f"\\{letter}" for letter, character in _UNESCAPED.items()
}
# Escaped bytes wait as lone surrogates, since those of one character may span two lines.
_BYTES = re.compile("[\udc80-\udcff]+")


@dataclass
class Message:
    comments: list[str] = field(default_factory=list)  # with the blank lines above
    texts: dict[str, str] = field(default_factory=dict)  # by keyword, in the file's order
    lines: dict[str, list[str]] = field(default_factory=dict)  # of the unchanged keywords
    is_obsolete: bool = False
    line_number: int = 0

    @property
    def key(self) -> tuple[str | None, str]:
        return self.texts.get("msgctxt"), self.texts.get("msgid", "")

    @property
    def is_header(self) -> bool:
        return self.key == (None, "") and not self.is_obsolete

    @property
    def translations(self) -> list[str]:
        """One, or one for each plural form."""
        return [text for keyword, text in self.texts.items() if keyword.startswith("msgstr")]

    @property
    def flags(self) -> list[str]:
        lines = (line.strip()[2:] for line in self.comments if line.lstrip().startswith("#,"))
        return " ".join(lines).replace(",", " ").split()

    def set_translations(self, translations: list[str]) -> None:
        self.texts = {key: text for key, text in self.texts.items() if "msgstr" not in key}
        self.lines = {key: lines for key, lines in self.lines.items() if key in self.texts}
        if "msgid_plural" in self.texts:
            self.texts |= {f"msgstr[{form}]": text for form, text in enumerate(translations)}
        else:
            (self.texts["msgstr"],) = translations

    def set_flags(self, flags: list[str]) -> None:
        lines = [line for line in self.comments if not line.lstrip().startswith("#,")]
        previous = (index for index, line in enumerate(lines) if re.match(r"\s*#~?\|", line))
        if flags:
            lines.insert(next(previous, len(lines)), "#, " + ", ".join(dict.fromkeys(flags)))
        self.comments = lines

    def written(self) -> list[str]:
        lines = self.comments.copy()
        for keyword, text in self.texts.items():
            lines += self.lines.get(keyword) or [
                "#~ " * self.is_obsolete + line for line in _written(keyword, text)
            ]
        return lines


def parse_po(content: bytes, name: str, encoding: Encoding) -> tuple[list[Message], list[str]]:
    """The messages, and the lines after the last. `encoding` serves a file that declares none."""
    declared, (own, general) = _declared_charset(content), encodings_of(name, encoding)
    charset = declared or encoding or "utf-8"
    try:
        lines = list(stream_lines(io.BytesIO(content), name, charset, any_line_end=True))
    except UserError as error:
        problem, _, advice = str(error).partition("; ")
        if declared and "encoding" in problem + advice:
            problem = problem if problem.startswith(name) else f"{name}: {problem}"
            raise UserError(f"{problem}; correct charset={declared} in its header") from None
        raise
    messages, rest = _parsed(lines, name)
    for message in messages:
        if not message.is_obsolete and not ("msgid" in message.texts and message.translations):
            raise _invalid(name, message.line_number, "an entry needs a msgid and a msgstr")
        try:
            _decode_bytes(message, declared or own or general or "utf-8")
        except UnicodeDecodeError:
            raise _invalid(name, message.line_number, f"escaped bytes are not {charset}") from None
    return messages, rest


def header_fields(header: str) -> dict[str, str]:
    """By their names in lower case."""
    fields = (line.partition(":") for line in header.split("\n"))
    return {name.strip().lower(): value.strip() for name, _, value in fields}


def _declared_charset(content: bytes) -> str | None:
    header = _HEADER.search(content)
    found = header and re.search(rb"(?i)charset= ?([\w.:-]+)", re.sub(rb'"\s*"', b"", header[1]))
    charset = found[1].decode() if found else None
    # Templates say CHARSET, and msginit says ASCII of a file that has no translations yet.
    return None if charset and charset.lower() in ("charset", "ascii", "us-ascii") else charset


def _parsed(lines: list[str], name: str) -> tuple[list[Message], list[str]]:
    messages: list[Message] = []
    strings: list[tuple[Message, str, list[str]]] = []
    waiting: list[str] = []
    keyword = ""
    for number, line in enumerate(lines, 1):
        match = _LINE.fullmatch(line)
        if not match or not (match["keyword"] or match["strings"]):
            if line.strip() and not line.lstrip().startswith(("#", "domain ")):
                raise _invalid(name, number, f"cannot read {line.strip()[:40]!r}")
            waiting.append(line)
            continue
        if match["keyword"]:
            after, keyword = keyword, re.sub(r"\s", "", match["keyword"])
            if keyword == "msgctxt" or (keyword == "msgid" and after != "msgctxt"):
                messages.append(Message(waiting, {}, {}, bool(match["obsolete"]), number))
                waiting = []
        if match["obsolete"] and not (messages and messages[-1].is_obsolete):
            waiting.append(line)
            keyword = after if match["keyword"] else keyword
            continue
        if not messages or (match["keyword"] and keyword in messages[-1].lines):
            raise _invalid(name, number, "a msgid is missing")
        if match["keyword"]:
            strings.append((messages[-1], keyword, []))
        strings[-1][2].extend(re.findall(_STRING, match["strings"]))
        messages[-1].lines.setdefault(keyword, []).extend([*waiting, line])
        waiting = []
    for message, keyword, parts in strings:
        message.texts[keyword] = "".join(_ESCAPE.sub(_unescaped, part) for part in parts)
    return messages, waiting


def _unescaped(escape: re.Match[str]) -> str:
    octal, hexadecimal, letter = escape.groups()
    if letter:
        return _UNESCAPED.get(letter, escape[0])
    byte = int(octal, 8) % 256 if octal else int(hexadecimal, 16)
    return bytes([byte]).decode("ascii", "surrogateescape")


def _decode_bytes(message: Message, charset: str) -> None:
    for keyword, text in message.texts.items():
        if _BYTES.search(text):
            message.texts[keyword] = _BYTES.sub(
                lambda run: run[0].encode("ascii", "surrogateescape").decode(charset), text
            )
            if codecs.lookup(charset).name != "utf-8":
                del message.lines[keyword]  # These escapes would be wrong once saved as UTF-8.


def _written(keyword: str, text: str) -> list[str]:
    strings = [f'"{line.translate(_ESCAPED)}"' for line in re.findall(r".*\n|.+", text)]
    return [f"{keyword} {strings[0]}"] if len(strings) == 1 else [f'{keyword} ""', *strings]


def _invalid(name: str, line_number: int, reason: str) -> UserError:
    return UserError(f"{name} is not a valid PO file (line {line_number}): {reason}")

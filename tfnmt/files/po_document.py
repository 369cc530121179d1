"""Fills in a PO file's untranslated entries. Every other line stays as it is."""

import re
from collections.abc import Callable

import polib

from tfnmt.files.gettext import CHARSET, declared_language, parse_po, po_lines
from tfnmt.text.markers import PERCENT
from tfnmt.text.patterns import compiled
from tfnmt.text.placeholders import PLACEHOLDER, filled, hold_back

_BYTE_ORDER_MARK = "\ufeff"


class PoDocument:
    def __init__(self, content: bytes, name: str, encoding: str | None) -> None:
        self._content = content
        self._lines = po_lines(content, name, encoding)
        catalogue = parse_po(self._lines, name)
        self._messages = [
            message
            for message in catalogue
            if message.msgid.strip()
            and not (message.obsolete or message.msgstr or any(message.msgstr_plural.values()))
        ]
        forms = re.search(r"nplurals *= *([1-9])\b", catalogue.metadata.get("Plural-Forms", ""))
        self._forms = int(forms[1]) if forms else None
        self.untranslated = len(self._messages)
        self.language = declared_language(catalogue) or None

    def filled(self, translate: Callable[[list[str]], list[str]], language: str | None) -> bytes:
        """The file in UTF-8, with the new translations marked as fuzzy."""
        if not self._messages:
            return self._content
        texts = [text for m in self._messages for text in (m.msgid, m.msgid_plural)]
        # A message's line breaks are its layout, and msgfmt checks those at its ends.
        sources = list(dict.fromkeys(line for text in texts for line in text.split("\n")))
        translations = dict(zip(sources, translate(sources), strict=True))
        lines = self._lines.copy()
        for message in reversed(self._messages):
            self._fill(lines, message, translations)
        line_end = "\r\n" if b"\r\n" in self._content else "\n"
        mark = _BYTE_ORDER_MARK * self._content.startswith(_BYTE_ORDER_MARK.encode())
        content = (mark + line_end.join([*lines, ""])).encode()
        return CHARSET.sub(
            lambda m: m[0] if m[2].lower() == b"utf-8" else m[1] + b"UTF-8", content, 1
        )

    def _fill(self, lines: list[str], message: polib.POEntry, known: dict[str, str]) -> None:
        start = max(message.linenum - 1, 0)
        first = _find(lines, start, r"msgstr")
        end = _find(lines, first, r'(?!msgstr|")')
        lines[first:end] = [
            f'{keyword} "{polib.escape(_translated(text, known, message.flags))}"'
            for keyword, text in self._sources(message).items()
        ]
        place = _find(lines, start, r"#,|#\||msgctxt|msgid")
        if not lines[place].lstrip().startswith("#,"):
            lines.insert(place, "#, fuzzy")
        elif "fuzzy" not in message.flags:
            lines[place] = lines[place].replace("#,", "#, fuzzy,", 1)

    def _sources(self, message: polib.POEntry) -> dict[str, str]:
        """The text to translate for each `msgstr` keyword."""
        if not message.msgid_plural:
            return {"msgstr": message.msgid}
        count = self._forms or len(message.msgstr_plural) or 2
        # With more forms, the first also serves numbers such as 21, and needs the plural's fields.
        same_fields = hold_back(message.msgid)[1] == hold_back(message.msgid_plural)[1]
        is_singular = count == 2 or (count > 2 and same_fields)
        return {
            f"msgstr[{form}]": message.msgid if form == 0 and is_singular else message.msgid_plural
            for form in range(count)
        }


def _find(lines: list[str], start: int, pattern: str) -> int:
    places = range(start, len(lines))
    return next((at for at in places if re.match(pattern, lines[at].lstrip())), len(lines))


def _translated(text: str, known: dict[str, str], flags: list[str]) -> str:
    formats = [flag for flag in flags if flag.endswith("-format") and not flag.startswith("no-")]
    lines = []
    for line in text.split("\n"):
        translation = known[line]
        if formats:
            translation = _as_format(translation, line, any("brace" in flag for flag in formats))
        indent, ending = line[: len(line) - len(line.lstrip())], line[len(line.rstrip()) :]
        lines.append(indent + translation.strip() + ending if line.strip() else line)
    return "\n".join(lines)


def _as_format(translation: str, source: str, uses_braces: bool) -> str:
    """A format string may hold no field but its source's, and no loose sign that opens one."""
    signs = "[{}]" if uses_braces else f"[%{PERCENT}]"
    # The source has a field that we do not know, so only the source itself is sure to be valid.
    if re.search(signs, compiled(PLACEHOLDER).sub("", source)):
        return source
    marked, held = hold_back(translation)
    if sorted(held) != sorted(hold_back(source)[1]):
        return source
    return filled(re.sub(signs, r"\g<0>\g<0>", marked), held)

"""Joins the lines over which a message's sentences are wrapped, and wraps their translations."""

import itertools
from typing import NamedTuple

from tfnmt.text.patterns import UNSPACED, compiled

_TERMINAL_COLUMNS = 79
_FULL_LINE = 50  # A line this long was probably ended for its length.
_UNFINISHED = r"(?r)(?:[\p{L}\p{N},'\")}>]|\b(?:e\.g|i\.e)\.)$"
_COLUMN_GAP = r"[^\s.?!](?: {2}|\t)"
# A list's item, a label with its value, or a row with columns.
_OWN_LINE = rf"^(?:\w[.)] |[\w -]{{1,20}}:(?: |$))|{_COLUMN_GAP}"
_ICU = r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,"
_LINE_END = r"<[A-Za-z][^<>=]*=[^<>]*>(*SKIP)(*FAIL)|\n"
# A line may end after a space, or between two characters of a script that has no spaces.
_WORD = (
    rf"(?:<[^<>]*>|\{{[^{{}}]*\}}|[^ {UNSPACED}])+ *|[{UNSPACED}][\p{{M}}\p{{Po}}\p{{Pe}}]* *| +"
)


class Paragraph(NamedTuple):
    lines: list[str]

    @property
    def text(self) -> str:
        return " ".join(line.strip() for line in self.lines)

    def laid_out(self, translation: str) -> str:
        """With the source's indents and edges, on as many lines unless they would be too wide."""
        first, last = self.lines[0], self.lines[-1]
        if not self.text or translation == self.text:
            return "\n".join(self.lines)
        lines = [translation.strip()]
        if len(self.lines) > 1:
            words = compiled(_WORD).findall(lines[0])
            lines = _in_shares(words, [1] * len(self.lines))
            width = max(_TERMINAL_COLUMNS, *map(len, self.lines))
            widths = (width - len(_indent(first)), width - len(_indent(last)))
            if len(lines[0]) > widths[0] or max(map(len, lines)) > max(widths[1], len(lines[0])):
                lines = _in_full_lines(words, *widths)
        line_end = "\r\n" if first.endswith("\r") else "\n"
        body = (line_end + _indent(last)).join(lines)
        return _indent(first) + body + last[len(last.rstrip()) :]


def paragraphs_of(text: str) -> list[Paragraph]:
    """Every line is in one of them. Most have one line."""
    paragraphs: list[Paragraph] = []
    # Neither an ICU message nor a tag can be read in pieces.
    for line in [text] if compiled(_ICU).search(text) else compiled(_LINE_END).split(text):
        if paragraphs and _continues(paragraphs[-1].lines, line):
            paragraphs[-1].lines.append(line)
        else:
            paragraphs.append(Paragraph([line]))
    return paragraphs


def shared_out(text: str, weights: list[int]) -> list[str]:
    """Cut between words, in proportion to the weights. Empty if it has too few words."""
    shares = [text] if len(weights) == 1 else _in_shares(compiled(_WORD).findall(text), weights)
    return shares if len(shares) == len(weights) else []


def _continues(lines: list[str], line: str) -> bool:
    above, below = lines[-1].strip(), line.strip()
    if not below or not compiled(_UNFINISHED).match(above) or compiled(_OWN_LINE).search(below):
        return False
    is_full = len(lines[-1]) >= _FULL_LINE
    indent, indent_above = len(_indent(line)), len(_indent(lines[-1]))
    if indent != indent_above and not (len(lines) == 1 and (is_full or indent > indent_above)):
        return False
    # A row's last column goes on further right, and a flag by itself has no such column.
    is_row = len(lines) == 1 and bool(compiled(_COLUMN_GAP).search(above))
    if (is_row and indent <= indent_above) or (not is_row and compiled(r"--?\w").match(above)):
        return False
    if above.split()[0] == below.split()[0] and not is_full:  # a list of commands
        return False
    if is_full:
        return below[0].isalnum() or below[0] in "{(\"'"
    ends_in_small_word = compiled(r"(?:^| )(?:a|an|the|of|and|or|with)$").search(above[-6:])
    return " " in above and (below[0].islower() or bool(ends_in_small_word and below[0].isalnum()))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _in_shares(words: list[str], weights: list[int]) -> list[str]:
    count, limits = len(weights), list(itertools.accumulate(weights))
    ends = list(itertools.accumulate(map(len, words)))
    lines: list[list[str]] = [[]]
    for index, (word, end) in enumerate(zip(words, ends, strict=True)):
        is_due = (end - len(word) / 2) * limits[-1] > ends[-1] * limits[len(lines) - 1]
        if lines[-1] and (is_due or len(words) - index <= count - len(lines)):
            lines.append([])
        lines[-1].append(word)
    return ["".join(line).rstrip(" ") for line in lines]


def _in_full_lines(words: list[str], first_width: int, width: int) -> list[str]:
    lines = [""]
    for word in words:
        if lines[-1] and len(lines[-1] + word.rstrip()) > (width if lines[1:2] else first_width):
            lines.append("")
        lines[-1] += word
    return [line.rstrip(" ") for line in lines]

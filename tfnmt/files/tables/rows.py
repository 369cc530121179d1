"""Cuts a CSV or TSV file into rows of cells, whatever its separator."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from tfnmt.errors import UserError
from tfnmt.files.entries import Opened
from tfnmt.text.lines import stream_lines

Row = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells

_SEPARATORS = "\t;,|"  # The first are the rarest in text.
_SAMPLE_LINES = 200
_MOST_LINES_A_CELL = 50
_QUOTED = re.compile('"(?:[^"]|"")*+"')
_TABBED_CELL = re.compile(f"({_QUOTED.pattern}|[^\t]*)\t")


def read_rows(file: Opened) -> Iterator[Row]:
    """Leaves out empty rows. A file with no separator has one cell a row."""
    lines = stream_lines(file.stream, file.name, file.encoding, any_line_end=True)
    head = list(itertools.islice(lines, _SAMPLE_LINES))
    if head and (hint := re.fullmatch('"?sep=(.)"?', head[0], re.IGNORECASE)):  # Excel's
        separator, head = hint[1], head[1:]
    else:
        separator = _separator_of(head)
    lines = itertools.chain(head, lines)
    tabs = Counter(line.count("\t") for line in head if "\t" in line)
    width = 1 + min(tabs, key=lambda count: (-tabs[count], count), default=0)
    rows = _tabbed(lines, width) if separator == "\t" else _quoted(lines, separator, file.name)
    return ((number, cells) for number, cells in enumerate(rows, 1) if "".join(cells).strip())


def _separator_of(head: list[str]) -> str:
    lines = [f"{line}\n" for line in head if line.strip()]

    def share_of_rows_cut(separator: str) -> float:
        if separator == "\t":
            return sum("\t" in line for line in lines) / len(lines)
        try:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return 0
        return Counter(len(row) > 1 for row in rows)[True] / len(rows)

    shares = {separator: share_of_rows_cut(separator) for separator in _SEPARATORS if lines}
    best = max(shares.values(), default=0)
    # A title may hold a comma, and no separator.
    fitting = (s for s, share in shares.items() if share >= max(0.75 * best, 0.3))
    return next(fitting, "\t")


def _quoted(lines: Iterable[str], separator: str, name: str) -> Iterator[list[str]]:
    ended = (f"{line.rstrip()}\n" for line in lines)
    count = 0
    try:
        for cells in csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True):
            count += 1
            yield cells
    except csv.Error as error:
        raise UserError(
            f'{name}, row {count + 1}: {error}. Put a cell that holds " in quotes, and double '
            "those inside it"
        ) from None


def _tabbed(lines: Iterator[str], width: int) -> Iterator[list[str]]:
    """Spreadsheets quote some cells of a TSV file, and programs none, so quotes may be text."""
    ahead: list[str] = []
    while (line := ahead.pop(0) if ahead else next(lines, None)) is not None:
        cells = line.split("\t")
        if len(cells) > width and len(joined := _TABBED_CELL.findall(f"{line}\t")) == width:
            cells = joined  # A quoted cell holds a tab.
        if cells[-1].startswith('"') and cells[-1].count('"') % 2:
            ahead += itertools.islice(lines, _MOST_LINES_A_CELL - len(ahead))
            if (count := _lines_of_cell(cells, ahead)) is not None:
                ahead[:count] = ["\t".join(cells) + "\n" + "\n".join(ahead[:count])]
                continue
        filled = [cell for cell in cells if cell]
        all_quoted = all(_QUOTED.fullmatch(cell) or cell.isdecimal() for cell in filled)
        yield [_unquoted(cell, all_quoted) for cell in cells]


def _lines_of_cell(cells: list[str], ahead: list[str]) -> int | None:
    """How many more lines the last cell takes, if a spreadsheet wrote it with line breaks."""
    cell = cells[-1]
    for count, line in enumerate(ahead, 1):
        start, tab, _ = line.partition("\t")
        cell += f"\n{start}"
        if _QUOTED.fullmatch(cell):
            # Two whole rows that open and close a quotation look the same, and are likelier.
            return None if tab and len(cells) == line.count("\t") + 1 > 1 else count
        if tab:
            break
    return None


def _unquoted(cell: str, all_quoted: bool) -> str:
    needs_quotes = re.search('["\t\n,;]', cell[1:-1])
    if _QUOTED.fullmatch(cell) and (all_quoted or needs_quotes):
        return cell[1:-1].replace('""', '"')
    return cell

"""Finds a table's header and the columns of its two sides, or says why it cannot."""

import re
from collections import Counter
from typing import NamedTuple

from tfnmt.errors import UserError
from tfnmt.files.entries import SOURCE, TARGET, Columns, Languages
from tfnmt.files.tables.column_names import columns_of, sides_among
from tfnmt.files.tables.rows import Row
from tfnmt.text.languages import is_code, matching

_MOST_ROWS_ABOVE_HEADER = 20
_LETTER = re.compile(r"[^\W\d_]")
_NO_SIDE = re.compile("(?i)key|id|context|pos|part of speech|(note|comment|description)s?")


class Layout(NamedTuple):
    columns: dict[str, list[int]]  # by language or role, the source's first
    header: int | None = None  # its index among the rows that are not empty


def headed_layout(head: list[Row], languages: Languages | None, sides: int = 2) -> Layout | None:
    """`head` is the table's first rows, and `sides` how many columns of text are needed."""
    for index, (_, cells) in enumerate(head[:_MOST_ROWS_ABOVE_HEADER]):
        below = head[index + 1 :]
        headings = [cell * (not _is_numeric(below, at)) for at, cell in enumerate(cells)]
        columns = columns_of(headings, languages)
        names = sides_among(columns)
        # In a list of single terms, "source" below the top is one of them.
        heads_list = sides == 1 and names == [SOURCE] and widest(head[:index]) < len(cells)
        is_header = len(names) >= 2 or heads_list
        if is_header and _only_titles_above(head, index, names, languages):
            return Layout(columns, index)
    return None


def chosen_layout(head: list[Row], chosen: Columns, languages: Languages | None) -> Layout | None:
    """None if the table has no such columns."""
    wanted = [name.strip().casefold() for name in chosen]
    if wanted[0] == wanted[1]:
        raise UserError("--columns names one column twice")
    if all(name.isdecimal() for name in wanted):
        source, target = (int(name) - 1 for name in wanted)
        if not all(0 <= index < widest(head) for index in (source, target)):
            return None
        headed = headed_layout(head, languages)
        return Layout({SOURCE: [source], TARGET: [target]}, headed.header if headed else None)
    for index, (_, cells) in enumerate(head[:_MOST_ROWS_ABOVE_HEADER]):
        headings = [cell.strip().casefold() for cell in cells]
        if all(headings.count(name) == 1 for name in wanted):
            source, target = map(headings.index, wanted)
            return Layout({SOURCE: [source], TARGET: [target]}, index)
    return None


def plain_layout(head: list[Row], name: str, sides: int = 2) -> Layout:
    """Of a table with no header."""
    texts = _text_columns(head)
    if head and len(texts) < sides:
        raise UserError(
            f"{name} has only one column; separate a text from its translation with a tab, "
            f"a semicolon or a comma (row {head[0][0]})"
        )
    # A glossary may have a note on some rows only.
    if sides == 2 and any(2 * len(_cells_of(head, index)) > len(head) for index in texts[2:]):
        raise unclear_columns(name, head, "has more than two columns of text")
    first = head[0][1] if head and sides == 2 else []
    if any(_NO_SIDE.fullmatch(cell.strip()) for cell in first) and columns_of(first, None):
        raise unclear_columns(name, head, "has a header that names only one side")
    usual = usual_width(head)
    for number, cells in head:
        # A longer row of whole sentences has an unquoted separator, and not a note.
        if sum(map(bool, map(str.strip, cells))) > usual > 1 and cells[-1].endswith(
            (".", "!", "?")
        ):
            raise stray_separator(name, number, len(cells), usual)
    return Layout({side: [index] for side, index in zip((SOURCE, TARGET), texts, strict=False)})


def unclear_columns(name: str, head: list[Row], cause: str) -> UserError:
    width = usual_width(head)
    cells = next((cells for _, cells in head if sum(map(bool, cells)) >= width), head[0][1])
    listed = ", ".join(f"{n} {cell[:30]!r}" for n, cell in enumerate(cells[:30], 1))
    return UserError(
        f"{name} {cause}. Its columns are {listed}. Choose the source and the target with "
        "--columns, by heading or, if it has no header, by number; or head them as in en and de"
    )


def stray_separator(name: str, number: int, count: int, usual: int) -> UserError:
    return UserError(
        f"{name}, row {number}: it has {count} cells and the others {usual}; "
        "put a cell that holds the separator in quotes"
    )


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return min(widths, key=lambda width: (-widths[width], width), default=min(len(rows), 1))


def widest(rows: list[Row]) -> int:
    return max((len(cells) for _, cells in rows), default=0)


def _only_titles_above(
    head: list[Row], index: int, names: list[str], languages: Languages | None
) -> bool:
    """Below rows of text, "it" and "es" are a pair of words."""
    number, header = head[index]
    width = min(len(header), usual_width(head))

    def is_title(cells: list[str]) -> bool:
        texts = [cell for cell in cells if _LETTER.search(cell) and not cell.rstrip().endswith(":")]
        return len(texts) < 2 or len(cells) < width or cells[0].startswith("#")

    return (
        all(is_title(cells) for _, cells in head[:index])
        or names == [SOURCE, TARGET]
        or bool(languages and all(matching(code, names) for code in languages))
        or (head[index - 1][0] < number - 1 and bool(matching("en", names)))
    )


def _text_columns(head: list[Row]) -> list[int]:
    """Those that are neither empty, nor numbers, nor one language code throughout."""
    rows = [row for row in head if len(row[1]) > 1] or head
    indices = []
    for index in range(usual_width(head)):
        cells = _cells_of(rows, index)
        is_label = len(cells) > 2 and len(set(cells)) == 1 and is_code(cells[0])
        if cells and not is_label and not _is_numeric(rows, index):
            indices.append(index)
    return indices


def _is_numeric(rows: list[Row], index: int) -> bool:
    cells = _cells_of(rows, index)
    return 2 * sum(bool(_LETTER.search(cell)) for cell in cells) < len(cells)


def _cells_of(rows: list[Row], index: int) -> list[str]:
    """Those of one column that are not empty."""
    return [cells[index].strip() for _, cells in rows if "".join(cells[index : index + 1]).strip()]

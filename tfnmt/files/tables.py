"""CSV and TSV files of translations, with or without a header."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from tfnmt.errors import UserError
from tfnmt.files.column_names import ALTERNATIVE, SOURCE_LANGUAGE, TARGET_LANGUAGE, columns_of
from tfnmt.files.entries import SOURCE, TARGET, Entry, Opened
from tfnmt.files.rows import Row, read_rows
from tfnmt.text.languages import is_code, plain_code

_MOST_ROWS_ABOVE_HEADER = 20
_SAMPLE_ROWS = 200


def read_table(file: Opened, *, alternatives: bool = False) -> Iterator[Entry]:
    """Without a header, the sides are the first two columns of text.

    With `alternatives`, the cells of such columns join the target, after a |.
    """
    columns, width, rows = _body(file, 2)
    others = columns.pop(ALTERNATIVE, [])
    languages = {SOURCE: columns.pop(SOURCE_LANGUAGE, []), TARGET: columns.pop(TARGET_LANGUAGE, [])}
    for number, cells in rows:
        if "".join(cells[width:]).strip():
            raise UserError(
                f"{file.name}, row {number}: it has {len(cells)} cells and the others {width}; "
                "put a cell that holds the separator in quotes"
            )
        cells += [""] * (width - len(cells))
        texts = {}
        for order, (name, (place, *repeats)) in enumerate(columns.items()):
            code = next((cells[at] for at in languages.get(name, [])), "")
            forms = [place, *repeats, *(others if order else [])] if alternatives else [place]
            texts[plain_code(code) or name] = "|".join(cells[at].strip() for at in forms)
        yield Entry(texts, f"row {number}")


def read_first_column(file: Opened) -> Iterator[str]:
    """The source column, or the only one."""
    columns, _, rows = _body(file, 1)
    place = next(iter(columns.values()), [0])[0]
    return (cells[place].strip() for _, cells in rows if place < len(cells))


def _body(file: Opened, sides: int) -> tuple[dict[str, list[int]], int, Iterator[Row]]:
    """The columns, the source's first; the most cells in a row; and the rows below any header."""
    rows = read_rows(file)
    head = list(itertools.islice(rows, _SAMPLE_ROWS))
    for above, (_, cells) in enumerate(head[:_MOST_ROWS_ABOVE_HEADER]):
        columns = columns_of(cells, file.languages)
        if SOURCE in columns and TARGET in columns:
            known = (SOURCE, TARGET, SOURCE_LANGUAGE, TARGET_LANGUAGE, ALTERNATIVE)
            columns = {name: columns[name] for name in known if name in columns}
        texts = [name for name in columns if name in (SOURCE, TARGET) or is_code(name)]
        # Below the top, "English" and "anglais" are a glossary's entry.
        is_top = all(_filled(row) < max(_filled(cells), 2) for _, row in head[:above])
        is_header = len(texts) >= 2 or (sides == 1 and texts == [SOURCE])
        if is_header and (is_top or SOURCE in texts or all(map(is_code, filter(None, cells)))):
            body = head[above + 1 :]
            width = max(len(cells), _usual_width(body))
            return columns, width, itertools.chain(body, rows)
    texts_at = _text_columns(head)
    if head and len(texts_at) < sides:
        raise UserError(
            f"{file.name} has only one column; separate a text from its translation with a tab, "
            "a semicolon or a comma" + "".join(f" (row {number})" for number, _ in head[:1])
        )
    columns = {name: [place] for name, place in zip((SOURCE, TARGET), texts_at, strict=False)}
    # A glossary may have a note on some rows only.
    width = max((len(cells) for _, cells in head), default=0)
    return columns, width, itertools.chain(_without_stray_separators(head, file.name), rows)


def _text_columns(head: list[Row]) -> list[int]:
    """Those that are neither empty, nor numbers, nor one language code throughout."""
    places = []
    for place in range(_usual_width(head)):
        cells = [row[place].strip() for _, row in head if len(row) > max(place, 1)] or [
            row[place] for _, row in head
        ]
        with_letters = [cell for cell in cells if re.search(r"[^\W\d_]", cell)]
        is_label = len(cells) > 2 and len(set(cells)) == 1 and is_code(cells[0])
        if 2 * len(with_letters) >= sum(map(bool, cells)) > 0 and not is_label:
            places.append(place)
    return places


def _without_stray_separators(head: list[Row], name: str) -> list[Row]:
    """A longer row of whole sentences has an unquoted separator, and not a note."""
    usual = _usual_width(head)
    for number, cells in head:
        if _filled(cells) > usual > 1 and cells[-1].endswith((".", "!", "?")):
            raise UserError(
                f"{name}, row {number}: it has {len(cells)} cells and the others {usual}; "
                "put a cell that holds the separator in quotes, or name the columns in a header"
            )
    return head


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return min(widths, key=lambda width: (-widths[width], width), default=min(len(rows), 1))


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)

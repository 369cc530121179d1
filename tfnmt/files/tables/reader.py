"""CSV, TSV and Excel tables of translations, with or without a header."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from tfnmt.files.entries import SOURCE, TARGET, Entry, Opened
from tfnmt.files.tables.column_names import (
    ALTERNATIVE,
    SOURCE_LANGUAGE,
    TARGET_LANGUAGE,
    sides_among,
)
from tfnmt.files.tables.layout import (
    Layout,
    chosen_layout,
    headed_layout,
    plain_layout,
    stray_separator,
    unclear_columns,
    usual_width,
    widest,
)
from tfnmt.files.tables.rows import Row, read_rows
from tfnmt.files.tables.workbook import is_workbook, read_sheets
from tfnmt.text.languages import is_code, matching, plain_code

_SAMPLE_ROWS = 200


class _Table(NamedTuple):
    name: str
    head: list[Row]
    rest: Iterator[Row]
    layout: Layout | None  # None for a workbook's sheet of something else

    def parts(self) -> tuple[list[Row], Iterator[Row]]:
        """The rows above the header, and those below it."""
        header = self.layout.header if self.layout else None
        if header is None:
            return [], itertools.chain(self.head, self.rest)
        return self.head[:header], itertools.chain(self.head[header + 1 :], self.rest)


def read_table(file: Opened, *, alternatives: bool = False) -> Iterator[Entry]:
    """With `alternatives`, the cells of such columns join the target, after a |."""
    for table in _tables(file, 2):
        above, rows = table.parts()
        for number, _ in above if table.layout else rows:
            yield Entry({}, f"row {number}", left_out="not_in_table")
        if table.layout:
            yield from _entries(table, table.layout, rows, alternatives)


def read_first_column(file: Opened) -> Iterator[str]:
    """The source column, or the only one."""
    for table in _tables(file, 1):
        if table.layout:
            columns = table.layout.columns
            names = sides_among(columns)
            name = next(
                iter(matching(file.languages[0], names) if file.languages else ()), names[0]
            )
            index = columns[name][0]
            yield from (cells[index].strip() for _, cells in table.parts()[1] if index < len(cells))


def _tables(file: Opened, sides: int) -> list[_Table]:
    """If some sheets of a workbook have a header, the others are notes."""
    sheets = read_sheets(file) if is_workbook(file) else {"": read_rows(file)}
    tables = []
    for title, rows in sheets.items():
        if head := list(itertools.islice(rows, _SAMPLE_ROWS)):
            name = f"{file.name}, sheet {title!r}," if len(sheets) > 1 else file.name
            if file.columns:
                layout = chosen_layout(head, file.columns, file.languages)
            else:
                layout = headed_layout(head, file.languages, sides)
            tables.append(_Table(name, head, rows, layout))
    if not tables or any(table.layout for table in tables):
        return tables
    if file.columns:
        cause = f"has no columns {file.columns[0]!r} and {file.columns[1]!r}"
        raise unclear_columns(tables[0].name, tables[0].head, cause)
    return [table._replace(layout=plain_layout(table.head, table.name, sides)) for table in tables]


def _entries(
    table: _Table, layout: Layout, rows: Iterator[Row], alternatives: bool
) -> Iterator[Entry]:
    sides = {name: layout.columns[name] for name in sides_among(layout.columns)}
    for order, (name, indices) in enumerate(sides.items()):
        if len(indices) > 1 and not (alternatives and (order or name != SOURCE)):
            raise unclear_columns(table.name, table.head, f"has several columns for {name}")
    others = layout.columns.get(ALTERNATIVE, []) if alternatives else []
    labels = {SOURCE: SOURCE_LANGUAGE, TARGET: TARGET_LANGUAGE}
    width = widest(table.head)
    if layout.header is not None:
        body = table.head[layout.header + 1 :]
        width = max(len(table.head[layout.header][1]), usual_width(body))
    needed = sorted(indices[0] for indices in sides.values())[1] + 1
    for number, cells in rows:
        if "".join(cells[width:]).strip():
            raise stray_separator(table.name, number, len(cells), width)
        if len(cells) < needed:
            yield Entry({}, f"row {number}", left_out="short_row")
            continue
        cells = cells + [""] * (width - len(cells))
        texts = {}
        for order, (name, indices) in enumerate(sides.items()):
            code = next((cells[at] for at in layout.columns.get(labels.get(name, ""), [])), "")
            code = plain_code(code) if is_code(code) else name
            forms = (cells[at].strip() for at in indices + (others if order else []))
            texts[name if code in texts else code] = "|".join(filter(None, forms))
        yield Entry(texts, f"row {number}")

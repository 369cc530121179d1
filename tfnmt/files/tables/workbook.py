"""The rows of an Excel workbook."""

import warnings
from collections.abc import Iterator
from typing import Any

from tfnmt.errors import UserError
from tfnmt.files.entries import Opened
from tfnmt.files.tables.rows import Row

_ZIP_MAGIC, _OLD_OFFICE_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(file: Opened) -> bool:
    start = file.stream.read(len(_ZIP_MAGIC))
    file.stream.seek(0)
    return start in (_ZIP_MAGIC, _OLD_OFFICE_MAGIC)


def read_sheets(file: Opened) -> dict[str, Iterator[Row]]:
    """By title. Empty rows are left out, and a formula gives the value that was saved with it."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and the like
            book = openpyxl.load_workbook(file.stream, read_only=True, data_only=True)
    except Exception:  # openpyxl passes on whatever its ZIP and XML readers raise.
        raise _refusal(file.name) from None
    return {sheet.title: _rows(sheet, file.name) for sheet in book.worksheets}


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    from openpyxl.utils.escape import unescape

    width = 2  # A row ends at its last value, so one without a translation is not short.
    try:
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = ["" if value is None else unescape(str(value)) for value in values]
            if "".join(cells).strip():
                width = max(width, len(cells))
                yield number, cells + [""] * (width - len(cells))
    except Exception:
        raise _refusal(name) from None


def _refusal(name: str) -> UserError:
    return UserError(
        f"{name} is damaged, locked by a password, or not an .xlsx workbook; "
        "save its table as .xlsx or CSV"
    )

"""TSV files that a spreadsheet opens with every word still text."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

ENCODING = "utf-8-sig"  # Excel needs the byte order mark


def write_tsv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    with open(path, "w", encoding=ENCODING, newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(header)
        writer.writerows(map(_cell, row) for row in rows)


def unguarded(cell: str) -> str:
    """The text that `write_tsv` was given. Another apostrophe, as in 'tis, stays."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell


def _cell(value: str | float) -> str:
    if not isinstance(value, str):
        return str(value) if isinstance(value, int) else f"{value:.6g}"
    return f"'{value}" if _needs_guard(value) else value


def _needs_guard(text: str) -> bool:
    """An apostrophe stops a spreadsheet from reading =A1, -x, 007 or 1/2 as anything but text."""
    plain = text[:1].isalpha() or text.startswith("\u2581")
    return bool(text) and (not plain or text.lower() in ("true", "false"))

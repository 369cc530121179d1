"""Reads bilingual glossaries, and dictionaries of terms."""

import contextlib
import logging
import os
import re
from collections import Counter

from tfnmt.errors import UserError
from tfnmt.files.catalogue import reader_of
from tfnmt.files.entries import Columns, Languages
from tfnmt.files.entry_files import EntryFiles
from tfnmt.files.tables.reader import read_first_column, read_table
from tfnmt.files.tables.spreadsheet import unguarded
from tfnmt.text.encodings import Encoding
from tfnmt.text.normalize import normalize
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.rules.term_matcher import MAX_TERM_CHARACTERS
from tfnmt.text.units import term_key

MAX_ENTRIES = 2_000_000
_SHOWN_CONFLICTS = 10

logger = logging.getLogger(__name__)


def read_glossary(
    path: str | os.PathLike[str],
    languages: Languages | None = None,
    encoding: Encoding = None,
    columns: Columns | None = None,
) -> Glossary:
    files = EntryFiles([os.fspath(path)], languages, encoding, columns=columns, alternatives=True)
    return glossary_in(files, languages)


def glossary_in(files: EntryFiles, languages: Languages | None) -> Glossary:
    """Entries that give one term different translations get a warning, and any of them will do."""
    path, glossary = files.paths[0], Glossary()
    first_seen: dict[str, tuple[str, list[str]]] = {}
    conflicts: dict[str, list[str]] = {}
    for count, (sources, targets, entry) in enumerate(files.pairs(Counter(), languages), 1):
        _check_count(count, path)
        forms = _forms(targets, sources)
        for source in _forms(sources, sources) if forms else ():
            try:
                key = glossary.add(source, forms)
            except UserError as error:
                raise UserError(f"{path}, {entry.location}: {error}") from None
            location, first_forms = first_seen.setdefault(key, (entry.location, forms))
            if set(forms) != set(first_forms):
                versions = conflicts.setdefault(
                    key, [f"{source!r} is {first_forms[0]!r} in {location}"]
                )
                versions.append(f"{forms[0]!r} in {entry.location}")
    if not glossary:
        raise UserError(f"{path} holds no term with a translation")
    if conflicts:
        shown = [" and ".join(versions) for versions in conflicts.values()][:_SHOWN_CONFLICTS]
        shown += [f"and {len(conflicts) - len(shown):,} more"] * (len(conflicts) > len(shown))
        logger.warning(
            "%s has conflicting entries. The first is offered, and any will do:\n  %s",
            path,
            "\n  ".join(shown),
        )
    return glossary


def read_dictionary(
    path: str | os.PathLike[str], languages: Languages | None = None, encoding: Encoding = None
) -> tuple[str, ...]:
    """The sorted keys of a list of terms, or of a glossary's source side."""
    path = os.fspath(path)
    files = EntryFiles([path], languages, encoding)
    keys = set[str]()
    with files.opened(path) as file:
        if reader_of(file) is read_table:
            cells = read_first_column(file)
        else:
            cells = (pair[0] for pair in files.pairs(Counter(), keep_untranslated=True))
        for count, cell in enumerate(cells, 1):
            _check_count(count, path)
            if len(cell) > MAX_TERM_CHARACTERS:
                raise UserError(
                    f"{path}: {cell[:40]!r} is longer than the limit of "
                    f"{MAX_TERM_CHARACTERS} characters"
                )
            keys.update(map(term_key, _forms(cell, cell)))
    if not keys - {""}:
        raise UserError(f"{path} holds no terms")
    return tuple(sorted(keys - {""}))


def read_translations(
    path: str | os.PathLike[str], languages: Languages | None = None, encoding: Encoding = None
) -> dict[str, str]:
    """For each key of `read_dictionary`, its first translation that has a letter, or ""."""
    found = dict.fromkeys(read_dictionary(path, languages, encoding), "")
    files = EntryFiles([os.fspath(path)], languages, encoding, alternatives=True)
    with contextlib.suppress(UserError):  # A list of terms is no table of two sides.
        pairs = [pair[:2] for pair in files.pairs(Counter(), languages)]
        for sources, targets in pairs:
            forms = [form for form in _forms(targets, sources) if any(map(str.isalpha, form))]
            for key in map(term_key, _forms(sources, sources)):
                if forms and found.get(key) == "":
                    found[key] = normalize(forms[0][:MAX_TERM_CHARACTERS])
    return found


def _forms(cell: str, source: str) -> list[str]:
    """A colon and a note in brackets are the translator's, unless the source has them too."""
    if "[" in cell and "[" not in source:
        cell = re.sub(r" \[[^][]*\]", "", cell)
    parts = (cell if ":" in source else cell.replace(" : ", "|")).split("|")
    return [unguarded(part.strip()) for part in parts if part.strip()]


def _check_count(count: int, path: str) -> None:
    if count > MAX_ENTRIES:
        raise UserError(f"{path} has more than the limit of {MAX_ENTRIES:,} entries")

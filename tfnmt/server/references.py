"""Gives each language pair its side of the glossary, and of the memory's files."""

import logging
from collections.abc import Sequence

from tfnmt.errors import UserError
from tfnmt.files.catalogue import LocalFiles
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.direction import by_endings
from tfnmt.files.entries import SOURCE, TARGET, Columns, Languages
from tfnmt.files.glossary_file import GlossaryFile
from tfnmt.files.memory_files import MemoryFiles
from tfnmt.server.pairs import LanguagePair
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import base_language

logger = logging.getLogger(__name__)


def add_glossary(
    pairs: Sequence[LanguagePair], path: str, encoding: Encoding, columns: Columns | None
) -> None:
    for pair in _files_by_pair(pairs, [path], encoding):
        pair.glossary = GlossaryFile(path, _sides(pair), encoding, columns).into(pair.target)
        logger.info("%s: %s terms", pair, f"{len(pair.glossary):,}")


def add_memory(
    pairs: Sequence[LanguagePair], paths: Sequence[str], encoding: Encoding, columns: Columns | None
) -> None:
    for pair, own in _files_by_pair(pairs, paths, encoding).items():
        pair.memory = MemoryFiles(own, _sides(pair), encoding, columns).into(pair.target)
        logger.info("%s: %s entries in the memory", pair, f"{len(pair.memory):,}")


def _sides(pair: LanguagePair) -> Languages | None:
    return (pair.source, pair.target) if pair.source and pair.target else None


def _files_by_pair(
    pairs: Sequence[LanguagePair], paths: Sequence[str], encoding: Encoding
) -> dict[LanguagePair, list[str]]:
    """Among several pairs, a file goes to those whose languages it names."""
    if len(pairs) == 1:
        return {pairs[0]: list(paths)}
    found: dict[LanguagePair, list[str]] = {}
    is_parallel = _codes(paths, encoding) is None
    for group in [list(paths)] if is_parallel else [[path] for path in paths]:
        if is_parallel:  # These cannot be turned round.
            sides = [[code] for code in by_endings(group) or (SOURCE, TARGET)]
        else:
            sides = [_codes(group, encoding) or []] * 2
        sources, targets = ({base_language(code) for code in side} for side in sides)
        fitting = [
            pair
            for pair in pairs
            if base_language(pair.target or "") in targets
            and (not pair.source or sources & {SOURCE, base_language(pair.source)})
        ]
        if not fitting:
            offered = ", ".join(map(str, pairs))
            raise UserError(f"{' and '.join(group)} must name the languages of one of {offered}")
        for pair in fitting:
            found.setdefault(pair, []).extend(group)
    return found


def _codes(paths: Sequence[str], encoding: Encoding) -> list[str] | None:
    entries = CorpusFiles(tuple(paths)).entry_files(encoding, LocalFiles())
    return None if entries is None else entries.codes

"""Gives all the corpora of one command the same direction."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import PurePath

from tfnmt.errors import UserError
from tfnmt.files.catalogue import LocalFiles
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.entries import SOURCE, TARGET, Languages
from tfnmt.files.entry_files import EntryFiles
from tfnmt.files.tables.column_names import is_known_code
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import base_language, matching

_UNNAMED = (SOURCE, TARGET)

logger = logging.getLogger(__name__)


def in_one_direction(
    train: Sequence[CorpusFiles],
    dev: Sequence[CorpusFiles],
    encoding: Encoding,
    files: LocalFiles,
    inherited: Sequence[str] = (),
) -> tuple[list[CorpusFiles], list[CorpusFiles], str | None]:
    """The corpora, and the target language that those for training declare.

    A corpus without --languages follows the first one whose direction is known. `inherited` are
    the target languages of a vocabulary that is kept.
    """
    corpora = [*train, *dev]
    lead = next((corpus.languages for corpus in corpora if corpus.languages), None)
    for number, corpus in enumerate(corpora):
        entries = corpus.entry_files(encoding, files)
        if entries is None:
            endings, expected = by_endings(corpus.paths), corpus.languages or lead
            if (
                endings
                and expected
                and _bases(endings) == _bases(expected)[::-1] != _bases(expected)
            ):
                raise UserError(
                    f"by their names, {' and '.join(corpus.paths)} go from {endings[0]} to "
                    f"{endings[1]}, and this command from {expected[0]} to {expected[1]}; "
                    "swap them, or give each corpus its own --languages"
                )
            lead = lead or endings
        elif not corpus.languages:
            # Parallel files cannot be turned round, so they lead even if they come later.
            plain = (c for c in train if c.entry_files(encoding, files) is None)
            lead = lead or next(filter(None, (by_endings(c.paths) for c in plain)), None)
            direction = _direction_of(entries, lead, inherited)
            corpora[number] = dataclasses.replace(corpus, direction=direction, scanned=entries)
            if direction:
                logger.info("Reading %s from %s to %s.", corpus.name, *direction)
            lead = lead or direction
    train, dev = corpora[: len(train)], corpora[len(train) :]
    named = [corpus.target_language for corpus in train if corpus.target_language]
    declared = {corpus.direction[1] for corpus in train if corpus.direction} - {"und"}
    if not declared:
        return train, dev, None
    target = declared.pop() if len(declared) == 1 else base_language(declared.pop())
    alike = (code for code in (*named, *inherited) if base_language(code) == base_language(target))
    known = matching(target, [*named, *inherited]) or list(alike)
    return train, dev, next(iter(known), target)


def _direction_of(
    entries: EntryFiles, lead: Languages | None, inherited: Sequence[str]
) -> Languages | None:
    """None if the files name no language. "und" is a side that they leave undetermined."""
    name = ", ".join(entries.paths[:3])
    if not set(entries.codes) - set(_UNNAMED):
        return None
    if lead and len(entries.codes) > 2 and all(matching(code, entries.codes) for code in lead):
        return lead
    source, target = ("und" if code in _UNNAMED else code for code in entries.own_direction())
    if lead is None:
        if matching(source, inherited) and not matching(target, inherited):
            raise UserError(
                f"{name} goes from {source} to {target}, and the vocabulary's model translates "
                f"into {source}; give the direction with --languages"
            )
        return source, target
    own, wanted = _bases((source, target)), _bases(lead)
    if own[0] != own[1]:
        is_reversed = own[0] == wanted[1] != "und" or own[1] == wanted[0] != "und"
    else:  # such as en-US and en-GB
        is_reversed = source == lead[1]
    if is_reversed:
        source, target = target, source
    if len({base_language(target), wanted[1]} - {"und"}) > 1:
        raise UserError(
            f"{name} holds {source} and {target}, and this command goes from {lead[0]} to "
            f"{lead[1]}; give each corpus its own --languages"
        )
    return source, target


def by_endings(paths: Sequence[str]) -> Languages | None:
    """As in train.en and train.de.gz."""
    source, target = (PurePath(path.removesuffix(".gz")).suffix[1:].lower() for path in paths)
    is_named = source != target and is_known_code(source) and is_known_code(target)
    return (source, target) if is_named else None


def _bases(languages: Languages) -> list[str]:
    return list(map(base_language, languages))

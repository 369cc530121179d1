"""Tells the sentences that a caller gives from the names of files."""

import dataclasses
import math
import os
import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tfnmt.errors import UserError
from tfnmt.files.catalogue import LocalFiles
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import is_code
from tfnmt.text.lines import MAX_LINE_CHARACTERS, read_lines
from tfnmt.text.parallel import Pair
from tfnmt.workflows.arguments import PathLike

Text = PathLike | CorpusFiles | Iterable[Any]
Row = tuple[Any, ...]  # one path or sentence, or a pair of them

_SHORT_LIST = 10


@dataclasses.dataclass(frozen=True)
class Sentences(CorpusFiles):
    """Pairs or single lines in memory. `paths` only names them in messages."""

    rows: Sequence[Row] = dataclasses.field(default=(), repr=False)

    @property
    def name(self) -> str:
        return "the given sentences"

    def pairs(self, encoding: Encoding, files: LocalFiles, dropped: Counter[str]) -> Iterator[Pair]:
        if any(len(row) != 2 for row in self.rows):
            raise UserError("this needs (source, target) pairs, and was given single sentences")
        return iter(self.rows)

    def lines(self, encoding: Encoding, files: LocalFiles) -> Iterator[str]:
        if any(len(row) != 1 for row in self.rows):
            raise UserError("this needs sentences of one language, and was given pairs")
        return (line for (line,) in self.rows)

    def entry_files(self, encoding: Encoding, files: LocalFiles) -> None:
        return None

    def file_names(self, files: LocalFiles) -> list[str]:
        return []


def corpus(
    *files: PathLike,
    sentences: Iterable[str | Sequence[str]] | None = None,
    languages: Sequence[str] | None = None,
    weight: float | None = None,
    columns: Sequence[str | int] | None = None,
) -> CorpusFiles:
    """One corpus with settings of its own, for `train`, `dev` and the like.

    Args:
        *files: two parallel files, or files or folders of TMX, XLIFF, PO, MO, tables or JSON Lines.
        sentences: in place of files, (source, target) pairs, or lines of one language.
        languages: the source's code and the target's.
        weight: its share of training, beside the other corpora's.
        columns: the source's and the target's in a table, by heading or number.
    """
    if bool(files) == (sentences is not None):
        raise UserError("a corpus is either files or sentences")
    if weight is not None and not 0 < weight < math.inf:
        raise UserError("--weight is a number above 0, after the --train that it is for")
    settings = _languages(languages), weight and float(weight), _two("columns", columns)
    if sentences is None:
        return CorpusFiles(tuple(os.fspath(file) for file in files), *settings)
    rows = [tuple(map(_as_line, _row(item) or [item])) for item in sentences]
    return Sentences(("the sources", "the targets"), *settings, rows=rows)


def corpora_in(text: Text | None, languages: Sequence[str] | None = None) -> list[CorpusFiles]:
    """`languages` are for the corpora that have none of their own."""
    return [
        dataclasses.replace(found, languages=found.languages or _languages(languages))
        for found in ([] if text is None else _corpora(text))
    ]


def only_corpus(text: Text, languages: Sequence[str] | None = None) -> CorpusFiles:
    first, *others = corpora_in(text, languages)
    if others:
        raise UserError(f"this takes one corpus, and was given {len(others) + 1}")
    return first


def line_sets(text: Text, encoding: Encoding) -> list[tuple[str, Iterator[str]]]:
    """The lines of each file, or of each list of sentences, with a name for messages."""
    sets = []
    # Two references of two lines each must not be read as pairs.
    is_nested = isinstance(text, list) and text and all(isinstance(item, list) for item in text)
    texts: Any = text if is_nested else [text]
    for found in (found for own in texts for found in _corpora(own)):
        if isinstance(found, Sentences):
            sets.append(("the list", found.lines(encoding, LocalFiles())))
        else:
            sets += [(path, read_lines(path, encoding)) for path in found.paths]
    return sets


def all_lines(text: Text, encoding: Encoding) -> Iterator[str]:
    return (line for _, lines in line_sets(text, encoding) for line in lines)


def only_lines(text: Text, encoding: Encoding) -> tuple[str, Iterator[str]]:
    first, *others = line_sets(text, encoding)
    if others:
        raise UserError(f"expected one file or list of sentences, not {len(others) + 1}")
    return first


def pairs_in(text: Text, encoding: Encoding) -> Iterator[Pair]:
    corpora = _corpora(text)
    return (pair for found in corpora for pair in found.pairs(encoding, LocalFiles(), Counter()))


def _corpora(text: Text) -> list[CorpusFiles]:
    if isinstance(text, CorpusFiles):
        return [text]
    if isinstance(text, str | os.PathLike):
        return [corpus(text)]
    if isinstance(text, tuple) and _row(text):
        return [corpus(*text)]
    items = list(text.items() if isinstance(text, Mapping) else text)
    if any(isinstance(item, CorpusFiles) or _holds_rows(item) for item in items):
        return [found for item in items for found in _corpora(_row(item) or item)]
    rows = [_row(item) or (item,) for item in items]
    if not _names_files(rows):
        return [corpus(sentences=items)]
    for name in (name for row in rows for name in row):
        if not ("://" in str(name) or os.path.exists(name)):  # noqa: PTH110
            raise UserError(
                f"{name} does not exist; if this is text and no file's name, "
                "pass tfnmt.corpus(sentences=...)"
            )
    if all(len(row) == 1 for row in rows):
        return [corpus(*(name for (name,) in rows))]
    return [corpus(*row) for row in rows]


def _names_files(rows: list[Row]) -> bool:
    """Leans towards files, since a mistyped name must never pass for a sentence."""

    def is_name(side: Any) -> bool:
        return isinstance(side, str) and bool(
            re.search(r"\.[A-Za-z]\w*\Z", side[-20:]) or os.path.isfile(side)  # noqa: PTH113
        )

    def may_be_name(side: Any) -> bool:
        is_lone_pair = len(rows) == 1 and len(rows[0]) == 2
        return (
            isinstance(side, str)
            and side[-1:].isalnum()
            and (is_lone_pair or " " not in side or "/" in side)
        )

    if any(isinstance(side, os.PathLike) for row in rows for side in row):
        return True
    named = sum(
        any(map(is_name, row)) or (len(rows) < _SHORT_LIST and all(map(may_be_name, row)))
        for row in rows
    )
    return 2 * named >= len(rows) > 0


def _row(item: Any) -> Row | None:
    """None unless it is a string or a path, or two of them."""
    if isinstance(item, str | os.PathLike):
        return (item,)
    is_pair = hasattr(item, "__len__") and not isinstance(item, Mapping | set) and len(item) == 2
    return tuple(item) if is_pair and all(isinstance(x, str | os.PathLike) for x in item) else None


def _holds_rows(item: Any) -> bool:
    """Whether an item of a list is a list of pairs or of lines itself."""
    return isinstance(item, Iterator) or (
        isinstance(item, list) and not _row(item) and all(map(_row, item))
    )


def _as_line(sentence: Any) -> str:
    if not isinstance(sentence, str):
        raise UserError(f"expected a sentence or a pair of them, not {reprlib.repr(sentence)}")
    if len(sentence) > MAX_LINE_CHARACTERS:
        raise UserError(f"a sentence holds more than {MAX_LINE_CHARACTERS:,} characters")
    # A str can hold lone surrogates, which have no UTF-8 form.
    whole = sentence.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return whole.rstrip("\r\n").replace("\n", " ")


def _languages(codes: Sequence[str] | None) -> tuple[str, str] | None:
    languages = _two("languages", codes)
    for code in ",".join(languages).split(",") if languages else ():
        if not is_code(code):
            raise UserError(f"--languages takes codes such as en and pt-BR, not {code!r}")
    return languages


def _two(name: str, values: Sequence[Any] | None) -> tuple[str, str] | None:
    if values is None:
        return None
    if isinstance(values, str) or len(values) != 2:
        raise UserError(f"{name} must be the source's and the target's, not {values!r}")
    return str(values[0]), str(values[1])

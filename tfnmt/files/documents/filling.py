"""Opens a document, and fills it in with a translator, in no language but the model's."""

import functools
import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path, PurePath
from typing import BinaryIO, NamedTuple, Protocol, cast

from tfnmt.errors import UserError
from tfnmt.files.documents.classes import DOCUMENTS, document_class
from tfnmt.files.documents.document import Document, Remembering, Translate
from tfnmt.files.documents.formats import (
    HEAD_BYTES,
    format_by_name,
    format_of,
)
from tfnmt.files.documents.review import Review, Reviewed, review_name
from tfnmt.files.entries import Opened
from tfnmt.files.gettext import installed_language, whole_catalogue
from tfnmt.files.plural_forms import plural_forms_of
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import choose_language, is_code, matching, plain_code
from tfnmt.text.lines import GZIP_MAGIC
from tfnmt.text.rules.memory import TranslationMemory


class LineTranslator(Protocol):
    @property
    def languages(self) -> Collection[str]: ...
    def translate(self, lines: list[str], *, to: str | None = None) -> list[str]: ...


class OpenDocument(NamedTuple):
    document: Document
    output: str  # the name that it will be saved by, if that is known


class Filled(NamedTuple):
    content: bytes
    filled: int
    failed: int  # left empty, since the translation would have broken a field or a tag
    languages: list[str]  # that the filled sections declare
    other_languages: list[str]  # of the sections that were left as they are
    review: bytes = b""  # to be saved beside it, as `review_name` says; PO and XLIFF need none
    changed: Sequence[str] = ()  # the keys of the translations whose source has changed


def read_document(
    stream: BinaryIO,
    name: str,
    encoding: Encoding = None,
    output: str | os.PathLike[str] | None = None,
) -> OpenDocument:
    """With the translations of `output`, the file that it is to be saved as, if that exists."""
    content = _whole(stream, name)
    kind = format_of(name, content[:HEAD_BYTES], encoding)
    if kind not in DOCUMENTS:
        raise UserError(f"{name} is {kind or 'plain text'}, not a document that tfnmt translates")
    document = document_class(kind)(content, name, encoding)
    if output is None:
        return OpenDocument(document, "")
    output = os.fspath(output)
    if format_by_name(output) not in (None, kind, "XML") or output.lower().endswith(".mo"):
        raise UserError(f"{name} is {kind}, so {output} is not a name for its translation")
    if Path(output).is_file():
        with open(output, "rb") as file:
            earlier = _whole(file, output)
        review = Path(review_name(output))
        has_review = isinstance(document, Reviewed) and review.is_file()
        # Under a name such as README.de, only its review file tells it from plain text.
        if earlier.strip() and (has_review or format_of(output, earlier[:HEAD_BYTES]) == kind):
            if has_review:
                document.review = Review(review.read_bytes(), str(review))
            document.merge(document_class(kind)(earlier, output, encoding))
    if isinstance(document, Reviewed) or document.languages() == [""]:
        document.name = output  # A template's language may show in where it is saved.
    return OpenDocument(document, output)


def fill_document(
    opened: OpenDocument,
    translator: LineTranslator,
    to: str | None = None,
    memory_for: Callable[[str | None], TranslationMemory | None] = lambda _: None,
) -> Filled:
    """Translates what is missing. `to` picks among its languages, or gives a template one.

    `memory_for` gives the translator's memory for a language.
    """
    document, output = opened
    known, declared = translator.languages, document.languages()
    if to is not None and not is_code(to):
        raise UserError(f"{to!r} is not a language's code, such as de or pt-BR")
    if to and known:
        choose_language(to, known)
    chosen = _chosen_languages(declared, known, to, document.name)
    filled = failed = 0
    for code in chosen:
        language = to or code or _template_language(output, chosen, known)
        target = language if known else None
        translate: Translate = functools.partial(translator.translate, to=target)
        if memory := memory_for(target):
            translate = Remembering(translate, memory.match)
        counts = document.fill(code, language and plain_code(language), translate)
        filled, failed = filled + counts.filled, failed + counts.failed
    others = [code for code in declared if code not in chosen]
    result = Filled(document.content(), filled, failed, list(filter(None, chosen)), others)
    if isinstance(document, Reviewed):
        return result._replace(review=document.review.content(), changed=document.review.changed)
    return result


def translate_html(
    texts: Sequence[str], translator: LineTranslator, to: str | None = None
) -> list[str]:
    """Pages or fragments, in one batch. A passage whose tags do not survive stays as it is."""
    from tfnmt.files.documents.pages.html_page import translated_fragments

    to = to if translator.languages else None
    return translated_fragments(texts, functools.partial(translator.translate, to=to))


def _chosen_languages(
    declared: list[str], known: Collection[str], to: str | None, name: str
) -> list[str]:
    named = [code for code in declared if code]
    problem = f"{name} is for the language{'s' * (len(named) > 1)} {', '.join(named)}"
    if to:
        chosen, reason = matching(to, named), f", not {to}"
    elif known:
        chosen = [code for code in named if matching(code, known)]
        reason = f", but this model writes {', '.join(known)}"
    else:
        chosen, reason = named * (len(named) == 1), "; say with --to which this model writes"
    if named and not chosen and (len(named) == len(declared) or not (to or known)):
        raise UserError(problem + reason)
    return chosen + [""] * ("" in declared)


def _template_language(name: str, others: list[str], known: Collection[str]) -> str | None:
    """For want of --to. A name such as fr.po is only checked, since it may mean nothing."""
    in_name = re.search(
        r"(?:^|\.)([a-z]{2})([-_][A-Z]\w{1,3})?\.\w{2,}(?:\.gz)?$", PurePath(name).name
    )
    hint = installed_language(name) or (others[0] if len(others) == 2 else None)
    if not hint and known and in_name and plural_forms_of(in_name[1]):
        hint = plain_code(in_name[1] + (in_name[2] or ""))
    if hint and known and not matching(hint, known):
        raise UserError(
            f"{name} is named for the language {hint}, but this model writes {', '.join(known)}; "
            "choose another name, or give the language with --to"
        )
    return hint or choose_language(None, known)


def _whole(stream: BinaryIO, name: str) -> bytes:
    content = whole_catalogue(Opened(stream, name, None, None))
    if not content.startswith(GZIP_MAGIC):
        return content
    try:
        unpacked = cast(BinaryIO, gzip.GzipFile(fileobj=io.BytesIO(content)))
        return whole_catalogue(Opened(unpacked, name, None, None))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name} is a damaged or incomplete gzip file: {error}") from None

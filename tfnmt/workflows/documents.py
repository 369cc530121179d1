"""Fills in the missing translations of a document."""

import functools
import logging
import os
import shutil
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from tfnmt.atomic import writing_file
from tfnmt.errors import UserError
from tfnmt.files.documents import formats
from tfnmt.files.documents.classes import DOCUMENTS
from tfnmt.files.documents.review import review_name
from tfnmt.quiet import quietly
from tfnmt.text.encodings import Encoding
from tfnmt.workflows.arguments import EncodingNames, PathLike, Paths, encodings_in, paths_in
from tfnmt.workflows.output import check_plain_text, is_file_name, opened_output

if TYPE_CHECKING:
    from tfnmt.files.documents.filling import Filled
    from tfnmt.runtime.translator import Translator

logger = logging.getLogger(__name__)


@quietly()
def translate_document(
    model: Paths,
    input: PathLike,
    output: PathLike,
    *,
    to: str | None = None,
    encoding: EncodingNames = None,
    **options: Any,
) -> "Filled":
    """Fills in a document.

    The result has its `content`, the counts `filled` and `failed`, and as `changed` the keys of
    the translations whose source has changed.

    Args:
        model: a run, a SavedModel or a .tflite file; several runs are an ensemble.
        input: a catalogue, an app's resource file, a page or subtitles.
        output: where to save it. If that exists, its translations are kept.
        to: picks among the document's languages, or gives a template one.
        encoding: of a file that is not UTF-8 and declares none.
        **options: those of `Translator`, such as `beam` and `glossary`.
    """
    from tfnmt.runtime.translator import Translator

    name, output, encoding = os.fspath(input), os.fspath(output), encodings_in(encoding)
    inputs: dict[str, Any] = {"input": protected_input(name, name), "model": paths_in(model)}
    if isinstance(options.get("glossary"), str | os.PathLike):
        inputs["glossary"] = [options["glossary"]]
    translator = functools.cache(lambda: Translator(inputs["model"], **options))
    with open(name, "rb", formats.HEAD_BYTES) as source, opened_output(output, inputs) as file:
        kind = formats.format_of(name, source.peek(), encoding)  # type: ignore[attr-defined]
        if not kind:
            raise UserError(f"{name} is plain text; translate its lines with tfnmt.Translator")
        check_fillable(name, kind)
        result = filled_in(source, name, kind, translator, output, to, encoding)
        file.write(result.content)
    return result


def protected_input(name: str, file: str | int) -> list[str | int]:
    """A string catalogue holds its own translations, so only it may be its own output."""
    return [] if formats.format_by_name(name) == formats.XCSTRINGS else [file]


def check_fillable(name: str, kind: str) -> None:
    if kind not in DOCUMENTS:
        advice = "" if formats.is_binary(kind) else "; --as-lines translates each line as it stands"
        raise UserError(f"{name} is {kind}, which tfnmt does not translate{advice}")


def filled_in(
    source: BinaryIO,
    name: str,
    kind: str,
    translator: Callable[[], "Translator"],
    output: str,
    to: str | None,
    encoding: Encoding,
) -> "Filled":
    """The model is opened only once the document and `output` have been found sound."""
    from tfnmt.files.documents.filling import fill_document, read_document
    from tfnmt.workflows.checking import CheckingTranslator

    check_plain_text(output, kind)
    document = read_document(source, name, encoding, output if is_file_name(output) else None)
    checking = CheckingTranslator(translator())
    result = fill_document(document, checking, to, translator().memory_for)
    marked = ", and marked them for review" * (kind in (formats.PO, formats.XLIFF))
    if result.review and is_file_name(output):
        # Before the output: if that then fails, no machine translation passes for a human's.
        with writing_file(review_name(output)) as temporary:
            temporary.write_bytes(result.review)
        if Path(output).exists():  # It quotes the output, so it is no more public than that.
            shutil.copymode(output, review_name(output))
        marked = f"; {review_name(output)} lists what is to be reviewed"
    logger.info("Filled in %s entries%s.", f"{result.filled:,}", marked)
    if result.changed:
        keys = textwrap.shorten(", ".join(result.changed), 200)
        logger.warning("Flagged %s whose source has changed: %s", len(result.changed), keys)
    if result.failed:
        logger.warning(
            "Left %s untranslated, since their fields or tags did not survive.", result.failed
        )
    if result.languages and not (to or translator().languages):
        logger.warning("This model names no language; check that it writes %s.", *result.languages)
    if result.other_languages:
        logger.warning("Left the sections for %s as they are.", ", ".join(result.other_languages))
    checking.log_summary(by_line=False)
    return result

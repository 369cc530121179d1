"""`tfnmt translate`: a line out for each line in, or a PO or XLIFF file filled in."""

import argparse
import gzip
import logging
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tfnmt.commands.output import opened_output
from tfnmt.commands.translator_options import add_translator_options, open_translator
from tfnmt.errors import UserError
from tfnmt.text.lines import stream_lines

if TYPE_CHECKING:
    from tfnmt.runtime.translator import Translator

_PO, _XLIFF = (".po", ".pot"), (".xlf", ".xliff")

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_translator_options(parser)
    add = parser.add_argument
    add(
        "--input",
        default="-",
        metavar="FILE",
        help="one text a line, or a PO or XLIFF file (default: standard input)",
    )
    add("--output", default="-", metavar="FILE", help="(default: standard output)")
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--n-best",
        type=int,
        metavar="N",
        help="write up to N translations of each line, as: line number, tab, score, tab, text",
    )
    add("--alignments", action="store_true", help="add a tab and the words' links; needs a run")


def run(arguments: argparse.Namespace) -> None:
    if Path(arguments.input).suffix.lower() in _PO + _XLIFF:
        _fill_document(arguments)
        return
    from_standard_input = arguments.input == "-"
    name = "standard input" if from_standard_input else arguments.input
    # A reader of our own, left open: a thread may still wait on it when the program ends, and
    # closing it then, as Python closes sys.stdin, would hang or abort.
    source = open(  # noqa: SIM115
        sys.stdin.fileno() if from_standard_input else name, "rb", closefd=not from_standard_input
    )
    live = not stat.S_ISREG(os.fstat(source.fileno()).st_mode)
    lines = stream_lines(source, name, arguments.encoding)

    with opened_output(arguments.output, _inputs(arguments, source.fileno())) as output:
        translator = open_translator(arguments)
        if source.isatty():
            logger.info("Type a line to translate; Ctrl-D ends.")
        if arguments.alignments:
            results = _with_alignments(translator, lines, live, arguments)
        elif arguments.n_best is None:
            results = (f"{text}\n" for text in translator.stream(lines, live=live))
        else:
            lists = translator.stream_n_best(lines, arguments.n_best, live=live)
            results = (
                "".join(f"{number}\t{score:.4f}\t{text}\n" for text, score in translations)
                for number, translations in enumerate(lists, start=1)
            )
        for result in results:
            output.write(result.encode())
            if not isinstance(output, gzip.GzipFile):
                output.flush()
    source.close()


def _inputs(arguments: argparse.Namespace, source: int | str) -> dict[str, Iterable]:
    return {"input": [source], "model": arguments.model, "glossary": [arguments.glossary]}


def _with_alignments(
    translator: "Translator", lines: Iterable[str], live: bool, arguments: argparse.Namespace
) -> Iterator[str]:
    from tfnmt.runtime.loading import open_runs
    from tfnmt.runtime.windows import arrived_windows, full_windows

    trained = open_runs(arguments.model, "--alignments")
    from tfnmt.runtime.pair_scorer import PairScorer

    scorer = PairScorer(trained, arguments.to)
    for window in (arrived_windows if live else full_windows)(lines):
        pairs = list(zip(window, translator.translate(window), strict=True))
        for (_, text), attention in zip(pairs, scorer.word_attention(pairs), strict=True):
            yield f"{text}\t{attention.links()}\n"


def _fill_document(arguments: argparse.Namespace) -> None:
    from tfnmt.files.entries import Opened
    from tfnmt.files.gettext import whole_catalogue
    from tfnmt.files.po_document import PoDocument
    from tfnmt.files.xliff import XliffDocument
    from tfnmt.text.languages import matching

    if arguments.n_best or arguments.alignments:
        raise UserError("--n-best and --alignments are for lines of text, not for PO or XLIFF")
    name = arguments.input
    with open(name, "rb") as stream:
        content = whole_catalogue(Opened(stream, name, None, None))
    is_po = Path(name).suffix.lower() in _PO
    document = (
        PoDocument(content, name, arguments.encoding) if is_po else XliffDocument(content, name)
    )
    with opened_output(arguments.output, _inputs(arguments, name)) as output:
        translator = open_translator(arguments, with_language=False)
        language = arguments.to or document.language
        if arguments.to and document.language and not matching(arguments.to, [document.language]):
            raise UserError(f"{name} is for the language {document.language}, not {arguments.to}")
        to = language if translator.languages else None
        language = language or next(iter(translator.languages), None)
        output.write(document.filled(lambda texts: translator.translate(texts, to=to), language))
    logger.info("Filled in %s entries, and marked them for review.", f"{document.untranslated:,}")

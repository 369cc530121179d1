"""`tfnmt translate`: a line out for each line in, or a document filled in."""

import argparse
import functools
import gzip
import io
import logging
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tfnmt.commands.translator_options import add_translator_options, open_translator
from tfnmt.errors import UserError
from tfnmt.files.documents import formats
from tfnmt.text.lines import stream_lines
from tfnmt.workflows.documents import check_fillable, filled_in, protected_input
from tfnmt.workflows.output import check_plain_text, is_file_name, opened_output

if TYPE_CHECKING:
    from tfnmt.runtime.translator import Translator

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_translator_options(parser)
    add = parser.add_argument
    add(
        "--input",
        default="-",
        metavar="FILE",
        help="one text a line, or a document: PO, XLIFF, app resources, Markdown, HTML or "
        "subtitles (default: standard input)",
    )
    add(
        "--output",
        default="-",
        metavar="FILE",
        help="a document that exists keeps its translations (default: standard output)",
    )
    add("--as-lines", action="store_true", help="translate each line, whatever the input's format")
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--n-best",
        type=int,
        metavar="N",
        help="write up to N translations of each line, as: line number, tab, score, tab, text",
    )
    add("--alignments", action="store_true", help="add a tab and the words' links; needs a run")


def run(arguments: argparse.Namespace) -> None:
    is_standard = arguments.input == "-"
    name = "standard input" if is_standard else arguments.input
    # A reader of our own, left open: a thread may still wait on it when the program ends, and
    # closing it then, as Python closes sys.stdin, would hang or abort.
    source = io.BufferedReader(
        io.FileIO(sys.stdin.fileno() if is_standard else name, closefd=not is_standard),
        formats.HEAD_BYTES,
    )
    live = not stat.S_ISREG(os.fstat(source.fileno()).st_mode)
    inputs: dict[str, Iterable] = {
        "input": protected_input(name, source.fileno()),
        "model": arguments.model,
        "glossary": [arguments.glossary],
        "memory": arguments.memory or [],
    }
    translator = functools.cache(lambda: open_translator(arguments, with_language=False))
    with opened_output(arguments.output, inputs) as output:
        if live:
            translator()  # ready before the first line comes
        kind = None
        if not (arguments.as_lines or source.isatty()):
            kind = formats.format_of(name, source.peek(), arguments.encoding)
        if kind:
            check_fillable(name, kind)
            if arguments.n_best or arguments.alignments:
                raise UserError(f"--n-best and --alignments are for lines of text, not for {kind}")
            settings = arguments.output, arguments.to, arguments.encoding
            output.write(filled_in(source, name, kind, translator, *settings).content)
        else:
            is_table = arguments.alignments or arguments.n_best is not None
            check_plain_text(arguments.output, formats.TSV if is_table else None)
            lines = stream_lines(source, name, arguments.encoding)
            if live and not arguments.as_lines:
                lines = formats.without_documents(lines, name)
            if source.isatty():
                logger.info("Type a line to translate; Ctrl-D ends.")
            for result in _results(translator(), lines, live, arguments):
                output.write(result.encode())
                if not isinstance(output, gzip.GzipFile):
                    output.flush()
    source.close()


def _results(
    translator: "Translator", lines: Iterable[str], live: bool, arguments: argparse.Namespace
) -> Iterator[str]:
    to = arguments.to
    if arguments.alignments:
        return _with_alignments(translator, lines, live, arguments)
    if arguments.n_best is None:
        if is_file_name(arguments.output):
            return _checked(translator, lines, live, to)
        return (f"{text}\n" for text in translator.stream(lines, live=live, to=to))
    lists = translator.stream_n_best(lines, arguments.n_best, live=live, to=to)
    return (
        "".join(f"{number}\t{score:.4f}\t{text}\n" for text, score in translations)
        for number, translations in enumerate(lists, start=1)
    )


def _checked(
    translator: "Translator", lines: Iterable[str], live: bool, to: str | None
) -> Iterator[str]:
    from tfnmt.workflows.checking import CheckingTranslator

    checking = CheckingTranslator(translator)
    yield from (f"{text}\n" for text in checking.stream(lines, live=live, to=to))
    checking.log_summary(by_line=True)


def _with_alignments(
    translator: "Translator", lines: Iterable[str], live: bool, arguments: argparse.Namespace
) -> Iterator[str]:
    from tfnmt.runtime.loading import open_runs
    from tfnmt.runtime.windows import arrived_windows, full_windows

    trained = open_runs(arguments.model, "--alignments")
    from tfnmt.runtime.pair_scorer import PairScorer

    scorer = PairScorer(trained, arguments.to)
    for window in (arrived_windows if live else full_windows)(lines):
        pairs = list(zip(window, translator.translate(window, to=arguments.to), strict=True))
        for (_, text), attention in zip(pairs, scorer.word_attention(pairs), strict=True):
            yield f"{text}\t{attention.links()}\n"

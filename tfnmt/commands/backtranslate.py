"""`tfnmt backtranslate`: synthetic sources for monolingual target text."""

import argparse
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

from tfnmt.commands.translator_options import add_translator_options, open_translator
from tfnmt.errors import UserError
from tfnmt.text.lines import read_lines
from tfnmt.text.markers import SYNTHETIC_LABEL
from tfnmt.text.normalize import is_blank, normalize
from tfnmt.workflows.output import opened_output
from tfnmt.workflows.overwriting import check_lines_match, holds_anything, refusal

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_translator_options(parser)
    add = parser.add_argument
    add("--input", required=True, nargs="+", metavar="FILE", help="text in the target's language")
    add("--output", required=True, nargs=2, metavar=("SRC", "TGT"), help="the files for --train")
    add("--exclude", nargs="+", default=[], metavar="FILE", help="lines to leave out: test sets")
    parser.epilog = "MODEL translates the other way: from the target's language to the source's."


def run(arguments: argparse.Namespace) -> None:
    from tfnmt.text.units import term_key

    if len({Path(name).resolve() for name in arguments.output}) < 2 or "-" in arguments.output:
        raise UserError("--output needs two different files")
    check_lines_match(arguments.output[0], SYNTHETIC_LABEL, "backtranslate")
    if holds_anything(arguments.output[0]) and not holds_anything(arguments.output[1]):
        raise refusal(arguments.output[0], "backtranslate")
    # By key, since a test set is often cased or tokenised in another way.
    excluded = {
        term_key(line)
        for name in arguments.exclude
        for line in read_lines(name, arguments.encoding)
    }
    read = written = 0

    def wanted(line: str) -> bool:
        nonlocal read
        read += 1
        return not is_blank(line) and not (excluded and term_key(line) in excluded)

    lines = (
        normalize(line) for name in arguments.input for line in read_lines(name, arguments.encoding)
    )
    targets, to_translate = itertools.tee(
        _losing_nothing(filter(wanted, lines), arguments.output[1])
    )
    inputs = {"input": [*arguments.input, *arguments.exclude], "model": arguments.model}
    with (
        opened_output(arguments.output[0], inputs) as source_file,
        opened_output(arguments.output[1], inputs) as target_file,
    ):
        sources = open_translator(arguments).stream(to_translate, live=False)
        for source, target in zip(sources, targets, strict=True):
            source_file.write(f"{SYNTHETIC_LABEL}{source}\n".encode())
            target_file.write(f"{target}\n".encode())
            written += 1
        if not written:
            raise UserError(f"{', '.join(arguments.input)}: no line is left to translate")
    logger.info(
        "Wrote %s pairs; %s lines were blank or excluded.", f"{written:,}", f"{read - written:,}"
    )


def _losing_nothing(targets: Iterator[str], output: str) -> Iterator[str]:
    """Nothing marks a file of targets as ours, so it is replaced only by the same lines or more."""
    if holds_anything(output):
        for old in read_lines(output):
            if next(targets, None) != old:
                raise refusal(output, "backtranslate")
            yield old
    yield from targets

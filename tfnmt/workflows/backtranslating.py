"""Synthetic sources for monolingual target text."""

import itertools
import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any

from tfnmt.errors import UserError
from tfnmt.quiet import quietly
from tfnmt.text.lines import read_lines
from tfnmt.text.markers import SYNTHETIC_LABEL
from tfnmt.text.normalize import is_blank, normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.units import term_key
from tfnmt.workflows.arguments import EncodingNames, PathLike, Paths, encodings_in, paths_in
from tfnmt.workflows.given_text import Text, line_sets
from tfnmt.workflows.output import opened_output
from tfnmt.workflows.overwriting import check_lines_match, holds_anything, refusal

logger = logging.getLogger(__name__)


@quietly()
def backtranslate(
    model: Paths,
    input: Text,
    output: Sequence[PathLike] | None = None,
    *,
    exclude: Text = (),
    encoding: EncodingNames = None,
    **options: Any,
) -> list[Pair] | tuple[str, str]:
    """Returns a corpus for `train`: the synthetic pairs, or the two files that hold them.

    Args:
        model: translates the other way, from the target's language to the source's.
        input: files or sentences in the target's language.
        output: the source's file and the target's, to write.
        exclude: lines to leave out, such as those of test sets.
        encoding: of the files that are not UTF-8.
        **options: those of `Translator`, such as `beam` and `sampling`.
    """
    from tfnmt.runtime.translator import Translator

    names = None if output is None else _checked_outputs(output)
    models, encoding = paths_in(model), encodings_in(encoding)
    texts, left_out = line_sets(input, encoding), line_sets(exclude, encoding)
    # By key, since a test set is often cased or tokenised in another way.
    excluded = {term_key(line) for _, lines in left_out for line in lines}
    read = written = 0

    def wanted(line: str) -> bool:
        nonlocal read
        read += 1
        return not is_blank(line) and not (excluded and term_key(line) in excluded)

    def pairs() -> Iterator[Pair]:
        nonlocal written
        kept = filter(wanted, (normalize(line) for _, lines in texts for line in lines))
        targets, to_translate = itertools.tee(_losing_nothing(kept, names[1]) if names else kept)
        sources = Translator(models, **options).stream(to_translate, live=False)
        for source, target in zip(sources, targets, strict=True):
            written += 1
            yield f"{SYNTHETIC_LABEL}{source}", target
        if not written:
            raise UserError(f"{', '.join(name for name, _ in texts)}: no line is left to translate")

    if not names:
        return list(pairs())
    inputs: dict[str, Any] = {"input": [name for name, _ in texts + left_out], "model": models}
    with opened_output(names[0], inputs) as sources, opened_output(names[1], inputs) as targets:
        for source, target in pairs():
            sources.write(f"{source}\n".encode())
            targets.write(f"{target}\n".encode())
    logger.info(
        "Wrote %s pairs; %s lines were blank or excluded.", f"{written:,}", f"{read - written:,}"
    )
    return names


def _checked_outputs(output: Sequence[PathLike]) -> tuple[str, str]:
    paths = paths_in(output)
    if len(paths) != 2 or paths[0].resolve() == paths[1].resolve() or "-" in output:
        raise UserError("--output needs two different files")
    source, target = (os.fspath(path) for path in output)
    check_lines_match(source, SYNTHETIC_LABEL, "backtranslate")
    if holds_anything(source) and not holds_anything(target):
        raise refusal(source, "backtranslate")
    return source, target


def _losing_nothing(targets: Iterator[str], output: str) -> Iterator[str]:
    """Nothing marks a file of targets as ours, so it is replaced only by the same lines or more."""
    if holds_anything(output):
        for old in read_lines(output):
            if next(targets, None) != old:
                raise refusal(output, "backtranslate")
            yield old
    yield from targets

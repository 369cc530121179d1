"""The arguments that name corpora, which `prepare`, `train`, `align` and `terms` share."""

import argparse
import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfnmt.commands.encoding_option import add_encoding_option
from tfnmt.errors import UserError
from tfnmt.text.languages import is_code

if TYPE_CHECKING:
    from tfnmt.files.corpus_files import CorpusFiles

FILES_HELP = "two parallel files, or files or folders of TMX, XLIFF, PO, MO, tables or JSON Lines"


class _InOrder(argparse.Action):
    """Notes the order of the arguments, since some belong to the corpus before them."""

    def __call__(self, _parser: Any, found: Any, values: Any, _option: str | None = None) -> None:
        setattr(found, self.dest, values)
        found.corpus_words = [*getattr(found, "corpus_words", []), (self.dest, values)]


def add_corpus_arguments(
    parser: argparse.ArgumentParser, choice: Any = None, *, several: bool = True
) -> None:
    """`choice` is a group of other ways to give the text; without one, --train is required."""
    files: dict[str, Any] = {"nargs": "+", "metavar": "FILE", "action": _InOrder}
    advice = "; repeat it to mix corpora" * several
    (choice or parser).add_argument(
        "--train", required=not choice, help=FILES_HELP + advice, **files
    )
    add = parser.add_argument
    add(
        "--languages",
        nargs=2,
        metavar=("SRC", "TGT"),
        action=_InOrder,
        help="language codes" + " of the corpus before it, or of all if given once" * several,
    )
    add(
        "--columns",
        nargs=2,
        metavar=("SRC", "TGT"),
        action=_InOrder,
        help="headings or numbers" + ", in the tables of the --train or --dev before it" * several,
    )
    if several:
        add("--dev", help="like --train; may repeat (default: pairs held out of --train)", **files)
        add(
            "--weight",
            type=float,
            metavar="W",
            action=_InOrder,
            help="the share of the --train before it",
        )
        add("--terms", metavar="FILE", help="the dictionary of a domain-knowledge Transformer")
    add_encoding_option(parser)
    parser.set_defaults(beam_options=())
    parser.epilog = "Options after -- go to Apache Beam."


def corpora_of(arguments: argparse.Namespace) -> tuple[list["CorpusFiles"], list["CorpusFiles"]]:
    """The training corpora, and the dev ones."""
    from tfnmt.files.corpus_files import CorpusFiles

    words = getattr(arguments, "corpus_words", [])
    named = [_languages(values) for name, values in words if name == "languages"]
    everywhere = named[0] if len(named) == 1 else None
    found: dict[str, list[CorpusFiles]] = {"train": [], "dev": []}
    role = None
    for name, values in words:
        if name in found:
            role = name
            found[role].append(CorpusFiles(tuple(values), everywhere))
        elif name == "weight":
            if role != "train" or not 0 < values < math.inf:
                raise UserError("--weight is a number above 0, after the --train that it is for")
            found[role][-1] = dataclasses.replace(found[role][-1], weight=values)
        elif name == "columns":
            if role is None or found[role][-1].columns:
                raise UserError("put each --columns after the --train or --dev that it is for")
            found[role][-1] = dataclasses.replace(found[role][-1], columns=tuple(values))
        elif not everywhere:
            if role is None or found[role][-1].languages:
                raise UserError("put each --languages after the --train or --dev that it is for")
            found[role][-1] = dataclasses.replace(found[role][-1], languages=_languages(values))
    return found["train"], found["dev"]


def only_corpus(arguments: argparse.Namespace) -> "CorpusFiles":
    train, _ = corpora_of(arguments)
    if len(train) > 1:
        raise UserError(f"tfnmt {arguments.command} takes one --train")
    return train[0]


def _languages(values: Sequence[str]) -> tuple[str, str]:
    for code in ",".join(values).split(","):
        if not is_code(code):
            raise UserError(f"--languages takes codes such as en and pt-BR, not {code!r}")
    return values[0], values[1]

"""The arguments that name corpora, which `prepare`, `train`, `align` and `terms` share."""

import argparse
from typing import Any

from tfnmt.commands.encoding_option import add_encoding_option
from tfnmt.errors import UserError
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.workflows.given_text import corpus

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


def corpora_of(arguments: argparse.Namespace) -> tuple[list[CorpusFiles], list[CorpusFiles]]:
    """The training corpora, and the dev ones."""
    words = getattr(arguments, "corpus_words", [])
    codes = [values for name, values in words if name == "languages"]
    everywhere = {"languages": codes[0]} if len(codes) == 1 else {}
    found: list[tuple[str, list[str], dict[str, Any]]] = []
    for name, values in words:
        if name in ("train", "dev"):
            found.append((name, values, dict(everywhere)))
        elif name == "weight" and not (found and found[-1][0] == "train"):
            raise UserError("--weight goes with --train, after the one that it is for")
        elif name not in everywhere:
            if not found or (name in found[-1][2] and name != "weight"):
                raise UserError(f"put each --{name} after the --train or --dev that it is for")
            found[-1][2][name] = values
    train, dev = (
        [corpus(*files, **settings) for name, files, settings in found if name == role]
        for role in ("train", "dev")
    )
    return train, dev


def only_train(arguments: argparse.Namespace) -> CorpusFiles | None:
    train = corpora_of(arguments)[0] if arguments.train else []
    if len(train) > 1:
        raise UserError(f"tfnmt {arguments.command} takes one --train")
    return train[0] if train else None


def passed_on(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The arguments that a workflow takes under the same names."""
    return {name: getattr(arguments, name) for name in (*names, "encoding", "beam_options")}

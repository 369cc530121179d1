"""The arguments that the commands which translate share."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfnmt.commands.encoding_option import add_encoding_option
from tfnmt.errors import UserError
from tfnmt.search.options import Sampling

if TYPE_CHECKING:
    from tfnmt.runtime.translator import Translator


def add_translator_options(
    parser: argparse.ArgumentParser, several: str = "are an ensemble"
) -> None:
    """Adds MODEL, and the options of its translator and of the text reader."""
    add = parser.add_argument
    add(
        "model",
        nargs="+",
        type=Path,
        metavar="MODEL",
        help=f"a run folder, a SavedModel folder or a .tflite file; several {several}",
    )
    add("--to", metavar="CODE", help="the language to translate into, if the model knows several")
    add("--beam", type=int, metavar="N", help="1 is greedy (default: the model's own)")
    add("--glossary", metavar="FILE", help="terms and their translations: CSV, TSV, XLSX or TBX")
    add("--memory", nargs="+", metavar="FILE", help="your own translations, as --train takes them")
    add("--languages", nargs=2, metavar=("SRC", "TGT"), help="to take from the glossary and memory")
    add("--columns", nargs=2, metavar=("SRC", "TGT"), help="theirs, by heading or number")
    add("--sample", action="store_true", help="draw translations at random; needs a run folder")
    add("--temperature", type=float, metavar="T", help="of --sample (default: 1)")
    add("--top-k", type=int, metavar="N", help="sample among the N likeliest pieces only")
    add("--seed", type=int, metavar="N", help="of --sample (default: 0)")
    add("--threads", type=int, metavar="N", help="cores to use (default: all)")
    add("--batch-size", type=int, metavar="N", help="the most sentences to search together")
    add_encoding_option(parser)


def open_translator(arguments: argparse.Namespace, *, with_language: bool = True) -> "Translator":
    options = translator_options(arguments) | ({} if with_language else {"to": None})
    from tfnmt.runtime.translator import Translator

    return Translator(arguments.model, **options)


def translator_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """As `Translator` names them. It also sizes the libraries' pools of threads."""
    # NumPy's pool of threads would only slow the start: no matrix is multiplied there.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # TensorFlow sizes its pools once, when it starts. Each core takes a batch of its own, which
    # is faster than sharing every small product among the cores.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    if arguments.threads is not None and arguments.threads > 0:
        os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(arguments.threads))
    chance = {name: getattr(arguments, name) for name in ("temperature", "top_k", "seed")}
    chance = {name: value for name, value in chance.items() if value is not None}
    if chance and not arguments.sample:
        raise UserError("--temperature, --top-k and --seed go with --sample")
    options = {name: getattr(arguments, name) for name in ("beam", "to", "threads", "batch_size")}
    return options | {
        **_users_files(arguments),
        "sampling": Sampling(**chance) if arguments.sample else None,
    }


def _users_files(arguments: argparse.Namespace) -> dict[str, Any]:
    files: dict[str, Any] = {}
    languages, columns = (
        sides and tuple(sides) for sides in (arguments.languages, arguments.columns)
    )
    if arguments.glossary:
        from tfnmt.files.glossary_file import GlossaryFile

        files["glossary"] = GlossaryFile(arguments.glossary, languages, arguments.encoding, columns)
    if arguments.memory:
        from tfnmt.files.memory_files import MemoryFiles

        files["memory"] = MemoryFiles(arguments.memory, languages, arguments.encoding, columns)
    if languages and not files:
        raise UserError("--languages picks a glossary's sides; --to picks the model's language")
    if columns and not files:
        raise UserError("--columns picks a glossary's sides, so it goes with --glossary")
    return files

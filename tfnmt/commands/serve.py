"""`tfnmt serve`: models behind LibreTranslate's and TF Serving's APIs."""

import argparse
import asyncio
import importlib.util
import logging
import os
import re
from pathlib import Path

from tfnmt.commands.encoding_option import add_encoding_option
from tfnmt.errors import UserError
from tfnmt.search.options import MAX_BEAM

KEY_VARIABLE = "TFNMT_API_KEY"

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        nargs="+",
        type=Path,
        metavar="MODEL",
        help="a run folder, a SavedModel folder or a .tflite file; several give several pairs",
    )
    add(
        "--languages",
        nargs=2,
        action="append",
        default=[],
        metavar=("SRC", "TGT"),
        help="once for each model, in their order; several targets are written de,fr",
    )
    add("--port", type=int, default=5000, metavar="N", help="0 picks a free one (default: 5000)")
    add("--host", default="127.0.0.1", help="any but this machine's loopback needs an API key")
    add("--api-key", metavar="KEY", help=f"better set as ${KEY_VARIABLE}, which `ps` does not show")
    add(
        "--allow-origin",
        type=_origin,
        action="append",
        default=[],
        metavar="ORIGIN",
        help="a site whose pages may use the server, such as https://example.org; may repeat",
    )
    add("--glossary", metavar="FILE", help="terms and their translations: CSV, TSV, XLSX or TBX")
    add(
        "--memory",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="translations to reuse, in any format that --train takes",
    )
    add("--columns", nargs=2, metavar=("SRC", "TGT"), help="theirs, by heading or number")
    add("--beam", type=int, metavar="N", help="1 is greedy (default: each model's own)")
    add("--threads", type=int, metavar="N", help="cores to use (default: all)")
    add_encoding_option(parser)


def run(arguments: argparse.Namespace) -> None:
    if not importlib.util.find_spec("aiohttp"):
        raise UserError("serving needs the package aiohttp; install it, or tfnmt's extra `serve`")
    # Each core takes a batch of its own, so the libraries need no threads for one product.
    for variable in "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS":
        os.environ.setdefault(variable, "1")
    from tfnmt.runtime.loading import open_engine
    from tfnmt.runtime.translator import MAX_THREADS, usable_cores
    from tfnmt.server.access import Access, is_loopback
    from tfnmt.server.app import serve
    from tfnmt.server.pairs import language_pairs
    from tfnmt.server.references import add_glossary, add_memory
    from tfnmt.server.service import Service

    key = arguments.api_key or os.environ.get(KEY_VARIABLE)
    if not key and not is_loopback(arguments.host):
        raise UserError(f"other machines can reach --host {arguments.host}; set {KEY_VARIABLE}")
    for name, least, most in ("port", 0, 65535), ("threads", 1, MAX_THREADS), ("beam", 1, MAX_BEAM):
        if (value := getattr(arguments, name)) is not None and not least <= value <= most:
            raise UserError(f"--{name} must be from {least} to {most}, not {value}")
    if len(arguments.languages) not in (0, len(arguments.model)):
        raise UserError("give --languages once for each model; several targets are written de,fr")
    columns = arguments.columns and tuple(arguments.columns)
    if columns and not (arguments.glossary or arguments.memory):
        raise UserError("--columns goes with --glossary or --memory")
    engines = {path: open_engine([path]) for path in dict.fromkeys(arguments.model)}
    pairs = language_pairs(
        [*map(engines.__getitem__, arguments.model)], arguments.languages, arguments.beam
    )
    if columns and len(pairs) > 1:
        raise UserError("--columns is for one language pair; head the columns with their languages")
    if arguments.glossary:
        add_glossary(pairs, arguments.glossary, arguments.encoding, columns)
    if arguments.memory:
        add_memory(pairs, arguments.memory, arguments.encoding, columns)
    for pair in pairs:  # A model that cannot serve fails now, and the first request is quick.
        pair.translator(pair.beam, pair.glossary).translate(["a"])
    if not arguments.languages:
        logger.warning("Without --languages SRC TGT, Weblate and the like will find no pair here.")
    service = Service(
        pairs, Access(key, arguments.allow_origin), arguments.threads or usable_cores()
    )
    asyncio.run(serve(service, arguments.host, arguments.port))


def _origin(text: str) -> str:
    """As browsers send it."""
    origin = text.lower().removesuffix("/")
    if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[^/*\s]+", origin):
        raise argparse.ArgumentTypeError(f"{text!r} is not an origin, such as https://example.org")
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin)
